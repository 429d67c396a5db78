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
}  // namespace std

__device__ inline void* operator new(size_t, void* place) { return place; }
