// thrust::tuple and thrust::pair. A tuple of values is copied as plain bytes. One of references assigns through them.
#pragma once

#include <thrust/detail/basics.h>

namespace thrust {

template <class... T> struct tuple;
template <class A, class B> struct pair;

namespace detail {

// Marks the constructor that converts each element of other cells.
struct Converted {};

// The elements of a tuple: the first, and the cells of the rest.
template <class Head, class... Rest> struct Cells {
    Head head;
    Cells<Rest...> rest;

    THRUST_HD constexpr Cells() : head(), rest() {}
    THRUST_HD constexpr Cells(Head first, Rest... others) : head(first), rest(others...) {}
    template <class Other> THRUST_HD constexpr Cells(Converted tag, Other& other) : head(other.head), rest(tag, other.rest) {}
    template <class Other> THRUST_HD void assign(const Other& other)
    {
        head = other.head;
        rest.assign(other.rest);
    }
    template <class Other> THRUST_HD bool equals(const Other& other) const
    {
        return head == other.head && rest.equals(other.rest);
    }
    template <class Other> THRUST_HD bool precedes(const Other& other) const
    {
        return head < other.head || (!(other.head < head) && rest.precedes(other.rest));
    }
};

template <class Head> struct Cells<Head> {
    Head head;

    THRUST_HD constexpr Cells() : head() {}
    THRUST_HD constexpr Cells(Head first) : head(first) {}
    template <class Other> THRUST_HD constexpr Cells(Converted, Other& other) : head(other.head) {}
    template <class Other> THRUST_HD void assign(const Other& other) { head = other.head; }
    template <class Other> THRUST_HD bool equals(const Other& other) const { return head == other.head; }
    template <class Other> THRUST_HD bool precedes(const Other& other) const { return head < other.head; }
};

template <size_t i, class All> THRUST_HD constexpr auto& cell(All& cells)
{
    if constexpr (i == 0) return cells.head;
    else return detail::cell<i - 1>(cells.rest);
}

template <size_t i, class Head, class... Rest> struct Nth { using type = typename Nth<i - 1, Rest...>::type; };
template <class Head, class... Rest> struct Nth<0, Head, Rest...> { using type = Head; };

// Whether two tuples are equally long, and each element of the first converts to that of the second.
template <class From, class To, class = void> struct EachConverts : std::false_type {};
template <class... From, class... To>
struct EachConverts<tuple<From...>, tuple<To...>, std::enable_if_t<sizeof...(From) == sizeof...(To)>>
    : std::bool_constant<(Converts<From, To>::value && ...)> {};

}  // namespace detail

template <class T> struct tuple_size;
template <class... T> struct tuple_size<tuple<T...>> : std::integral_constant<size_t, sizeof...(T)> {};
template <class A, class B> struct tuple_size<pair<A, B>> : std::integral_constant<size_t, 2> {};
template <class T> struct tuple_size<const T> : tuple_size<T> {};

template <size_t i, class T> struct tuple_element;
template <size_t i, class... T> struct tuple_element<i, tuple<T...>> : detail::Nth<i, T...> {};
template <size_t i, class A, class B> struct tuple_element<i, pair<A, B>> : detail::Nth<i, A, B> {};
template <size_t i, class T> struct tuple_element<i, const T> { using type = const typename tuple_element<i, T>::type; };

template <class... T> struct tuple {
    detail::Cells<T...> cells;

    THRUST_HD constexpr tuple() : cells() {}
    THRUST_HD constexpr tuple(T... values) : cells(values...) {}
    template <class... U, detail::Require<detail::EachConverts<tuple<const U&...>, tuple>::value> = 0>
    THRUST_HD constexpr tuple(const tuple<U...>& other) : cells(detail::Converted(), other.cells) {}
    // References to the elements of a tuple of values.
    template <class... U, detail::Require<std::is_same_v<tuple<U&...>, tuple> && !std::is_same_v<tuple<U...>, tuple>> = 0>
    THRUST_HD constexpr tuple(tuple<U...>& other) : cells(detail::Converted(), other.cells) {}
    template <class A, class B, detail::Require<detail::EachConverts<tuple<const A&, const B&>, tuple>::value> = 0>
    THRUST_HD constexpr tuple(const pair<A, B>& other) : cells(other.first, other.second) {}

    // Being a template, this leaves the plain copy of values in place.
    template <class Other, detail::Require<tuple_size<detail::Plain<Other>>::value == sizeof...(T)> = 0>
    THRUST_HD tuple& operator=(Other&& other)
    {
        assign(other);
        return *this;
    }

    THRUST_HD void swap(tuple& other) { thrust::swap(*this, other); }

private:
    template <class... U> THRUST_HD void assign(const tuple<U...>& other) { cells.assign(other.cells); }
    template <class A, class B> THRUST_HD void assign(const pair<A, B>& other)
    {
        cells.head = other.first;
        cells.rest.head = other.second;
    }
};
template <class... T> tuple(T...) -> tuple<T...>;

template <class A, class B> struct pair {
    using first_type = A;
    using second_type = B;
    A first;
    B second;

    THRUST_HD constexpr pair() : first(), second() {}
    THRUST_HD constexpr pair(A a, B b) : first(a), second(b) {}
    template <class C, class D> THRUST_HD constexpr pair(const pair<C, D>& other) : first(other.first), second(other.second) {}
    template <class C, class D> pair(const std::pair<C, D>& other) : first(other.first), second(other.second) {}
    THRUST_HD void swap(pair& other) { thrust::swap(*this, other); }
};

template <class... T> THRUST_HD constexpr tuple<T...> make_tuple(T... values) { return tuple<T...>(values...); }
template <class... T> THRUST_HD constexpr tuple<T&...> tie(T&... places) { return tuple<T&...>(places...); }
template <class A, class B> THRUST_HD constexpr pair<A, B> make_pair(A a, B b) { return pair<A, B>(a, b); }

template <size_t i, class... T> THRUST_HD constexpr auto& get(tuple<T...>& all) { return detail::cell<i>(all.cells); }
template <size_t i, class... T> THRUST_HD constexpr auto& get(const tuple<T...>& all) { return detail::cell<i>(all.cells); }
template <size_t i, class... T> THRUST_HD constexpr typename detail::Nth<i, T...>::type&& get(tuple<T...>&& all)
{
    return static_cast<typename detail::Nth<i, T...>::type&&>(detail::cell<i>(all.cells));
}
template <size_t i, class A, class B> THRUST_HD constexpr typename detail::Nth<i, A, B>::type& get(pair<A, B>& both)
{
    if constexpr (i == 0) return both.first;
    else return both.second;
}
template <size_t i, class A, class B> THRUST_HD constexpr const typename detail::Nth<i, A, B>::type& get(const pair<A, B>& both)
{
    if constexpr (i == 0) return both.first;
    else return both.second;
}

#define THRUST_ORDER(symbol, on_tuples, on_pairs)                                                                \
    template <class... T, class... U> THRUST_HD bool operator symbol(const tuple<T...>& a, const tuple<U...>& b) \
    {                                                                                                            \
        static_assert(sizeof...(T) == sizeof...(U), "only tuples of one length can be compared");                \
        return on_tuples;                                                                                        \
    }                                                                                                            \
    template <class A, class B> THRUST_HD bool operator symbol(const pair<A, B>& a, const pair<A, B>& b) { return on_pairs; }
THRUST_ORDER(==, a.cells.equals(b.cells), a.first == b.first && a.second == b.second)
THRUST_ORDER(<, a.cells.precedes(b.cells), a.first < b.first || (!(b.first < a.first) && a.second < b.second))
THRUST_ORDER(!=, !(a == b), !(a == b))
THRUST_ORDER(>, b < a, b < a)
THRUST_ORDER(<=, !(b < a), !(b < a))
THRUST_ORDER(>=, !(a < b), !(a < b))
#undef THRUST_ORDER

}  // namespace thrust

// For structured bindings.
namespace std {
template <class... T> struct tuple_size<thrust::tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <size_t i, class... T> struct tuple_element<i, thrust::tuple<T...>> : thrust::detail::Nth<i, T...> {};
}  // namespace std
