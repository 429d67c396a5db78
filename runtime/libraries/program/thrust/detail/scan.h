// The primitive of scans. It calls sink(i, before, after) with the totals before and after each element; the first has no
// `before`, and gets junk. Operands stay in order, and an element is read before the sink is called for it.
//
// In parallel, the tiles are reduced, their totals are scanned in the same way, and then each tile is scanned from the total
// before it. So the view is read twice.
#pragma once

#include <thrust/detail/each.h>

namespace thrust {
namespace detail {

template <class Out> struct InclusiveSink {
    Out out;
    template <class T> THRUST_HD void operator()(Index i, const T&, const T& after) { out[i] = after; }
};

template <class T, class Out> struct ExclusiveSink {
    T init;
    Out out;
    THRUST_HD void operator()(Index i, const T& before, const T&)
    {
        if (i == 0) out[i] = init;
        else out[i] = before;
    }
};

// A view with a first value folded into its first element.
template <class T, class In, class Op> struct Seeded {
    T init;
    In in;
    Op op;
    THRUST_HD T operator[](Index i)
    {
        if (i == 0) return op(init, in[i]);
        return in[i];
    }
};

template <class T, class In, class Op, class Sink> THRUST_HD void scan(Sequential, Index count, In in, Op op, Sink sink)
{
    if (count <= 0) return;
    T after = in[0];
    sink(0, after, after);
    for (Index i = 1; i < count; ++i) {
        const T before = after;
        after = op(after, in[i]);
        sink(i, before, after);
    }
}

#ifdef __CUDACC__
// Each thread has a run of consecutive items.
template <class T> constexpr int scan_items = items_in(24 * 1024 / threads_for<T> - sizeof(T), sizeof(T));
template <class T> constexpr int scan_tile = threads_for<T> * scan_items<T>;

// Loads a tile, and scans the totals of its runs in `runs`.
template <class T, class In, class Op> __device__ void scan_runs(In& in, Index start, int count, T* tile, T* runs, Op& op)
{
    constexpr int items = scan_items<T>;
    detail::load_tile<threads_for<T>, items>(in, start, count, tile);
    const int first = threadIdx.x * items, run_count = (count + items - 1) / items;
    if (first < count) {
        T total = tile[first];
        for (int k = 1; k < items; ++k) {
            if (first + k < count) total = op(total, tile[first + k]);
        }
        runs[threadIdx.x] = total;
    }
    detail::scan_threads(runs, run_count, op);
}

// For full tiles. The last comes first, which leaves the start of the array in the cache for the scan.
template <class T, class In, class Op> __global__ void tile_totals_kernel(In in, Op op, T* totals)
{
    __shared__ SharedArray<T, scan_tile<T>> tile;
    __shared__ SharedArray<T, threads_for<T>> runs;
    const Index number = gridDim.x - 1 - blockIdx.x;
    detail::scan_runs(in, number * scan_tile<T>, scan_tile<T>, tile.get(), runs.get(), op);
    if (threadIdx.x == 0) totals[number] = detail::scanned(runs.get(), threads_for<T> - 1, op);
}

// `totals` has the total up to the end of each tile but the last.
template <class T, class In, class Op, class Sink>
__global__ void scan_kernel(Index length, In in, Op op, const T* totals, Sink sink)
{
    constexpr int threads = threads_for<T>, items = scan_items<T>;
    __shared__ SharedArray<T, scan_tile<T>> storage;
    __shared__ SharedArray<T, threads> runs;
    __shared__ SharedArray<T, 1> before_tile;
    T* const tile = storage.get();
    const int thread = threadIdx.x, first = thread * items;
    const Index start = Index(blockIdx.x) * scan_tile<T>;
    const int count = length - start < scan_tile<T> ? int(length - start) : scan_tile<T>;
    if (thread == 0 && start > 0) *before_tile.get() = totals[blockIdx.x - 1];
    detail::scan_runs(in, start, count, tile, runs.get(), op);

    if (first < count) {
        T total = tile[first];
        if (thread > 0) total = op(detail::scanned(runs.get(), thread - 1, op), total);
        if (start > 0) total = op(*before_tile.get(), total);
        tile[first] = total;
        for (int k = 1; k < items; ++k) {
            if (first + k < count) {
                total = op(total, tile[first + k]);
                tile[first + k] = total;
            }
        }
    }
    __syncthreads();
    for (int k = 0; k < items; ++k) {
        const int j = k * threads + thread;
        if (j < count) sink(start + j, j > 0 ? tile[j - 1] : *before_tile.get(), tile[j]);
    }
}

#ifndef __CUDA_ARCH__
// For the totals of all levels.
template <class T> Index scan_scratch_count(Index count) { return count / (scan_tile<T> - 1) + 1; }

template <class T, class In, class Op, class Sink>
void scan_with(Parallel policy, Index count, In in, Op op, Sink sink, T* scratch)
{
    if (count <= 0) return;
    const Index tiles = divided_up(count, scan_tile<T>);
    policy.queued().launch(tile_totals_kernel<T, In, Op>, tiles - 1, threads_for<T>, in, op, scratch);
    if (tiles > 2) {
        // With the iterator of a vector, the commonest scans need no further kernels for this.
        const device_ptr<T> totals(scratch);
        detail::scan_with(policy.queued(), tiles - 1, totals, op, InclusiveSink<device_ptr<T>>{totals}, scratch + tiles - 1);
    }
    policy.launch(scan_kernel<T, In, Op, Sink>, tiles, threads_for<T>, count, in, op, scratch, sink);
}

template <class T, class In, class Op, class Sink> void scan(Parallel policy, Index count, In in, Op op, Sink sink)
{
    const Buffer<device_system_tag, T> scratch(policy, scan_scratch_count<T>(count));
    detail::scan_with(policy, count, in, op, sink, scratch.get());
}
#endif
#endif

template <class T, class P, class In, class Op, class Out>
THRUST_HD void scan_inclusive(P policy, Index count, In in, Op op, Out out)
{
    detail::scan<T>(policy, count, in, op, InclusiveSink<Out>{out});
}

template <class T, class P, class In, class Op, class Out>
THRUST_HD void scan_exclusive(P policy, Index count, In in, T init, Op op, Out out)
{
    detail::scan<T>(policy, count, Seeded<T, In, Op>{init, in, op}, op, ExclusiveSink<T, Out>{init, out});
}

}  // namespace detail
}  // namespace thrust
