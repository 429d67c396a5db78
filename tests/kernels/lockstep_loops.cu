// The lanes of one warp count on running in step in loops, in a butterfly, and in two stores to one cell.
__global__ void k(const float* f, const int* n, float* of, int* on)
{
    __shared__ int tail[64], butterfly[32], marks[32];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    tail[t] = n[i] & 1023;
    if (t < 32) butterfly[t] = n[256 + i] & 1023;
    __syncthreads();
    if (t < 32) {
        for (int step = blockDim.x / 2; step > 0; step >>= 1) tail[t] += tail[t + step];
        butterfly[t] += butterfly[t ^ 16];
        butterfly[t] += butterfly[t ^ 2];
        butterfly[t] += butterfly[t ^ 1];
        marks[t] = 0;
        if (t == 0) marks[5] = 7;
        for (int j = 0; j < (n[0] & 7) + 3; ++j) on[1024 + blockIdx.x] += n[j];
    }
    __syncthreads();
    on[i] = tail[0];
    on[256 + i] = butterfly[t % 32];
    on[512 + i] = marks[t % 32];
}
