// The maths library, with the overloads that nvcc has.
namespace std {
// C++ computes in double when an argument is an integer or the types are mixed.
template <class _R, class... _T> using __promoted = enable_if_t<(is_arithmetic_v<_T> && ...), _R>;
}

// `signature(T, name)` declares one function over the real type T.
#define PORTPROOF_BY_NAME(signature, name) \
    PORTPROOF_BUILTIN signature(double, name); PORTPROOF_BUILTIN signature(float, name##f);
#define PORTPROOF_OVERLOADED(signature, name) PORTPROOF_BY_NAME(signature, name) PORTPROOF_BUILTIN signature(float, name);
#define PORTPROOF_STANDARD(signature, name) PORTPROOF_OVERLOADED(signature, name) namespace std { using ::name, ::name##f; }
#define PORTPROOF_X(T, name) T name(T x)
#define PORTPROOF_XY(T, name) T name(T x, T y)
#define PORTPROOF_XYZ(T, name) T name(T x, T y, T z)
#define PORTPROOF_XYZW(T, name) T name(T x, T y, T z, T w)
#define PORTPROOF_XN(T, name) T name(T x, int n)
#define PORTPROOF_NX(T, name) T name(int n, T x)
#define PORTPROOF_X_LONG(T, name) T name(T x, long n)
#define PORTPROOF_X_EXPONENT(T, name) T name(T x, int* exponent)
#define PORTPROOF_X_WHOLE(T, name) T name(T x, T* whole)
#define PORTPROOF_XY_QUOTIENT(T, name) T name(T x, T y, int* quotient)
#define PORTPROOF_SIN_COS(T, name) void name(T x, T* sine, T* cosine)
#define PORTPROOF_VALUES(T, name) T name(int count, const T* values)
#define PORTPROOF_TO_INT(T, name) int name(T x)
#define PORTPROOF_TO_LONG(T, name) long name(T x)
#define PORTPROOF_TO_LONG_LONG(T, name) long long name(T x)

#define PORTPROOF_PROMOTED(Result, name) template <class _T> PORTPROOF_BUILTIN std::__promoted<Result, _T> name(_T x);
#define PORTPROOF_1(name) PORTPROOF_PROMOTED(double, name) PORTPROOF_STANDARD(PORTPROOF_X, name)
#define PORTPROOF_2(name)                                                                            \
    template <class _T, class _U> PORTPROOF_BUILTIN std::__promoted<double, _T, _U> name(_T x, _U y); \
    PORTPROOF_STANDARD(PORTPROOF_XY, name)
PORTPROOF_1(sqrt) PORTPROOF_1(cbrt) PORTPROOF_1(fabs) PORTPROOF_1(floor) PORTPROOF_1(ceil) PORTPROOF_1(trunc)
PORTPROOF_1(round) PORTPROOF_1(rint) PORTPROOF_1(nearbyint) PORTPROOF_1(logb)
PORTPROOF_1(sin) PORTPROOF_1(cos) PORTPROOF_1(tan) PORTPROOF_1(asin) PORTPROOF_1(acos) PORTPROOF_1(atan)
PORTPROOF_1(sinh) PORTPROOF_1(cosh) PORTPROOF_1(tanh) PORTPROOF_1(asinh) PORTPROOF_1(acosh) PORTPROOF_1(atanh)
PORTPROOF_1(exp) PORTPROOF_1(exp2) PORTPROOF_1(expm1) PORTPROOF_1(log) PORTPROOF_1(log2) PORTPROOF_1(log10)
PORTPROOF_1(log1p) PORTPROOF_1(erf) PORTPROOF_1(erfc) PORTPROOF_1(tgamma) PORTPROOF_1(lgamma)
PORTPROOF_2(pow) PORTPROOF_2(atan2) PORTPROOF_2(hypot) PORTPROOF_2(fmod) PORTPROOF_2(remainder) PORTPROOF_2(fdim)
PORTPROOF_2(nextafter) PORTPROOF_2(copysign) PORTPROOF_2(fmin) PORTPROOF_2(fmax)
template <class _T, class _U, class _V> PORTPROOF_BUILTIN std::__promoted<double, _T, _U, _V> fma(_T x, _U y, _V z);
PORTPROOF_STANDARD(PORTPROOF_XYZ, fma)
template <class _T> PORTPROOF_BUILTIN std::enable_if_t<std::is_integral_v<_T>, double> ldexp(_T x, int n);
PORTPROOF_STANDARD(PORTPROOF_XN, ldexp) PORTPROOF_STANDARD(PORTPROOF_XN, scalbn) PORTPROOF_STANDARD(PORTPROOF_X_LONG, scalbln)
PORTPROOF_STANDARD(PORTPROOF_X_EXPONENT, frexp) PORTPROOF_STANDARD(PORTPROOF_X_WHOLE, modf)
PORTPROOF_STANDARD(PORTPROOF_XY_QUOTIENT, remquo)
PORTPROOF_PROMOTED(int, ilogb) PORTPROOF_STANDARD(PORTPROOF_TO_INT, ilogb)
PORTPROOF_PROMOTED(long, lrint) PORTPROOF_STANDARD(PORTPROOF_TO_LONG, lrint)
PORTPROOF_PROMOTED(long, lround) PORTPROOF_STANDARD(PORTPROOF_TO_LONG, lround)
PORTPROOF_PROMOTED(long long, llrint) PORTPROOF_STANDARD(PORTPROOF_TO_LONG_LONG, llrint)
PORTPROOF_PROMOTED(long long, llround) PORTPROOF_STANDARD(PORTPROOF_TO_LONG_LONG, llround)

#define PORTPROOF_EXTRA(name) PORTPROOF_OVERLOADED(PORTPROOF_X, name)
PORTPROOF_EXTRA(rsqrt) PORTPROOF_EXTRA(rcbrt) PORTPROOF_EXTRA(exp10) PORTPROOF_EXTRA(sinpi) PORTPROOF_EXTRA(cospi)
PORTPROOF_EXTRA(erfinv) PORTPROOF_EXTRA(erfcinv) PORTPROOF_EXTRA(erfcx) PORTPROOF_EXTRA(normcdf) PORTPROOF_EXTRA(normcdfinv)
PORTPROOF_EXTRA(j0) PORTPROOF_EXTRA(j1) PORTPROOF_EXTRA(y0) PORTPROOF_EXTRA(y1)
PORTPROOF_EXTRA(cyl_bessel_i0) PORTPROOF_EXTRA(cyl_bessel_i1)
PORTPROOF_OVERLOADED(PORTPROOF_NX, jn) PORTPROOF_OVERLOADED(PORTPROOF_NX, yn)
PORTPROOF_OVERLOADED(PORTPROOF_SIN_COS, sincos) PORTPROOF_OVERLOADED(PORTPROOF_SIN_COS, sincospi)

// These have no float overload: the name without an `f` always works in double.
PORTPROOF_BY_NAME(PORTPROOF_XY, rhypot) PORTPROOF_BY_NAME(PORTPROOF_XY, fdivide)
PORTPROOF_BY_NAME(PORTPROOF_XYZ, norm3d) PORTPROOF_BY_NAME(PORTPROOF_XYZ, rnorm3d)
PORTPROOF_BY_NAME(PORTPROOF_XYZW, norm4d) PORTPROOF_BY_NAME(PORTPROOF_XYZW, rnorm4d)
PORTPROOF_BY_NAME(PORTPROOF_VALUES, norm) PORTPROOF_BY_NAME(PORTPROOF_VALUES, rnorm)
PORTPROOF_BUILTIN double nan(const char* payload);
PORTPROOF_BUILTIN float nanf(const char* payload);

#define PORTPROOF_CLASS(name)                                                     \
    PORTPROOF_BUILTIN bool name(float x); PORTPROOF_BUILTIN bool name(double x);  \
    PORTPROOF_PROMOTED(bool, name) namespace std { using ::name; }
PORTPROOF_CLASS(isnan) PORTPROOF_CLASS(isinf) PORTPROOF_CLASS(isfinite) PORTPROOF_CLASS(isnormal) PORTPROOF_CLASS(signbit)

#define PORTPROOF_ABS(name, T) PORTPROOF_BUILTIN T name(T x);
PORTPROOF_ABS(abs, int) PORTPROOF_ABS(abs, long) PORTPROOF_ABS(abs, long long) PORTPROOF_ABS(abs, float) PORTPROOF_ABS(abs, double)
PORTPROOF_ABS(labs, long) PORTPROOF_ABS(llabs, long long)
namespace std { using ::abs, ::labs, ::llabs, ::nan, ::nanf; }

#define PORTPROOF_ORDER(prefix, T, A, B) PORTPROOF_BUILTIN T prefix##min(A a, B b); PORTPROOF_BUILTIN T prefix##max(A a, B b);
#define PORTPROOF_ORDERS(Narrow, Wide)                                          \
    PORTPROOF_ORDER(, Narrow, Narrow, Narrow) PORTPROOF_ORDER(, Wide, Wide, Wide) \
    PORTPROOF_ORDER(, Wide, Narrow, Wide) PORTPROOF_ORDER(, Wide, Wide, Narrow)
PORTPROOF_ORDERS(int, unsigned) PORTPROOF_ORDERS(long, unsigned long) PORTPROOF_ORDERS(long long, unsigned long long)
PORTPROOF_ORDERS(float, double)
PORTPROOF_ORDER(u, unsigned, unsigned, unsigned) PORTPROOF_ORDER(ll, long long, long long, long long)
PORTPROOF_ORDER(ull, unsigned long long, unsigned long long, unsigned long long)
