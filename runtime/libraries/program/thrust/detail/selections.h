// The algorithms that keep some elements, or put them before the others.
#pragma once

#include <thrust/detail/segments.h>
#include <thrust/detail/transformations.h>

namespace thrust {
namespace detail {
namespace algorithms {

template <class P, class In, class Stencil, class Out, class Predicate>
THRUST_HD Out copy_if(P policy, In first, In last, Stencil stencil, Out out, Predicate predicate)
{
    return out + detail::select(policy, last - first, first, detail::flagged(predicate, stencil), out);
}
template <class P, class In, class Out, class Predicate>
THRUST_HD Out copy_if(P policy, In first, In last, Out out, Predicate predicate)
{
    return algorithms::copy_if(policy, first, last, first, out, predicate);
}

template <class P, class In, class Stencil, class Out, class Predicate>
THRUST_HD Out remove_copy_if(P policy, In first, In last, Stencil stencil, Out out, Predicate predicate)
{
    return algorithms::copy_if(policy, first, last, stencil, out, thrust::not_fn(predicate));
}
template <class P, class In, class Out, class Predicate>
THRUST_HD Out remove_copy_if(P policy, In first, In last, Out out, Predicate predicate)
{
    return algorithms::remove_copy_if(policy, first, last, first, out, predicate);
}
template <class P, class In, class Out, class T> THRUST_HD Out remove_copy(P policy, In first, In last, Out out, T value)
{
    return out + detail::select(policy, last - first, first, detail::negated(detail::equal_flags(first, value)), out);
}

template <class P, class It, class Stencil, class Predicate>
THRUST_HD It remove_if(P policy, It first, It last, Stencil stencil, Predicate predicate)
{
    return first + detail::select_in_place(policy, last - first, first, detail::mapped(thrust::not_fn(predicate), stencil));
}
template <class P, class It, class Predicate> THRUST_HD It remove_if(P policy, It first, It last, Predicate predicate)
{
    return algorithms::remove_if(policy, first, last, first, predicate);
}
template <class P, class It, class T> THRUST_HD It remove(P policy, It first, It last, T value)
{
    return first + detail::select_in_place(policy, last - first, first, detail::negated(detail::equal_flags(first, value)));
}

template <class P, class It, class Equal = equal_to<Value<It>>>
THRUST_HD It unique(P policy, It first, It last, Equal same = Equal())
{
    if (first == last) return last;
    return first + detail::select_in_place(policy, last - first, first, detail::unique_flags(policy, first, same));
}
template <class P, class In, class Out, class Equal = equal_to<Value<In>>>
THRUST_HD Out unique_copy(P policy, In first, In last, Out out, Equal same = Equal())
{
    if (first == last) return out;
    return out + detail::select(policy, last - first, first, detail::unique_flags(policy, first, same), out);
}

template <class P, class Keys, class Values, class Equal = equal_to<Value<Keys>>>
THRUST_HD pair<Keys, Values> unique_by_key(P policy, Keys first, Keys last, Values values, Equal same = Equal())
{
    if (first == last) return pair<Keys, Values>(first, values);
    const auto flags = detail::unique_flags(policy, first, same);
    const Index kept = detail::select_in_place(policy, last - first, detail::zipped(first, values), flags);
    return pair<Keys, Values>(first + kept, values + kept);
}
template <class P, class Keys, class Values, class KeysOut, class Out, class Equal = equal_to<Value<Keys>>>
THRUST_HD pair<KeysOut, Out> unique_by_key_copy(P policy, Keys first, Keys last, Values values, KeysOut keys_out, Out out,
                                                Equal same = Equal())
{
    if (first == last) return pair<KeysOut, Out>(keys_out, out);
    const auto flags = detail::unique_flags(policy, first, same);
    const Index kept = detail::select(policy, last - first, detail::zipped(first, values), flags, detail::zipped(keys_out, out));
    return pair<KeysOut, Out>(keys_out + kept, out + kept);
}

template <class P, class In, class Stencil, class Selected, class Rejected, class Predicate>
THRUST_HD pair<Selected, Rejected> stable_partition_copy(P policy, In first, In last, Stencil stencil, Selected selected,
                                                         Rejected rejected, Predicate predicate)
{
    const Index kept = detail::select(policy, last - first, first, detail::flagged(predicate, stencil), selected, rejected);
    return pair<Selected, Rejected>(selected + kept, rejected + (last - first - kept));
}
template <class P, class In, class Selected, class Rejected, class Predicate>
THRUST_HD pair<Selected, Rejected> stable_partition_copy(P policy, In first, In last, Selected selected, Rejected rejected,
                                                         Predicate predicate)
{
    return algorithms::stable_partition_copy(policy, first, last, first, selected, rejected, predicate);
}
template <class P, class... A>
THRUST_HD auto partition_copy(P policy, A... arguments) THRUST_IF_VALID(algorithms::stable_partition_copy(policy, arguments...))
{
    return algorithms::stable_partition_copy(policy, arguments...);
}

template <class System, class It, class Stencil, class Predicate>
THRUST_HD It stable_partition(Policy<System> policy, It first, It last, Stencil stencil, Predicate predicate)
{
    const Index length = last - first;
    const auto originals = detail::snapshot<Value<It>>(policy, length, first);
    const Buffer<System, Value<It>> rejected(policy, length);
    const Index kept = detail::select(policy, length, originals.get(), detail::flagged(predicate, stencil), first,
                                      rejected.get());
    detail::assign(policy, length - kept, rejected.get(), first + kept);
    return first + kept;
}
template <class P, class It, class Predicate> THRUST_HD It stable_partition(P policy, It first, It last, Predicate predicate)
{
    return algorithms::stable_partition(policy, first, last, first, predicate);
}

// The order is Thrust's. Sequentially, each selected element is exchanged with the first rejected one. In parallel, the
// rejected ones fill the range backwards from its end.
template <class P, class It, class Stencil, class Predicate>
THRUST_HD It partition(P policy, It first, It last, Stencil stencil, Predicate predicate)
{
    if constexpr (std::is_same_v<P, Sequential>) {
        Index kept = 0;
        for (Index i = 0; i < last - first; ++i) {
            if (!predicate(stencil[i])) continue;
            Exchange<It, It>{first + kept, first + i}(0);
            ++kept;
        }
        return first + kept;
    } else {
        const auto originals = detail::snapshot<Value<It>>(policy, last - first, first);
        const auto flags = detail::flagged(predicate, stencil);
        return first + detail::select(policy, last - first, originals.get(), flags, first, reverse_iterator<It>(last));
    }
}
template <class P, class It, class Predicate> THRUST_HD It partition(P policy, It first, It last, Predicate predicate)
{
    return algorithms::partition(policy, first, last, first, predicate);
}

}  // namespace algorithms
}  // namespace detail

THRUST_PUBLISH(copy_if) THRUST_PUBLISH(remove) THRUST_PUBLISH(remove_if)
THRUST_PUBLISH(remove_copy) THRUST_PUBLISH(remove_copy_if)
THRUST_PUBLISH(unique) THRUST_PUBLISH(unique_copy) THRUST_PUBLISH(unique_by_key) THRUST_PUBLISH(unique_by_key_copy)
THRUST_PUBLISH(partition) THRUST_PUBLISH(partition_copy) THRUST_PUBLISH(stable_partition) THRUST_PUBLISH(stable_partition_copy)

}  // namespace thrust
