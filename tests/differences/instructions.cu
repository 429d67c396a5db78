// Built-ins that are one PTX instruction in a port on NVIDIA's OpenCL, and plain OpenCL elsewhere.
// They run in blocks of 50 threads, so the second warp is partial.

__device__ double edge(int i)
{
    const double huge = __longlong_as_double(0x7ff0000000000000), none = __longlong_as_double(0x7ff8000000000000);
    const double sizes[] = {0.0, 1e-40, 0.75, 2.5, 2147483520.0, 2147483648.0, 4294967296.0, 1e19, 1e30, huge, none};
    return i / 11 % 2 ? -sizes[i % 11] : sizes[i % 11];
}

__global__ void conversions(const float* f, const int* n, float* of, int* on)
{
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    const double x = edge(t);
    const long long wide[] = {__double2ll_rz(x), (long long)__double2ull_rz(x), __float2ll_rz(x), (long long)__float2ull_rz(x)};
    int* out = on + 12 * t;
    out[0] = __double2int_rz(x), out[1] = __double2uint_rz(x), out[2] = __float2int_rz(x), out[3] = __float2uint_rz(x);
    for (int k = 0; k < 4; ++k) out[4 + 2 * k] = wide[k], out[5 + 2 * k] = wide[k] >> 32;
}

__global__ void extremes(const float* f, const int* n, float* of, int* on)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 22 * 22; i += gridDim.x * blockDim.x) {
        const double a = edge(i), b = edge(i / 22);
        of[4 * i] = fmin(a, b), of[4 * i + 1] = fmax(a, b), of[4 * i + 2] = fminf(a, b), of[4 * i + 3] = fmaxf(a, b);
    }
}

// Whole numbers add up alike in any order.
__global__ void atomics(const float* f, const int* n, float* of, int* on)
{
    __shared__ float narrow[2];
    __shared__ double wide[2];
    __shared__ unsigned counts[2];
    const int t = threadIdx.x, own = blockIdx.x * blockDim.x + t;
    if (t < 2) narrow[t] = wide[t] = counts[t] = 3;
    __syncthreads();
    atomicAdd(&narrow[t % 2], (float)t);
    atomicAdd(&wide[t % 2], (double)t);
    atomicInc(&counts[0], 6);
    atomicDec(&counts[1], 6);
    __syncthreads();
    if (t < 2) of[8 + 4 * blockIdx.x + t] = narrow[t], of[10 + 4 * blockIdx.x + t] = wide[t], on[8 + 2 * blockIdx.x + t] = counts[t];

    atomicAdd(&of[0], (float)t);
    atomicAdd(&of[1], 1e-40f);
    atomicAdd((double*)&on[2], (double)t);
    atomicInc((unsigned*)&on[0], 6);
    atomicDec((unsigned*)&on[1], 6);
    atomicAdd(&of[100 + own], (float)t);
    of[300 + own] = atomicAdd(&of[100 + own], 1.0f);
}

__global__ void warps(const float* f, const int* n, float* of, int* on)
{
    const int t = threadIdx.x, own = blockIdx.x * blockDim.x + t;
    const unsigned present = t < 32 ? ~0u : (1u << 18) - 1;
    const double x = f[own] / 3.0;
    of[4 * own] = __shfl_sync(present, x, 17 - t % 16);
    of[4 * own + 1] = __shfl_up_sync(present, f[own], 3, 8);
    of[4 * own + 2] = __shfl_xor_sync(present, x, 1);
    const unsigned odd = __ballot_sync(present, n[own] & 1);
    on[2 * own] = odd;
    if (n[own] & 1) on[2 * own + 1] = __ballot_sync(odd, n[own] & 2) + __shfl_sync(odd, own, __ffs(odd) - 1);
}
