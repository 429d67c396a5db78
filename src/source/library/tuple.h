// std::tuple of up to five elements. As in libstdc++, the last comes first in memory.
#ifndef PORTPROOF_TUPLE
#define PORTPROOF_TUPLE
namespace std {
template <class... _T> struct tuple;
template <class _T0> struct tuple<_T0> {
    _T0 _0;
    __device__ constexpr tuple() : _0() {}
    __device__ constexpr tuple(_T0 __0) : _0(__0) {}
    template <class... _U> __device__ constexpr void operator=(const tuple<_U...>& __o) { _0 = __o._0; }
};
template <class _T0, class _T1> struct tuple<_T0, _T1> {
    _T1 _1; _T0 _0;
    __device__ constexpr tuple() : _1(), _0() {}
    __device__ constexpr tuple(_T0 __0, _T1 __1) : _1(__1), _0(__0) {}
    template <class... _U> __device__ constexpr void operator=(const tuple<_U...>& __o) { _0 = __o._0; _1 = __o._1; }
};
template <class _T0, class _T1, class _T2> struct tuple<_T0, _T1, _T2> {
    _T2 _2; _T1 _1; _T0 _0;
    __device__ constexpr tuple() : _2(), _1(), _0() {}
    __device__ constexpr tuple(_T0 __0, _T1 __1, _T2 __2) : _2(__2), _1(__1), _0(__0) {}
    template <class... _U> __device__ constexpr void operator=(const tuple<_U...>& __o) { _0 = __o._0; _1 = __o._1; _2 = __o._2; }
};
template <class _T0, class _T1, class _T2, class _T3> struct tuple<_T0, _T1, _T2, _T3> {
    _T3 _3; _T2 _2; _T1 _1; _T0 _0;
    __device__ constexpr tuple() : _3(), _2(), _1(), _0() {}
    __device__ constexpr tuple(_T0 __0, _T1 __1, _T2 __2, _T3 __3) : _3(__3), _2(__2), _1(__1), _0(__0) {}
    template <class... _U> __device__ constexpr void operator=(const tuple<_U...>& __o) { _0 = __o._0; _1 = __o._1; _2 = __o._2; _3 = __o._3; }
};
template <class _T0, class _T1, class _T2, class _T3, class _T4> struct tuple<_T0, _T1, _T2, _T3, _T4> {
    _T4 _4; _T3 _3; _T2 _2; _T1 _1; _T0 _0;
    __device__ constexpr tuple() : _4(), _3(), _2(), _1(), _0() {}
    __device__ constexpr tuple(_T0 __0, _T1 __1, _T2 __2, _T3 __3, _T4 __4) : _4(__4), _3(__3), _2(__2), _1(__1), _0(__0) {}
    template <class... _U> __device__ constexpr void operator=(const tuple<_U...>& __o) { _0 = __o._0; _1 = __o._1; _2 = __o._2; _3 = __o._3; _4 = __o._4; }
};
template <class... _T> struct tuple_size<tuple<_T...>> : integral_constant<size_t, sizeof...(_T)> {};
template <size_t __i, class _H, class... _T> struct tuple_element<__i, tuple<_H, _T...>> : tuple_element<__i - 1, tuple<_T...>> {};
template <class _H, class... _T> struct tuple_element<0, tuple<_H, _T...>> { using type = _H; };
template <size_t __i, class _T> __device__ constexpr auto& __element(_T& __all)
{
    if constexpr (__i == 0) return __all._0;
    else if constexpr (__i == 1) return __all._1;
    else if constexpr (__i == 2) return __all._2;
    else if constexpr (__i == 3) return __all._3;
    else return __all._4;
}
template <size_t __i, class... _T> __device__ constexpr auto& get(tuple<_T...>& __all) { return __element<__i>(__all); }
template <size_t __i, class... _T> __device__ constexpr auto& get(const tuple<_T...>& __all) { return __element<__i>(__all); }
template <size_t __i, class... _T> __device__ constexpr auto&& get(tuple<_T...>&& __all) { return std::move(__element<__i>(__all)); }
template <class... _T> __device__ constexpr tuple<_T...> make_tuple(_T... __values) { return tuple<_T...>(__values...); }
template <class... _T> __device__ constexpr tuple<_T&...> tie(_T&... __places) { return tuple<_T&...>(__places...); }
}  // namespace std
#endif
