// Rounded arithmetic, conversions, and bit and integer intrinsics.
#include <fenv.h>

namespace portproof {
// Hides a value from the optimiser, so that it is neither fused nor computed in another rounding mode.
template <class T> PORTPROOF_INLINE T pinned(T value) { asm volatile("" : "+m"(value)); return value; }

template <int mode, class Operation, class... T> PORTPROOF_INLINE auto rounded(Operation operation, T... values) {
    if (mode != FE_TONEAREST) fesetround(mode);
    auto result = pinned(operation(pinned(values)...));
    if (mode != FE_TONEAREST) fesetround(FE_TONEAREST);
    return result;
}

// Clang's conversion from u64 is right only when rounding to nearest; a long double holds any 64-bit integer.
template <class T> using Exact = std::conditional_t<std::is_same_v<T, u64>, long double, T>;
}  // namespace portproof

#define PORTPROOF_EACH_ROUNDING(define, ...)                                                 \
    define(_rn, FE_TONEAREST, rint, __VA_ARGS__) define(_rz, FE_TOWARDZERO, trunc, __VA_ARGS__) \
    define(_ru, FE_UPWARD, ceil, __VA_ARGS__) define(_rd, FE_DOWNWARD, floor, __VA_ARGS__)

#define PORTPROOF_ROUNDED_1(name, mode, To, T, ...) \
    PORTPROOF_INLINE To name(T x) { return portproof::rounded<mode>([](T a) -> To { return __VA_ARGS__; }, x); }
#define PORTPROOF_ROUNDED_2(name, mode, T, op) \
    PORTPROOF_INLINE T name(T x, T y) { return portproof::rounded<mode>([](T a, T b) { return a op b; }, x, y); }
#define PORTPROOF_ARITHMETIC(suffix, mode, whole, T, prefix, fused)                                             \
    PORTPROOF_ROUNDED_2(prefix##add##suffix, mode, T, +) PORTPROOF_ROUNDED_2(prefix##sub##suffix, mode, T, -)   \
    PORTPROOF_ROUNDED_2(prefix##mul##suffix, mode, T, *) PORTPROOF_ROUNDED_2(prefix##div##suffix, mode, T, /)   \
    PORTPROOF_ROUNDED_1(prefix##rcp##suffix, mode, T, T, 1 / a) PORTPROOF_ROUNDED_1(prefix##sqrt##suffix, mode, T, T, sqrt(a)) \
    PORTPROOF_INLINE T fused##suffix(T x, T y, T z) { return portproof::rounded<mode>([](T a, T b, T c) { return fma(a, b, c); }, x, y, z); }
PORTPROOF_EACH_ROUNDING(PORTPROOF_ARITHMETIC, float, __f, __fmaf)
PORTPROOF_EACH_ROUNDING(PORTPROOF_ARITHMETIC, double, __d, __fma)

#define PORTPROOF_TO_REAL(suffix, mode, whole, name, To, From) PORTPROOF_ROUNDED_1(name##suffix, mode, To, From, To(portproof::pinned(portproof::Exact<From>(a))))
#define PORTPROOF_TO_INTEGER(suffix, mode, whole, name, To, From) \
    PORTPROOF_INLINE To name##suffix(From x) { return portproof::saturated<To>(whole(x)); }
#define PORTPROOF_CONVERSIONS(name, Integer)                                         \
    PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_INTEGER, __float2##name, Integer, float)    \
    PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_INTEGER, __double2##name, Integer, double)  \
    PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_REAL, __##name##2float, float, Integer)     \
    PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_REAL, __##name##2double, double, Integer)
PORTPROOF_CONVERSIONS(int, int) PORTPROOF_CONVERSIONS(uint, unsigned)
PORTPROOF_CONVERSIONS(ll, long long) PORTPROOF_CONVERSIONS(ull, unsigned long long)
PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_REAL, __double2float, float, double)

PORTPROOF_INLINE int __float_as_int(float x) { return portproof::bits<int>(portproof::with_known_bits(x)); }
PORTPROOF_INLINE unsigned __float_as_uint(float x) { return __float_as_int(x); }
PORTPROOF_INLINE float __int_as_float(int x) { return portproof::bits<float>(x); }
PORTPROOF_INLINE float __uint_as_float(unsigned x) { return portproof::bits<float>(x); }
PORTPROOF_INLINE long long __double_as_longlong(double x) { return portproof::bits<long long>(x); }
PORTPROOF_INLINE double __longlong_as_double(long long x) { return portproof::bits<double>(x); }
PORTPROOF_INLINE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
PORTPROOF_INLINE int __double2loint(double x) { return __double_as_longlong(x); }
PORTPROOF_INLINE double __hiloint2double(int high, int low) { return __longlong_as_double(portproof::u64(high) << 32 | unsigned(low)); }

PORTPROOF_INLINE float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
PORTPROOF_INLINE float __frsqrt_rn(float x) { return 1 / __builtin_sqrtl(x); }
// The GPU multiplies by a reciprocal, which is flushed to zero for the largest divisors.
PORTPROOF_INLINE float __fdividef(float x, float y) { return fabs(y) > 0x1p126f ? x * copysign(0.0f, y) : x / y; }
#define PORTPROOF_APPROXIMATE(name) PORTPROOF_INLINE float __##name(float x) { return name(x); }
PORTPROOF_APPROXIMATE(expf) PORTPROOF_APPROXIMATE(exp10f) PORTPROOF_APPROXIMATE(logf) PORTPROOF_APPROXIMATE(log2f) PORTPROOF_APPROXIMATE(log10f)
PORTPROOF_APPROXIMATE(sinf) PORTPROOF_APPROXIMATE(cosf) PORTPROOF_APPROXIMATE(tanf) PORTPROOF_APPROXIMATE(tanhf)
PORTPROOF_INLINE void __sincosf(float x, float* s, float* c) { sincosf(x, s, c); }
// As on the GPU, a negative base gives NaN whatever the power.
PORTPROOF_INLINE float __powf(float x, float y) { return exp2(y * log2(double(x))); }

PORTPROOF_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
PORTPROOF_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
PORTPROOF_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
PORTPROOF_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
PORTPROOF_INLINE int __ffs(int x) { return __builtin_ffs(x); }
PORTPROOF_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
PORTPROOF_INLINE unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
PORTPROOF_INLINE unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
PORTPROOF_INLINE unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= unsigned((portproof::u64(y) << 32 | x) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
PORTPROOF_INLINE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) { return (portproof::u64(high) << 32 | low) << min(by, 32u) >> 32; }
PORTPROOF_INLINE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) { return (portproof::u64(high) << 32 | low) >> min(by, 32u); }
PORTPROOF_INLINE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return __funnelshift_lc(low, high, by & 31); }
PORTPROOF_INLINE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return __funnelshift_rc(low, high, by & 31); }

PORTPROOF_INLINE int __mul24(int x, int y) { return (int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
PORTPROOF_INLINE unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
PORTPROOF_INLINE int __mulhi(int x, int y) { return portproof::i64(x) * y >> 32; }
PORTPROOF_INLINE unsigned __umulhi(unsigned x, unsigned y) { return portproof::u64(x) * y >> 32; }
PORTPROOF_INLINE long long __mul64hi(long long x, long long y) { return __int128(x) * y >> 64; }
PORTPROOF_INLINE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __uint128_t(x) * y >> 64; }
PORTPROOF_INLINE int __hadd(int x, int y) { return (portproof::i64(x) + y) >> 1; }
PORTPROOF_INLINE int __rhadd(int x, int y) { return (portproof::i64(x) + y + 1) >> 1; }
PORTPROOF_INLINE unsigned __uhadd(unsigned x, unsigned y) { return (portproof::u64(x) + y) >> 1; }
PORTPROOF_INLINE unsigned __urhadd(unsigned x, unsigned y) { return (portproof::u64(x) + y + 1) >> 1; }
PORTPROOF_INLINE unsigned __sad(int x, int y, unsigned z) { return z + (x > y ? x - y : y - x); }
PORTPROOF_INLINE unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + (x > y ? x - y : y - x); }
PORTPROOF_INLINE int __dp4a(char4 a, char4 b, int c) { return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
PORTPROOF_INLINE unsigned __dp4a(uchar4 a, uchar4 b, unsigned c) { return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
PORTPROOF_INLINE int __dp4a(int a, int b, int c) { return __dp4a(portproof::bits<char4>(a), portproof::bits<char4>(b), c); }
PORTPROOF_INLINE unsigned __dp4a(unsigned a, unsigned b, unsigned c) { return __dp4a(portproof::bits<uchar4>(a), portproof::bits<uchar4>(b), c); }
