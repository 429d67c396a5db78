// Range `for` over arrays.
#define TAPS 3
__constant__ const float taps[TAPS] = {0.25f, 0.5f, 2};

__global__ void ranges(const float* f, const int* n, float* of, int* on)
{
    __shared__ int tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x, rows[2][3], next = i, row = 0;
    for (auto& cells : rows)
        for (int& cell : cells) cell = next++;
    float sum = 0;
#pragma unroll
    for (const float tap : taps) {
        // Each is exact.
        sum += tap * f[256 + i];
    }
    for (int cell : rows[row]) { row = 1; next += cell; }
    for (int offset : {1, 2, 4}) {
        tile[threadIdx.x] = next;
        __syncthreads();
        next += tile[threadIdx.x ^ offset];
        __syncthreads();
    }
    for (int value : tile) {
        if (value % 5 == 0) continue;
        if (value % 17 == 0) break;
        next ^= value;
    }
    of[i] = sum;
    on[i] = next + rows[1][2];
}
