// One struct whose pointer leads into several kinds of memory, and lists with braces left out.
struct Matrix { int stride; float* elements; };

__device__ float get(const Matrix m, int row, int column) { return m.elements[row * m.stride + column]; }

__device__ Matrix corner(const Matrix& m, int first)
{
    Matrix part;
    part.stride = m.stride;
    part.elements = &m.elements[m.stride * first + first];
    return part;
}

template <class T> class View {
    T* data;

public:
    __device__ explicit View(T* first) : data(first) {}
    __device__ T& operator[](int i) const { return data[i]; }
    __device__ View from(int i) const { return View(data + i); }
};

struct Shifted : View<int> {
    int by;
    __device__ Shifted(int* first, int shift) : View<int>(first), by(shift) {}
    __device__ int at(int i) const { return (*this)[i] << by; }
};

struct Pair { float2 ends[2]; int tags[2]; };
constexpr int factorial(int k) { return k > 1 ? k * factorial(k - 1) : 1; }

extern __shared__ int scratch[];
__device__ int exchanged(int value)
{
    scratch[threadIdx.x] = value;
    __syncthreads();
    return scratch[threadIdx.x ^ warpSize];
}

__global__ void views(const float* f, const int* n, float* of, int* on)
{
    __shared__ float tile[64];
    __shared__ int counts[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x, own[2] = {3, i};
    View<int> shared(counts), global(on), mine(own);
    tile[threadIdx.x] = f[256 + i];
    shared[threadIdx.x] = n[i] & 255;
    __syncthreads();
    Matrix near = {8, tile}, far = {16, (float*)f + 256};
    of[i] = get(corner(near, 2), 1, i % 4) - get(corner(far, 3), i % 5, 2);
    global.from(256)[i] = shared.from(1)[i % 63] + mine[1] + Shifted(counts, 2).at(5) + Shifted(own, 1).at(0);

    int total = i, &same = (total += 2);
    same *= 3;
    (i & 1 ? total : own[0]) += 4;
    on[i] = __builtin_expect(total > 9, 1) + total + *(const int*)__builtin_assume_aligned(n, 16);

    on[512 + i] = exchanged(i) + scratch[0];
    Pair pair = {1, 2, f[256 + i], 4, i};
    float3 sums[2] = {0};
    of[256 + i] = pair.ends[1].x + pair.ends[0].y + pair.tags[0] + pair.tags[1] + sums[1].z + factorial(4);
}
