// Views: small objects whose `[i]` computes element i. Iterators are views too.
//
// Every algorithm is one of a few primitives applied to views. `transform(first, last, out, f)`, for one, is
// `assign(policy, last - first, mapped(f, first), out)`.
#pragma once

#include <thrust/detail/iterators.h>
#include <thrust/functional.h>

namespace thrust {
namespace detail {

// What a call returns, or `Otherwise` if the host cannot know.
template <class Always, class Otherwise, class F, class... A> struct KnownResult { using type = Otherwise; };
template <class Otherwise, class F, class... A>
struct KnownResult<std::enable_if_t<!std::is_void_v<ResultOf<F, A...>>>, Otherwise, F, A...> {
    using type = Plain<ResultOf<F, A...>>;
};
template <class Otherwise, class F, class... A> using ResultOr = typename KnownResult<void, Otherwise, F, A...>::type;
// The type in which a reduction that starts from an Init is carried out.
template <class Op, class Init, class Element> using Accumulator = ResultOr<Init, Op, Init, Element>;

struct Positions {
    THRUST_HD Index operator[](Index i) const { return i; }
};

template <class T> struct Repeated {
    T value;
    THRUST_HD T operator[](Index) const { return value; }
};
template <class T> THRUST_HD Repeated<T> repeated(T value) { return {value}; }

template <class T> struct DefaultValues {
    THRUST_HD T operator[](Index) const { return T(); }
};

template <class F, class A> struct Mapped {
    F function;
    A a;
    THRUST_HD auto operator[](Index i) { return function(a[i]); }
};
template <class F, class A> THRUST_HD Mapped<F, A> mapped(F function, A a) { return {function, a}; }

template <class F, class A, class B> struct MappedPairs {
    F function;
    A a;
    B b;
    THRUST_HD auto operator[](Index i) { return function(a[i], b[i]); }
};
template <class F, class A, class B> THRUST_HD MappedPairs<F, A, B> mapped(F function, A a, B b) { return {function, a, b}; }

template <class T> struct ConvertTo {
    template <class From> THRUST_HD T operator()(const From& value) const { return static_cast<T>(value); }
};
template <class T, class A> THRUST_HD auto converted(A a) { return detail::mapped(ConvertTo<T>(), a); }

// Flags are views of bools.
template <class Predicate, class A> THRUST_HD auto flagged(Predicate predicate, A a)
{
    return detail::converted<bool>(detail::mapped(predicate, a));
}
template <class Flags> THRUST_HD auto negated(Flags flags) { return detail::mapped(logical_not<bool>(), flags); }
template <class A, class T>
THRUST_HD auto equal_flags(A a, T value) { return detail::mapped(equal_to<>(), a, detail::repeated(value)); }

// Flags the first key of each run of equal ones.
template <class Keys, class Equal> struct Heads {
    Keys keys;
    Equal equal;
    THRUST_HD bool operator[](Index i) { return i == 0 || !equal(keys[i - 1], keys[i]); }
};
template <class Keys, class Equal> THRUST_HD Heads<Keys, Equal> heads(Keys keys, Equal equal) { return {keys, equal}; }

// Compares the tuples of a zipped key and value.
template <class Compare> struct ByKey {
    Compare compare;
    template <class A, class B> THRUST_HD bool operator()(A&& a, B&& b) { return compare(thrust::get<0>(a), thrust::get<0>(b)); }
};
template <class Compare> THRUST_HD ByKey<Compare> by_key(Compare compare) { return {compare}; }
template <class Keys, class Values> THRUST_HD auto zipped(Keys keys, Values values)
{
    return zip_iterator<tuple<Keys, Values>>(keys, values);
}

template <class Compare> struct Swapped {
    Compare compare;
    template <class A, class B> THRUST_HD bool operator()(A&& a, B&& b) { return compare(b, a); }
};

}  // namespace detail
}  // namespace thrust
