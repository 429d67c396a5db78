// cuda::atomic in shared memory, floats, orders, and a loop of compare-and-swap.
#include <cuda/atomic>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ cuda::atomic<int, cuda::thread_scope_block> odd;
    if (threadIdx.x == 0) odd.store(0, cuda::std::memory_order_relaxed);
    __syncthreads();
    odd += n[i] & 1;
    __syncthreads();
    on[256 + i] = odd.load();

    cuda::atomic_ref<float, cuda::thread_scope_device>(of[i % 4]).fetch_add(i * 0.25f);
    cuda::atomic_ref<float, cuda::thread_scope_device>(of[4]).fetch_min(f[256 + i], cuda::memory_order_acq_rel);
    cuda::atomic_ref<int, cuda::thread_scope_device> highest(on[0]);
    int old = highest.load(cuda::memory_order_relaxed);
    while (old < n[i] && !highest.compare_exchange_weak(old, n[i])) {}
}
