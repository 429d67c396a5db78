struct Span { unsigned* at; int count; };
__constant__ unsigned keys[2];

__global__ void mix(const unsigned* in, Span out, unsigned salt) {
    if (threadIdx.x < out.count) out.at[threadIdx.x] = out.at[threadIdx.x] * 31 + in[threadIdx.x] + (salt ^ keys[salt % 2]);
}

template <int by> __global__ void bump(unsigned short* x) { x[threadIdx.x] += by; }
