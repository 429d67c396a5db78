#pragma once

template <class F> __global__ void each(int n, F f)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) f(i);
}
template <class F> void for_each(int n, F f) { each<<<(n + 31) / 32, 32>>>(n, f); }

// Each file has its own variable, and its own instance of the kernel.
static __constant__ float per_file;
template <class T> __global__ void add_per_file(T* x) { x[threadIdx.x] += per_file; }

void in_another_file(float* x);
