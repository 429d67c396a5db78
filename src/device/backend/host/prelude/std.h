// The standard types and templates that device code uses. The real headers take seconds to compile,
// and bring overloads that a GPU does not have.
#define PORTPROOF_INLINE __attribute__((always_inline)) inline

namespace std {
using size_t = unsigned long;
using ptrdiff_t = long;
using nullptr_t = decltype(nullptr);
}
#define PORTPROOF_TYPE(name, T) typedef T name; namespace std { using ::name; }
#define PORTPROOF_INTEGERS(name, T) PORTPROOF_TYPE(name, signed T) PORTPROOF_TYPE(u##name, unsigned T)
PORTPROOF_INTEGERS(int8_t, char) PORTPROOF_INTEGERS(int16_t, short) PORTPROOF_INTEGERS(int32_t, int)
PORTPROOF_INTEGERS(int64_t, long) PORTPROOF_INTEGERS(intptr_t, long) PORTPROOF_INTEGERS(intmax_t, long)
PORTPROOF_INTEGERS(int_least8_t, char) PORTPROOF_INTEGERS(int_least16_t, short)
PORTPROOF_INTEGERS(int_least32_t, int) PORTPROOF_INTEGERS(int_least64_t, long)
PORTPROOF_INTEGERS(int_fast8_t, char) PORTPROOF_INTEGERS(int_fast16_t, long)
PORTPROOF_INTEGERS(int_fast32_t, long) PORTPROOF_INTEGERS(int_fast64_t, long)
typedef unsigned long size_t;
typedef long ptrdiff_t;
typedef long ssize_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#include <initializer_list>

namespace std {
template <class T, T v> struct integral_constant {
    static constexpr T value = v;
    using value_type = T;
    using type = integral_constant;
    constexpr operator T() const { return v; }
    constexpr T operator()() const { return v; }
};
template <bool v> using bool_constant = integral_constant<bool, v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class...> using void_t = void;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool v, class T = void> using enable_if_t = typename enable_if<v, T>::type;
template <bool, class T, class F> struct conditional { using type = F; };
template <class T, class F> struct conditional<true, T, F> { using type = T; };
template <bool v, class T, class F> using conditional_t = typename conditional<v, T, F>::type;
template <class A, class B> struct is_same : bool_constant<__is_same(A, B)> {};
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <class A, class B> struct is_base_of : bool_constant<__is_base_of(A, B)> {};
template <class A, class B> constexpr bool is_base_of_v = __is_base_of(A, B);
template <class T> T&& declval();

#define PORTPROOF_TRANSFORM(name, ...)                               \
    template <class T> struct name { using type = __VA_ARGS__; };    \
    template <class T> using name##_t = typename name<T>::type;
#define PORTPROOF_CASE(name, From, To) template <class T> struct name<From> { using type = To; };
PORTPROOF_TRANSFORM(remove_const, T) PORTPROOF_CASE(remove_const, const T, T)
PORTPROOF_TRANSFORM(remove_volatile, T) PORTPROOF_CASE(remove_volatile, volatile T, T)
PORTPROOF_TRANSFORM(remove_cv, remove_const_t<remove_volatile_t<T>>)
PORTPROOF_TRANSFORM(remove_reference, T) PORTPROOF_CASE(remove_reference, T&, T) PORTPROOF_CASE(remove_reference, T&&, T)
PORTPROOF_TRANSFORM(remove_pointer, T) PORTPROOF_CASE(remove_pointer, T*, T) PORTPROOF_CASE(remove_pointer, T* const, T)
template <class T> T portproof_by_value(T);
PORTPROOF_TRANSFORM(decay, decltype(portproof_by_value(declval<T>())))
PORTPROOF_TRANSFORM(underlying_type, __underlying_type(T))
PORTPROOF_TRANSFORM(make_signed, T) PORTPROOF_TRANSFORM(make_unsigned, T)
#define PORTPROOF_SIGNS(T)                                                   \
    template <> struct make_signed<unsigned T> { using type = signed T; };   \
    template <> struct make_unsigned<signed T> { using type = unsigned T; };
PORTPROOF_SIGNS(char) PORTPROOF_SIGNS(short) PORTPROOF_SIGNS(int) PORTPROOF_SIGNS(long) PORTPROOF_SIGNS(long long)
template <> struct make_signed<char> { using type = signed char; };
template <> struct make_unsigned<char> { using type = unsigned char; };
template <class T> struct make_signed<const T> { using type = const make_signed_t<T>; };
template <class T> struct make_unsigned<const T> { using type = const make_unsigned_t<T>; };
template <class A, class B> struct common_type { using type = decay_t<decltype(true ? declval<A>() : declval<B>())>; };
template <class A, class B> using common_type_t = typename common_type<A, B>::type;

template <class T, class... Those> constexpr bool portproof_is_one_of = (__is_same(remove_cv_t<T>, Those) || ...);
#define PORTPROOF_TRAIT(name, ...)                                      \
    template <class T> struct name : bool_constant<(__VA_ARGS__)> {};   \
    template <class T> constexpr bool name##_v = name<T>::value;
PORTPROOF_TRAIT(is_void, portproof_is_one_of<T, void>)
PORTPROOF_TRAIT(is_floating_point, portproof_is_one_of<T, float, double>)
PORTPROOF_TRAIT(is_unsigned, portproof_is_one_of<T, bool, unsigned char, ushort, uint, ulong, unsigned long long>)
PORTPROOF_TRAIT(is_signed, portproof_is_one_of<T, char, signed char, short, int, long, long long, float, double>)
PORTPROOF_TRAIT(is_arithmetic, is_signed_v<T> || is_unsigned_v<T>)
PORTPROOF_TRAIT(is_integral, is_arithmetic_v<T> && !is_floating_point_v<T>)
PORTPROOF_TRAIT(is_pointer, !__is_same(remove_pointer_t<remove_cv_t<T>>, remove_cv_t<T>))
PORTPROOF_TRAIT(is_reference, !__is_same(remove_reference_t<T>, T))
PORTPROOF_TRAIT(is_const, !__is_same(remove_const_t<T>, T))
PORTPROOF_TRAIT(is_enum, __is_enum(T))
PORTPROOF_TRAIT(is_class, __is_class(T))
PORTPROOF_TRAIT(is_trivially_copyable, __is_trivially_copyable(T))

template <class T> constexpr remove_reference_t<T>&& move(T&& v) { return static_cast<remove_reference_t<T>&&>(v); }
template <class T> constexpr T&& forward(remove_reference_t<T>& v) { return static_cast<T&&>(v); }
template <class T> constexpr void swap(T& a, T& b) { T t = std::move(a); a = std::move(b); b = std::move(t); }
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& v, const T& low, const T& high) { return v < low ? low : high < v ? high : v; }
template <class T> constexpr T min(initializer_list<T> all) { T m = *all.begin(); for (const T& v : all) m = std::min(m, v); return m; }
template <class T> constexpr T max(initializer_list<T> all) { T m = *all.begin(); for (const T& v : all) m = std::max(m, v); return m; }

template <class T> struct numeric_limits {
    static_assert(is_integral_v<T>, "the host reference has std::numeric_limits for built-in numbers only");
    static constexpr bool is_specialized = true, is_integer = true, is_signed = is_signed_v<T>;
    static constexpr bool has_infinity = false, has_quiet_NaN = false;
    static constexpr int radix = 2, digits = is_same_v<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
    static constexpr T max() { return T(~0ULL >> (64 - digits)); }
    static constexpr T min() { return is_signed ? T(-max() - 1) : T(0); }
    static constexpr T lowest() { return min(); }
    static constexpr T epsilon() { return 0; }
    static constexpr T infinity() { return 0; }
    static constexpr T quiet_NaN() { return 0; }
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
#define PORTPROOF_LIMITS(T, P)                                                                \
    template <> struct numeric_limits<T> {                                                    \
        static constexpr bool is_specialized = true, is_integer = false, is_signed = true;    \
        static constexpr bool has_infinity = true, has_quiet_NaN = true, is_iec559 = true;    \
        static constexpr int radix = 2, digits = P##_MANT_DIG__, digits10 = P##_DIG__;        \
        static constexpr int min_exponent = P##_MIN_EXP__, max_exponent = P##_MAX_EXP__;      \
        static constexpr T max() { return P##_MAX__; }                                        \
        static constexpr T min() { return P##_MIN__; }                                        \
        static constexpr T lowest() { return -max(); }                                        \
        static constexpr T epsilon() { return P##_EPSILON__; }                                \
        static constexpr T denorm_min() { return P##_DENORM_MIN__; }                          \
        static constexpr T infinity() { return __builtin_inff(); }                            \
        static constexpr T quiet_NaN() { return __builtin_nanf(""); }                         \
    };
PORTPROOF_LIMITS(float, __FLT) PORTPROOF_LIMITS(double, __DBL)
}  // namespace std

inline void* operator new(size_t, void* place) noexcept { return place; }

namespace portproof {
using u64 = unsigned long long;
using i64 = long long;
template <class To, class From> PORTPROOF_INLINE constexpr To bits(From from) { return __builtin_bit_cast(To, from); }
}
