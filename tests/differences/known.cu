// Differences that the host reference cannot judge. Each kernel's answer is in tests/differences.rs.
#include <cuda_fp16.h>
#include <stdint.h>
#include <stdio.h>

// x is 1 + 2^-12, so a fused x * x - y is 2^-24 and a rounded one is zero.
__global__ void rounded_operations_never_fuse(float* out, float x, float y)
{
    out[0] = __fadd_rn(__fmul_rn(x, x), -y) + 1e-30f;
    out[1] = fmaf(x, x, -y);
}

__global__ void fdividef_gives_zero_for_a_huge_divisor(float* out, float x)
{
    out[0] = __fdividef(x, x * 0x1p127f) == 0;
    out[1] = __fdividef(x, x * 0x1p125f) == 0x1p-125f;
}

// The quotient is unspecified, but nothing traps.
__global__ void dividing_by_zero_goes_on(float* out, int zero)
{
    __shared__ volatile int quotient;
    quotient = 7 / zero;
    out[0] = 1;
}

__global__ void arguments_that_opencl_forbids(float* out, bool yes, size_t size, ptrdiff_t step, uintptr_t bits, half h)
{
    out[0] = yes + (size >> 32) * 2 + step * 100 + (bits >> 40) * 1000;
    out[1] = __half2float(h);
}

__device__ unsigned finished;
__global__ void last_block_sums(float* out, volatile float* parts)
{
    parts[blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    if (atomicInc(&finished, gridDim.x) == gridDim.x - 1)
        for (int i = 0; i < gridDim.x; i++) out[0] += parts[i];
}

__global__ void a_block_has_1024_threads(float* out)
{
    int count = __syncthreads_count(threadIdx.x % 4 == 0), first = __shfl_sync(0xffffffff, threadIdx.x, 0);
    if (threadIdx.x == 1023) out[0] = count, out[1] = first;
}

__global__ void printf_takes_wide_integers(float* out, long long wide)
{
    printf("%s %lld %llx %zu\n", "printed", -wide, wide, sizeof(wide));
    out[0] = 1;
}
