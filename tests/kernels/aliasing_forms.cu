// Memory is seen as several types through void*, a union, dynamic shared memory and structs of one layout.
struct Left { int a, b; };
struct Right { int a, b; };
struct Mixed { float x; int y; };
union Either { float real; int whole; };
extern __shared__ float reals[];
extern __shared__ short shorts[];

__device__ __noinline__ int through_void(void* cell, float* same) { *(int*)cell = 1; *same = 2; return *(int*)cell; }
__device__ __noinline__ int twins(Left* left, Right* right) { left->b = 1; right->b = 2; return left->b; }
__device__ __noinline__ int members(float* real, int* whole) { *whole = 3; *real = 4; return *whole; }
__device__ __noinline__ float by_reference(float& real, long long& wide) { real = 1; wide = 0x4000000040400000; return real; }

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    on[i] = through_void(of + i, of + i);
    Left* left = (Left*)on + 128 + i;
    on[768 + i] = twins(left, (Right*)left);
    Either either;
    on[1024 + i] = members(&either.real, &either.whole);
    reals[t] = 1;
    shorts[2 * t + 1] = 0x4100 + (n[i] & 15);
    of[256 + i] = reals[t];
    __align__(8) float pair[2];
    of[512 + i] = by_reference(pair[0], reinterpret_cast<long long&>(pair));
    Mixed mixed = {f[256 + i], 0x3f800000 + i};
    of[768 + i] = *(&mixed.x + (i & 1));
}
