// Kernels whose threads may run in any order. Each takes an output and a few words that start as zeros.
__device__ int global_rank() {
    return blockIdx.x * blockDim.x * blockDim.y + threadIdx.y * blockDim.x + threadIdx.x;
}

__global__ void arrivals(int* out, int* state) { out[atomicAdd(state, 1)] = global_rank(); }

__global__ void arrivals_after_waits(int* out, int* state) {
    __syncthreads();
    __syncwarp();
    out[atomicAdd(state, 1)] = global_rank();
}

// The last block to finish adds up the sums of all blocks.
__global__ void ticket(int* out, int* state) {
    __shared__ int of_warp[32];
    int sum = global_rank();
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (int warp = 1; warp < blockDim.x / 32; warp++) sum += of_warp[warp];
    out[1 + blockIdx.x] = sum;
    __threadfence();
    if (atomicAdd(state, 1) != gridDim.x - 1) return;
    for (int block = 0; block < gridDim.x; block++) out[0] += out[1 + block];
}

// Each block waits for the one before it.
__global__ void look_back(int* out, int* state) {
    while (__any_sync(~0u, *(volatile int*)state != blockIdx.x)) {}
    if (threadIdx.x != 0) return;
    out[blockIdx.x] = blockIdx.x;
    atomicExch(state, blockIdx.x + 1);
}

__global__ void no_atomics(int* out, int* state) { out[global_rank()] = *state; }
