// Normal numbers, rounded so far that a device's sine and logarithm do not show.
#include <curand_kernel.h>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    curandState state;
    curand_init(7, 1000003ull * i, 1ull << 40, &state);
    for (int row = 0; row < 3; ++row) {
        on[256 * row + i] = __float2int_rn(16 * curand_normal(&state));
        of[256 * row + i] = (float)curand_normal_double(&state);
    }
    on[768 + i] = curand(&state);
}
