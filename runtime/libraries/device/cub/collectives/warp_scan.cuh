// cub::WarpScan, by shuffles. Each lane adds the one 1 before it, then 2, 4 and so on (Kogge and Stone), and an initial value
// comes in last. That is CUB's order. An aggregate leaves the initial value out.
#pragma once

#include <cub/thread/thread_operators.cuh>
#include <cub/collectives/groups.cuh>

namespace cub {

template <class T, int LOGICAL_WARP_THREADS = 32> class WarpScan {
    using Warp = detail::Warp<LOGICAL_WARP_THREADS>;

public:
    struct TempStorage { char unused; };

    __device__ WarpScan(TempStorage&) {}

    __device__ T Broadcast(T input, unsigned source_lane) { return ShuffleIndex<Warp::SIZE>(input, source_lane, Warp::mask()); }

    template <class Op> __device__ void InclusiveScan(T input, T& output, Op op) { output = scan(input, op); }
    template <class Op> __device__ void InclusiveScan(T input, T& output, T initial, Op op)
    {
        const T sum = scan(input, op);
        output = op(initial, sum);
    }
    template <class Op> __device__ void InclusiveScan(T input, T& output, Op op, T& aggregate)
    {
        output = scan(input, op);
        aggregate = Broadcast(output, Warp::SIZE - 1);
    }
    template <class Op> __device__ void InclusiveScan(T input, T& output, T initial, Op op, T& aggregate)
    {
        InclusiveScan(input, input, op, aggregate);
        output = op(initial, input);
    }

    template <class Op> __device__ void ExclusiveScan(T input, T& output, Op op) { Scan(input, input, output, op); }
    template <class Op> __device__ void ExclusiveScan(T input, T& output, T initial, Op op)
    {
        Scan(input, input, output, initial, op);
    }
    template <class Op> __device__ void ExclusiveScan(T input, T& output, Op op, T& aggregate)
    {
        InclusiveScan(input, input, op, aggregate);
        output = shift_up(input, T());
    }
    template <class Op> __device__ void ExclusiveScan(T input, T& output, T initial, Op op, T& aggregate)
    {
        InclusiveScan(input, input, initial, op, aggregate);
        output = shift_up(input, initial);
    }

    template <class Op> __device__ void Scan(T input, T& inclusive, T& exclusive, Op op)
    {
        InclusiveScan(input, inclusive, op);
        exclusive = shift_up(inclusive, T());
    }
    template <class Op> __device__ void Scan(T input, T& inclusive, T& exclusive, T initial, Op op)
    {
        InclusiveScan(input, inclusive, initial, op);
        exclusive = shift_up(inclusive, initial);
    }

    __device__ void InclusiveSum(T input, T& output) { InclusiveScan(input, output, Sum()); }
    __device__ void InclusiveSum(T input, T& output, T& aggregate) { InclusiveScan(input, output, Sum(), aggregate); }
    __device__ void ExclusiveSum(T input, T& output) { ExclusiveScan(input, output, T(), Sum()); }
    __device__ void ExclusiveSum(T input, T& output, T& aggregate) { ExclusiveScan(input, output, T(), Sum(), aggregate); }

private:
    template <class Op> __device__ static T scan(T value, Op op)
    {
        for (int offset = 1; offset < Warp::SIZE; offset *= 2) {
            const T earlier = ShuffleUp<Warp::SIZE>(value, offset, 0, Warp::mask());
            if (Warp::rank() >= offset) value = op(earlier, value);
        }
        return value;
    }

    // Each lane gets the value of the lane before, and the first gets `first`.
    __device__ static T shift_up(T value, T first)
    {
        const T earlier = ShuffleUp<Warp::SIZE>(value, 1, 0, Warp::mask());
        return Warp::rank() == 0 ? first : earlier;
    }
};

}  // namespace cub
