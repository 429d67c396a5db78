// std::array.
#ifndef PORTPROOF_ARRAY
#define PORTPROOF_ARRAY
namespace std {
template <class _T, size_t __n> struct array {
    using value_type = _T;
    using size_type = size_t;
    _T __values[__n];
    __device__ constexpr _T& operator[](size_t __i) { return __values[__i]; }
    __device__ constexpr const _T& operator[](size_t __i) const { return __values[__i]; }
    __device__ constexpr _T& front() { return __values[0]; }
    __device__ constexpr const _T& front() const { return __values[0]; }
    __device__ constexpr _T& back() { return __values[__n - 1]; }
    __device__ constexpr const _T& back() const { return __values[__n - 1]; }
    __device__ constexpr _T* data() { return __values; }
    __device__ constexpr const _T* data() const { return __values; }
    __device__ constexpr _T* begin() { return __values; }
    __device__ constexpr const _T* begin() const { return __values; }
    __device__ constexpr _T* end() { return __values + __n; }
    __device__ constexpr const _T* end() const { return __values + __n; }
    __device__ constexpr size_t size() const { return __n; }
    __device__ constexpr bool empty() const { return false; }
    __device__ constexpr void fill(_T __value) { for (size_t __i = 0; __i < __n; ++__i) __values[__i] = __value; }
};
template <class _T, class... _U> array(_T, _U...) -> array<_T, 1 + sizeof...(_U)>;
template <class _T, size_t __n> struct tuple_size<array<_T, __n>> : integral_constant<size_t, __n> {};
template <size_t __i, class _T, size_t __n> struct tuple_element<__i, array<_T, __n>> { using type = _T; };
template <size_t __i, class _T, size_t __n> __device__ constexpr _T& get(array<_T, __n>& __all) { return __all.__values[__i]; }
template <size_t __i, class _T, size_t __n> __device__ constexpr const _T& get(const array<_T, __n>& __all) { return __all.__values[__i]; }
template <size_t __i, class _T, size_t __n> __device__ constexpr _T get(array<_T, __n>&& __all) { return __all.__values[__i]; }
}  // namespace std
#endif
