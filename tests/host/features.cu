// Each kernel in `checks` runs as 2 x 2 x 2 blocks of 8 x 4 x 2 threads on 1,024 zeros, and asserts its own results.
#define T (threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z)
#define B (blockIdx.x + 2 * blockIdx.y + 4 * blockIdx.z)
#define DONE o[512 + 64 * B + T] = 1

// Names that the prelude must leave free.
struct half { int Access, Task, hooks, lane; };
typedef unsigned int uint;
typedef unsigned long long uint64_t;
static const int index = 3, time = 4;
template <class V> __device__ V max(V a, V b, V c) { return max(a, max(b, c)); }

template <class V> struct Dynamic {
    __device__ operator V*() { extern __shared__ __align__(16) unsigned char raw[]; return (V*)raw; }
};
extern __shared__ int file_scope_words[];
template <class V> __device__ V reversed(V value)
{
    static __shared__ V row[64], unused[2];
    row[T] = value;
    __syncthreads();
    return row[63 - T];
}

namespace checks {
__global__ void indices(int* o)
{
    assert(gridDim.z == 2 && blockDim.x == 8 && blockDim.y == 4 && warpSize == 32 && __CUDA_ARCH__ == 900);
    assert(atomicAdd(&o[64 * B + T], 1) == 0);
    if (B + T == 0) printf("%s %d\n", "printed from a kernel:", index + time);
    DONE;
}

__global__ void shared_memory(int* o)
{
    extern __shared__ volatile int rows[][8], flat[];
    int* words = Dynamic<int>();
    words[T] = T + B;
    assert(reversed<int>(T) == 63 - T && reversed<double>(T + B) == 63 - T + B);
    assert(rows[1][2] == 10 + B && flat[5] == 5 + B && file_scope_words[63] == 63 + B);
    DONE;
}

__global__ void __launch_bounds__(64, 2) warp_exchange(int* o)
{
    __shared__ short s[64];
    s[T] = T;
    for (int distance = 16; distance > 0; distance /= 2) {
        __syncwarp();
        const short other = s[T ^ distance];
        __syncwarp();
        s[T] += other;
    }
    assert(s[T] == (T < 32 ? 496 : 1520));
    DONE;
}

__global__ void harmless_races(int* o)
{
    __shared__ int limit, top;
    limit = 5;
    assert(limit == 5);
    o[0] = 1;
    if (T == 0) top = 0;
    __syncthreads();
    int seen = top;
    while (atomicCAS(&top, seen, seen + 2) != seen) seen = top;
    if ((int)T > o[1]) atomicMax(&o[1], T);
    __syncthreads();
    assert(top == 128);
    DONE;
}

__device__ unsigned finished;
__global__ void last_block_sums(int* o)
{
    __shared__ bool is_last;
    if (T == 0) {
        o[B] = B + 1;
        __threadfence();
        is_last = atomicInc(&finished, 100) == 7;
    }
    __syncthreads();
    if (is_last) assert(o[T % 8] == T % 8 + 1);
    if (is_last && T == 0) finished = 0;
    DONE;
}

__global__ void waits_for_a_later_thread(int* o)
{
    if (T == 0) while (atomicAdd(&o[B], 0) == 0) {}
    if (T == 63) atomicExch(&o[B], 1);
    DONE;
}

struct Shape { __device__ virtual int sides() const { return 0; } };
struct Square : Shape {
    int n, m;
    __device__ Square(int n) : n{n}, m{0} { m = 1; }
    __device__ int sides() const override { return n; }
};
__device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
__device__ float at(float* values, int i) { return values[i]; }

__global__ void language(int* o)
{
    register int largest = INT_MAX - o[0];
    assert(largest + 1u == 1u << 31 && -1 << T % 8 == -(1 << T % 8));
    const Square square(4);
    const Shape* volatile shape = &square;
    assert(shape->sides() == 4 && factorial(T % 2 + 4) % 24 == 0 && max(1, 3, 2) == 3);
    assert(min(Square(3).sides(), Square(5).sides()) == 3);
    float pair[2] = {1, -2}, copy[2];
    std::swap(pair[0], pair[1]);
    memcpy(copy, pair, sizeof pair);
    assert(std::min(at(copy, 0), at(copy, 1)) == -2 && std::abs(copy[0]) == 2 && __ldg(o + 1) == 0);
    static_assert(std::is_same<decltype(std::sqrt(1.0f)), float>::value && sizeof(uint64_t) == 8, "");
    static_assert(std::numeric_limits<float>::epsilon() == FLT_EPSILON && std::numeric_limits<short>::min() == SHRT_MIN, "");
    asm volatile("" ::: "memory");
    DONE;
}
}  // namespace checks

struct Grid { int nx; double dx; };
template <class V, int N> __global__ void typed(const V* __restrict__ in, void* out, Grid grid, float3 v, bool flag)
{
    __shared__ V tile[N];
    tile[0] = in[1];
    *(double*)out = flag ? tile[0] + grid.nx * grid.dx + v.z : 0;
}

__constant__ float weights[2][2];
__constant__ const int fixed[2] = {1, 2};
namespace state { __device__ int calls = 10; }
__global__ void count_calls(int* o) { if (threadIdx.x == 0) o[0] = state::calls += weights[1][1]; }

#ifndef GAIN
#define GAIN 1
#endif
__global__ void multiply_add(float* x) { x[3] = GAIN * (x[0] * x[1] + x[2]); x[4] = __fmul_rn(x[0], x[1]) + x[2]; }

// o[0] says where to write, o[1] what to shift by.
__global__ void stray(int* o) { if (threadIdx.x == 0) o[o[0]] = 1 << o[1]; }
