// Philox and MRG32k3a, with subsequences, offsets and jumps.
#include <curand_kernel.h>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t philox;
    curand_init(0x123456789abcull, i, i * 7, &philox);
    on[i] = curand4(&philox).z;
    of[i] = curand_uniform4(&philox).w;
    skipahead(1000003, &philox);
    of[256 + i] = (float)curand_uniform_double(&philox);

    curandStateMRG32k3a mrg;
    curand_init(2024, i, 3 * i, &mrg);
    on[256 + i] = curand(&mrg);
    of[512 + i] = curand_uniform(&mrg);
}
