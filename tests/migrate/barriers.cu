// Barriers and warp operations that not all threads reach together.
#define FULL 0xffffffff

__global__ void together(const float* f, const int* n, float* of, int* on)
{
    __shared__ int s[64];
    int t = threadIdx.x, i;
    for (i = t; i < 64; i += 64) s[i] = n[blockIdx.x * 64 + i] & 255;
    __syncthreads();
    for (i = blockDim.x / 2; i > 0; i >>= 1) {
        if (t < i) s[t] += s[t + i];
        __syncthreads();
    }
    if (t > 0) return;
    on[blockIdx.x] = s[0];
}

// Each warp makes its own number of passes.
__global__ void ragged(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, warp = i / 32, sum = 0;
    for (int pass = 0; pass < warp + 2; pass++) {
        if (pass == 1) continue;
        sum += __shfl_xor_sync(FULL, n[i] & 63, pass);
        if (pass == 6) break;
        if (warp == 3 && pass == 2) {
            on[i] = -sum;
            return;
        }
        sum += __popc(__ballot_sync(FULL, sum & 1));
    }
    do sum += __shfl_up_sync(FULL, sum, 3, 8) & 7; while (--warp > 4);
    on[i] = sum;
}

__device__ double widest(double x, bool skips)
{
    if (skips) return -1;
    for (int lanes = 16; lanes > 0; lanes >>= 1) x = fmax(x, __shfl_xor_sync(FULL, x, lanes));
    return x;
}

__global__ void choices(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, warp = i / 32;
    of[i] = widest(f[256 + i], warp == 2);
    on[i] = warp & 1 ? __shfl_sync(FULL, n[i], 5) : warp > 2 && __any_sync(FULL, n[i] % 50 == 0);
    if (warp % 3 == 0)
        on[256 + i] = __all_sync(FULL, i < 200);
    else if (warp % 3 == 1) {
        float x = f[256 + i], y = __shfl_down_sync(FULL, x, 1);
        of[256 + i] = x - y;
    } else
        on[256 + i] = 7;
}

__global__ void leavers(const float* f, const int* n, float* of, int* on)
{
    __shared__ int s[64];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = 1;
    for (int k = 0; k < 3; k++) {
        if (t == 60 + k) return;
        s[t] += k;
    }
    const int count = __syncthreads_count(n[i] > 0);
    while (true) {
        int next = s[(t + 1) % 64];
        __syncthreads();
        s[t] += next;
        __syncthreads();
        if (s[t] > 100) break;
    }
    on[i] = s[t] + 1000 * count;
}

// A loop stays as it is if a lambda only reads its counter, and not if one changes it or is given its bound.
__global__ void captured(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, warp = i / 32, sum = n[i] & 63;
    for (int k = 0; k < 3; k++) {
        sum += [&] { return k * i; }();
        __syncthreads();
    }
    for (int k = 0; k < 9; k++) {
        [&] { [&] { k += warp; }(); }();
        sum += __shfl_xor_sync(FULL, sum, 1) & 7;
    }
    for (int k = 0; k < 9; k++) {
        [&] { int& same = k; same += warp; }();
        sum += __shfl_xor_sync(FULL, sum, 2) & 7;
    }
    [&] { for (int k = 0; k < warp; k++) sum += __shfl_xor_sync(FULL, sum, 4) & 7; }();
    on[i] = sum;
}
