// Plain C, where the two languages differ in small ways.
#include <float.h>
#include <stdint.h>

#define SIZE 16 // Of a tile.
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define SQUARE(x) ((x) * (x))
#define ROOT(x) sqrt(x)
#define BIT(n) (1u << (n))

typedef float real;
enum Side { LEFT, RIGHT = 4 };
const int STRIDE = 2 * SIZE;
__device__ int counts[4] = {5, 6, 7, 8};
__device__ float scale = 0.5f;

struct __align__(16) Cell {
    bool is_wet; // Above the water line.
    double4 depth;
    short2 corner;
};

__device__ float scaled(float x) { return x * scale; }

__global__ void numbers(const float* f, const int* n, float* of, int* on)
{
    int i = ID, k = n[i] & 15;
    real x = f[256 + i];
    of[i] = SQUARE(sqrtf(fabsf(x))) + ROOT(k) + ROOT(x * x) + fminf(x, FLT_MAX);
    of[256 + i] = scaled(x) + counts[i & 3];
    uint64_t wide = BIT(k) * 3000000000ull;
    wide >>= k;
    k += x * 0.5f;
    Side side = k > 4 ? RIGHT : LEFT;
    on[i] = (int)(wide % 1009) + k + (side - 1 < 0) + sizeof('a') + sizeof(k < 2) + sizeof(Cell);
    switch (i % 40) {
    case STRIDE: on[256 + i] = 1; break;
    case RIGHT: on[256 + i] = 2;
    default: on[256 + i] += 0b11;
    }
}

__device__ void set(bool* flag, int value) { *flag = value; }
__device__ const float* after(const float row[], int skip = 1) { return row + skip; }

__global__ void memory(const float* f, const int* n, float* of, int* on)
{
    int i = ID;
    __shared__ float tile[SIZE][STRIDE / 8], total;
    bool flag, flags[2] = {true};
    set(&flag, 256 * (i & 1));
    flags[1] |= i & 2;
    {
        __shared__ int tile[64];
        tile[threadIdx.x] = n[i];
        __syncthreads();
        on[i] = tile[63 - threadIdx.x] + flag + 2 * flags[0] + 4 * flags[1];
    }
    tile[threadIdx.x / 4][threadIdx.x % 4] = f[256 + i];
    if (threadIdx.x == 0) total = 3;
    __syncthreads();
    const float *near = tile[2], *far = f + 300;
    float4 v = {*after(near), *after(far, 2), total};
    float* lane = &v.y;
    *lane += 1;
    reinterpret_cast<float4*>(of)[i] = v;
    union { float real; unsigned bits; } both;
    both.real = v.x;
    Cell cell = {};
    cell.corner = make_short2(i, 1);
    on[256 + i] = both.bits + cell.corner.x + (int)cell.depth.w;
}
