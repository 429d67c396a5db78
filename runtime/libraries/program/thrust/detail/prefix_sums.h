// The scans, and reduce_by_key. An inclusive scan is carried out in the type of its input, an exclusive one in that of `init`.
#pragma once

#include <thrust/detail/publish.h>
#include <thrust/detail/segments.h>

namespace thrust {
namespace detail {

// The type of an output's elements, or `Otherwise` if it takes anything.
template <class Out, class Otherwise>
using OutputValue =
    std::conditional_t<std::is_void_v<Value<Out>> || std::is_same_v<Value<Out>, Discarded>, Otherwise, Value<Out>>;

namespace algorithms {

template <class P, class In, class Out, class Op = plus<>>
THRUST_HD Out inclusive_scan(P policy, In first, In last, Out out, Op op = Op())
{
    detail::scan_inclusive<Value<In>>(policy, last - first, first, op, out);
    return out + (last - first);
}
template <class P, class In, class Out, class Init, class Op>
THRUST_HD Out inclusive_scan(P policy, In first, In last, Out out, Init init, Op op)
{
    using T = Accumulator<Op, Init, Value<In>>;
    detail::scan_inclusive<T>(policy, last - first, Seeded<T, In, Op>{T(init), first, op}, op, out);
    return out + (last - first);
}

template <class P, class In, class Out, class T = Value<In>, class Op = plus<>>
THRUST_HD Out exclusive_scan(P policy, In first, In last, Out out, T init = T(), Op op = Op())
{
    detail::scan_exclusive<T>(policy, last - first, first, init, op, out);
    return out + (last - first);
}

template <class P, class In, class Out, class F, class Op>
THRUST_HD Out transform_inclusive_scan(P policy, In first, In last, Out out, F function, Op op)
{
    using T = typename transform_iterator<F, In>::value_type;
    detail::scan_inclusive<T>(policy, last - first, detail::mapped(function, first), op, out);
    return out + (last - first);
}

template <class P, class In, class Out, class F, class T, class Op>
THRUST_HD Out transform_exclusive_scan(P policy, In first, In last, Out out, F function, T init, Op op)
{
    detail::scan_exclusive<T>(policy, last - first, detail::converted<T>(detail::mapped(function, first)), init, op, out);
    return out + (last - first);
}

template <class P, class Keys, class In, class Out, class Equal = equal_to<>, class Op = plus<>>
THRUST_HD Out inclusive_scan_by_key(P policy, Keys first, Keys last, In in, Out out, Equal same = Equal(), Op op = Op())
{
    detail::scan_runs_inclusive<Value<In>>(policy, last - first, detail::heads(first, same), in, op, out);
    return out + (last - first);
}

template <class P, class Keys, class In, class Out, class T = Value<In>, class Equal = equal_to<>, class Op = plus<>>
THRUST_HD Out exclusive_scan_by_key(P policy, Keys first, Keys last, In in, Out out, T init = T(), Equal same = Equal(),
                                    Op op = Op())
{
    detail::scan_runs_exclusive<T>(policy, last - first, detail::heads(first, same), in, init, op, out);
    return out + (last - first);
}

template <class System, class Keys, class In, class KeysOut, class Out, class Equal = equal_to<Value<Keys>>,
          class Op = plus<OutputValue<Out, Value<In>>>>
THRUST_HD pair<KeysOut, Out> reduce_by_key(Policy<System> policy, Keys first, Keys last, In in, KeysOut keys_out, Out out,
                                           Equal same = Equal(), Op op = Op())
{
    if (first == last) return pair<KeysOut, Out>(keys_out, out);
    Result<System, Index> result(policy, 0);
    detail::reduce_runs<Value<In>>(policy, last - first, first, same, in, op, keys_out, out, result.place());
    const Index runs = result.get();
    return pair<KeysOut, Out>(keys_out + runs, out + runs);
}

}  // namespace algorithms
}  // namespace detail

THRUST_PUBLISH(inclusive_scan) THRUST_PUBLISH(exclusive_scan)
THRUST_PUBLISH(transform_inclusive_scan) THRUST_PUBLISH(transform_exclusive_scan)
THRUST_PUBLISH(inclusive_scan_by_key) THRUST_PUBLISH(exclusive_scan_by_key) THRUST_PUBLISH(reduce_by_key)

}  // namespace thrust
