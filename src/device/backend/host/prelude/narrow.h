// The types and operations of 16-bit floats. Each is done in double, which is wide enough to round only once.
struct alignas(2) __half_raw { unsigned short x; };
struct alignas(4) __half2_raw { unsigned short x, y; };

#define PORTPROOF_HALF_INTEGERS(define)                                                                         \
    define(short, short) define(ushort, unsigned short) define(int, int) define(uint, unsigned)                 \
    define(ll, long long) define(ull, unsigned long long)

struct alignas(2) __half {
    unsigned short __x;
    __half() = default;
    constexpr __half(__half_raw raw) : __x(raw.x) {}
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>> PORTPROOF_INLINE __half(T value) : __x(portproof::half_bits(value)) {}
    PORTPROOF_INLINE operator __half_raw() const { return {__x}; }
    PORTPROOF_INLINE operator float() const { return portproof::half_value(__x); }
    PORTPROOF_INLINE operator bool() const { return (__x & 0x7fff) != 0; }
    template <class T> PORTPROOF_INLINE T to(float whole) const { return portproof::saturated<T>(whole); }
#define PORTPROOF_HALF_CAST(name, T) PORTPROOF_INLINE operator T() const { return to<T>(truncf(*this)); }
    PORTPROOF_HALF_INTEGERS(PORTPROOF_HALF_CAST)
    PORTPROOF_HALF_CAST(, char) PORTPROOF_HALF_CAST(, signed char) PORTPROOF_HALF_CAST(, unsigned char)
    PORTPROOF_HALF_CAST(, long) PORTPROOF_HALF_CAST(, unsigned long)
};
struct alignas(4) __half2 {
    __half x, y;
    __half2() = default;
    constexpr __half2(const __half& x, const __half& y) : x(x), y(y) {}
    constexpr __half2(__half2_raw raw) : x(__half_raw{raw.x}), y(__half_raw{raw.y}) {}
    PORTPROOF_INLINE operator __half2_raw() const { return {x.__x, y.__x}; }
};
typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;

PORTPROOF_INLINE float __half2float(__half a) { return a; }
PORTPROOF_INLINE __half __float2half(float x) { return x; }
PORTPROOF_INLINE __half __double2half(double x) { return x; }
PORTPROOF_INLINE __half __ushort_as_half(unsigned short x) { return __half_raw{x}; }
PORTPROOF_INLINE __half __short_as_half(short x) { return __ushort_as_half(x); }
PORTPROOF_INLINE unsigned short __half_as_ushort(__half a) { return a.__x; }
PORTPROOF_INLINE short __half_as_short(__half a) { return a.__x; }
#define PORTPROOF_TO_HALF(suffix, mode, whole, name, T) \
    PORTPROOF_INLINE __half __##name##2half##suffix(T x) { return __half_raw{portproof::half_bits(x, mode)}; }
#define PORTPROOF_FROM_HALF(suffix, mode, whole, name, T) \
    PORTPROOF_INLINE T __half2##name##suffix(__half a) { return a.to<T>(whole(float(a))); }
#define PORTPROOF_HALF_CONVERSIONS(name, T) \
    PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_HALF, name, T) PORTPROOF_EACH_ROUNDING(PORTPROOF_FROM_HALF, name, T)
PORTPROOF_HALF_INTEGERS(PORTPROOF_HALF_CONVERSIONS)
PORTPROOF_EACH_ROUNDING(PORTPROOF_TO_HALF, float, float)

PORTPROOF_INLINE __half2 make_half2(__half x, __half y) { return {x, y}; }
PORTPROOF_INLINE __half2 __halves2half2(__half x, __half y) { return {x, y}; }
PORTPROOF_INLINE __half2 __half2half2(__half x) { return {x, x}; }
PORTPROOF_INLINE __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
PORTPROOF_INLINE __half2 __float2half2_rn(float x) { return {x, x}; }
PORTPROOF_INLINE __half2 __float22half2_rn(float2 a) { return {a.x, a.y}; }
PORTPROOF_INLINE float2 __half22float2(__half2 a) { return {a.x, a.y}; }
PORTPROOF_INLINE float __low2float(__half2 a) { return a.x; }
PORTPROOF_INLINE float __high2float(__half2 a) { return a.y; }
PORTPROOF_INLINE __half __low2half(__half2 a) { return a.x; }
PORTPROOF_INLINE __half __high2half(__half2 a) { return a.y; }
PORTPROOF_INLINE __half2 __low2half2(__half2 a) { return {a.x, a.x}; }
PORTPROOF_INLINE __half2 __high2half2(__half2 a) { return {a.y, a.y}; }
PORTPROOF_INLINE __half2 __lowhigh2highlow(__half2 a) { return {a.y, a.x}; }
PORTPROOF_INLINE __half2 __lows2half2(__half2 a, __half2 b) { return {a.x, b.x}; }
PORTPROOF_INLINE __half2 __highs2half2(__half2 a, __half2 b) { return {a.y, b.y}; }

// Each defines an operation on halves, over their values a, b and c, and the same on both halves of a pair.
#define PORTPROOF_HALF_1(one, pair, ...)                                                      \
    PORTPROOF_INLINE __half one(__half x) { const double a = float(x); return __VA_ARGS__; }  \
    PORTPROOF_INLINE __half2 pair(__half2 a) { return {one(a.x), one(a.y)}; }
#define PORTPROOF_HALF_2(one, pair, ...)                                                                            \
    PORTPROOF_INLINE __half one(__half x, __half y) { const double a = float(x), b = float(y); return __VA_ARGS__; } \
    PORTPROOF_INLINE __half2 pair(__half2 a, __half2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define PORTPROOF_HALF_3(one, pair, ...)                                                                            \
    PORTPROOF_INLINE __half one(__half x, __half y, __half z) { const double a = float(x), b = float(y), c = float(z); return __VA_ARGS__; } \
    PORTPROOF_INLINE __half2 pair(__half2 a, __half2 b, __half2 c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }
#define PORTPROOF_HALF_ARITHMETIC(name, op)                                                                         \
    PORTPROOF_HALF_2(name, name##2, a op b) PORTPROOF_HALF_2(name##_rn, name##2_rn, a op b)                         \
    PORTPROOF_HALF_2(name##_sat, name##2_sat, __saturatef(__half(a op b)))
PORTPROOF_HALF_ARITHMETIC(__hadd, +) PORTPROOF_HALF_ARITHMETIC(__hsub, -) PORTPROOF_HALF_ARITHMETIC(__hmul, *)
PORTPROOF_HALF_2(__hdiv, __h2div, a / b)
PORTPROOF_HALF_2(__hmin, __hmin2, fmin(a, b)) PORTPROOF_HALF_2(__hmax, __hmax2, fmax(a, b))
PORTPROOF_HALF_2(__hmin_nan, __hmin2_nan, a != a || b != b ? a + b : fmin(a, b))
PORTPROOF_HALF_2(__hmax_nan, __hmax2_nan, a != a || b != b ? a + b : fmax(a, b))
PORTPROOF_HALF_3(__hfma, __hfma2, portproof::half_fused(a, b, c))
PORTPROOF_HALF_3(__hfma_sat, __hfma2_sat, __saturatef(__half(portproof::half_fused(a, b, c))))
PORTPROOF_HALF_3(__hfma_relu, __hfma2_relu, a * b + c <= 0 ? 0 : portproof::half_fused(a, b, c))
PORTPROOF_HALF_1(__hneg, __hneg2, -a) PORTPROOF_HALF_1(__habs, __habs2, fabs(a)) PORTPROOF_HALF_1(hrcp, h2rcp, 1 / a)
#define PORTPROOF_HALF_MATH(name) PORTPROOF_HALF_1(h##name, h2##name, name(a))
PORTPROOF_HALF_MATH(sqrt) PORTPROOF_HALF_MATH(rsqrt) PORTPROOF_HALF_MATH(sin) PORTPROOF_HALF_MATH(cos) PORTPROOF_HALF_MATH(tanh)
PORTPROOF_HALF_MATH(exp) PORTPROOF_HALF_MATH(exp2) PORTPROOF_HALF_MATH(exp10) PORTPROOF_HALF_MATH(log) PORTPROOF_HALF_MATH(log2)
PORTPROOF_HALF_MATH(log10) PORTPROOF_HALF_MATH(ceil) PORTPROOF_HALF_MATH(floor) PORTPROOF_HALF_MATH(trunc) PORTPROOF_HALF_MATH(rint)
PORTPROOF_HALF_1(htanh_approx, h2tanh_approx, tanh(a))
PORTPROOF_INLINE __half2 __hcmadd(__half2 a, __half2 b, __half2 c) {
    return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}
PORTPROOF_INLINE bool __hisnan(__half a) { return isnan(float(a)); }
PORTPROOF_INLINE __half2 __hisnan2(__half2 a) { return {__hisnan(a.x), __hisnan(a.y)}; }
PORTPROOF_INLINE int __hisinf(__half a) { return a.__x == 0x7c00 ? 1 : a.__x == 0xfc00 ? -1 : 0; }

#define PORTPROOF_HALF_TEST(name, ...)                                                                              \
    PORTPROOF_INLINE bool __h##name(__half x, __half y) { const float a = x, b = y; return __VA_ARGS__; }           \
    PORTPROOF_INLINE __half2 __h##name##2(__half2 a, __half2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
    PORTPROOF_INLINE unsigned __h##name##2_mask(__half2 a, __half2 b) { return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; } \
    PORTPROOF_INLINE bool __hb##name##2(__half2 a, __half2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define PORTPROOF_HALF_COMPARISON(name, op, by_operator, ...)                                                       \
    PORTPROOF_HALF_TEST(name, __VA_ARGS__) PORTPROOF_HALF_TEST(name##u, a != a || b != b || a op b)                 \
    PORTPROOF_INLINE bool operator op(const __half& a, const __half& b) { return __h##by_operator(a, b); }          \
    PORTPROOF_INLINE bool operator op(const __half2& a, const __half2& b) { return __hb##by_operator##2(a, b); }
PORTPROOF_HALF_COMPARISON(eq, ==, eq, a == b) PORTPROOF_HALF_COMPARISON(ne, !=, neu, a < b || a > b)
PORTPROOF_HALF_COMPARISON(lt, <, lt, a < b) PORTPROOF_HALF_COMPARISON(le, <=, le, a <= b)
PORTPROOF_HALF_COMPARISON(gt, >, gt, a > b) PORTPROOF_HALF_COMPARISON(ge, >=, ge, a >= b)

#define PORTPROOF_HALF_OPERATOR(T, op, name)                                            \
    PORTPROOF_INLINE T operator op(const T& a, const T& b) { return name(a, b); }       \
    PORTPROOF_INLINE T& operator op##=(T& a, const T& b) { return a = name(a, b); }
#define PORTPROOF_HALF_TYPE(T, two, divide, one)                                                         \
    PORTPROOF_HALF_OPERATOR(T, +, __hadd##two) PORTPROOF_HALF_OPERATOR(T, -, __hsub##two)                \
    PORTPROOF_HALF_OPERATOR(T, *, __hmul##two) PORTPROOF_HALF_OPERATOR(T, /, divide)                     \
    PORTPROOF_INLINE T operator+(const T& a) { return a; }                                               \
    PORTPROOF_INLINE T operator-(const T& a) { return __hneg##two(a); }                                  \
    PORTPROOF_INLINE T& operator++(T& a) { return a += one; }                                            \
    PORTPROOF_INLINE T& operator--(T& a) { return a -= one; }                                            \
    PORTPROOF_INLINE T operator++(T& a, int) { T old = a; ++a; return old; }                             \
    PORTPROOF_INLINE T operator--(T& a, int) { T old = a; --a; return old; }                             \
    PORTPROOF_SHUFFLES(T) PORTPROOF_UPDATE(atomicAdd, T, kAccumulate, old + value)
PORTPROOF_HALF_TYPE(__half, , __hdiv, __half(1))
PORTPROOF_HALF_TYPE(__half2, 2, __h2div, __half2(1, 1))
