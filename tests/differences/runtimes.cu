// Code that CPU runtimes miscompile if it is translated in the obvious way. Each kernel runs as 4 blocks of 64 threads.
#define BUFFERS const float* f, const int* n, float* of, int* on
#define I (blockIdx.x * blockDim.x + threadIdx.x)

// Intel's runtime keeps one copy of a negated value for the group.
__device__ float opposite(float x) { return -x; }
__global__ void negations_across_a_barrier(BUFFERS)
{
    float x = n[I] % 100, a = -x, b = (x + 2) * -1, c = opposite(x + 3), d = x + 4;
    double wide = -(x + 5.0);
    d /= -1.0f;
    of[256 + I] = a * b * c * d * wide;
    __syncthreads();
    of[I] = a + 2 * b + 4 * c + 8 * d + 16 * wide;
}

// Contraction makes a negation of this, outside the loop. The numbers are whole, so fusing changes no bit.
__global__ void subtracted_product_in_a_loop(BUFFERS)
{
    __shared__ float row[64];
    float x = n[I] % 100, sum = 0;
    row[threadIdx.x] = threadIdx.x;
    for (int k = 0; k < 2 + blockIdx.x; k++) {
        __syncthreads();
        sum -= x * row[k];
    }
    of[I] = sum;
}

// PoCL copies the end of the kernel for each way into it, and the first work-item chooses the copy.
__global__ void block_returns_before_a_barrier(BUFFERS)
{
    __shared__ int row[64];
    int value = n[I];
    if (blockIdx.x == 2) { on[I] = value; return; }
    row[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x % 3 == 0) {
        if (value & 1) of[I] = value = row[63 - threadIdx.x];
        else on[256 + I] = value = row[0];
    }
    on[I] = value;
}

__global__ void block_leaves_a_loop(BUFFERS)
{
    __shared__ int row[64];
    int value = n[I] & 255;
    for (int pass = 0; pass < 1 + blockIdx.x; pass++) {
        row[threadIdx.x] = value;
        __syncthreads();
        value += row[63 - threadIdx.x];
        __syncthreads();
        if (pass == 2) {
            if (value & 1) on[256 + I] = value;
            break;
        }
    }
    on[I] = value;
}

__global__ void block_takes_a_switch(BUFFERS)
{
    __shared__ int row[64];
    int value = row[threadIdx.x] = n[I] & 255;
    switch (blockIdx.x) {
    case 0:
        __syncthreads();
        if (threadIdx.x & 1) on[256 + I] = value = row[threadIdx.x - 1];
    case 1:
        __syncthreads();
        if (value & 1) of[I] = value++;
        break;
    default:
        value--;
    }
    on[I] = value;
}
