// copy, which alone of the algorithms may have one range on the host and the other on the device.
//
// Only bytes cross. A side that is no array of the right type is first gathered into one, or scattered from one afterwards.
#pragma once

#include <thrust/detail/each.h>
#include <thrust/detail/publish.h>
#include <vector>

namespace thrust {
namespace detail {

#ifndef __CUDA_ARCH__
// The address of an iterator's elements, if they are an array.
template <class It> void address_of(It) {}
template <class T> T* address_of(T* it) { return it; }
template <class T> T* address_of(device_ptr<T> it) { return it.get(); }
#ifdef __GLIBCXX__
template <class T, class Container> T* address_of(__gnu_cxx::__normal_iterator<T*, Container> it) { return it.base(); }
#endif

template <class It> using Address = decltype(detail::address_of(std::declval<It>()));
template <class It, class T>
constexpr bool is_array_of = std::is_same_v<Address<It>, T*> || std::is_same_v<Address<It>, const T*>;

template <class In, class Out> Out copy_to_host(Parallel policy, Index count, In in, Out out)
{
    using T = Value<In>;
    if constexpr (!is_array_of<In, T>) {
        return detail::copy_to_host(policy, count, detail::snapshot<T>(policy, count, in).get(), out);
    } else if constexpr (is_array_of<Out, T>) {
        policy.copy_bytes(detail::address_of(out), detail::address_of(in), count * sizeof(T));
        return out + count;
    } else {
        const Buffer<host_system_tag, T> staged(seq, count);
        policy.copy_bytes(staged.get(), detail::address_of(in), count * sizeof(T));
        policy.wait();
        for (Index i = 0; i < count; ++i, ++out) *out = staged.get()[i];
        return out;
    }
}

template <class In, class Out> Out copy_to_device(Parallel policy, Index count, In in, Out out)
{
    using T = std::conditional_t<is_array_of<Out, Value<Out>>, Value<Out>, Value<In>>;
    if constexpr (!is_array_of<In, T>) {
        const Buffer<host_system_tag, T> staged(seq, count);
        for (Index i = 0; i < count; ++i, ++in) staged.get()[i] = *in;
        detail::copy_to_device(policy, count, staged.get(), out);
        policy.wait();
    } else if constexpr (is_array_of<Out, T>) {
        policy.copy_bytes(detail::address_of(out), detail::address_of(in), count * sizeof(T));
    } else {
        const Buffer<device_system_tag, T> staged(policy, count);
        policy.copy_bytes(staged.get(), detail::address_of(in), count * sizeof(T));
        detail::assign(policy, count, staged.get(), out);
    }
    return out + count;
}

template <class In, class Out> Out copy_on_device(Parallel policy, Index count, In in, Out out)
{
    using T = Value<In>;
    if constexpr (is_array_of<In, T> && is_array_of<Out, T> && std::is_trivially_copyable_v<T>) {
        policy.copy_bytes(detail::address_of(out), detail::address_of(in), count * sizeof(T));
    } else {
        detail::assign(policy, count, in, out);
    }
    return out + count;
}

// Under a policy for the device, a plain pointer is taken to point there, unless the other side says otherwise.
template <class In, class Out> Out copy_counted(Parallel policy, Index count, In in, Out out)
{
    if (count <= 0) return out;
    if constexpr (is_on_device<In> && is_on_host<Out> && !IsOwn<Out>::value && !std::is_pointer_v<Out>) {
        return detail::copy_to_host(policy, count, in, out);
    } else if constexpr (is_on_host<In> && is_on_device<Out> && !IsOwn<In>::value && !std::is_pointer_v<In>) {
        return detail::copy_to_device(policy, count, in, out);
    } else {
        return detail::copy_on_device(policy, count, in, out);
    }
}
#endif

template <class In, class Out> THRUST_HD Out copy_counted(Sequential, Index count, In in, Out out)
{
    for (; count > 0; --count, ++in, ++out) *out = *in;
    return out;
}

}  // namespace detail

template <class System, class In, class Out>
THRUST_HD Out copy_n(detail::Policy<System> policy, In first, detail::Index count, Out out)
{
    return detail::copy_counted(policy, count, first, out);
}

template <class In, class Out> THRUST_HD Out copy_n(In first, detail::Index count, Out out)
{
#ifndef __CUDA_ARCH__
    if constexpr (detail::is_on_device<In> && detail::is_on_host<Out>) {
        return count > 0 ? detail::copy_to_host(device, count, first, out) : out;
    } else if constexpr (detail::is_on_host<In> && detail::is_on_device<Out>) {
        return count > 0 ? detail::copy_to_device(device, count, first, out) : out;
    } else
#endif
        return detail::copy_counted(detail::PolicyFor<In, Out>(), count, first, out);
}

template <class System, class In, class Out> THRUST_HD Out copy(detail::Policy<System> policy, In first, In last, Out out)
{
    if constexpr (std::is_same_v<System, host_system_tag>) {
        for (; first != last; ++first, ++out) *out = *first;
        return out;
    } else {
        return thrust::copy_n(policy, first, thrust::distance(first, last), out);
    }
}

template <class In, class Out> THRUST_HD Out copy(In first, In last, Out out)
{
    if constexpr (std::is_same_v<detail::PolicyFor<In, Out>, detail::Sequential>) {
        return thrust::copy(seq, first, last, out);
#ifndef __CUDA_ARCH__
    } else if constexpr (std::is_same_v<typename iterator_traits<In>::iterator_category, std::input_iterator_tag>) {
        // A stream can be read only once.
        const std::vector<detail::Value<In>> staged(first, last);
        return thrust::copy_n(staged.begin(), staged.size(), out);
#endif
    } else {
        return thrust::copy_n(first, thrust::distance(first, last), out);
    }
}

}  // namespace thrust
