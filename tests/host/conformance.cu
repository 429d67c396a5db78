// Each kernel runs as one block of 64 threads, and writes rows of 65 words: one from each thread,
// then the line that made the row. README.md says how the GPU's rows were recorded.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <cuda_fp16.h>
#include <math_constants.h>
namespace cg = cooperative_groups;
typedef unsigned long long u64;

struct Rows {
    unsigned* next;
    __device__ void word(int line, unsigned value)
    {
        next[threadIdx.x] = value;
        if (threadIdx.x == 0) next[64] = line;
        next += 65;
    }
    __device__ void put(int line, int v) { word(line, v); }
    __device__ void put(int line, unsigned v) { word(line, v); }
    __device__ void put(int line, u64 v) { word(line, v); word(line, v >> 32); }
    __device__ void put(int line, long long v) { put(line, (u64)v); }
    __device__ void put(int line, long v) { put(line, (u64)v); }
    __device__ void put(int line, unsigned long v) { put(line, (u64)v); }
    __device__ void put(int line, float v) { word(line, v != v ? 0x7fffffff : __float_as_uint(v)); }
    __device__ void put(int line, double v) { put(line, v != v ? -1LL : __double_as_longlong(v)); }
    __device__ void put(int line, float2 v) { put(line, v.x); put(line, v.y); }
    __device__ void put(int line, double2 v) { put(line, v.x); put(line, v.y); }
    __device__ void put(int line, __half v) { word(line, __hisnan(v) ? 0x7fff : __half_as_ushort(v)); }
    __device__ void put(int line, __half2 v) { put(line, __low2half(v)); put(line, __high2half(v)); }
};

__device__ unsigned mix(unsigned x)
{
    x = (x + 0x9e3779b9u) * 0x85ebca6bu;
    x = (x ^ x >> 15) * 0xc2b2ae35u;
    return x ^ x >> 13;
}

__device__ unsigned edge_floats[32] = {
    0, 0x80000000, 0x7f800000, 0xff800000, 0x7fffffff, 1, 0x807fffff, 0x00800000,
    0x7f7fffff, 0xff7fffff, 0x3f000000, 0xbf000000, 0x3fc00000, 0x40200000, 0xc0200000, 0x3f800000,
    0xbf800000, 0x4f000000, 0xcf000000, 0x4f800000, 0x5f000000, 0xdf000001, 0x5f800000, 0x477fe000,
    0x477ff000, 0xc77ff000, 0x33000000, 0x33c00000, 0x387fe000, 0x3f801000, 0x43960000, 0x47000000};
__device__ unsigned edge_ints[8] = {0, 1, 0xffffffff, 0x80000000, 0x7fffffff, 32, 0x00800000, 0x01000001};

// Values from 1/16 to 16, of either sign.
__device__ float ordinary(unsigned i) { return __uint_as_float((mix(i) & 0x83ffffff) + 0x3d800000); }
__device__ float some_float(unsigned i) { return i < 32 ? __uint_as_float(edge_floats[i]) : ordinary(i); }
__device__ unsigned some_int(unsigned i) { return i < 8 ? edge_ints[i] : mix(i); }

#define PUT(...) rows.put(__LINE__, __VA_ARGS__)
#define ROUNDINGS(name, ...) PUT(name##_rn(__VA_ARGS__)); PUT(name##_rz(__VA_ARGS__)); PUT(name##_ru(__VA_ARGS__)); PUT(name##_rd(__VA_ARGS__))
#define INPUTS                                                                                      \
    Rows rows{out};                                                                                 \
    const unsigned t = threadIdx.x, u = some_int(t), v = some_int(t * 3 % 67), w = mix(t + 99);     \
    const int i = u, j = v;                                                                         \
    const u64 big = (u64)u << 32 | v;                                                               \
    const float x = some_float(t), y = some_float(t < 2 ? 1 - t : t * 7 % 61), z = ordinary(t + 200); \
    const float p = ordinary(t + 300), q = ordinary(t + 400);                                       \
    const double a = t < 32 ? x : x / 3.0, b = t < 32 ? y : y / 7.0, c = z / 11.0

extern "C" __global__ void rounding(unsigned* out)
{
    INPUTS;
    ROUNDINGS(__fadd, x, y); ROUNDINGS(__fsub, x, y);
    ROUNDINGS(__fmul, x, y); ROUNDINGS(__fdiv, x, y);
    ROUNDINGS(__frcp, x); ROUNDINGS(__fsqrt, x); PUT(__frsqrt_rn(x));
    ROUNDINGS(__fmaf, x, y, z); ROUNDINGS(__fma, a, b, c);
    ROUNDINGS(__dadd, a, b); ROUNDINGS(__dmul, a, b);
    ROUNDINGS(__ddiv, a, b); ROUNDINGS(__dsqrt, a);
    ROUNDINGS(__float2int, x);
    ROUNDINGS(__float2uint, x);
    ROUNDINGS(__float2ll, x);
    ROUNDINGS(__float2ull, x);
    ROUNDINGS(__double2int, a);
    ROUNDINGS(__double2uint, a);
    ROUNDINGS(__double2ll, a);
    ROUNDINGS(__double2ull, a);
    ROUNDINGS(__int2float, i); ROUNDINGS(__uint2float, u);
    ROUNDINGS(__ll2float, big); ROUNDINGS(__ull2float, big);
    ROUNDINGS(__ll2double, big); ROUNDINGS(__ull2double, big);
    ROUNDINGS(__double2float, a * 1.1);
}

extern "C" __global__ void integers(unsigned* out)
{
    INPUTS;
    PUT(__popc(u)); PUT(__popcll(big)); PUT(__clz(i)); PUT(__clzll(big)); PUT(__ffs(i)); PUT(__ffsll(big));
    PUT(__brev(u)); PUT(__brevll(big));
    PUT(__byte_perm(u, v, w));
    PUT(__funnelshift_l(u, v, t)); PUT(__funnelshift_r(u, v, t)); PUT(__funnelshift_lc(u, v, t)); PUT(__funnelshift_rc(u, v, t));
    PUT(__mul24(i, j)); PUT(__umul24(u, v));
    PUT(__mulhi(i, j)); PUT(__umulhi(u, v)); PUT(__mul64hi(big, ~big)); PUT(__umul64hi(big, ~big));
    PUT(__rhadd(i, j)); PUT(__uhadd(u, v)); PUT(__urhadd(u, v)); PUT(__sad(i, j, w)); PUT(__usad(u, v, w));
    PUT(__dp4a(i, j, 5)); PUT(__dp4a(u, v, w));
    PUT(abs(i)); PUT(llabs(big)); PUT(min(i, v)); PUT(max(i, j)); PUT(umin(i, j)); PUT(max((long long)i, big));
    PUT(int(unsigned(i) * j + i)); PUT(i << t % 32); PUT(i >> t % 32); PUT(i / (int)(w >> 8 | 2)); PUT(i % 7);
    PUT(__double2hiint(c)); PUT(__hiloint2double(i, j));
    PUT(alignof(char4) + 100 * alignof(float2) + 10000 * alignof(double4) + 1000000 * alignof(short3));
    PUT(sizeof(float3) + 100 * sizeof(double3) + 10000 * alignof(longlong2) + 1000000 * alignof(ushort4));
}

extern "C" __global__ void exact_maths(unsigned* out)
{
    INPUTS;
    PUT(fminf(x, y)); PUT(fmaxf(x, y)); PUT(min(x, y)); PUT(max(x, b));
    PUT(fmin(a, b)); PUT(fmax(a, b));
    PUT(floorf(x)); PUT(ceilf(x)); PUT(truncf(x)); PUT(rintf(x)); PUT(nearbyint(a));
    PUT(roundf(x)); PUT(round(a));
    PUT(lrintf(x)); PUT(llrint(a));
    PUT(lroundf(x));
    PUT(llround(a));
    PUT(fmodf(x, y)); PUT(remainderf(x, y)); PUT(fmod(a, b));
    PUT(fdimf(x, y)); PUT(copysignf(x, z)); PUT(nextafterf(x, y));
    PUT(sqrtf(x)); PUT(sqrt(a)); PUT(sqrt(i)); PUT(x / y); PUT(fdividef(x, y)); PUT(abs(x));
    PUT(ldexpf(x, (int)t * 5 - 160)); PUT(scalbn(a, (int)t - 32));
    PUT(logbf(x)); PUT(ilogbf(x));
    int exponent;
    float whole;
    PUT(frexpf(x, &exponent)); PUT(exponent);
    PUT(modff(x, &whole)); PUT(whole);
    PUT(remquof(p, q, &exponent)); PUT(exponent);
    PUT(__saturatef(x)); PUT(isnan(x) + 2 * isinf(x) + 4 * isfinite(a) + 8 * signbit(x));
    PUT(CUDART_PI_F * x); PUT(CUDART_SQRT_2PI * CUDART_3PIO4 * CUDART_L2T * CUDART_LG2 * CUDART_LNPI * CUDART_SQRT_2OPI * CUDART_THIRD);
    const cuComplex f = make_cuComplex(x, y), g = make_cuComplex(p, q);
    const cuDoubleComplex d = make_cuDoubleComplex(a, b), e = make_cuDoubleComplex(c, p);
    PUT(cuCmulf(f, g)); PUT(cuCdivf(f, g)); PUT(cuCabsf(f));
    PUT(cuCfmaf(f, g, cuConjf(g)));
    PUT(cuCdiv(d, e)); PUT(cuCabs(d)); PUT(cuCfma(d, e, cuCsub(e, d)));
}

extern "C" __global__ void overloads(unsigned* out)
{
    INPUTS;
    PUT((int)sizeof(pow(x, 2)));
    PUT((int)sizeof(pow(x, 2.0))); PUT((int)sizeof(pow(2, x))); PUT((int)sizeof(pow(x, 2u)));
    PUT((int)sizeof(fmax(x, 0))); PUT((int)sizeof(fmin(x, a))); PUT((int)sizeof(atan2(x, 1))); PUT((int)sizeof(fma(x, y, 1)));
    PUT((int)sizeof(sin(x))); PUT((int)sizeof(fabs(i))); PUT((int)sizeof(abs((short)i))); PUT((int)sizeof(ldexp(x, 1)));
    PUT((int)sizeof(rsqrt(x))); PUT((int)sizeof(rcbrt(x))); PUT((int)sizeof(exp10(x))); PUT((int)sizeof(sinpi(x)));
    PUT((int)sizeof(erfinv(x))); PUT((int)sizeof(normcdf(x))); PUT((int)sizeof(erfcx(x)));
    PUT((int)sizeof(j0(x))); PUT((int)sizeof(yn(2, x)));
    PUT((int)sizeof(rhypot(x, y))); PUT((int)sizeof(norm3d(x, y, z))); PUT((int)sizeof(hypot(x, y)));
}

extern "C" __global__ void halves(unsigned* out)
{
    INPUTS;
    const __half h = x, k = y, m = z;
    ROUNDINGS(__float2half, x); PUT(__double2half(a)); PUT(__half2float(h));
    ROUNDINGS(__int2half, i >> t % 32); ROUNDINGS(__ull2half, big >> t);
    ROUNDINGS(__half2int, h); ROUNDINGS(__half2uint, h);
    ROUNDINGS(__half2short, h); ROUNDINGS(__half2ushort, h);
    PUT(__half2ll_rn(h)); PUT(__half2ull_rz(h));
    PUT((int)h); PUT((signed char)h); PUT((unsigned char)h); PUT((bool)h);
    PUT(h + k); PUT(h - k); PUT(h * k); PUT(-h); PUT(__habs(h)); PUT(__hfma(h, k, m));
    PUT(h / k);
    PUT(h * k + m);
    PUT(__hadd_sat(h, k)); PUT(__hmul_sat(h, k)); PUT(__hfma_sat(h, k, m)); PUT(__hfma_relu(h, k, m));
    PUT(__hmin(h, k)); PUT(__hmax(h, k)); PUT(__hmax_nan(h, k));
    PUT(hceil(h)); PUT(hfloor(h)); PUT(htrunc(h)); PUT(hrint(h)); PUT(hsqrt(h));
    PUT((h == k) + 2 * (h != k) + 4 * (h < k) + 8 * (h >= k) + 16 * __hne(h, k) + 32 * __hltu(h, k) + 64 * __hisinf(h));
    const __half2 one = __halves2half2(h, m), two = __floats2half2_rn(y, p);
    PUT(one * two); PUT(__hfma2(one, two, __lowhigh2highlow(one))); PUT(__h2div(one, two)); PUT(__hlt2(one, two));
    PUT((one < two) + 2 * (one != two) + 4 * __hbgeu2(one, two)); PUT(__half22float2(__highs2half2(one, two)));
    PUT(__shfl_xor_sync(~0u, h, 1)); PUT(__shfl_down_sync(~0u, one, 3));
}

extern "C" __global__ void warps(unsigned* out)
{
    INPUTS;
    const unsigned mine = t % 2 ? 0xaaaaaaaa : 0x55555555;
    PUT(__activemask());
    for (int width = 2; width <= 32; width *= 4) {
        PUT(__shfl_sync(~0u, u, (int)t * 3 - 40, width));
        PUT(__shfl_up_sync(~0u, u, t % 5, width)); PUT(__shfl_down_sync(~0u, x, 3, width));
        PUT(__shfl_xor_sync(~0u, big, 5, width));
    }
    PUT(__shfl_down_sync(~0u, u, 33)); PUT(__shfl_up_sync(~0u, u, 32)); PUT(__shfl_xor_sync(~0u, u, 35));
    PUT(__shfl_xor_sync(mine, a, 2));
    PUT(__ballot_sync(~0u, i > 0)); PUT(__ballot_sync(mine, i > 0));
    PUT(__all_sync(~0u, t != 3)); PUT(__any_sync(mine, t == 3)); PUT(__uni_sync(~0u, t > 40));
    PUT(__match_any_sync(~0u, w % 4)); PUT(__match_any_sync(mine, x));
    int same;
    PUT(__match_all_sync(~0u, t / 48, &same)); PUT(same);
    PUT(__reduce_add_sync(~0u, i)); PUT(__reduce_min_sync(mine, i)); PUT(__reduce_max_sync(~0u, u)); PUT(__reduce_xor_sync(mine, u));
    PUT(__syncthreads_count(i > 0)); PUT(__syncthreads_and(t < 63)); PUT(__syncthreads_or(t == 63));
    if (t >= 50) return;
    PUT(__ballot_sync(~0u, 1)); PUT(__all_sync(~0u, 1)); PUT(__activemask());
    PUT(__syncthreads_count(1)); PUT(__syncthreads_and(1));
}

extern "C" __global__ void groups(unsigned* out)
{
    INPUTS;
    __shared__ float row[64];
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    cg::thread_group four = cg::tiled_partition(block, 4);
    row[t] = p;
    cg::sync(block);
    const float other = row[63 - t];
    block.sync();
    row[t] = other;
    four.sync();
    PUT(row[t ^ 3]);
    PUT(block.thread_rank() + 100 * block.size() + 10000 * (unsigned)four.thread_rank()); PUT(cg::this_grid().thread_rank());
    PUT(eight.thread_rank() + 10 * eight.meta_group_rank() + 100 * eight.meta_group_size() + 1000 * warp.meta_group_rank());
    PUT(eight.shfl(u, 3)); PUT(eight.shfl_up(a, 2)); PUT(eight.shfl_down(make_float2(p, q), 1)); PUT(eight.shfl_xor(u, 4));
    PUT(eight.ballot(i > 0)); PUT(eight.any(t == 9)); PUT(eight.all(t != 9)); PUT(eight.match_any(w % 2));
    PUT(cg::reduce(warp, p, cg::plus<float>())); PUT(cg::reduce(eight, c, cg::plus<double>()));
    PUT(cg::reduce(warp, i, cg::less<int>())); PUT(cg::reduce(eight, u, cg::bit_xor<unsigned>()));
    PUT(cg::reduce(eight, x, cg::less<float>())); PUT(cg::reduce(eight, x, cg::greater<float>()));
}

__device__ float global_floats[64];
__device__ double global_doubles[64];
__device__ __half global_halves[64];
__device__ u64 global_total;

extern "C" __global__ void atomics(unsigned* out)
{
    INPUTS;
    __shared__ float floats[64];
    __shared__ unsigned words[64];
    const float tiny = p * 1e-38f, tinier = q * 1e-38f;
    global_floats[t] = floats[t] = tiny;
    PUT(atomicAdd(&global_floats[t], tinier)); PUT(global_floats[t]);
    PUT(atomicAdd(&floats[t], tinier)); PUT(floats[t]);
    global_doubles[t] = p * 1e-308;
    atomicAdd_system(&global_doubles[t], q * 1e-308); PUT(global_doubles[t]);
    global_halves[t] = p * 1e-5f;
    atomicAdd(&global_halves[t], __half(q * 1e-5f)); PUT(global_halves[t]);
    words[t] = t % 8;
    PUT(atomicInc(&words[t], 4)); PUT(atomicDec_block(&words[t], 2)); PUT(atomicCAS(&words[t], 2u, u));
    PUT(atomicMin((int*)&words[t], j)); PUT(atomicMax(&words[t], w)); PUT(atomicSub(&words[t], v));
    PUT(atomicAnd(&words[t], u)); PUT(atomicOr(&words[t], w)); PUT(atomicXor(&words[t], v)); PUT(atomicExch(&words[t], 1u));
    atomicAdd(&global_total, big);
    __syncthreads();
    PUT(global_total);
}

// Rows of floats that are close to the GPU's, not equal.
extern "C" __global__ void approximate(unsigned* out)
{
    INPUTS;
    const float s = t < 5 ? x : p, unit = t < 5 ? x : p / 16;
    PUT(sinf(s)); PUT(tanf(s)); PUT(acosf(unit)); PUT(atan2f(x, y)); PUT(tanhf(s)); PUT(asinhf(s));
    PUT(expf(s)); PUT(exp10f(s)); PUT(logf(x)); PUT(log1pf(s)); PUT(powf(x, y)); PUT((float)pow(s, 3));
    PUT(rsqrtf(x)); PUT(cbrtf(x)); PUT(rcbrtf(x)); PUT(hypotf(x, y)); PUT(rhypotf(s, q)); PUT(norm3df(s, q, z));
    PUT(sinpif(x)); PUT(cospif(x));
    PUT(erff(s)); PUT(erfinvf(unit)); PUT(erfcinvf(unit)); PUT(erfcxf(s)); PUT(normcdff(unit)); PUT(normcdfinvf(unit));
    PUT(tgammaf(s)); PUT(lgammaf(s));
    PUT(j0f(s)); PUT(y1f(s)); PUT(jnf(2, p));
    PUT(__expf(s)); PUT(__logf(s)); PUT(__sinf(3 * unit)); PUT(__powf(s, 2.0f + t % 2));
    PUT(__fdividef(s, q)); PUT(__fdividef(s * 1e30f, 1e38f + t));
}
