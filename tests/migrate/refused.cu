// Each kernel but the first and the last three has one thing that cannot be translated.
#include <curand_kernel.h>
#include <thrust/complex.h>

__global__ void fine(float* x) { x[0] = 1; }

__global__ void unknown_name(float* x) { x[0] = MISSING; }

typedef missing_t spoilt_t;
__global__ void unknown_type(spoilt_t* x) { x[0] = 0.5; }

#ifdef NEVER_DEFINED_BY_ANYONE
__global__ void left_out(float* x) {}
#endif

template <class T> __global__ void never_launched(T* x) { x[0] = 1; }

__global__ void assembly(unsigned* x) { asm("mov.u32 %0, %%smid;" : "=r"(x[0])); }

__global__ void random(float* x, curandState* state) { x[0] = curand_uniform(state); }

// This one has two.
__global__ void textured(float* x, cudaTextureObject_t sky) { x[clock()] = texCubemap<float>(sky, 1, 0, 0); }

__global__ void parent(float* x) { fine<<<1, 1>>>(x); }

__device__ int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
__global__ void recursive(int* x) { x[0] = factorial(x[0]); }

__global__ void indirect(int* x, int (*function)(int)) { x[0] = function(1); }

__device__ int elsewhere(int);
__global__ void undefined(int* x) { x[0] = elsewhere(1); }

struct Bits { char low : 12; };
__global__ void bit_field(Bits* x) { x->low = 1; }

struct Guard { int* at; __device__ ~Guard() { *at = 1; } };
__global__ void destructor(int* x) { Guard{x}; }

__global__ void either_memory(float* x)
{
    __shared__ float tile[1];
    float* p = x;
    if (x[0] > 0) p = tile;
    p[0] = 1;
}

__global__ void rows(float** x) { x[0][0] = 1; }

__global__ void switched(int* x)
{
    switch (threadIdx.x / 32) {
    case 0: x[0] = __shfl_sync(~0u, 1, 0);
    }
}

__global__ void starred(int* x) { printf("%*d", 3, x[0]); }

__global__ void lanes_race(int* x) { x[0] += threadIdx.x; }

__global__ void lock(int* x) { while (atomicCAS(x, 0, threadIdx.x + 1) != 0) {} }

struct Stack { int items[4], *top; __device__ Stack() { clear(); } __device__ void clear() { top = items; } };
__global__ void points_into_itself(int* x) { Stack stack; x[0] = *stack.top = 1; }

struct Tagged { int value = 1; char tag; };
struct Tucked : Tagged { char more; };
__global__ void tucked(Tucked* x) { x->more = 1; }

__global__ void nameless(int* x) { union { int i; float f; }; f = 1; x[0] = i; }

__global__ void of_thrust(thrust::complex<float>* x) { x[0] *= 2; }

template <class F> __global__ void each(F f, int* x) { x[0] = f(x[0]); }
void launch(int* x) { each<<<1, 1>>>([] __device__(int value) { return value + 1; }, x); }

__global__ void asserts(long long* x) { assert(x[0] > 0); printf("%lld %lf\n", x[0], 1.0); __threadfence(); }

struct Link { Link* next; int value; };
__global__ void linked(Link* x) { x->value = x->next->value; }

__global__ void both(int* x) { if (threadIdx.x < 16) __syncwarp(); else __syncwarp(); }
