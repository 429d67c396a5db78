// C++.
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

namespace shapes {
struct Point {
    float x = 1, y = 2;
    __device__ float sum() const { return x + y; }
};

struct Disc : Point {
    float radius;
    __device__ Disc(float r) : radius(r) { y += r; }
    __device__ float& size() { return radius; }
    static constexpr int corners = 0;
};

enum class Kind : unsigned char { flat = 1, round = 200 };
}

template <class T> struct View {
    T* data;
    int stride;
    __device__ T& operator[](int i) const { return data[i * stride]; }
};

__device__ float3 operator+(const float3& a, const float3& b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
__device__ void operator*=(float2& a, float b) { a.x *= b; a.y *= b; }
__device__ void add_twice(int& to, const int& step) { to += step; to += step; }

template <class T, int N> __device__ T repeat(T x)
{
    if constexpr (N > 1) return x + repeat<T, N - 1>(x);
    else return x;
}

template <class F> __device__ float twice(F function, float x) { return function(function(x)); }

__global__ void classes(const float* f, const int* n, float* of, int* on)
{
    const int i = threadIdx.x + blockDim.x * blockIdx.x;
    __shared__ int tile[128];
    shapes::Disc disc(f[256 + i]);
    disc.size() *= 2;
    shapes::Point origin;
    of[i] = disc.sum() + disc.radius + origin.y + shapes::Disc::corners;

    View<int> view{tile, 2};
    view[threadIdx.x] = n[i] & 255;
    __syncthreads();
    int a = view[63 - threadIdx.x], &alias = a;
    add_twice(alias, a);
    add_twice(a, 3);
    on[i] = a + std::min(n[i], a) + static_cast<int>(shapes::Kind::round) + repeat<int, 3>(i);

    auto sum = make_float3(f[256 + i], 1, 2) + float3{1, 2, 3};
    float2 pair = make_float2(sum.x, sum.z);
    pair *= 3;
    int calls = 0;
    auto shifted = [&](float x) { calls++; return x + pair.y; };
    of[256 + i] = twice(shifted, pair.x);
    on[256 + i] = calls;
}

template <typename T, int OFFSET> __global__ void shift(const float* f, const int* n, T* of, int* on)
{
    of[blockIdx.x * blockDim.x + threadIdx.x] = T(f[threadIdx.x + OFFSET]) + T();
}

template <typename T> void launch(T* of) { shift<T, 256><<<4, 64>>>(nullptr, nullptr, of, nullptr); }
void launch_all(float* of) { launch(of); }

__global__ void libraries(const float* f, const int* n, float* of, int* on)
{
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    int i = blockIdx.x * block.size() + block.thread_rank(), sum = n[i] & 1023;
    for (int step = tile.size() / 2; step > 0; step /= 2) sum += tile.shfl_down(sum, step);
    block.sync();
    on[i] = tile.thread_rank() == 0 ? sum : 0;
    half h = __float2half(f[256 + i]);
    of[i] = h * h + h;
    of[256 + i] = cuCrealf(cuCmulf(make_cuComplex(f[256 + i], 2), make_cuComplex(3, f[512 + i])));
}
