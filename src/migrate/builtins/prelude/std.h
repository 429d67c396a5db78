// The part of the standard library that device code uses.
namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::intmax_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::uintmax_t;
using ::printf, ::memcpy, ::memset, ::malloc, ::free;
using nullptr_t = decltype(nullptr);

template <class _T, _T __v> struct integral_constant {
    using value_type = _T;
    using type = integral_constant;
    static constexpr _T value = __v;
    constexpr operator _T() const { return __v; }
    constexpr _T operator()() const { return __v; }
};
template <bool __v> using bool_constant = integral_constant<bool, __v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class...> using void_t = void;
template <class _T> __device__ _T&& declval() noexcept;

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
template <class _T> __device__ _T __decayed(_T);
template <class _T> struct decay { using type = decltype(std::__decayed(std::declval<_T>())); };
template <class _T> using decay_t = typename decay<_T>::type;

template <class _T, class... _U> constexpr bool __is_one_of = (is_same_v<remove_cv_t<_T>, _U> || ...);
#define PORTPROOF_TRAIT(name, ...)                                      \
    template <class _T> constexpr bool name##_v = __VA_ARGS__;          \
    template <class _T> struct name : bool_constant<name##_v<_T>> {};
PORTPROOF_TRAIT(is_void, __is_one_of<_T, void>)
PORTPROOF_TRAIT(is_floating_point, __is_one_of<_T, float, double, long double>)
PORTPROOF_TRAIT(is_unsigned, __is_one_of<_T, bool, char16_t, char32_t, uint8_t, ushort, uint, ulong, unsigned long long>)
PORTPROOF_TRAIT(is_integral, is_unsigned_v<_T> || __is_one_of<_T, char, wchar_t, int8_t, short, int, long, long long>)
PORTPROOF_TRAIT(is_arithmetic, is_integral_v<_T> || is_floating_point_v<_T>)
PORTPROOF_TRAIT(is_signed, is_arithmetic_v<_T> && !is_unsigned_v<_T>)
PORTPROOF_TRAIT(is_pointer, !is_same_v<_T, remove_pointer_t<_T>>)
PORTPROOF_TRAIT(is_reference, !is_same_v<_T, remove_reference_t<_T>>)
PORTPROOF_TRAIT(is_const, !is_same_v<_T, remove_const_t<_T>>)
PORTPROOF_TRAIT(is_enum, __is_enum(_T))
PORTPROOF_TRAIT(is_class, __is_class(_T))
PORTPROOF_TRAIT(is_trivially_copyable, __is_trivially_copyable(_T))

template <class _T> constexpr remove_reference_t<_T>&& move(_T&& value) { return static_cast<remove_reference_t<_T>&&>(value); }
template <class _T> constexpr _T&& forward(remove_reference_t<_T>& value) { return static_cast<_T&&>(value); }

// The standard's take and return references. Values say the same, and need no temporaries in OpenCL C.
template <class _T> constexpr _T min(_T a, _T b) { return b < a ? b : a; }
template <class _T> constexpr _T max(_T a, _T b) { return a < b ? b : a; }
template <class _T> constexpr _T clamp(_T a, _T low, _T high) { return a < low ? low : high < a ? high : a; }
template <class _T> constexpr void swap(_T& a, _T& b)
{
    _T held = a;
    a = b;
    b = held;
}

template <class _T> struct __limits {
    static constexpr bool is_specialized = true, is_signed = is_signed_v<_T>, is_integer = is_integral_v<_T>;
    static constexpr bool has_infinity = !is_integer, has_quiet_NaN = !is_integer;
    static constexpr int digits = is_integer ? 8 * sizeof(_T) - is_signed : sizeof(_T) == 4 ? 24 : 53;
};
template <class _T, _T low, _T high> struct __integer_limits : __limits<_T> {
    static constexpr _T min() { return low; }
    static constexpr _T max() { return high; }
    static constexpr _T lowest() { return low; }
    static constexpr _T epsilon() { return 0; }
    static constexpr _T denorm_min() { return 0; }
    static constexpr _T infinity() { return 0; }
    static constexpr _T quiet_NaN() { return 0; }
};
// It is left undefined for other types, where the standard's would answer with zeros.
template <class _T> struct numeric_limits;
template <class _T> struct numeric_limits<const _T> : numeric_limits<_T> {};
template <> struct numeric_limits<float> : __limits<float> {
    static constexpr float min() { return FLT_MIN; }
    static constexpr float max() { return FLT_MAX; }
    static constexpr float lowest() { return -FLT_MAX; }
    static constexpr float epsilon() { return FLT_EPSILON; }
    static constexpr float denorm_min() { return 0x1p-149f; }
    static constexpr float infinity() { return INFINITY; }
    static constexpr float quiet_NaN() { return NAN; }
};
template <> struct numeric_limits<double> : __limits<double> {
    static constexpr double min() { return DBL_MIN; }
    static constexpr double max() { return DBL_MAX; }
    static constexpr double lowest() { return -DBL_MAX; }
    static constexpr double epsilon() { return DBL_EPSILON; }
    static constexpr double denorm_min() { return 0x1p-1074; }
    static constexpr double infinity() { return HUGE_VAL; }
    static constexpr double quiet_NaN() { return NAN; }
};
template <> struct numeric_limits<char> : __integer_limits<char, CHAR_MIN, CHAR_MAX> {};
template <> struct numeric_limits<int8_t> : __integer_limits<int8_t, SCHAR_MIN, SCHAR_MAX> {};
template <> struct numeric_limits<short> : __integer_limits<short, SHRT_MIN, SHRT_MAX> {};
template <> struct numeric_limits<int> : __integer_limits<int, INT_MIN, INT_MAX> {};
template <> struct numeric_limits<long> : __integer_limits<long, LONG_MIN, LONG_MAX> {};
template <> struct numeric_limits<long long> : __integer_limits<long long, LLONG_MIN, LLONG_MAX> {};
template <> struct numeric_limits<uint8_t> : __integer_limits<uint8_t, 0, UCHAR_MAX> {};
template <> struct numeric_limits<ushort> : __integer_limits<ushort, 0, USHRT_MAX> {};
template <> struct numeric_limits<uint> : __integer_limits<uint, 0, UINT_MAX> {};
template <> struct numeric_limits<ulong> : __integer_limits<ulong, 0, ULONG_MAX> {};
template <> struct numeric_limits<unsigned long long> : __integer_limits<unsigned long long, 0, ULLONG_MAX> {};
}  // namespace std
