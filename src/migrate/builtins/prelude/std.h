// The part of the standard library that device code uses.
namespace std {
using ::size_t, ::ptrdiff_t, ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::intmax_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::uintmax_t;
using ::printf, ::memcpy, ::memset, ::malloc, ::free;
using nullptr_t = decltype(nullptr);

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
