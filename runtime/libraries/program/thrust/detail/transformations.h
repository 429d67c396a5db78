// The algorithms that compute or move each element by itself.
#pragma once

#include <thrust/detail/copy.h>

namespace thrust {
namespace detail {

template <class It, class F> struct Visit {
    It items;
    F function;
    THRUST_HD void operator()(Index i) { function(items[i]); }
};

template <class F> struct Generated {
    F function;
    THRUST_HD auto operator[](Index) { return function(); }
};

template <class T> struct Progression {
    T init, step;
    THRUST_HD T operator[](Index i) const
    {
        if constexpr (std::is_arithmetic_v<T>) return T(init + step * T(i));
        else return init + step * size_t(i);
    }
};

template <class In, class Flags, class T> struct Replaced {
    In in;
    Flags flags;
    T value;
    THRUST_HD Value<In> operator[](Index i)
    {
        if (flags[i]) return value;
        return in[i];
    }
};

template <class A, class B> struct Exchange {
    A a;
    B b;
    THRUST_HD void operator()(Index i)
    {
        const Value<A> held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
};

template <class T, class Op, class Out> struct Difference {
    const T* in;
    Op op;
    Out out;
    THRUST_HD void operator()(Index i)
    {
        if (i == 0) out[i] = in[i];
        else out[i] = op(in[i], in[i - 1]);
    }
};

namespace algorithms {

template <class P, class It, class F> THRUST_HD It for_each_n(P policy, It first, Index count, F function)
{
    detail::each(policy, count, Visit<It, F>{first, function});
    return first + thrust::max(count, Index(0));
}
template <class P, class It, class F> THRUST_HD It for_each(P policy, It first, It last, F function)
{
    return algorithms::for_each_n(policy, first, last - first, function);
}

template <class P, class It, class T> THRUST_HD It fill_n(P policy, It first, Index count, T value)
{
    detail::assign(policy, count, detail::repeated(value), first);
    return first + thrust::max(count, Index(0));
}
template <class P, class It, class T> THRUST_HD void fill(P policy, It first, It last, T value)
{
    algorithms::fill_n(policy, first, last - first, value);
}

template <class P, class It, class F> THRUST_HD It generate_n(P policy, It first, Index count, F function)
{
    detail::assign(policy, count, Generated<F>{function}, first);
    return first + thrust::max(count, Index(0));
}
template <class P, class It, class F> THRUST_HD void generate(P policy, It first, It last, F function)
{
    algorithms::generate_n(policy, first, last - first, function);
}

template <class P, class It, class T = Value<It>>
THRUST_HD void sequence(P policy, It first, It last, T init = T(0), T step = T(1))
{
    detail::assign(policy, last - first, Progression<T>{init, step}, first);
}

template <class P, class It, class F> THRUST_HD void tabulate(P policy, It first, It last, F function)
{
    detail::assign(policy, last - first, detail::mapped(function, Positions()), first);
}

template <class P, class In, class Out, class F> THRUST_HD Out transform(P policy, In first, In last, Out out, F function)
{
    detail::assign(policy, last - first, detail::mapped(function, first), out);
    return out + (last - first);
}
template <class P, class A, class B, class Out, class F>
THRUST_HD Out transform(P policy, A first, A last, B second, Out out, F function)
{
    detail::assign(policy, last - first, detail::mapped(function, first, second), out);
    return out + (last - first);
}

template <class P, class In, class Stencil, class Out, class F, class Predicate>
THRUST_HD Out transform_if(P policy, In first, In last, Stencil stencil, Out out, F function, Predicate predicate)
{
    detail::assign_if(policy, last - first, detail::mapped(function, first), detail::mapped(predicate, stencil), out);
    return out + (last - first);
}
template <class P, class In, class Out, class F, class Predicate>
THRUST_HD Out transform_if(P policy, In first, In last, Out out, F function, Predicate predicate)
{
    return algorithms::transform_if(policy, first, last, first, out, function, predicate);
}
template <class P, class A, class B, class Stencil, class Out, class F, class Predicate>
THRUST_HD Out transform_if(P policy, A first, A last, B second, Stencil stencil, Out out, F function, Predicate predicate)
{
    detail::assign_if(policy, last - first, detail::mapped(function, first, second), detail::mapped(predicate, stencil), out);
    return out + (last - first);
}

template <class P, class It, class T> THRUST_HD void replace(P policy, It first, It last, T old, T value)
{
    detail::assign_if(policy, last - first, detail::repeated(value), detail::equal_flags(first, old), first);
}
template <class P, class It, class Stencil, class Predicate, class T>
THRUST_HD void replace_if(P policy, It first, It last, Stencil stencil, Predicate predicate, T value)
{
    detail::assign_if(policy, last - first, detail::repeated(value), detail::mapped(predicate, stencil), first);
}
template <class P, class It, class Predicate, class T>
THRUST_HD void replace_if(P policy, It first, It last, Predicate predicate, T value)
{
    algorithms::replace_if(policy, first, last, first, predicate, value);
}

template <class P, class In, class Out, class T> THRUST_HD Out replace_copy(P policy, In first, In last, Out out, T old, T value)
{
    const auto flags = detail::equal_flags(first, old);
    detail::assign(policy, last - first, Replaced<In, Plain<decltype(flags)>, T>{first, flags, value}, out);
    return out + (last - first);
}
template <class P, class In, class Stencil, class Out, class Predicate, class T>
THRUST_HD Out replace_copy_if(P policy, In first, In last, Stencil stencil, Out out, Predicate predicate, T value)
{
    detail::assign(policy, last - first, Replaced<In, Mapped<Predicate, Stencil>, T>{first, {predicate, stencil}, value}, out);
    return out + (last - first);
}
template <class P, class In, class Out, class Predicate, class T>
THRUST_HD Out replace_copy_if(P policy, In first, In last, Out out, Predicate predicate, T value)
{
    return algorithms::replace_copy_if(policy, first, last, first, out, predicate, value);
}

template <class P, class Map, class In, class Out> THRUST_HD Out gather(P policy, Map first, Map last, In in, Out out)
{
    detail::assign(policy, last - first, thrust::make_permutation_iterator(in, first), out);
    return out + (last - first);
}
template <class P, class Map, class Stencil, class In, class Out, class Predicate = ConvertTo<bool>>
THRUST_HD Out gather_if(P policy, Map first, Map last, Stencil stencil, In in, Out out, Predicate predicate = Predicate())
{
    detail::assign_if(policy, last - first, thrust::make_permutation_iterator(in, first), detail::mapped(predicate, stencil),
                      out);
    return out + (last - first);
}

template <class P, class In, class Map, class Out> THRUST_HD void scatter(P policy, In first, In last, Map map, Out out)
{
    detail::assign(policy, last - first, first, thrust::make_permutation_iterator(out, map));
}
template <class P, class In, class Map, class Stencil, class Out, class Predicate = ConvertTo<bool>>
THRUST_HD void scatter_if(P policy, In first, In last, Map map, Stencil stencil, Out out, Predicate predicate = Predicate())
{
    detail::assign_if(policy, last - first, first, detail::mapped(predicate, stencil),
                      thrust::make_permutation_iterator(out, map));
}

template <class P, class A, class B> THRUST_HD B swap_ranges(P policy, A first, A last, B second)
{
    detail::each(policy, last - first, Exchange<A, B>{first, second});
    return second + (last - first);
}

template <class P, class It> THRUST_HD void reverse(P policy, It first, It last)
{
    algorithms::swap_ranges(policy, first, first + (last - first) / 2, reverse_iterator<It>(last));
}
template <class P, class In, class Out> THRUST_HD Out reverse_copy(P policy, In first, In last, Out out)
{
    detail::assign(policy, last - first, reverse_iterator<In>(last), out);
    return out + (last - first);
}

// The output may be the input, so that is copied first.
template <class P, class In, class Out, class Op = minus<Value<In>>>
THRUST_HD Out adjacent_difference(P policy, In first, In last, Out out, Op op = Op())
{
    const auto originals = detail::snapshot<Value<In>>(policy, last - first, first);
    detail::each(policy, last - first, Difference<Value<In>, Op, Out>{originals.get(), op, out});
    return out + (last - first);
}

}  // namespace algorithms
}  // namespace detail

THRUST_PUBLISH(for_each) THRUST_PUBLISH(for_each_n) THRUST_PUBLISH(fill) THRUST_PUBLISH(fill_n)
THRUST_PUBLISH(generate) THRUST_PUBLISH(generate_n) THRUST_PUBLISH(sequence) THRUST_PUBLISH(tabulate)
THRUST_PUBLISH(transform) THRUST_PUBLISH(transform_if)
THRUST_PUBLISH(replace) THRUST_PUBLISH(replace_if) THRUST_PUBLISH(replace_copy) THRUST_PUBLISH(replace_copy_if)
THRUST_PUBLISH(gather) THRUST_PUBLISH(gather_if) THRUST_PUBLISH(scatter) THRUST_PUBLISH(scatter_if)
THRUST_PUBLISH(swap_ranges) THRUST_PUBLISH(reverse) THRUST_PUBLISH(reverse_copy) THRUST_PUBLISH(adjacent_difference)

}  // namespace thrust
