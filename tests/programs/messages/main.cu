// What kernels print, where it appears among the host's lines, and a failed assertion.
#include <cassert>
#include <cstdio>

__device__ void report(const char* what, int value) { printf("%s=%d\n", what, value); }
__global__ void forms(const char* name, float x)
{
    char own[] = {'o', 'k', 0};
    const int count = printf("%s %s %5.2f %e %lld %llu %x %c %-4d| %*d %%\n", name, own, x, 1e100, -(1LL << 40), ~0ULL, 255u, 'z', -3, 5, 42);
    report("arguments", count);
}
__global__ void lanes()
{
    printf("first %d\n", threadIdx.x);
    printf("second %d\n", threadIdx.x);
}
__global__ void checked(int limit) { assert(threadIdx.x < limit); }

int main()
{
    char* name;
    cudaMalloc(&name, 8);
    cudaMemcpy(name, "global", 7, cudaMemcpyHostToDevice);
    forms<<<1, 1>>>(name, 2.5f);
    puts("launched");
    cudaDeviceSynchronize();
    puts("waited");
    lanes<<<1, 3>>>();
    checked<<<1, 4>>>(4);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    checked<<<1, 4>>>(3);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    puts(cudaGetErrorName(cudaGetLastError()));
    puts(cudaGetErrorString(cudaMalloc(&name, 8)));
}
