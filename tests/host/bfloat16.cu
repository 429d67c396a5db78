// Each thread writes a column of words: what bfloat16's conversions and arithmetic make of edge and random values.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
typedef __nv_bfloat16 bf;

struct Column {
    unsigned* next;
    __device__ void put(unsigned v) { *next = v; next += gridDim.x * blockDim.x; }
    __device__ void put(int v) { put((unsigned)v); }
    __device__ void put(unsigned long long v) { put((unsigned)v); put((unsigned)(v >> 32)); }
    __device__ void put(long long v) { put((unsigned long long)v); }
    __device__ void put(float v) { put(v != v ? 0x7fffffffu : __float_as_uint(v)); }
    __device__ void put(float2 v) { put(v.x); put(v.y); }
    __device__ void put(bf v) { put(__hisnan(v) ? 0x7fff : (int)__bfloat16_as_ushort(v)); }
    __device__ void put(__nv_bfloat162 v) { put(__low2bfloat16(v)); put(v.y); }
};

__device__ unsigned mix(unsigned x)
{
    x = (x + 0x9e3779b9u) * 0x85ebca6bu;
    x = (x ^ x >> 15) * 0xc2b2ae35u;
    return x ^ x >> 13;
}

__device__ unsigned edges[16] = {
    0, 0x80000000, 0x7f800000, 0xff800000, 0x7fffffff, 1, 0x807fffff, 0x00018000,
    0x7f7fffff, 0xff7f8000, 0x3f808000, 0xbf818000, 0x3fc00000, 0x4f000000, 0xdf000000, 0x7f7f0000};

// Edge values, any bits, values near 1, values that are tiny, and ones of few digits, whose products tie.
__device__ float value(unsigned seed)
{
    const unsigned random = mix(~seed), sort = mix(seed) % 8;
    return __uint_as_float(sort == 0 ? edges[random % 16] : sort == 1 ? random : sort == 2 ? random & 0x81ffffff
        : (random & (sort < 5 ? 0x87f80000 : 0x87ffffff)) + 0x3c000000);
}

#define PUT(v) column.put(v)
#define ROUNDINGS(name, v) PUT(name##_rn(v)); PUT(name##_rz(v)); PUT(name##_ru(v)); PUT(name##_rd(v))

__global__ void arithmetic(unsigned* out, bf* totals)
{
    const unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    Column column = {out + t};
    const float x = value(3 * t), y = value(3 * t + 1), z = value(3 * t + 2);
    const bf a = x, b = y, c = z;
    // Some lie just past a tie, where rounding twice goes wrong.
    const unsigned long long big = t % 4 == 0 ? (257ull + 2 * (t % 100) << 54) + t % 3 - 1 : (unsigned long long)mix(t) << 32 | mix(t + 7);
    const int i = t % 4 == 0 ? (int)(big >> 32) + 1 : (int)mix(t) >> t % 32;
    ROUNDINGS(__float2bfloat16, x); PUT(__double2bfloat16(x * (1 + 0x1p-40))); PUT(bf((double)big)); PUT(__bfloat162float(a));
    ROUNDINGS(__int2bfloat16, i); ROUNDINGS(__uint2bfloat16, i); ROUNDINGS(__short2bfloat16, i); PUT(__ushort2bfloat16_ru(i));
    ROUNDINGS(__ull2bfloat16, big); ROUNDINGS(__ll2bfloat16, big * (t % 8 < 4 ? 1 : -1)); PUT(bf(i)); PUT(bf(big)); PUT(bf(__float2half(x)));
    ROUNDINGS(__bfloat162int, a); ROUNDINGS(__bfloat162uint, a); ROUNDINGS(__bfloat162short, a); ROUNDINGS(__bfloat162ushort, a);
    PUT(__bfloat162ll_rn(a)); PUT(__bfloat162ull_rz(a)); PUT((int)a); PUT((signed char)a); PUT((unsigned char)a); PUT((bool)a);
    PUT(a + b); PUT(a - b); PUT(a * b); PUT(a / b); PUT(-a); PUT(__habs(a)); PUT(__hfma(a, b, c)); PUT(a * b + c);
    PUT(__hadd_sat(a, b)); PUT(__hsub_sat(a, b)); PUT(__hmul_sat(a, b)); PUT(__hfma_sat(a, b, c)); PUT(__hfma_relu(a, b, c));
    PUT(__hmin(a, b)); PUT(__hmax(a, b)); PUT(__hmax_nan(a, b));
    PUT(hceil(a)); PUT(hfloor(a)); PUT(htrunc(a)); PUT(hrint(a)); PUT(hsqrt(a)); PUT(hrcp(a));
    PUT((a == b) + 2 * (a != b) + 4 * (a < b) + 8 * (a >= b) + 16 * __hne(a, b) + 32 * __hltu(a, b) + 64 * __hisinf(a));
    bf sum = a;
    sum += b; sum *= c; ++sum;
    PUT(sum);
    const __nv_bfloat162 one = __halves2bfloat162(a, c), two = __floats2bfloat162_rn(y, x);
    PUT(one * two); PUT(__hfma2(one, two, __lowhigh2highlow(one))); PUT(__h2div(one, two)); PUT(__hlt2(one, two));
    PUT((one < two) + 2 * (one != two) + 4 * __hbgeu2(one, two)); PUT(__bfloat1622float2(__highs2bfloat162(one, two)));
    PUT(__shfl_xor_sync(~0u, a, 1)); PUT(__shfl_down_sync(~0u, one, 3));
    PUT(__ldcs(totals + 4));
    if (t < 100) atomicAdd(totals + t % 2, bf(1.5f));
    if (t < 300) atomicAdd((__nv_bfloat162*)totals + 1, __floats2bfloat162_rn(1, 1e-39f));
}
