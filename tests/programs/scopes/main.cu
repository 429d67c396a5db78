// Names that mean different things on each side, in each namespace and in each file.
#include <cstdio>

template <class F> __global__ void each(F f) { f(threadIdx.x); }
constexpr float seen = 0.5f;

#ifdef __CUDA_ARCH__
#define SIDE 1
#else
#define SIDE 2
#endif
namespace physics {
constexpr float seen = 9.75f;
void fall(float* __restrict__ x);
}

void physics::fall(float* __restrict__ x)
{
    const auto side = [] __host__ __device__ () { return SIDE; };
    const int on_host = side();
    each<<<1, 1>>>([=] __device__ (auto i) { x[i] = seen + 100 * side() + 1000 * on_host + 10000 * SIDE; });
}

// other.cu has these names too.
constexpr int kStep = 100, SIGN = -1;
static __device__ int signed_step() { return SIGN * kStep; }
__device__ int other_step();
__global__ void steps(float* x) { x[1] = signed_step() + other_step(); }

int main()
{
    float* x;
    cudaMallocManaged(&x, 2 * sizeof *x);
    physics::fall(x);
    steps<<<1, 1>>>(x);
    cudaDeviceSynchronize();
    printf("%.2f %g\n", x[0], x[1]);
}
