// The sorts, which are all stable.
//
// Numbers under `less` or `greater` are ordered by their bits, as in Thrust, so a NaN goes to the end that its sign says.
// -0.0 equals 0.0 on the device, and comes before it on the host.
#pragma once

#include <cstring>
#include <thrust/detail/copy.h>
#include <thrust/detail/merge_sort.h>
#include <thrust/detail/radix_sort.h>

namespace thrust {
namespace detail {

#ifndef __CUDA_ARCH__
template <class Key, class Less> constexpr bool is_ascending = std::is_same_v<Less, less<Key>> || std::is_same_v<Less, less<>>;
template <class Key, class Less>
constexpr bool is_descending = std::is_same_v<Less, greater<Key>> || std::is_same_v<Less, greater<>>;
template <class Key, class Less>
constexpr bool is_ordered_by_bits =
    std::is_arithmetic_v<Key> && is_word<Key> && (is_ascending<Key, Less> || is_descending<Key, Less>);

template <class Key, class Less> KeyOrder<BitsOf<Key>> order_for()
{
    return detail::order_of<Key>(is_descending<Key, Less> ? Direction::kDescending : Direction::kAscending);
}

template <class Key> struct LessInBits {
    KeyOrder<BitsOf<Key>> order;
    BitsOf<Key> rank(Key key) const
    {
        BitsOf<Key> bits;
        std::memcpy(&bits, &key, sizeof key);
        return order(bits);
    }
    bool operator()(Key a, Key b) const { return rank(a) < rank(b); }
};

#ifdef __CUDACC__
// `values` is an iterator or NoValue.
template <class Key, class Values>
void sort_numbers(Parallel policy, Index count, Key* keys, Values values, KeyOrder<BitsOf<Key>> order)
{
    const Buffer<device_system_tag, Key> spare_keys(policy, count);
    const auto bits = detail::as_bits(keys, keys, spare_keys.get());
    if constexpr (std::is_same_v<Values, NoValue>) {
        detail::radix_sort(policy, count, bits, SortedArray<NoValue>(), order);
    } else if constexpr (is_array_of<Values, Value<Values>> && is_word<Value<Values>>) {
        const Buffer<device_system_tag, Value<Values>> spare_values(policy, count);
        Value<Values>* const array = detail::address_of(values);
        detail::radix_sort(policy, count, bits, detail::as_bits(array, array, spare_values.get()), order);
    } else {
        detail::radix_sort_and_gather(policy, count, bits, values, values, order);
    }
}
#endif
#endif

// The comparator that gives Thrust's order.
template <class Key, class Less> THRUST_HD auto sequential_order(Less is_less)
{
#ifndef __CUDA_ARCH__
    if constexpr (std::is_floating_point_v<Key> && is_ordered_by_bits<Key, Less>) {
        auto order = detail::order_for<Key, Less>();
        order.other_zero = 0;
        return LessInBits<Key>{order};
    } else
#endif
        return is_less;
}

template <class P, class Keys, class Values, class Less>
THRUST_HD void sort_by_merging(P policy, Index count, Keys keys, Values values, Less is_less)
{
    if constexpr (std::is_same_v<Values, NoValue>) detail::merge_sort(policy, count, keys, is_less);
    else detail::merge_sort(policy, count, detail::zipped(keys, values), detail::by_key(is_less));
}

template <class Keys, class Values, class Less>
THRUST_HD void sort_any(Sequential policy, Index count, Keys keys, Values values, Less is_less)
{
    detail::sort_by_merging(policy, count, keys, values, detail::sequential_order<Value<Keys>>(is_less));
}

#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
template <class Keys, class Values, class Less>
void sort_any(Parallel policy, Index count, Keys keys, Values values, Less is_less)
{
    using Key = Value<Keys>;
    if (count <= 1) return;
    if constexpr (!is_ordered_by_bits<Key, Less>) {
        detail::sort_by_merging(policy, count, keys, values, is_less);
    } else if constexpr (is_array_of<Keys, Key>) {
        detail::sort_numbers(policy, count, detail::address_of(keys), values, detail::order_for<Key, Less>());
    } else {
        const auto gathered = detail::snapshot<Key>(policy, count, keys);
        detail::sort_numbers(policy, count, gathered.get(), values, detail::order_for<Key, Less>());
        detail::assign(policy, count, gathered.get(), keys);
    }
}
#endif

namespace algorithms {

template <class P, class It, class Less = less<Value<It>>>
THRUST_HD void stable_sort(P policy, It first, It last, Less is_less = Less())
{
    detail::sort_any(policy, last - first, first, NoValue(), is_less);
}
template <class P, class It, class Less = less<Value<It>>> THRUST_HD void sort(P policy, It first, It last, Less is_less = Less())
{
    detail::sort_any(policy, last - first, first, NoValue(), is_less);
}
template <class P, class Keys, class Values, class Less = less<Value<Keys>>>
THRUST_HD void stable_sort_by_key(P policy, Keys first, Keys last, Values values, Less is_less = Less())
{
    detail::sort_any(policy, last - first, first, values, is_less);
}
template <class P, class Keys, class Values, class Less = less<Value<Keys>>>
THRUST_HD void sort_by_key(P policy, Keys first, Keys last, Values values, Less is_less = Less())
{
    detail::sort_any(policy, last - first, first, values, is_less);
}

}  // namespace algorithms
}  // namespace detail

THRUST_PUBLISH(sort) THRUST_PUBLISH(stable_sort) THRUST_PUBLISH(sort_by_key) THRUST_PUBLISH(stable_sort_by_key)

}  // namespace thrust
