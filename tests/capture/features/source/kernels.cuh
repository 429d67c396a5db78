// One kernel for each way in which a program can hand a kernel its data.
typedef float real;

struct Extent { int n; };
template <class T> struct View : Extent { T* data; };
struct Body { float3 position; float mass; int id; };
class Gain {
    double by;
public:
    Gain(double by) : by(by) {}
    __device__ double of(double value) const { return by * value; }
};

__constant__ real weights[3];
__device__ unsigned visits;
__device__ const real* table;
namespace tuning { static __constant__ int shift; }

__global__ void smooth(const real* in, real* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) out[i] = weights[0] * in[i - 1] + weights[1] * in[i] + weights[2] * in[i + 1];
    if (i == 0) visits += tuning::shift;
}

namespace blas {
template <class T, unsigned block> __global__ void sum(View<T> in, T* sums) {
    extern __shared__ double room[];
    T* partial = (T*)room;
    int i = blockIdx.x * block + threadIdx.x;
    partial[threadIdx.x] = i < in.n ? in.data[i] : 0;
    __syncthreads();
    if (threadIdx.x == 0) for (unsigned k = 0; k < block; k++) sums[blockIdx.x] += partial[k];
}
}

__global__ void add(float* x, float a) { x[threadIdx.x] = 0.5f * x[threadIdx.x] + a; }
__global__ void count(const float* x, int* bins) { bins[threadIdx.x] += x[threadIdx.x] > 0.5f; }
__global__ void look_up(float* x) { x[threadIdx.x] += table[threadIdx.x]; }
__global__ void drift(Body* bodies, float2 by, bool is_heavy) {
    Body& body = bodies[threadIdx.x];
    body.position.x += by.x * body.mass;
    body.position.y += by.y;
    body.id += is_heavy;
}
__global__ void sample(float* x, cudaTextureObject_t line, cudaTextureObject_t plane) {
    x[threadIdx.x] = tex1Dfetch<float>(line, 63 - threadIdx.x) + tex2D<float>(plane, threadIdx.x * 0.3f, 2.25f);
}
__global__ void amplify(double* x, Gain gain) { x[threadIdx.x] = gain.of(threadIdx.x); }
__global__ void gather(float** rows) { rows[0][threadIdx.x] += 1; }
__global__ void idle(float* x) { if (!x) __trap(); }
extern "C" __global__ void negate(float* x, char is_meant, double by) { if (is_meant) x[threadIdx.x] = by - x[threadIdx.x]; }
