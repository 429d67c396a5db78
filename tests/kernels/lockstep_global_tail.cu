// The last steps of a reduction are in global memory, and have no barrier.
__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int t = threadIdx.x, *cells = on + 64 * blockIdx.x;
    cells[t] = n[blockIdx.x * 64 + t] & 1023;
    __syncthreads();
    for (unsigned step = blockDim.x / 2; step > 0; step >>= 1)
        if (t < step) cells[t] = cells[t] + cells[t + step];
}
