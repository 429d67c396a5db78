// The algorithms that give one value or position for a whole range.
#pragma once

#include <thrust/detail/publish.h>
#include <thrust/detail/reduce.h>

namespace thrust {
namespace detail {

template <class T> struct Candidate {
    Index position;
    T value;
    THRUST_HD Candidate(Index at, T element) : position(at), value(element) {}
};

template <class It> struct Candidates {
    It items;
    THRUST_HD Candidate<Value<It>> operator[](Index i) { return Candidate<Value<It>>(i, items[i]); }
};

// Of equal values, the earlier.
template <class Less> struct Least {
    Less less;
    template <class T> THRUST_HD Candidate<T> operator()(Candidate<T> a, Candidate<T> b)
    {
        if (less(a.value, b.value)) return a;
        if (less(b.value, a.value)) return b;
        return a.position < b.position ? a : b;
    }
};

template <class It, class Less> THRUST_HD Index least_position(Sequential, Index count, It items, Less less)
{
    Index least = 0;
    for (Index i = 1; i < count; ++i) {
        if (less(items[i], items[least])) least = i;
    }
    return least;
}

#if defined(__CUDACC__)
struct PositionSink {
    Index* position;
    template <class T> __device__ void store(Index, Candidate<T> least) { *position = least.position; }
    __device__ void store_empty(Index) {}
};

#ifndef __CUDA_ARCH__
template <class It, class Less> Index least_position(Parallel policy, Index count, It items, Less less)
{
    if (count <= 0) return 0;
    Result<device_system_tag, Index> least(policy, 0);
    detail::reduce_to_sink<Candidate<Value<It>>>(policy, count, Candidates<It>{items}, Least<Less>{less},
                                                 PositionSink{least.place()});
    return least.get();
}
#endif
#endif

namespace algorithms {

template <class P, class It, class T = Value<It>, class Op = plus<T>>
THRUST_HD T reduce(P policy, It first, It last, T init = T(0), Op op = Op())
{
    return detail::reduced<Accumulator<Op, T, Value<It>>>(policy, last - first, first, init, op);
}

template <class P, class It, class F, class T, class Op>
THRUST_HD T transform_reduce(P policy, It first, It last, F function, T init, Op op)
{
    using Total = Accumulator<Op, T, ResultOr<T, F, Value<It>>>;
    return detail::reduced<Total>(policy, last - first, detail::mapped(function, first), init, op);
}

template <class P, class A, class B, class T, class Add = plus<T>, class Multiply = multiplies<T>>
THRUST_HD T inner_product(P policy, A first, A last, B second, T init, Add add = Add(), Multiply multiply = Multiply())
{
    const auto products = detail::converted<T>(detail::mapped(multiply, first, second));
    return detail::reduced<Accumulator<Add, T, T>>(policy, last - first, products, init, add);
}

template <class P, class It, class Predicate> THRUST_HD Index count_if(P policy, It first, It last, Predicate predicate)
{
    return detail::reduced<Index>(policy, last - first, detail::flagged(predicate, first), Index(0), plus<Index>());
}
template <class P, class It, class T> THRUST_HD Index count(P policy, It first, It last, T value)
{
    return detail::reduced<Index>(policy, last - first, detail::equal_flags(first, value), Index(0), plus<Index>());
}
template <class P, class It, class Equal = equal_to<Value<It>>>
THRUST_HD Index unique_count(P policy, It first, It last, Equal equal = Equal())
{
    return detail::reduced<Index>(policy, last - first, detail::heads(first, equal), Index(0), plus<Index>());
}

template <class P, class It, class T> THRUST_HD It find(P policy, It first, It last, T value)
{
    return first + detail::first_flagged(policy, last - first, detail::equal_flags(first, value));
}
template <class P, class It, class Predicate> THRUST_HD It find_if(P policy, It first, It last, Predicate predicate)
{
    return first + detail::first_flagged(policy, last - first, detail::mapped(predicate, first));
}
template <class P, class It, class Predicate> THRUST_HD It find_if_not(P policy, It first, It last, Predicate predicate)
{
    return algorithms::find_if(policy, first, last, thrust::not_fn(predicate));
}

template <class P, class It, class Predicate> THRUST_HD bool all_of(P policy, It first, It last, Predicate predicate)
{
    return algorithms::find_if_not(policy, first, last, predicate) == last;
}
template <class P, class It, class Predicate> THRUST_HD bool any_of(P policy, It first, It last, Predicate predicate)
{
    return algorithms::find_if(policy, first, last, predicate) != last;
}
template <class P, class It, class Predicate> THRUST_HD bool none_of(P policy, It first, It last, Predicate predicate)
{
    return algorithms::find_if(policy, first, last, predicate) == last;
}

template <class P, class It, class Predicate> THRUST_HD It partition_point(P policy, It first, It last, Predicate predicate)
{
    return algorithms::find_if_not(policy, first, last, predicate);
}
template <class P, class It, class Predicate> THRUST_HD bool is_partitioned(P policy, It first, It last, Predicate predicate)
{
    return algorithms::none_of(policy, algorithms::find_if_not(policy, first, last, predicate), last, predicate);
}

template <class P, class A, class B, class Equal = equal_to<>>
THRUST_HD pair<A, B> mismatch(P policy, A first, A last, B second, Equal same = Equal())
{
    const Index position = detail::first_flagged(policy, last - first, detail::mapped(thrust::not_fn(same), first, second));
    return pair<A, B>(first + position, second + position);
}
template <class P, class A, class B, class Equal = equal_to<>>
THRUST_HD bool equal(P policy, A first, A last, B second, Equal same = Equal())
{
    return algorithms::mismatch(policy, first, last, second, same).first == last;
}

template <class P, class It, class Less = less<Value<It>>>
THRUST_HD It is_sorted_until(P policy, It first, It last, Less is_less = Less())
{
    if (first == last) return last;
    return first + 1 + detail::first_flagged(policy, last - first - 1, detail::mapped(is_less, first + 1, first));
}
template <class P, class It, class Less = less<Value<It>>>
THRUST_HD bool is_sorted(P policy, It first, It last, Less is_less = Less())
{
    return algorithms::is_sorted_until(policy, first, last, is_less) == last;
}

template <class P, class It, class Less = less<Value<It>>>
THRUST_HD It min_element(P policy, It first, It last, Less is_less = Less())
{
    return first + detail::least_position(policy, last - first, first, is_less);
}
template <class P, class It, class Less = less<Value<It>>>
THRUST_HD It max_element(P policy, It first, It last, Less is_less = Less())
{
    return first + detail::least_position(policy, last - first, first, Swapped<Less>{is_less});
}
template <class P, class It, class Less = less<Value<It>>>
THRUST_HD pair<It, It> minmax_element(P policy, It first, It last, Less is_less = Less())
{
    return pair<It, It>(algorithms::min_element(policy, first, last, is_less),
                        algorithms::max_element(policy, first, last, is_less));
}

}  // namespace algorithms
}  // namespace detail

THRUST_PUBLISH(reduce) THRUST_PUBLISH(transform_reduce) THRUST_PUBLISH(inner_product)
THRUST_PUBLISH(count) THRUST_PUBLISH(count_if) THRUST_PUBLISH(unique_count)
THRUST_PUBLISH(find) THRUST_PUBLISH(find_if) THRUST_PUBLISH(find_if_not)
THRUST_PUBLISH(all_of) THRUST_PUBLISH(any_of) THRUST_PUBLISH(none_of) THRUST_PUBLISH(mismatch) THRUST_PUBLISH(equal)
THRUST_PUBLISH(partition_point) THRUST_PUBLISH(is_partitioned) THRUST_PUBLISH(is_sorted) THRUST_PUBLISH(is_sorted_until)
THRUST_PUBLISH(min_element) THRUST_PUBLISH(max_element) THRUST_PUBLISH(minmax_element)

}  // namespace thrust
