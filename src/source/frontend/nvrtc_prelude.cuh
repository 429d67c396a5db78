// What standard headers give device code under nvcc on 64-bit Linux, for NVRTC, which has none.
// The front end also reads the macros here to decide `#if`. Names are reserved ones wherever they
// can be, because the user's defines already apply.
#line 5 "<portproof prelude>"

// Under NVRTC the toolkit's libraries declare the 64-bit types as `long long`; under nvcc they are
// `long`, which picks other overloads. So they go first, and the names are then redirected.
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/cstdint>
#endif
#define int64_t portproof_int64_t
#define uint64_t portproof_uint64_t
#define intptr_t portproof_intptr_t
#define uintptr_t portproof_uintptr_t
#define intmax_t portproof_intmax_t
#define uintmax_t portproof_uintmax_t
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t, intmax_t, ssize_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, ushort;
typedef unsigned uint32_t, uint;
typedef unsigned long uint64_t, uintptr_t, uintmax_t, ulong;
#if __has_include(<cuda/std/cstdint>)
namespace cuda::std { using ::int64_t, ::uint64_t, ::intptr_t, ::uintptr_t, ::intmax_t, ::uintmax_t; }
#endif

// Some of these repeat the toolkit's, in other words.
#pragma nv_diag_suppress 47
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VALF __builtin_bit_cast(float, 0x7f800000)
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000)
#define offsetof(type, member) __builtin_offsetof(type, member)
#pragma nv_diag_default 47

// NVRTC itself has std::move, std::forward and std::initializer_list.
namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::intmax_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::uintmax_t;
using ::printf, ::memcpy, ::memset, ::malloc, ::free, ::abs, ::labs, ::llabs;
using nullptr_t = decltype(nullptr);

template <class _T> __device__ constexpr const _T& min(const _T& __a, const _T& __b) { return __b < __a ? __b : __a; }
template <class _T> __device__ constexpr const _T& max(const _T& __a, const _T& __b) { return __a < __b ? __b : __a; }
template <class _T> __device__ constexpr const _T& clamp(const _T& __a, const _T& __low, const _T& __high) {
    return std::min(std::max(__a, __low), __high);
}
template <class _T> __device__ constexpr void swap(_T& __a, _T& __b) {
    _T __held = static_cast<_T&&>(__a);
    __a = static_cast<_T&&>(__b);
    __b = static_cast<_T&&>(__held);
}

// It is left undefined for other types, where the standard's would answer with zeros.
template <class _T> struct numeric_limits;
template <class _T> struct numeric_limits<const _T> : numeric_limits<_T> {};
#define PORTPROOF_LIMITS(_T, bits, least, low, high, step, tiny, huge, nan)                           \
    template <> struct numeric_limits<_T> {                                                           \
        static constexpr bool is_specialized = true, is_signed = is_signed_v<_T>;                     \
        static constexpr bool is_integer = is_integral_v<_T>, has_infinity = !is_integer;             \
        static constexpr bool has_quiet_NaN = !is_integer;                                            \
        static constexpr int digits = bits;                                                           \
        __device__ static constexpr _T (min)() { return least; }                                      \
        __device__ static constexpr _T (max)() { return high; }                                       \
        __device__ static constexpr _T lowest() { return low; }                                       \
        __device__ static constexpr _T epsilon() { return step; }                                     \
        __device__ static constexpr _T denorm_min() { return tiny; }                                  \
        __device__ static constexpr _T infinity() { return huge; }                                    \
        __device__ static constexpr _T quiet_NaN() { return nan; }                                    \
    };
#define PORTPROOF_INTEGER(_T, low, high) PORTPROOF_LIMITS(_T, 8 * sizeof(_T) - is_signed, low, low, high, 0, 0, 0, 0)
PORTPROOF_LIMITS(float, 24, FLT_MIN, -FLT_MAX, FLT_MAX, FLT_EPSILON, FLT_TRUE_MIN, INFINITY, NAN)
PORTPROOF_LIMITS(double, 53, DBL_MIN, -DBL_MAX, DBL_MAX, DBL_EPSILON, DBL_TRUE_MIN, HUGE_VAL,
                 __builtin_bit_cast(double, 0x7ff8000000000000))
PORTPROOF_INTEGER(char, CHAR_MIN, CHAR_MAX)
PORTPROOF_INTEGER(int8_t, SCHAR_MIN, SCHAR_MAX)
PORTPROOF_INTEGER(short, SHRT_MIN, SHRT_MAX)
PORTPROOF_INTEGER(int, INT_MIN, INT_MAX)
PORTPROOF_INTEGER(long, LONG_MIN, LONG_MAX)
PORTPROOF_INTEGER(long long, LLONG_MIN, LLONG_MAX)
PORTPROOF_INTEGER(uint8_t, 0, UCHAR_MAX)
PORTPROOF_INTEGER(ushort, 0, USHRT_MAX)
PORTPROOF_INTEGER(uint, 0, UINT_MAX)
PORTPROOF_INTEGER(ulong, 0, ULONG_MAX)
PORTPROOF_INTEGER(unsigned long long, 0, ULLONG_MAX)

// C++ computes in double when an argument is an integer or the types are mixed.
template <class... _T>
using __if_promoted = enable_if_t<(is_arithmetic_v<_T> && ...) && !(is_same_v<_T, float> && ...), int>;
}  // namespace std

#define PORTPROOF_MATHS(name)                                                                         \
    template <class... _T, std::__if_promoted<_T...> = 0>                                             \
    __device__ auto name(_T... __x) -> decltype(name(double(__x)...)) { return name(double(__x)...); } \
    namespace std { using ::name, ::name##f; }
PORTPROOF_MATHS(sqrt) PORTPROOF_MATHS(cbrt) PORTPROOF_MATHS(exp) PORTPROOF_MATHS(exp2)
PORTPROOF_MATHS(expm1) PORTPROOF_MATHS(log) PORTPROOF_MATHS(log2) PORTPROOF_MATHS(log10)
PORTPROOF_MATHS(log1p) PORTPROOF_MATHS(logb) PORTPROOF_MATHS(sin) PORTPROOF_MATHS(cos) PORTPROOF_MATHS(tan)
PORTPROOF_MATHS(asin) PORTPROOF_MATHS(acos) PORTPROOF_MATHS(atan) PORTPROOF_MATHS(atan2)
PORTPROOF_MATHS(sinh) PORTPROOF_MATHS(cosh) PORTPROOF_MATHS(tanh) PORTPROOF_MATHS(asinh)
PORTPROOF_MATHS(acosh) PORTPROOF_MATHS(atanh) PORTPROOF_MATHS(erf) PORTPROOF_MATHS(erfc)
PORTPROOF_MATHS(lgamma) PORTPROOF_MATHS(tgamma) PORTPROOF_MATHS(fabs) PORTPROOF_MATHS(floor)
PORTPROOF_MATHS(ceil) PORTPROOF_MATHS(trunc) PORTPROOF_MATHS(round) PORTPROOF_MATHS(lround)
PORTPROOF_MATHS(llround) PORTPROOF_MATHS(rint) PORTPROOF_MATHS(lrint) PORTPROOF_MATHS(llrint)
PORTPROOF_MATHS(nearbyint) PORTPROOF_MATHS(fmod) PORTPROOF_MATHS(remainder) PORTPROOF_MATHS(fmin)
PORTPROOF_MATHS(fmax) PORTPROOF_MATHS(fdim) PORTPROOF_MATHS(fma) PORTPROOF_MATHS(hypot)
PORTPROOF_MATHS(copysign) PORTPROOF_MATHS(nextafter)
namespace std { using ::frexp, ::frexpf, ::ldexp, ::ldexpf, ::modf, ::modff, ::scalbn, ::ilogb, ::remquo, ::powf; }

// NVRTC's overloads of these differ from nvcc's, and cannot be taken away, so the names are
// redirected. Its pow(float, int) multiplies in float where nvcc calls pow(double, double), and its
// tests return an int.
__device__ inline float portproof_pow(float __x, float __y) { return pow(__x, __y); }
__device__ inline double portproof_pow(double __x, double __y) { return pow(__x, __y); }
template <class _T, class _U, std::__if_promoted<_T, _U> = 0>
__device__ double portproof_pow(_T __x, _U __y) { return pow(double(__x), double(__y)); }
namespace std { using ::portproof_pow; }
#define PORTPROOF_TEST(name)                                                                          \
    __device__ inline bool portproof_##name(float __x) { return name(__x); }                          \
    __device__ inline bool portproof_##name(double __x) { return name(__x); }                         \
    template <class _T, std::__if_promoted<_T> = 0>                                                   \
    __device__ bool portproof_##name(_T __x) { return name(double(__x)); }                            \
    namespace std { using ::portproof_##name; }
PORTPROOF_TEST(isnan) PORTPROOF_TEST(isinf) PORTPROOF_TEST(isfinite) PORTPROOF_TEST(signbit)
#define pow portproof_pow
#define isnan portproof_isnan
#define isinf portproof_isinf
#define isfinite portproof_isfinite
#define signbit portproof_signbit
