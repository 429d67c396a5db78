// std::pair and index sequences.
#ifndef PORTPROOF_UTILITY
#define PORTPROOF_UTILITY
namespace std {
template <class _T, _T... __i> struct integer_sequence { __device__ static constexpr size_t size() { return sizeof...(__i); } };
template <class _T, size_t __n, _T... __i> struct __counted : __counted<_T, __n - 1, _T(__n - 1), __i...> {};
template <class _T, _T... __i> struct __counted<_T, 0, __i...> { using type = integer_sequence<_T, __i...>; };
template <class _T, _T __n> using make_integer_sequence = typename __counted<_T, __n>::type;
template <size_t... __i> using index_sequence = integer_sequence<size_t, __i...>;
template <size_t __n> using make_index_sequence = make_integer_sequence<size_t, __n>;
template <class... _T> using index_sequence_for = make_index_sequence<sizeof...(_T)>;

template <class _T> struct tuple_size;
template <class _T> struct tuple_size<const _T> : tuple_size<_T> {};
template <class _T> constexpr size_t tuple_size_v = tuple_size<_T>::value;
template <size_t __i, class _T> struct tuple_element;
template <size_t __i, class _T> using tuple_element_t = typename tuple_element<__i, _T>::type;
template <size_t __i, class _T> struct tuple_element<__i, const _T> { using type = const tuple_element_t<__i, _T>; };

template <class _T, class _U> struct pair {
    using first_type = _T;
    using second_type = _U;
    _T first;
    _U second;
    __device__ constexpr pair() : first(), second() {}
    __device__ constexpr pair(_T __first, _U __second) : first(__first), second(__second) {}
    template <class _V, class _W> __device__ constexpr pair(const pair<_V, _W>& __other) : first(__other.first), second(__other.second) {}
};
template <class _T, class _U> __device__ constexpr pair<_T, _U> make_pair(_T __first, _U __second) { return pair<_T, _U>(__first, __second); }
template <class _T, class _U> __device__ constexpr bool operator==(pair<_T, _U> __a, pair<_T, _U> __b) { return __a.first == __b.first && __a.second == __b.second; }
template <class _T, class _U> __device__ constexpr bool operator!=(pair<_T, _U> __a, pair<_T, _U> __b) { return !(__a == __b); }
template <class _T, class _U> __device__ constexpr bool operator<(pair<_T, _U> __a, pair<_T, _U> __b)
{
    return __a.first < __b.first || (!(__b.first < __a.first) && __a.second < __b.second);
}
template <class _T, class _U> __device__ constexpr bool operator>(pair<_T, _U> __a, pair<_T, _U> __b) { return __b < __a; }
template <class _T, class _U> __device__ constexpr bool operator<=(pair<_T, _U> __a, pair<_T, _U> __b) { return !(__b < __a); }
template <class _T, class _U> __device__ constexpr bool operator>=(pair<_T, _U> __a, pair<_T, _U> __b) { return !(__a < __b); }
}  // namespace std
#endif
