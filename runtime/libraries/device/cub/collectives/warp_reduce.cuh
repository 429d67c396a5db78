// cub::WarpReduce, by shuffles. Each lane adds its neighbour at a distance of 1, then 2, 4 and so on, which is CUB's order.
// The result is in the first lane of the logical warp, or of each segment.
#pragma once

#include <cub/collectives/thread_reduce.cuh>
#include <cub/collectives/groups.cuh>

namespace cub {

template <class T, int LOGICAL_WARP_THREADS = 32> class WarpReduce {
    using Warp = detail::Warp<LOGICAL_WARP_THREADS>;

public:
    struct TempStorage { char unused; };

    __device__ WarpReduce(TempStorage&) {}

    template <class Op> __device__ T Reduce(T input, Op op, int valid_items)
    {
        const int lanes = valid_items < Warp::SIZE ? valid_items : Warp::SIZE;
        for (int offset = 1; offset < Warp::SIZE; offset *= 2) {
            const T later = ShuffleDown<Warp::SIZE>(input, offset, lanes - 1, Warp::mask());
            if (Warp::rank() + offset < lanes) input = op(input, later);
        }
        return input;
    }

    template <class Op> __device__ T Reduce(T input, Op op)
    {
        const T total = Reduce(input, op, Warp::SIZE);
        // Recent GPUs reduce 32-bit integers in one instruction, which leaves the result in every lane.
        if constexpr (::std::is_integral<T>::value && sizeof(T) == 4) return ShuffleIndex<Warp::SIZE>(total, 0, Warp::mask());
        else return total;
    }

    template <class Flag, class Op> __device__ T HeadSegmentedReduce(T input, Flag is_head, Op op)
    {
        return Reduce(input, op, segment_end(flagged_lanes(is_head) >> 1));
    }

    template <class Flag, class Op> __device__ T TailSegmentedReduce(T input, Flag is_tail, Op op)
    {
        return Reduce(input, op, segment_end(flagged_lanes(is_tail)));
    }

    __device__ T Sum(T input) { return Reduce(input, cub::Sum()); }
    __device__ T Sum(T input, int valid_items) { return Reduce(input, cub::Sum(), valid_items); }
    template <class Flag> __device__ T HeadSegmentedSum(T input, Flag flag)
    {
        return HeadSegmentedReduce(input, flag, cub::Sum());
    }
    template <class Flag> __device__ T TailSegmentedSum(T input, Flag flag)
    {
        return TailSegmentedReduce(input, flag, cub::Sum());
    }

private:
    // Bit 0 is the first lane of this logical warp.
    __device__ static unsigned flagged_lanes(bool flag)
    {
        const unsigned flags = __ballot_sync(Warp::mask(), flag) & Warp::mask();
        return flags >> (LaneId() - Warp::rank());
    }

    // The lane after the first tail at or beyond this lane.
    __device__ static int segment_end(unsigned tails)
    {
        const unsigned ahead = tails >> Warp::rank();
        return ahead == 0 ? Warp::SIZE : Warp::rank() + __ffs(ahead);
    }
};

}  // namespace cub
