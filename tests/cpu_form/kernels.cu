// Kernels whose CPU form must take care. Each thread leaves one number, which depends on the order of what it did.
struct Shape {
    int nx, ny;
    float weights[3];
};

__device__ int thread() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ int threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ int place() { return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * threads() + thread(); }

// Guards that are boxes, and guards that are not.
__global__ void guards(float* out, const float* in, Shape s)
{
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x > s.nx || y >= s.ny) return;
    int i = (z * s.ny + y) * s.nx + x - 1;
    out[i] = in[i];
    if (x - 3u >= 5u) out[i] += 1;
    if ((x + y + z) % 3 == 0) out[i] *= 3;
    else if (x % 2 == 0 && y > 0) for (int k = 0; k < s.ny; k++) out[i] += in[k * s.nx + x] * s.weights[k % 3];
    // No thread passes both, though each test alone leaves some.
    if (x % 2 == 0) {
        if (x % 2 == 1) for (int k = 0; k < in[s.nx << 20]; k++) out[i] += in[k + x];
    }
    float sum = 0;
    if (y > 0) sum = in[i - s.nx] + in[i];
    out[i] += sum;
}

// Loops that the threads share out, and leave at different times.
__global__ void strides(float* out, const float* in, Shape s)
{
    if (threadIdx.y + threadIdx.z + blockIdx.y + blockIdx.z) return;
    int i, n = s.nx * s.ny;
    for (i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        if (in[i] < -0.5f) continue;
        if (in[i] > 0.9f) break;
        out[i] = 2 * in[i];
    }
}

// Values that live across barriers: changed parameters, arrays, and variables behind pointers.
__global__ void lives(float* out, const float* in, Shape s)
{
    __shared__ float tile[1024];
    int t = thread(), step = 1, first = t + step;
    in += place();
    s.nx += t;
    float window[3] = {*in, 1, 2}, odd = 3, even = 4, *own = t % 2 ? &odd : &even;
    for (int round = 0; round < s.ny; round++, step += round) {
        tile[t] = window[round % 3] + *own;
        __syncthreads();
        if (round == 1) continue;
        *own = tile[(t + step) % threads()] + tile[0];
        window[(t + round) % 3] += s.nx;
        __syncthreads();
    }
    out[place()] = window[0] + window[1] * window[2] + odd - even + first + step;
}

__device__ float total(float value, int limit)
{
    __shared__ float sums[1024];
    if (limit < 0) return 0;
    sums[thread()] = value;
    __syncthreads();
    for (int half = 512; half > 0; half /= 2) {
        if (thread() < half && thread() + half < threads()) sums[thread()] += sums[thread() + half];
        __syncthreads();
        if (half == limit) return sums[0];
    }
    return -sums[0];
}

// Returns from inside loops and switches, around calls that have barriers.
__global__ void returns(float* out, const float* in, Shape s)
{
    float value = in[place()];
    value += total(value, s.nx > 0 ? 1 : -1);
    __syncthreads();
    out[place()] = value;
    for (int k = 0; k < 3; k++) {
        switch ((thread() + k) % 7) {
        case 0: return;
        case 1: continue;
        default: out[place()] += k;
        }
        out[place()] *= 2;
    }
    out[place()] -= 1;
}

__global__ void counts(float* out, const float* in, Shape)
{
    __shared__ int bins[4];
    if (thread() < 4) bins[thread()] = 0;
    __syncthreads();
    atomicAdd(&bins[in[place()] > 0], 1);
    atomicOr(&bins[2], 1 << thread() % 20);
    int positives = __syncthreads_count(in[place()] > 0);
    out[place()] = bins[thread() % 3] + 1000 * positives;
}
