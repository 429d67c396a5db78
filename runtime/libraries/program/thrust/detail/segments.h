// Scans that count flags: selection, and scans and reductions of runs of equal keys.
//
// In parallel, flags are stored first. So a predicate is called once for each element, and may read what is then overwritten.
#pragma once

#include <thrust/detail/scan.h>

namespace thrust {
namespace detail {

// Stands for an output that is not wanted.
using Nowhere = discard_iterator<>;

template <class In, class Selected, class Rejected, class Count> struct SelectionSink {
    Index last;
    In in;
    Selected selected;
    Rejected rejected;
    Count count;
    THRUST_HD void operator()(Index i, Index before, Index after)
    {
        if (after > (i == 0 ? 0 : before)) selected[after - 1] = in[i];
        else if constexpr (!std::is_same_v<Rejected, Nowhere>) rejected[i - after] = in[i];
        if (i == last) count[0] = after;
    }
};

// Copies the flagged elements and the others, each in order, and stores the number of the flagged at count[0].
template <class P, class In, class Flags, class Selected, class Rejected, class Count>
THRUST_HD void select_into(P policy, Index length, In in, Flags flags, Selected selected, Rejected rejected, Count count)
{
    const SelectionSink<In, Selected, Rejected, Count> sink = {length - 1, in, selected, rejected, count};
    if constexpr (std::is_same_v<P, Sequential>) {
        detail::scan<Index>(policy, length, flags, plus<Index>(), sink);
    } else {
        const auto stored = detail::snapshot<bool>(policy, length, flags);
        detail::scan<Index>(policy, length, stored.get(), plus<Index>(), sink);
    }
}

template <class System, class In, class Flags, class Selected, class Rejected = Nowhere>
THRUST_HD Index select(Policy<System> policy, Index length, In in, Flags flags, Selected selected, Rejected rejected = Rejected())
{
    if (length <= 0) return 0;
    Result<System, Index> count(policy, 0);
    detail::select_into(policy, length, in, flags, selected, rejected, count.place());
    return count.get();
}

template <class P, class It, class Flags> THRUST_HD Index select_in_place(P policy, Index length, It items, Flags flags)
{
    if constexpr (std::is_same_v<P, Sequential>) {
        return detail::select(policy, length, items, flags, items);
    } else {
        const auto originals = detail::snapshot<Value<It>>(policy, length, items);
        return detail::select(policy, length, originals.get(), flags, items);
    }
}

// Sequentially, Thrust compares a key with the first of its run and not with its neighbour. That shows with a predicate
// such as "is near". The flags must be read in order.
template <class Keys, class Equal> struct SequentialHeads {
    Keys keys;
    Equal equal;
    Value<Keys> head;
    THRUST_HD SequentialHeads(Keys all, Equal same) : keys(all), equal(same), head(all[0]) {}
    THRUST_HD bool operator[](Index i)
    {
        if (i > 0 && equal(head, keys[i])) return false;
        head = keys[i];
        return true;
    }
};

// There must be a key.
template <class P, class Keys, class Equal> THRUST_HD auto unique_flags(P, Keys keys, Equal equal)
{
    if constexpr (std::is_same_v<P, Sequential>) return SequentialHeads<Keys, Equal>(keys, equal);
    else return detail::heads(keys, equal);
}

// A stretch of elements: how many runs start in it, and its total since the last of those starts.
template <class T> struct Stretch {
    Index heads;
    T total;
    THRUST_HD Stretch(Index head_count, T value) : heads(head_count), total(value) {}
};

template <class Op> struct JoinStretches {
    Op op;
    template <class T> THRUST_HD Stretch<T> operator()(Stretch<T> a, Stretch<T> b)
    {
        if (b.heads == 0) b.total = op(a.total, b.total);
        b.heads += a.heads;
        return b;
    }
};

template <class T, class In> struct Stretches {
    const bool* is_head;
    In in;
    THRUST_HD Stretch<T> operator[](Index i) { return Stretch<T>(is_head[i], in[i]); }
};

// With a first value folded into the first element of each run.
template <class T, class In, class Op> struct SeededStretches {
    const bool* is_head;
    In in;
    T init;
    Op op;
    THRUST_HD Stretch<T> operator[](Index i)
    {
        if (is_head[i]) return Stretch<T>(1, op(init, in[i]));
        return Stretch<T>(0, in[i]);
    }
};

template <class Out> struct InclusiveRunSink {
    Out out;
    template <class T> THRUST_HD void operator()(Index i, const Stretch<T>&, const Stretch<T>& after) { out[i] = after.total; }
};

template <class T, class Out> struct ExclusiveRunSink {
    T init;
    Out out;
    THRUST_HD void operator()(Index i, const Stretch<T>& before, const Stretch<T>& after)
    {
        if (i == 0 || after.heads != before.heads) out[i] = init;
        else out[i] = before.total;
    }
};

template <class Keys, class KeysOut, class TotalsOut, class Count> struct RunTotalSink {
    Index last;
    const bool* is_head;
    Keys keys;
    KeysOut keys_out;
    TotalsOut totals_out;
    Count count;
    template <class T> THRUST_HD void operator()(Index i, const Stretch<T>&, const Stretch<T>& after)
    {
        if (is_head[i]) keys_out[after.heads - 1] = keys[i];
        if (i == last || is_head[i + 1]) totals_out[after.heads - 1] = after.total;
        if (i == last) count[0] = after.heads;
    }
};

template <class T, class P, class Flags, class In, class Op, class Out>
THRUST_HD void scan_runs_inclusive(P policy, Index length, Flags heads, In in, Op op, Out out)
{
    const auto is_head = detail::snapshot<bool>(policy, length, heads);
    detail::scan<Stretch<T>>(policy, length, Stretches<T, In>{is_head.get(), in}, JoinStretches<Op>{op},
                             InclusiveRunSink<Out>{out});
}

template <class T, class P, class Flags, class In, class Op, class Out>
THRUST_HD void scan_runs_exclusive(P policy, Index length, Flags heads, In in, T init, Op op, Out out)
{
    const auto is_head = detail::snapshot<bool>(policy, length, heads);
    const SeededStretches<T, In, Op> stretches = {is_head.get(), in, init, op};
    detail::scan<Stretch<T>>(policy, length, stretches, JoinStretches<Op>{op}, ExclusiveRunSink<T, Out>{init, out});
}

// Stores the first key and the total of each run, and the number of runs at count[0]. There must be a key.
template <class T, class P, class Keys, class Equal, class In, class Op, class KeysOut, class TotalsOut, class Count>
THRUST_HD void reduce_runs(P policy, Index length, Keys keys, Equal equal, In in, Op op, KeysOut keys_out, TotalsOut totals_out,
                           Count count)
{
    const auto is_head = detail::snapshot<bool>(policy, length, detail::unique_flags(policy, keys, equal));
    const RunTotalSink<Keys, KeysOut, TotalsOut, Count> sink = {length - 1, is_head.get(), keys, keys_out, totals_out, count};
    detail::scan<Stretch<T>>(policy, length, Stretches<T, In>{is_head.get(), in}, JoinStretches<Op>{op}, sink);
}

}  // namespace detail
}  // namespace thrust
