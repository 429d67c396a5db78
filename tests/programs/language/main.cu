// The ways in which kernels are declared and launched.
#include <cstdio>
#include <vector>

#define SHAPE(grid, block) <<<grid, block>>>
#define DEFINE_FILL(name, T) \
    __global__ void fill_##name(T* out, T value) { out[threadIdx.x] = value; }
DEFINE_FILL(int, int)
DEFINE_FILL(float, float)

#define NAMED(stem) stem##_twice
#define FACTOR 2
#include "scale.cuh"
#undef NAMED
#undef FACTOR
#define NAMED(stem) stem##_thrice
#define FACTOR 3
#include "scale.cuh"

__global__ void add(int* x, int by) { x[threadIdx.x] += by; }
__global__ void add(float* x, float by = 0.5f) { x[threadIdx.x] += by; }
__global__ void unnamed(int* x, int, const float*) { x[threadIdx.x] += 100; }

namespace outer::inner {
__device__ int calls = 5;
template <class T, int N = 2> __global__ void sum(const T* __restrict__ x, T* total)
{
#define STEP N
    for (int i = 0; i < 4; i += STEP) *total += x[i];
    ++calls;
}
template <> __global__ void sum<int, 4>(const int* __restrict__ x, int* total) { *total = -x[0]; }
}
namespace {
template <class... A> __global__ void count(int* out, A... values) { *out = (values + ... + 0); }
}

__host__ __device__ int side()
{
#ifdef __CUDA_ARCH__
    return __popc(7);
#else
    return 1;
#endif
}
struct Counter {
    int start;
    __device__ __noinline__ int next() const;
    int doubled() const { return 2 * start; }
};
__device__ int Counter::next() const
{
    static int issued = 10;
    return start + atomicAdd(&issued, 1);
}
__global__ void use(Counter counter, int* out) { *out = counter.next() + side(); }

__device__ int* kept;
__global__ void keep(int** table) { kept = table[1]; }
__global__ void through_kept() { *kept = 77; }

__global__ void maybe(int* x, const int* from_one, const int* extra = nullptr) { *x = from_one[1] + (extra ? *extra : 0); }

template <class T> void total_of(const T* x, T* total) { outer::inner::sum<T><<<1, 1>>>(x, total); }

int main()
{
    int *x, **table;
    float* y;
    cudaMallocManaged(&x, 8 * sizeof *x);
    cudaMallocManaged(&y, 8 * sizeof *y);
    cudaMalloc(&table, 2 * sizeof *table);
    const auto show = [&](const char* what) {
        const cudaError_t error = cudaDeviceSynchronize();
        printf("%s: %d %d %g %g %s\n", what, x[0], x[4], y[0], y[4], cudaGetErrorName(error));
    };
    fill_int SHAPE(1, 8) (x, 3);
    fill_float << <1, 8 >> > (y, 1.5f);
    show("macros");
    scale_twice<<<1, 4>>>(x);
    if (x) scale_thrice<<<dim3(1, 1),
                          4>>>(x + 4);
    show("header twice");
    add<<<1, 8>>>(x, 1), add<<<1, 8>>>(y);
    ::unnamed<<<1, 1>>>(x, 0, nullptr);
    show("overloads");
    total_of(y, y + 4);
    outer::inner::sum<int, 4><<<1, STEP_OF_HOST>>>(x, x + 4);
    show("templates");
    count<<<1, 1>>>(x, 1, 2, 3);
    use<<<1, 1>>>(Counter{20}, x + 4);
    use<<<1, 1>>>(Counter{20}, x + 4);
    show("packs and statics");
    void (*kernels[])(int*) = {scale_twice, scale_thrice};
    for (int i = 0; i < 2; ++i) (*kernels[i])<<<1, 1>>>(x);
    int* at = x + 4;
    void* arguments[] = {&at};
    cudaLaunchKernel((void*)kernels[1], 1, 1, arguments, 0, 0);
    show("pointers to kernels");
    std::vector<int*> rows = {x, x + 4};
    cudaMemcpy(table, rows.data(), 2 * sizeof *table, cudaMemcpyHostToDevice);
    keep<<<1, 1>>>(table);
    through_kept<<<1, 1>>>();
    show("kept pointer");
    maybe<<<1, 1>>>(x, x + 3, x + 4);
    maybe<<<1, 1>>>(x + 4, x - 1);
    show("null, and before the start");
    int calls = 0;
    cudaMemcpyFromSymbol(&calls, outer::inner::calls, sizeof calls);
    printf("calls %d, host %d %d\n", calls, side(), Counter{4}.doubled());
}
