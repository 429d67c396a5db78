// The primitive of reductions. As in Thrust, the parallel one needs an operator that commutes.
//
// A block reduces each of up to 1,024 chunks, and one block then reduces their totals. The order of operations depends on
// the number of elements alone, so a sum of floats is the same on every device.
#pragma once

#include <thrust/detail/each.h>

namespace thrust {
namespace detail {

// Stores the reduction of `init` and a view at out[0]. In parallel, that is carried out in the type T.
template <class T, class In, class Init, class Op, class Out>
THRUST_HD void reduce_into(Sequential, Index count, In in, Init init, Op op, Out out)
{
    for (Index i = 0; i < count; ++i) init = op(init, in[i]);
    out[0] = init;
}

#ifdef __CUDACC__
struct Chunks {
    Index count, size;
    __device__ Index begin(Index chunk) const { return chunk * size; }
    __device__ Index end(Index chunk) const { return count - chunk * size < size ? count : chunk * size + size; }
};

// A sink is given the total of each range, or is told that the range is empty.
template <class T> struct ChunkTotals {
    T* totals;
    __device__ void store(Index chunk, T total) { totals[chunk] = total; }
    __device__ void store_empty(Index) {}
};
template <class Init, class Op, class Out> struct FinalTotals {
    Init init;
    Op op;
    Out out;
    template <class T> __device__ void store(Index range, T total) { out[range] = op(init, total); }
    __device__ void store_empty(Index range) { out[range] = init; }
};

template <class T, class In, class Ranges, class Op, class Sink>
__global__ void reduce_kernel(In in, Ranges ranges, Op op, Sink sink)
{
    constexpr int threads = threads_for<T>, items = 16, gatherers = 16;
    __shared__ SharedArray<T, threads> storage;
    __shared__ SharedArray<T, gatherers> gathered;
    T* const totals = storage.get();
    const int thread = threadIdx.x;
    const Index begin = ranges.begin(blockIdx.x), end = ranges.end(blockIdx.x);
    const int busy = end - begin < threads ? int(end - begin) : threads;

    if (thread < busy) totals[thread] = in[begin + thread];
    Index start = begin + threads;
    for (; start + threads * items <= end; start += threads * items) {
        T total = totals[thread];
        for (int k = 0; k < items; ++k) total = op(total, in[start + thread + k * threads]);
        totals[thread] = total;
        // A CPU then finishes the tile while it is in the cache.
        __syncthreads();
    }
    for (Index i = start + thread; i < end; i += threads) totals[thread] = op(totals[thread], in[i]);
    __syncthreads();

    // Sixteen threads take the totals of all, and one takes theirs. A tree would need a barrier for each level.
    if (thread < gatherers && thread < busy) {
        T total = totals[thread];
        for (int j = thread + gatherers; j < busy; j += gatherers) total = op(total, totals[j]);
        gathered.get()[thread] = total;
    }
    __syncthreads();
    if (thread == 0 && busy > 0) {
        T total = gathered.get()[0];
        for (int j = 1; j < gatherers && j < busy; ++j) total = op(total, gathered.get()[j]);
        sink.store(blockIdx.x, total);
    }
    if (thread == 0 && busy <= 0) sink.store_empty(blockIdx.x);
}

#ifndef __CUDA_ARCH__
template <class T, class In, class Ranges, class Op, class Sink>
void reduce_ranges(Parallel policy, Index range_count, In in, Ranges ranges, Op op, Sink sink)
{
    policy.launch(reduce_kernel<T, In, Ranges, Op, Sink>, range_count, threads_for<T>, in, ranges, op, sink);
}

template <class T, class In, class Op, class Sink> void reduce_to_sink(Parallel policy, Index count, In in, Op op, Sink sink)
{
    constexpr Index most_chunks = 1024, threads = threads_for<T>;
    const Index size = count > 0 ? divided_up(count, most_chunks * threads) * threads : threads;
    const Index chunks = count > 0 ? divided_up(count, size) : 0;
    const Buffer<device_system_tag, T> totals(policy, most_chunks);
    detail::reduce_ranges<T>(policy.queued(), chunks, in, Chunks{count, size}, op, ChunkTotals<T>{totals.get()});
    detail::reduce_ranges<T>(policy, 1, totals.get(), Chunks{chunks, chunks}, op, sink);
}

template <class T, class In, class Init, class Op, class Out>
void reduce_into(Parallel policy, Index count, In in, Init init, Op op, Out out)
{
    detail::reduce_to_sink<T>(policy, count, in, op, FinalTotals<Init, Op, Out>{init, op, out});
}
#endif
#endif

template <class T, class System, class In, class Init, class Op>
THRUST_HD Init reduced(Policy<System> policy, Index count, In in, Init init, Op op)
{
    if (count <= 0) return init;
    Result<System, Init> result(policy, init);
    detail::reduce_into<T>(policy, count, in, init, op, result.place());
    return result.get();
}

// The position of the first flag that is set, or `count`.
template <class Flags> THRUST_HD Index first_flagged(Sequential, Index count, Flags flags)
{
    Index i = 0;
    while (i < count && !flags[i]) ++i;
    return i;
}

template <class Flags> struct FlaggedPositions {
    Flags flags;
    Index otherwise;
    THRUST_HD Index operator[](Index i) { return flags[i] ? i : otherwise; }
};
template <class P, class Flags> Index first_flagged(P policy, Index count, Flags flags)
{
    return detail::reduced<Index>(policy, count, FlaggedPositions<Flags>{flags, count}, count, minimum<Index>());
}

}  // namespace detail
}  // namespace thrust
