// What standard headers give device code under nvcc on 64-bit Linux, for NVRTC, which has none.
// The front end also reads the macros here to decide `#if`. Names are reserved ones wherever they
// can be, because the user's defines already apply.
#line 5 "<portproof prelude>"

// Under NVRTC the toolkit's libraries declare the 64-bit types as `long long`; under nvcc they are
// `long`, which picks other overloads. So the user's code gets them under other names.
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/cstdint>
#endif
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long portproof_nvcc_int64_t, portproof_nvcc_intptr_t, portproof_nvcc_intmax_t, ssize_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t, ushort;
typedef unsigned uint32_t, uint;
typedef unsigned long portproof_nvcc_uint64_t, portproof_nvcc_uintptr_t, portproof_nvcc_uintmax_t, ulong;
#if __has_include(<cuda/std/cstdint>)
namespace cuda::std { using ::portproof_nvcc_int64_t, ::portproof_nvcc_uint64_t, ::portproof_nvcc_intptr_t, ::portproof_nvcc_uintptr_t, ::portproof_nvcc_intmax_t, ::portproof_nvcc_uintmax_t; }
#endif

// NVRTC itself has std::move, std::forward and std::initializer_list.
namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::portproof_nvcc_int64_t, ::portproof_nvcc_intptr_t, ::portproof_nvcc_intmax_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::portproof_nvcc_uint64_t, ::portproof_nvcc_uintptr_t, ::portproof_nvcc_uintmax_t;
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

// NVRTC's overloads of these differ from nvcc's, and cannot be taken away, so the user's code
// gets other names. Its pow(float, int) multiplies in float where nvcc calls pow(double, double), and its
// tests return an int.
__device__ inline float portproof_nvcc_pow(float __x, float __y) { return pow(__x, __y); }
__device__ inline double portproof_nvcc_pow(double __x, double __y) { return pow(__x, __y); }
template <class _T, class _U, std::__if_promoted<_T, _U> = 0>
__device__ double portproof_nvcc_pow(_T __x, _U __y) { return pow(double(__x), double(__y)); }
template <class _T, class _U, std::enable_if_t<!std::is_arithmetic_v<_T> || !std::is_arithmetic_v<_U>, long> = 0>
__device__ auto portproof_nvcc_pow(_T __x, _U __y) -> decltype(pow(__x, __y)) { return pow(__x, __y); }
namespace std { using ::portproof_nvcc_pow; }
#define PORTPROOF_TEST(name)                                                                          \
    __device__ inline bool portproof_nvcc_##name(float __x) { return name(__x); }                          \
    __device__ inline bool portproof_nvcc_##name(double __x) { return name(__x); }                         \
    template <class _T, std::__if_promoted<_T> = 0>                                                   \
    __device__ bool portproof_nvcc_##name(_T __x) { return name(double(__x)); }                            \
    namespace std { using ::portproof_nvcc_##name; }
PORTPROOF_TEST(isnan) PORTPROOF_TEST(isinf) PORTPROOF_TEST(isfinite) PORTPROOF_TEST(signbit)
