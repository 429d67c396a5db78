// Extended lambdas, with each way to capture.
#include <cstdio>

__device__ int offset = 1000;
struct Affine { float scale, shift; };

template <class F> __global__ void each(int n, F f)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) f(i);
}
template <class F> void for_each(int n, F f) { each<<<(n + 31) / 32, 32>>>(n, f); }
template <class F> __global__ void map(float* x, F f) { x[threadIdx.x] = f(x[threadIdx.x]); }

template <class T, int N> void add_up(T* x, T step)
{
    using Wide = double;
    constexpr int kTerms = 3;
    for_each(N, [=] __device__ (int i) {
        Wide terms[kTerms] = {x[i], step, N};
        x[i] = T(terms[0] + terms[1] + terms[2]);
    });
}

int main()
{
    const int n = 40;
    float *x, unused = 0, bias = 0.25f;
    cudaMallocManaged(&x, n * sizeof *x);
    const auto show = [&](const char* what) {
        cudaDeviceSynchronize();
        printf("%s: %g %g %g\n", what, x[0], x[7], x[n - 1] + unused);
    };
    {
        int offset = 5;
        for_each(n, [=] __device__ (int i) { x[i] = i + offset + bias; });
    }
    show("a local that hides a variable");
    for_each(n, [x] __device__ (int i) { x[i] += offset; });
    show("the variable");
    Affine affine = {2, -1};
    for (int round = 1; round <= 2; ++round) map<<<1, 8>>>(x, [=] __device__ (float v) -> float { return affine.scale * v + affine.shift * round; });
    show("a struct and a counter");
    auto square = [] __host__ __device__ (float v) { return v * v; };
    for_each(n, [=] __device__ (int i) { x[i] = square(i); });
    show("a lambda in a lambda");
    add_up<float, n>(x, square(3));
    show("a template");
}
