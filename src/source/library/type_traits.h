// The standard's type traits and numeric limits, for the migrator, for NVRTC and for the host reference alike. Each defines
// PORTPROOF_DEVICE as what marks a device function there. Names are reserved ones, since the user's defines may apply.
namespace std {
template <class _T, _T __v> struct integral_constant {
    using value_type = _T;
    using type = integral_constant;
    static constexpr _T value = __v;
    PORTPROOF_DEVICE constexpr operator _T() const { return __v; }
    PORTPROOF_DEVICE constexpr _T operator()() const { return __v; }
};
template <bool __v> using bool_constant = integral_constant<bool, __v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class...> using void_t = void;
template <class _T> PORTPROOF_DEVICE _T&& declval() noexcept;

template <bool, class _T = void> struct enable_if {};
template <class _T> struct enable_if<true, _T> { using type = _T; };
template <bool __v, class _T = void> using enable_if_t = typename enable_if<__v, _T>::type;
template <bool, class _T, class> struct conditional { using type = _T; };
template <class _T, class _U> struct conditional<false, _T, _U> { using type = _U; };
template <bool __v, class _T, class _U> using conditional_t = typename conditional<__v, _T, _U>::type;
template <class, class> struct is_same : false_type {};
template <class _T> struct is_same<_T, _T> : true_type {};
template <class _T, class _U> constexpr bool is_same_v = is_same<_T, _U>::value;

#define PORTPROOF_REMOVE(name, pattern)                                 \
    template <class _T> struct name { using type = _T; };               \
    template <class _T> struct name<pattern> { using type = _T; };      \
    template <class _T> using name##_t = typename name<_T>::type;
PORTPROOF_REMOVE(remove_const, const _T)
PORTPROOF_REMOVE(remove_volatile, volatile _T)
PORTPROOF_REMOVE(remove_reference, _T&)
PORTPROOF_REMOVE(remove_pointer, _T*)
template <class _T> struct remove_reference<_T&&> { using type = _T; };
template <class _T> struct remove_pointer<_T* const> { using type = _T; };
template <class _T> struct remove_pointer<_T* volatile> { using type = _T; };
template <class _T> struct remove_pointer<_T* const volatile> { using type = _T; };
template <class _T> struct remove_cv : remove_const<remove_volatile_t<_T>> {};
template <class _T> using remove_cv_t = typename remove_cv<_T>::type;
template <class _T> PORTPROOF_DEVICE _T __decayed(_T);
template <class _T> struct decay { using type = decltype(std::__decayed(std::declval<_T>())); };
template <class _T> using decay_t = typename decay<_T>::type;

template <class _T, class... _U> constexpr bool __is_one_of = (is_same_v<remove_cv_t<_T>, _U> || ...);
#define PORTPROOF_TRAIT(name, ...)                                      \
    template <class _T> constexpr bool name##_v = __VA_ARGS__;          \
    template <class _T> struct name : bool_constant<name##_v<_T>> {};
PORTPROOF_TRAIT(is_void, __is_one_of<_T, void>)
PORTPROOF_TRAIT(is_floating_point, __is_one_of<_T, float, double, long double>)
PORTPROOF_TRAIT(is_unsigned, __is_one_of<_T, bool, char16_t, char32_t, unsigned char, unsigned short, unsigned,
                                         unsigned long, unsigned long long>)
PORTPROOF_TRAIT(is_integral, is_unsigned_v<_T> || __is_one_of<_T, char, wchar_t, signed char, short, int, long, long long>)
PORTPROOF_TRAIT(is_arithmetic, is_integral_v<_T> || is_floating_point_v<_T>)
PORTPROOF_TRAIT(is_signed, is_arithmetic_v<_T> && !is_unsigned_v<_T>)
PORTPROOF_TRAIT(is_pointer, !is_same_v<_T, remove_pointer_t<_T>>)
PORTPROOF_TRAIT(is_reference, !is_same_v<_T, remove_reference_t<_T>>)
PORTPROOF_TRAIT(is_const, !is_same_v<_T, remove_const_t<_T>>)
PORTPROOF_TRAIT(is_enum, __is_enum(_T))
PORTPROOF_TRAIT(is_class, __is_class(_T))
PORTPROOF_TRAIT(is_trivially_copyable, __is_trivially_copyable(_T))

template <class _T, class _U> constexpr bool is_base_of_v = __is_base_of(_T, _U);
template <class _T, class _U> struct is_base_of : bool_constant<is_base_of_v<_T, _U>> {};

#define PORTPROOF_TRANSFORM(name, ...)                                  \
    template <class _T> struct name { using type = __VA_ARGS__; };      \
    template <class _T> using name##_t = typename name<_T>::type;
PORTPROOF_TRANSFORM(underlying_type, __underlying_type(_T))
PORTPROOF_TRANSFORM(make_signed, _T)
PORTPROOF_TRANSFORM(make_unsigned, _T)
#define PORTPROOF_SIGNS(_T)                                                  \
    template <> struct make_signed<unsigned _T> { using type = signed _T; }; \
    template <> struct make_unsigned<signed _T> { using type = unsigned _T; };
PORTPROOF_SIGNS(char) PORTPROOF_SIGNS(short) PORTPROOF_SIGNS(int) PORTPROOF_SIGNS(long) PORTPROOF_SIGNS(long long)
template <> struct make_signed<char> { using type = signed char; };
template <> struct make_unsigned<char> { using type = unsigned char; };
template <class _T> struct make_signed<const _T> { using type = const make_signed_t<_T>; };
template <class _T> struct make_unsigned<const _T> { using type = const make_unsigned_t<_T>; };
template <class _T, class _U> struct common_type { using type = decay_t<decltype(true ? declval<_T>() : declval<_U>())>; };
template <class _T, class _U> using common_type_t = typename common_type<_T, _U>::type;

template <class _T> struct __limits {
    static constexpr bool is_specialized = true, is_signed = is_signed_v<_T>, is_integer = is_integral_v<_T>, is_exact = is_integer;
    static constexpr bool has_infinity = !is_integer, has_quiet_NaN = !is_integer, is_iec559 = !is_integer;
    static constexpr int digits = is_same_v<_T, bool> ? 1 : is_integer ? 8 * sizeof(_T) - is_signed : sizeof(_T) == 4 ? 24 : 53;
    static constexpr int radix = 2, digits10 = (digits - !is_integer) * 30103 / 100000;
    static constexpr int max_exponent = is_integer ? 0 : sizeof(_T) == 4 ? 128 : 1024, min_exponent = is_integer ? 0 : 3 - max_exponent;
};
// It is left undefined for other types, where the standard's would answer with zeros.
template <class _T, class = void> struct numeric_limits;
template <class _T> struct numeric_limits<const _T> : numeric_limits<_T> {};
template <class _T> struct numeric_limits<_T, enable_if_t<is_integral_v<_T> && !is_const_v<_T>>> : __limits<_T> {
    static constexpr _T __most = ~0ull >> (64 - __limits<_T>::digits), __least = is_signed_v<_T> ? -(long long)__most - 1 : 0;
    PORTPROOF_DEVICE static constexpr _T (min)() { return __least; }
    PORTPROOF_DEVICE static constexpr _T (max)() { return __most; }
    PORTPROOF_DEVICE static constexpr _T lowest() { return __least; }
    PORTPROOF_DEVICE static constexpr _T epsilon() { return 0; }
    PORTPROOF_DEVICE static constexpr _T denorm_min() { return 0; }
    PORTPROOF_DEVICE static constexpr _T infinity() { return 0; }
    PORTPROOF_DEVICE static constexpr _T quiet_NaN() { return 0; }
};
// These stay templates, since NVRTC has no constant for NaN before version 12.3.
#define PORTPROOF_REAL_LIMITS(_T, prefix)                                                             \
    template <class _U> struct numeric_limits<_T, _U> : __limits<_T> {                                \
        PORTPROOF_DEVICE static constexpr _T (min)() { return prefix##_MIN; }                         \
        PORTPROOF_DEVICE static constexpr _T (max)() { return prefix##_MAX; }                         \
        PORTPROOF_DEVICE static constexpr _T lowest() { return -prefix##_MAX; }                       \
        PORTPROOF_DEVICE static constexpr _T epsilon() { return prefix##_EPSILON; }                   \
        PORTPROOF_DEVICE static constexpr _T denorm_min() { return prefix##_TRUE_MIN; }               \
        PORTPROOF_DEVICE static constexpr _T infinity() { return INFINITY; }                          \
        PORTPROOF_DEVICE static constexpr _T quiet_NaN() { return NAN; }                              \
    };
PORTPROOF_REAL_LIMITS(float, FLT)
PORTPROOF_REAL_LIMITS(double, DBL)
}  // namespace std