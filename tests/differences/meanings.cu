// Where CUDA C++ and OpenCL C mean different things. tests/traps has the differences that are not here.
// Each kernel runs as 2 x 2 x 1 blocks of 8 x 4 x 2 threads, and must give the bits of the host reference.
#include <cuda_fp16.h>
#include <stddef.h>
#include <stdint.h>

#define BUFFERS const float* f, const int* n, float* of, int* on
#define T ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)
#define I ((blockIdx.y * gridDim.x + blockIdx.x) * 64 + T)
#define X (f[256 + I])
#define Y (f[512 + I])

__global__ void launch_size(BUFFERS)
{
    on[I] = gridDim.x + 10 * gridDim.y + 100 * gridDim.z + 1000 * blockDim.x + 10000 * blockDim.y + 100000 * blockDim.z;
}

__global__ void double_divide_and_sqrt(BUFFERS)
{
    ((double*)on)[I] = (double)X / Y;
    ((double*)on)[256 + I] = sqrt(fabs((double)X));
}

__global__ void strict_mode_fuses_nothing(BUFFERS)
{
    float product = X * Y;
    of[I] = X * Y - product;
    of[256 + I] = fmaf(X, Y, -product);
}

__global__ void only_global_atomic_add_flushes_denormals(BUFFERS)
{
    __shared__ float sums[64];
    sums[T] = 1e-40f;
    atomicAdd(&sums[T], 1e-41f * T);
    atomicAdd(&of[I], 1e-41f * T);
    of[256 + I] = sums[T];
}

__global__ void nans_are_alike(BUFFERS) { of[I] = T % 2 ? sqrtf(-1 - fabsf(X)) : X; }

__global__ void literals_are_double(BUFFERS) { of[I] = (X + 1e-9) - X; }

struct Wide { char tag; double4 reals; char gap; long4 wholes; };
__global__ void wide_vectors_align_to_16(BUFFERS)
{
    if (I >= 64) return;
    Wide& wide = ((Wide*)on)[I];
    wide.tag = offsetof(Wide, wholes);
    wide.reals = make_double4(X, Y, 1, 2);
    wide.wholes.w = n[I];
}

__global__ void long_is_64_bits(BUFFERS) { ((long*)on)[I] = n[I] * 3000000000L + (1LL << 40) / sizeof(long); }

struct Flags { bool first; char letter; bool last; };
__global__ void char_and_bool_are_bytes(BUFFERS)
{
    Flags flags = {n[I] > 0, (char)n[I], (bool)(n[I] & 256)};
    ((Flags*)on)[I] = flags;
    of[I] = flags.letter + flags.last;
}

__global__ void sizes_are_those_of_cxx(BUFFERS) { on[I] = sizeof('a') + 10 * sizeof(X < Y) + 100 * sizeof(!T); }

__global__ void vector_literal(BUFFERS) { ((float2*)of)[I] = make_float2(X, Y); }

__device__ int2 operator<(float2 a, float2 b) { return make_int2(a.x < b.x, a.y < b.y); }
__device__ bool operator==(int2 a, int2 b) { return a.x == b.x && a.y == b.y; }
__global__ void vector_comparison_is_the_authors(BUFFERS)
{
    int2 less = make_float2(X, Y) < make_float2(Y, 0);
    ((int2*)on)[I] = less;
    of[I] = less == make_int2(1, 0);
}

__global__ void vector_choice_has_one_condition(BUFFERS)
{
    ((int4*)on)[I] = n[I] & 1 ? make_int4(1, 2, 3, 4) : make_int4(-1, -2, -3, -4);
}

__device__ float4 operator*(float4 v, double s) { return make_float4(v.x * s, v.y * s, v.z * s, v.w * s); }
__global__ void vector_lanes_have_addresses(BUFFERS)
{
    float4 v = make_float4(X, Y, 1, 2) * 0.3;
    (&v.x)[T % 4] += 1;
    ((int4*)on)[I] = *(int4*)&v;
}

__global__ void mul24_ignores_the_top_byte(BUFFERS)
{
    on[I] = __mul24(n[I] ^ 0x55800000, 3 - (int)T);
    on[256 + I] = __umul24(n[I] | 0xff000000, T + 0x01000000);
}

__global__ void overloads_take_integers(BUFFERS) { ((double*)on)[I] = sqrt(n[I] & 1023) + min((size_t)T, (size_t)9) + abs(-1.5f); }

__device__ int coefficient(int k)
{
    static const int table[] = {3, 5, 7};
    return table[k % 3];
}
__global__ void static_in_a_function(BUFFERS) { on[I] = coefficient(T); }

__global__ void half_rounds_after_each_operation(BUFFERS)
{
    half a = __float2half(X), b = __float2half(Y);
    of[I] = __half2float(__hadd(__hmul(a, b), a));
    ((half*)on)[I] = b;
}

__global__ void atomics_of_other_types(BUFFERS)
{
    atomicAdd((double*)on, 0.5 * T);
    atomicMax((long long*)on + 1, (long long)n[I] * 5);
    atomicCAS((unsigned short*)on + 8 + I, 0, T);
    of[256 + I] = atomicExch(&of[I], X) + 1;
}

__device__ int read_only(int private_, int generic) { return private_ - generic; }
__global__ void reserved_words(BUFFERS)
{
    int image2d_t = 1, vec_step = 2, uniform = 3, pipe = 4, quad = 5, write_only = 6, read_write = 7, float8 = 8, uint16 = T;
    on[I] = read_only(image2d_t + vec_step * uniform, pipe - quad * write_only) + read_write * float8 * uint16;
}

#define CALL(function, ...) function(__VA_ARGS__)
__device__ int total() { return 0; }
template <class... Rest> __device__ int total(int first, Rest... rest) { return first + 2 * total(rest...); }
__global__ void register_auto_and_variadics(BUFFERS)
{
    register int first = T;
    auto second = n[I] & 255;
    on[I] = CALL(total, first, second, 3);
}

// OpenCL promises 32 KiB of local memory and 8 constant arguments.
__constant__ int c1 = 1, c2 = 2, c3 = 3, c4 = 4, c5 = 5, c6 = 6, c7 = 7, c8 = 8, c9 = 9;
__global__ void more_than_the_least_that_opencl_promises(BUFFERS)
{
    __shared__ int cells[48 * 256];
    cells[T * 195] = n[I];
    __syncthreads();
    on[I] = cells[(63 - T) * 195] + c1 + c2 * c3 + c4 * c5 + c6 * c7 + c8 * c9;
}

// Methods that are called with no object, and with expressions among their template arguments or in their class's name.
enum Distance { Near, Far };
template <int N> struct Scaled {
    int first;
    __device__ int scaled() const { return first * N; }
};
struct Picker : Scaled<3> {
    int second;
    template <Distance K> __device__ int pick() const { return K == Far ? second : first; }
    template <class Other> __device__ int sized() const { return second + sizeof(Other); }
    __device__ int all(const Picker& other) const
    {
        return pick<Far>() + 7 * sized<decltype(other)>() + Scaled<1 + 2>::scaled() + Scaled<3>::first + other.pick<Near>();
    }
};
__global__ void a_template_argument_is_not_the_object_of_a_method(BUFFERS)
{
    Picker own, other;
    own.first = n[I] & 255, own.second = I;
    other.first = 3 * I, other.second = n[256 + I] & 255;
    on[I] = own.all(other);
}
