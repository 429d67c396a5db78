// Locks that need no thread to wait for another of its warp, a retry loop, and the last block to finish.
__device__ int block_lock, thread_lock;
__device__ unsigned finished;

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) {
        while (atomicCAS(&block_lock, 0, 1) != 0) {}
        __threadfence();
        __stcg(on, __ldcg(on) + n[i]);
        __threadfence();
        atomicExch(&block_lock, 0);
    }
    int old = 0, seen;
    do {
        seen = old;
        old = atomicCAS(on + 1, seen, seen + n[i]);
    } while (old != seen);
    if (threadIdx.x == 0) {
        on[8 + blockIdx.x] = n[i];
        __threadfence();
        if (atomicInc(&finished, gridDim.x) == gridDim.x - 1)
            on[2] = __ldcv(on + 8) + __ldcv(on + 9) + __ldcv(on + 10) + __ldcv(on + 11);
    }
}
