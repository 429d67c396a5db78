// The algorithms on sorted ranges: binary searches, merges and the operations of sets.
#pragma once

#include <thrust/detail/merge_sort.h>
#include <thrust/detail/publish.h>
#include <thrust/detail/segments.h>

namespace thrust {
namespace detail {

enum class Search { kLowerBound, kUpperBound, kPresence };

template <Search search, class It, class Less> struct Searcher {
    It items;
    Index count;
    Less less;

    template <class T> THRUST_HD Index operator()(const T& value)
    {
        Index low = 0, high = count;
        while (low < high) {
            const Index middle = low + (high - low) / 2;
            if (is_before(middle, value)) low = middle + 1;
            else high = middle;
        }
        if constexpr (search == Search::kPresence) return low < count && !less(value, items[low]);
        else return low;
    }

    template <class T> THRUST_HD bool is_before(Index i, const T& value)
    {
        if constexpr (search == Search::kUpperBound) return !less(value, items[i]);
        else return less(items[i], value);
    }
};

template <Search search, class P, class It, class Values, class Out, class Less>
THRUST_HD Out search_all(P policy, It first, It last, Values values, Index count, Out out, Less less)
{
    detail::assign(policy, count, detail::mapped(Searcher<search, It, Less>{first, last - first, less}, values), out);
    return out + count;
}

template <Search search, class System, class It, class T, class Less>
THRUST_HD Index search_one(Policy<System> policy, It first, It last, T value, Less less)
{
    Result<System, Index> found(policy, 0);
    detail::search_all<search>(policy, first, last, detail::repeated(value), 1, found.place(), less);
    return found.get();
}

// Flags the elements of `a` that have a partner in `b`. The k-th copy of a value has one if `b` has k copies.
template <class A, class B, class Less> struct Partnered {
    Searcher<Search::kLowerBound, A, Less> a;
    Searcher<Search::kLowerBound, B, Less> b;
    THRUST_HD bool operator[](Index i)
    {
        const Value<A> value = a.items[i];
        const Index partner = b(value) + (i - a(value));
        return partner < b.count && !b.less(value, b.items[partner]);
    }
};
template <class A, class B, class Less>
THRUST_HD Partnered<A, B, Less> partnered(A first, A last, B second, B second_last, Less less)
{
    return {{first, last - first, less}, {second, second_last - second, less}};
}

namespace algorithms {

#define THRUST_SEARCH(name, search, Found, found)                                                                      \
    template <class P, class It, class T, class Less = less<>>                                                         \
    THRUST_HD Found name(P policy, It first, It last, T value, Less is_less = Less())                                  \
    {                                                                                                                  \
        const Index result = detail::search_one<search>(policy, first, last, value, is_less);                          \
        return found;                                                                                                  \
    }                                                                                                                  \
    template <class P, class It, class Values, class Out, class Less = less<>>                                         \
    THRUST_HD Out name(P policy, It first, It last, Values values, Values values_last, Out out, Less is_less = Less()) \
    {                                                                                                                  \
        return detail::search_all<search>(policy, first, last, values, values_last - values, out, is_less);            \
    }
THRUST_SEARCH(lower_bound, Search::kLowerBound, It, first + result)
THRUST_SEARCH(upper_bound, Search::kUpperBound, It, first + result)
THRUST_SEARCH(binary_search, Search::kPresence, bool, result != 0)
#undef THRUST_SEARCH

template <class P, class It, class T, class Less = less<>>
THRUST_HD pair<It, It> equal_range(P policy, It first, It last, T value, Less is_less = Less())
{
    return pair<It, It>(algorithms::lower_bound(policy, first, last, value, is_less),
                        algorithms::upper_bound(policy, first, last, value, is_less));
}

template <class P, class A, class B, class Out, class Less = less<Value<A>>>
THRUST_HD Out merge(P policy, A first, A last, B second, B second_last, Out out, Less is_less = Less())
{
    detail::merge_into(policy, first, last - first, second, second_last - second, out, is_less);
    return out + ((last - first) + (second_last - second));
}

template <class P, class A, class B, class ValuesA, class ValuesB, class KeysOut, class Out, class Less = less<Value<A>>>
THRUST_HD pair<KeysOut, Out> merge_by_key(P policy, A first, A last, B second, B second_last, ValuesA first_values,
                                          ValuesB second_values, KeysOut keys_out, Out out, Less is_less = Less())
{
    const Index a_count = last - first, b_count = second_last - second;
    detail::merge_into(policy, detail::zipped(first, first_values), a_count, detail::zipped(second, second_values), b_count,
                       detail::zipped(keys_out, out), detail::by_key(is_less));
    return pair<KeysOut, Out>(keys_out + (a_count + b_count), out + (a_count + b_count));
}

template <class P, class A, class B, class Out, class Less = less<Value<A>>>
THRUST_HD Out set_intersection(P policy, A first, A last, B second, B second_last, Out out, Less is_less = Less())
{
    return out + detail::select(policy, last - first, first, detail::partnered(first, last, second, second_last, is_less), out);
}

template <class P, class A, class B, class Out, class Less = less<Value<A>>>
THRUST_HD Out set_difference(P policy, A first, A last, B second, B second_last, Out out, Less is_less = Less())
{
    const auto flags = detail::negated(detail::partnered(first, last, second, second_last, is_less));
    return out + detail::select(policy, last - first, first, flags, out);
}

template <class System, class A, class B, class Out, class Less = less<Value<A>>>
THRUST_HD Out set_union(Policy<System> policy, A first, A last, B second, B second_last, Out out, Less is_less = Less())
{
    const Buffer<System, Value<B>> added(policy, second_last - second);
    Value<B>* const added_last = algorithms::set_difference(policy, second, second_last, first, last, added.get(), is_less);
    return algorithms::merge(policy, first, last, added.get(), added_last, out, is_less);
}

template <class System, class A, class B, class Out, class Less = less<Value<A>>>
THRUST_HD Out set_symmetric_difference(Policy<System> policy, A first, A last, B second, B second_last, Out out,
                                       Less is_less = Less())
{
    const Buffer<System, Value<A>> a(policy, last - first);
    const Buffer<System, Value<B>> b(policy, second_last - second);
    Value<A>* const a_last = algorithms::set_difference(policy, first, last, second, second_last, a.get(), is_less);
    Value<B>* const b_last = algorithms::set_difference(policy, second, second_last, first, last, b.get(), is_less);
    return algorithms::merge(policy, a.get(), a_last, b.get(), b_last, out, is_less);
}

}  // namespace algorithms
}  // namespace detail

THRUST_PUBLISH(lower_bound) THRUST_PUBLISH(upper_bound) THRUST_PUBLISH(binary_search) THRUST_PUBLISH(equal_range)
THRUST_PUBLISH(merge) THRUST_PUBLISH(merge_by_key)
THRUST_PUBLISH(set_intersection) THRUST_PUBLISH(set_difference) THRUST_PUBLISH(set_union) THRUST_PUBLISH(set_symmetric_difference)

}  // namespace thrust
