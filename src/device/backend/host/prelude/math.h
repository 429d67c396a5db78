// The maths library with CUDA's overloads. What is not exact by definition comes from the host's libm.
namespace portproof {
// The result type of a standard function of mixed or integer arguments.
template <class... T> using Promoted = std::enable_if_t<(std::is_arithmetic_v<T> && ...), double>;
template <class T> using IfInteger = std::enable_if_t<std::is_integral_v<T>, double>;

// A GPU ignores one NaN of either kind, and puts -0 below +0.
template <class T> PORTPROOF_INLINE T least(T a, T b) { return a < b || b != b ? a : a == b && __builtin_signbit(a) ? a : b; }
template <class T> PORTPROOF_INLINE T greatest(T a, T b) { return a > b || b != b ? a : a == b && __builtin_signbit(b) ? a : b; }

// An invalid f32 operation gives this NaN on x86 and 0x7fffffff on a GPU.
PORTPROOF_INLINE float with_known_bits(float x) {
    if (bits<unsigned>(x) == 0xffc00000u) decline("the sign or the bits of a computed NaN are read");
    return x;
}
PORTPROOF_INLINE double with_known_bits(double x) { return x; }

// Converts a whole number as a GPU does: clamped, and NaN to 0 from f32 to 32 bits, else to the top bit alone.
template <class Integer, class T> PORTPROOF_INLINE Integer saturated(T whole) {
    using Limits = std::numeric_limits<Integer>;
    if (whole != whole) return sizeof(T) == 4 && sizeof(Integer) <= 4 ? 0 : Integer(1ULL << (8 * sizeof(Integer) - 1));
    return whole <= T(Limits::min()) ? Limits::min() : whole >= T(Limits::max()) ? Limits::max() : Integer(whole);
}

constexpr long double kPi = 3.14159265358979323846264338327950288L;
inline double sin_pi(double x) {
    double r = __builtin_remainder(x, 2.0);
    if (__builtin_fabs(r) > 0.5) r = __builtin_copysign(1.0, r) - r;
    return r == 0 ? __builtin_copysign(0.0, x) : __builtin_sinl(kPi * r);
}
inline double cos_pi(double x) { return __builtin_sinl(kPi * (0.5L - __builtin_fabs(__builtin_remainder(x, 2.0)))); }

// The x in [0, 28] at which a function that rises there reaches `y`. Such doubles are ordered as their bits are.
template <class Function> double inverse(Function rising, long double y) {
    u64 low = 0, high = bits<u64>(28.0);
    while (low < high) {
        u64 middle = low + (high - low) / 2;
        if (rising(bits<double>(middle)) < y) low = middle + 1; else high = middle;
    }
    return bits<double>(low);
}
inline double erfc_inverse(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? __builtin_inf() : y == 2 ? -__builtin_inf() : __builtin_nan("");
    return y > 1 ? -erfc_inverse(2 - y) : inverse([](double x) { return -__builtin_erfcl(x); }, -y);
}
inline double erf_inverse(double y) {
    double size = __builtin_fabs(y);
    return __builtin_copysign(size < 0.5 ? inverse([](double x) { return __builtin_erfl(x); }, size) : erfc_inverse(1 - size), y);
}
inline double scaled_erfc(long double x) {
    if (x < 100) return __builtin_expl(x * x) * __builtin_erfcl(x);
    long double s = 1 / (2 * x * x);  // The asymptotic series, where erfc underflows.
    return (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s)))) / (x * __builtin_sqrtl(kPi));
}
template <class T> long double length(int count, const T* values) {
    long double sum = 0;
    for (int i = 0; i < count; ++i) sum = __builtin_hypotl(sum, values[i]);
    return sum;
}
}  // namespace portproof

// Each body is written once, over `T`, and gives NAME(double), NAME(float) and NAMEf.
#define PORTPROOF_REAL(Result, name, parameters, ...)                                                       \
    PORTPROOF_INLINE Result(double) name parameters(double) { using T = double; return __VA_ARGS__; }       \
    PORTPROOF_INLINE Result(float) name parameters(float) { using T = float; return __VA_ARGS__; }          \
    PORTPROOF_INLINE Result(float) name##f parameters(float) { using T = float; return __VA_ARGS__; }
#define PORTPROOF_SAME(T) T
#define PORTPROOF_INT(T) int
#define PORTPROOF_LONG(T) long
#define PORTPROOF_LONG_LONG(T) long long
#define PORTPROOF_VOID(T) void
#define PORTPROOF_X(T) (T x)
#define PORTPROOF_XY(T) (T x, T y)
#define PORTPROOF_XYZ(T) (T x, T y, T z)
#define PORTPROOF_XYZW(T) (T x, T y, T z, T w)
#define PORTPROOF_XN(T) (T x, int n)
#define PORTPROOF_X_LONG(T) (T x, long n)
#define PORTPROOF_NX(T) (int n, T x)
#define PORTPROOF_X_EXPONENT(T) (T x, int* n)
#define PORTPROOF_X_WHOLE(T) (T x, T* whole)
#define PORTPROOF_XY_QUOTIENT(T) (T x, T y, int* n)
#define PORTPROOF_X_SIN_COS(T) (T x, T* s, T* c)
#define PORTPROOF_LIBM(name, ...) (sizeof(T) == 4 ? T(__builtin_##name##f(__VA_ARGS__)) : T(__builtin_##name(__VA_ARGS__)))
#define PORTPROOF_STD(name) namespace std { using ::name; using ::name##f; }

#define PORTPROOF_STANDARD_1(Result, name, ...)                                                              \
    PORTPROOF_REAL(Result, name, PORTPROOF_X, __VA_ARGS__)                                                   \
    template <class T, class = portproof::IfInteger<T>> PORTPROOF_INLINE auto name(T x) { return name(double(x)); } \
    PORTPROOF_STD(name)
#define PORTPROOF_STANDARD_2(name, ...)                                                                      \
    PORTPROOF_REAL(PORTPROOF_SAME, name, PORTPROOF_XY, __VA_ARGS__)                                          \
    template <class A, class B> PORTPROOF_INLINE portproof::Promoted<A, B> name(A x, B y) { return name(double(x), double(y)); } \
    PORTPROOF_STD(name)
#define PORTPROOF_1(name) PORTPROOF_STANDARD_1(PORTPROOF_SAME, name, PORTPROOF_LIBM(name, x))
#define PORTPROOF_2(name) PORTPROOF_STANDARD_2(name, PORTPROOF_LIBM(name, x, y))
PORTPROOF_1(sqrt) PORTPROOF_1(cbrt) PORTPROOF_1(fabs) PORTPROOF_1(floor) PORTPROOF_1(ceil) PORTPROOF_1(trunc)
PORTPROOF_1(round) PORTPROOF_1(rint) PORTPROOF_1(nearbyint) PORTPROOF_1(logb)
PORTPROOF_1(sin) PORTPROOF_1(cos) PORTPROOF_1(tan) PORTPROOF_1(asin) PORTPROOF_1(acos) PORTPROOF_1(atan)
PORTPROOF_1(sinh) PORTPROOF_1(cosh) PORTPROOF_1(tanh) PORTPROOF_1(asinh) PORTPROOF_1(acosh) PORTPROOF_1(atanh)
PORTPROOF_1(exp) PORTPROOF_1(exp2) PORTPROOF_1(expm1) PORTPROOF_1(log) PORTPROOF_1(log2) PORTPROOF_1(log10) PORTPROOF_1(log1p)
PORTPROOF_1(erf) PORTPROOF_1(erfc) PORTPROOF_1(tgamma) PORTPROOF_1(lgamma)
PORTPROOF_2(pow) PORTPROOF_2(atan2) PORTPROOF_2(hypot) PORTPROOF_2(fmod) PORTPROOF_2(remainder) PORTPROOF_2(fdim) PORTPROOF_2(nextafter)
PORTPROOF_STANDARD_2(copysign, PORTPROOF_LIBM(copysign, x, portproof::with_known_bits(y)))
PORTPROOF_STANDARD_2(fmin, portproof::least(x, y))
PORTPROOF_STANDARD_2(fmax, portproof::greatest(x, y))
PORTPROOF_STANDARD_1(PORTPROOF_INT, ilogb, x != x ? -2147483647 - 1 : __builtin_ilogb(x))
PORTPROOF_STANDARD_1(PORTPROOF_LONG, lrint, portproof::saturated<long>(rint(x)))
PORTPROOF_STANDARD_1(PORTPROOF_LONG, lround, portproof::saturated<long>(round(x)))
PORTPROOF_STANDARD_1(PORTPROOF_LONG_LONG, llrint, portproof::saturated<long long>(rint(x)))
PORTPROOF_STANDARD_1(PORTPROOF_LONG_LONG, llround, portproof::saturated<long long>(round(x)))

namespace portproof {
// libm's own stores are not watched, so its second results pass through a local.
template <class Second, class Function> PORTPROOF_INLINE auto storing(Second* to, Function call) { Second second = 0; auto first = call(&second); *to = second; return first; }
}
#define PORTPROOF_OTHER(name, parameters, ...) PORTPROOF_REAL(PORTPROOF_SAME, name, parameters, __VA_ARGS__)
PORTPROOF_OTHER(fma, PORTPROOF_XYZ, PORTPROOF_LIBM(fma, x, y, z))
template <class A, class B, class C> PORTPROOF_INLINE portproof::Promoted<A, B, C> fma(A x, B y, C z) { return __builtin_fma(x, y, z); }
PORTPROOF_OTHER(ldexp, PORTPROOF_XN, PORTPROOF_LIBM(ldexp, x, n))
template <class T> PORTPROOF_INLINE portproof::IfInteger<T> ldexp(T x, int n) { return __builtin_ldexp(x, n); }
PORTPROOF_OTHER(scalbn, PORTPROOF_XN, PORTPROOF_LIBM(scalbn, x, n))
PORTPROOF_OTHER(scalbln, PORTPROOF_X_LONG, PORTPROOF_LIBM(scalbln, x, n))
PORTPROOF_OTHER(frexp, PORTPROOF_X_EXPONENT, portproof::storing(n, [=](int* e) { return __builtin_frexp(x, e); }))
PORTPROOF_OTHER(modf, PORTPROOF_X_WHOLE, (*whole = trunc(x), __builtin_copysign(__builtin_isinf(x) ? T(0) : x - trunc(x), x)))
PORTPROOF_OTHER(remquo, PORTPROOF_XY_QUOTIENT, portproof::storing(n, [=](int* q) { return __builtin_remquo(x, y, q); }))
PORTPROOF_STD(fma) PORTPROOF_STD(ldexp) PORTPROOF_STD(scalbn) PORTPROOF_STD(scalbln) PORTPROOF_STD(frexp) PORTPROOF_STD(modf) PORTPROOF_STD(remquo)

#define PORTPROOF_EXTRA(name, ...)                     \
    PORTPROOF_OTHER(name, PORTPROOF_X, __VA_ARGS__)
PORTPROOF_EXTRA(rsqrt, 1 / __builtin_sqrt(x))
PORTPROOF_EXTRA(rcbrt, 1 / __builtin_cbrt(x))
PORTPROOF_EXTRA(exp10, __builtin_pow(10, x))
PORTPROOF_EXTRA(sinpi, portproof::sin_pi(x))
PORTPROOF_EXTRA(cospi, portproof::cos_pi(x))
PORTPROOF_EXTRA(erfinv, portproof::erf_inverse(x))
PORTPROOF_EXTRA(erfcinv, portproof::erfc_inverse(x))
PORTPROOF_EXTRA(erfcx, portproof::scaled_erfc(x))
PORTPROOF_EXTRA(normcdf, __builtin_erfcl(-x / __builtin_sqrtl(2)) / 2)
PORTPROOF_EXTRA(normcdfinv, 0 - __builtin_sqrtl(2) * portproof::erfc_inverse(2.0 * x))
PORTPROOF_REAL(PORTPROOF_VOID, sincos, PORTPROOF_X_SIN_COS, void((*s = sin(x), *c = cos(x))))
PORTPROOF_REAL(PORTPROOF_VOID, sincospi, PORTPROOF_X_SIN_COS, void((*s = sinpi(x), *c = cospi(x))))

// These have no float overload in CUDA: the name without an `f` always works in double.
#define PORTPROOF_BY_NAME(name, parameters, ...)                                     \
    PORTPROOF_INLINE double name parameters(double) { return __VA_ARGS__; }          \
    PORTPROOF_INLINE float name##f parameters(float) { return __VA_ARGS__; }
#define PORTPROOF_VALUES(T) (int n, const T* values)
extern "C" double portproof_jn(int, double) asm("jn");
extern "C" double portproof_yn(int, double) asm("yn");
PORTPROOF_EXTRA(j0, portproof_jn(0, x)) PORTPROOF_EXTRA(j1, portproof_jn(1, x))
PORTPROOF_EXTRA(y0, portproof_yn(0, x)) PORTPROOF_EXTRA(y1, portproof_yn(1, x))
PORTPROOF_OTHER(jn, PORTPROOF_NX, n > 1 && x == 0 ? (portproof::decline("a GPU can give NaN for jn(n, 0)"), 0) : n < 0 ? __builtin_nan("") : portproof_jn(n, x))
PORTPROOF_OTHER(yn, PORTPROOF_NX, n < 0 ? __builtin_nan("") : portproof_yn(n, x))
PORTPROOF_BY_NAME(rhypot, PORTPROOF_XY, 1 / __builtin_hypotl(x, y))
PORTPROOF_BY_NAME(norm3d, PORTPROOF_XYZ, __builtin_hypotl(__builtin_hypotl(x, y), z))
PORTPROOF_BY_NAME(rnorm3d, PORTPROOF_XYZ, 1 / norm3d(x, y, z))
PORTPROOF_BY_NAME(norm4d, PORTPROOF_XYZW, __builtin_hypotl(__builtin_hypotl(x, y), __builtin_hypotl(z, w)))
PORTPROOF_BY_NAME(rnorm4d, PORTPROOF_XYZW, 1 / norm4d(x, y, z, w))
PORTPROOF_BY_NAME(norm, PORTPROOF_VALUES, portproof::length(n, values))
PORTPROOF_BY_NAME(rnorm, PORTPROOF_VALUES, 1 / portproof::length(n, values))
PORTPROOF_BY_NAME(fdivide, PORTPROOF_XY, x / y)
PORTPROOF_INLINE double nan(const char*) { return __builtin_nan(""); }
PORTPROOF_INLINE float nanf(const char*) { return portproof::bits<float>(0x7fffffff); }

#define PORTPROOF_CLASS(name, ...)                                                                            \
    PORTPROOF_INLINE bool name(float x) { return __VA_ARGS__; }                                               \
    PORTPROOF_INLINE bool name(double x) { return __VA_ARGS__; }                                              \
    template <class T, class = portproof::IfInteger<T>> PORTPROOF_INLINE bool name(T x) { return name(double(x)); } \
    namespace std { using ::name; }
PORTPROOF_CLASS(isnan, x != x) PORTPROOF_CLASS(isinf, __builtin_isinf(x)) PORTPROOF_CLASS(isfinite, __builtin_isfinite(x))
PORTPROOF_CLASS(isnormal, __builtin_isnormal(x)) PORTPROOF_CLASS(signbit, __builtin_signbit(portproof::with_known_bits(x)))

#define PORTPROOF_ABS(name, T) PORTPROOF_INLINE T name(T x) { return x < 0 ? -x : x; }
PORTPROOF_ABS(abs, int) PORTPROOF_ABS(abs, long) PORTPROOF_ABS(abs, long long) PORTPROOF_ABS(labs, long) PORTPROOF_ABS(llabs, long long)
PORTPROOF_INLINE float abs(float x) { return fabs(x); }
PORTPROOF_INLINE double abs(double x) { return fabs(x); }
namespace std { using ::abs; using ::labs; using ::llabs; using ::nan; using ::nanf; }

#define PORTPROOF_ORDER(prefix, T, A, B)                                                \
    PORTPROOF_INLINE T prefix##min(A a, B b) { return (T)a < (T)b ? (T)a : (T)b; }      \
    PORTPROOF_INLINE T prefix##max(A a, B b) { return (T)a > (T)b ? (T)a : (T)b; }
#define PORTPROOF_ORDERS(T)                                                                             \
    PORTPROOF_ORDER(, T, T, T) PORTPROOF_ORDER(, unsigned T, unsigned T, unsigned T)                    \
    PORTPROOF_ORDER(, unsigned T, T, unsigned T) PORTPROOF_ORDER(, unsigned T, unsigned T, T)
PORTPROOF_ORDERS(int) PORTPROOF_ORDERS(long) PORTPROOF_ORDERS(long long)
PORTPROOF_ORDER(u, unsigned, unsigned, unsigned) PORTPROOF_ORDER(ll, portproof::i64, portproof::i64, portproof::i64)
PORTPROOF_ORDER(ull, portproof::u64, portproof::u64, portproof::u64)
#define PORTPROOF_REAL_ORDER(T, A, B)                                            \
    PORTPROOF_INLINE T min(A a, B b) { return portproof::least<T>(a, b); }       \
    PORTPROOF_INLINE T max(A a, B b) { return portproof::greatest<T>(a, b); }
PORTPROOF_REAL_ORDER(float, float, float) PORTPROOF_REAL_ORDER(double, double, double)
PORTPROOF_REAL_ORDER(double, float, double) PORTPROOF_REAL_ORDER(double, double, float)
