// What a source needs once the widening probe has made its floats `long double`.
static_assert(__LDBL_MANT_DIG__ == 64, "long double is not x86's");
using portproof_wide = long double;
PORTPROOF_VECTORS(portproof_wide, portproof_wide)

#define PORTPROOF_WIDE(Result, name, parameters, ...) \
    PORTPROOF_INLINE Result name parameters(long double) { return __VA_ARGS__; } \
    namespace std { using ::name; }
#define PORTPROOF_WIDE_1(name) PORTPROOF_WIDE(long double, name, PORTPROOF_X, __builtin_##name##l(x))
#define PORTPROOF_WIDE_2(name)                                                                     \
    PORTPROOF_INLINE long double name(long double x, double y) { return __builtin_##name##l(x, y); } \
    PORTPROOF_INLINE long double name(double x, long double y) { return __builtin_##name##l(x, y); } \
    PORTPROOF_WIDE(long double, name, PORTPROOF_XY, __builtin_##name##l(x, y))
PORTPROOF_WIDE_1(sqrt) PORTPROOF_WIDE_1(cbrt) PORTPROOF_WIDE_1(fabs) PORTPROOF_WIDE_1(floor) PORTPROOF_WIDE_1(ceil)
PORTPROOF_WIDE_1(trunc) PORTPROOF_WIDE_1(round) PORTPROOF_WIDE_1(rint) PORTPROOF_WIDE_1(nearbyint)
PORTPROOF_WIDE_1(sin) PORTPROOF_WIDE_1(cos) PORTPROOF_WIDE_1(tan) PORTPROOF_WIDE_1(asin) PORTPROOF_WIDE_1(acos) PORTPROOF_WIDE_1(atan)
PORTPROOF_WIDE_1(sinh) PORTPROOF_WIDE_1(cosh) PORTPROOF_WIDE_1(tanh) PORTPROOF_WIDE_1(asinh) PORTPROOF_WIDE_1(acosh) PORTPROOF_WIDE_1(atanh)
PORTPROOF_WIDE_1(exp) PORTPROOF_WIDE_1(exp2) PORTPROOF_WIDE_1(expm1) PORTPROOF_WIDE_1(log) PORTPROOF_WIDE_1(log2) PORTPROOF_WIDE_1(log10)
PORTPROOF_WIDE_1(log1p) PORTPROOF_WIDE_1(erf) PORTPROOF_WIDE_1(erfc) PORTPROOF_WIDE_1(tgamma) PORTPROOF_WIDE_1(lgamma)
PORTPROOF_WIDE_2(pow) PORTPROOF_WIDE_2(atan2) PORTPROOF_WIDE_2(hypot) PORTPROOF_WIDE_2(fmod) PORTPROOF_WIDE_2(remainder)
PORTPROOF_WIDE_2(fdim) PORTPROOF_WIDE_2(copysign) PORTPROOF_WIDE_2(fmin) PORTPROOF_WIDE_2(fmax)
PORTPROOF_WIDE(long double, abs, PORTPROOF_X, fabs(x))
PORTPROOF_WIDE(long double, rsqrt, PORTPROOF_X, 1 / sqrt(x))
PORTPROOF_WIDE(long double, exp10, PORTPROOF_X, __builtin_powl(10, x))
PORTPROOF_WIDE(long double, sinpi, PORTPROOF_X, sin(portproof::kPi * __builtin_remainderl(x, 2)))
PORTPROOF_WIDE(long double, cospi, PORTPROOF_X, cos(portproof::kPi * __builtin_remainderl(x, 2)))
PORTPROOF_WIDE(long double, fma, PORTPROOF_XYZ, x * y + z)
PORTPROOF_WIDE(long double, ldexp, PORTPROOF_XN, __builtin_ldexpl(x, n))
PORTPROOF_WIDE(long double, frexp, PORTPROOF_X_EXPONENT, __builtin_frexpl(x, n))
PORTPROOF_WIDE(void, sincos, PORTPROOF_X_SIN_COS, void((*s = sin(x), *c = cos(x))))
PORTPROOF_WIDE(bool, isnan, PORTPROOF_X, x != x)
PORTPROOF_WIDE(bool, isinf, PORTPROOF_X, __builtin_isinf(x))
PORTPROOF_WIDE(bool, isfinite, PORTPROOF_X, __builtin_isfinite(x))
PORTPROOF_WIDE(bool, signbit, PORTPROOF_X, __builtin_signbit(x))
PORTPROOF_INLINE long double pow(long double x, int n) { return __builtin_powl(x, n); }
PORTPROOF_REAL_ORDER(long double, long double, long double)
PORTPROOF_REAL_ORDER(long double, long double, double) PORTPROOF_REAL_ORDER(long double, double, long double)

// Two doubles hold the 64 bits of its significand.
#define PORTPROOF_WIDE_SHUFFLE(name, Operand)                                                           \
    PORTPROOF_INLINE long double name(unsigned mask, long double value, Operand operand, int width = 32) { \
        const double high = value, low = isfinite(high) ? value - high : 0;                             \
        const long double first = name(mask, high, operand, width);                                     \
        return first + name(mask, low, operand, width);                                                 \
    }
PORTPROOF_WIDE_SHUFFLE(__shfl_sync, int) PORTPROOF_WIDE_SHUFFLE(__shfl_xor_sync, int)
PORTPROOF_WIDE_SHUFFLE(__shfl_up_sync, unsigned) PORTPROOF_WIDE_SHUFFLE(__shfl_down_sync, unsigned)

// It needs no lock, since a kernel with atomics has one worker.
PORTPROOF_INLINE long double atomicAdd(long double* at, long double value) {
    portproof::mark_atomic();
    const long double old = *at;
    *at = old + value;
    return old;
}

#ifdef PORTPROOF_COMPLEX
using portproof_complex = portproof_wide2;
PORTPROOF_COMPLEX(portproof_complex, long double, _wide)
#endif
