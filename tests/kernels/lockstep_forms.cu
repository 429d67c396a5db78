// One warp passes values between its lanes through memory, with neither barriers nor volatile.
__device__ void scan(int* cells, int lane, int lanes)
{
    for (int step = 1; step < lanes; step <<= 1)
        if (lane >= step) cells[lane] += cells[lane - step];
}

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    __shared__ int cells[32], mirror[32], bins[4];
    int t = threadIdx.x, i = blockIdx.x * 32 + t;
    if (t >= 32) return;
    cells[t] = n[i] & 255;
    scan(cells, t, blockDim.x / 2);
    on[i] = cells[t];
    mirror[t] = n[128 + i];
    on[128 + i] = mirror[31 - t];
    on[384 + i / 4] += n[i / 4];
    on[512 + blockIdx.x]++;
    of[blockIdx.x] = of[blockIdx.x] + 2;
    if (t < 4) bins[t] = 0;
    atomicAdd(&bins[n[i] & 3], 1);
    on[640 + i] = bins[t & 3];
}
