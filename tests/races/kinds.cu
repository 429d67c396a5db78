// A race of each kind, then two kernels that have none, and one that the emulator declines.
__device__ int ticks;
struct Body { float mass; int hits; };

__global__ void reverse(const float* x, float* y) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    y[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void smooth(float* u) {
    int i = 1 + blockIdx.x * 31 + threadIdx.x;
    float left = u[i - 1];
    float right = u[i + 1];
    u[i] = 0.5f * (left + right);
}
__global__ void last(int* who) { *who = blockIdx.x + 1; }
__global__ void warp_sum(const float* x, float* y) {
    __shared__ float s[32];
    int t = threadIdx.x;
    s[t] = x[t];
    __syncthreads();
    for (int k = 16; k > 0; k /= 2)
        if (t < k) s[t] += s[t + k];
    if (t == 0) y[0] = s[0];
}
__global__ void count() {
    if (blockIdx.x + threadIdx.x == 0) ticks = 1;
    atomicAdd(&ticks, 1);
}
__global__ void hit(Body* bodies) { bodies[threadIdx.x % 3].hits++; }
__global__ void flag(const float* x, int* any) { if (x[threadIdx.x] > 0) *any = 1; }
__global__ void weigh(Body* bodies, const float* x) { bodies[threadIdx.x].mass = x[threadIdx.x] * 2; }
__global__ void shift(int* who) { *who = 1 << (who[0] + 40); }
