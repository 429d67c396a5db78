class Span {
    unsigned* at;
    int count;
public:
    Span(unsigned* at, int count) : at(at), count(count) {}
    __device__ void add(int i, unsigned value) const { if (i < count) at[i] = at[i] * 31 + value; }
};

__constant__ unsigned keys[2];

__global__ void mix(const unsigned* in, Span out, unsigned salt) {
    out.add(threadIdx.x, in[threadIdx.x] + (salt ^ keys[salt % 2]));
}

template <int by> __global__ void bump(unsigned short* x) { x[threadIdx.x] += by; }
