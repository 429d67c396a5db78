// DeviceReduce, DeviceSegmentedReduce and DeviceRunLengthEncode.
#pragma once

#include <cub/device/calls.cuh>

namespace cub {
namespace primitives {

using namespace thrust::detail;

template <class T, class In> struct NumberedValues {
    In in;
    __device__ KeyValuePair<Index, T> operator[](Index i) { return KeyValuePair<Index, T>(i, in[i]); }
};

template <class Begins, class Ends> struct Segments {
    Begins begins;
    Ends ends;
    __device__ Index begin(Index segment) { return begins[segment]; }
    __device__ Index end(Index segment) { return ends[segment]; }
};

// Each of these sinks gives the position 1 and the value `none` for an empty range, as CUB does.
template <class T, class Begins, class Out> struct ExtremePairs {
    T none;
    Begins begins;
    Out out;
    __device__ void store(Index range, KeyValuePair<Index, T> best) { put(range, best.key - begins[range], best.value); }
    __device__ void store_empty(Index range) { put(range, 1, none); }
    __device__ void put(Index range, Index position, T value)
    {
        out[range] = OutputValue<Out, KeyValuePair<int, T>>(position, value);
    }
};
template <class T, class Values, class Places> struct ExtremeParts {
    T none;
    Values value;
    Places position;
    __device__ void store(Index, KeyValuePair<Index, T> best)
    {
        value[0] = best.value;
        position[0] = best.key;
    }
    __device__ void store_empty(Index) { store(0, KeyValuePair<Index, T>(1, none)); }
};

}  // namespace primitives

#ifndef __CUDA_ARCH__
struct DeviceReduce {
    using Index = primitives::Index;

    template <class In, class Out, class Op, class T>
    static cudaError_t Reduce(void* storage, size_t& bytes, In in, Out out, Index count, Op op, T init, cudaStream_t stream = 0)
    {
        using Total = primitives::Accumulator<Op, T, primitives::Value<In>>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::reduce_into<Total>(policy, count, in, init, op, out);
        });
    }

    template <class In, class Out, class Op, class F, class T>
    static cudaError_t TransformReduce(void* storage, size_t& bytes, In in, Out out, Index count, Op op, F function, T init,
                                       cudaStream_t stream = 0)
    {
        using Total = primitives::Accumulator<Op, T, primitives::ResultOr<T, F, primitives::Value<In>>>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::reduce_into<Total>(policy, count, primitives::mapped(function, in), init, op, out);
        });
    }

    template <class In, class Out>
    static cudaError_t Sum(void* storage, size_t& bytes, In in, Out out, Index count, cudaStream_t stream = 0)
    {
        return Reduce(storage, bytes, in, out, count, cub::Sum(), primitives::OutputValue<Out, primitives::Value<In>>(), stream);
    }

#define CUB_EXTREME(Name, limit)                                                                                                 \
    template <class In, class Out>                                                                                               \
    static cudaError_t Name(void* storage, size_t& bytes, In in, Out out, Index count, cudaStream_t stream = 0)                  \
    {                                                                                                                            \
        return Reduce(storage, bytes, in, out, count, cub::Name(), std::numeric_limits<primitives::Value<In>>::limit(), stream); \
    }                                                                                                                            \
    template <class In, class Out>                                                                                               \
    static cudaError_t Arg##Name(void* storage, size_t& bytes, In in, Out out, Index count, cudaStream_t stream = 0)             \
    {                                                                                                                            \
        using T = primitives::Value<In>;                                                                                         \
        const primitives::ExtremePairs<T, primitives::Repeated<Index>, Out> sink = {std::numeric_limits<T>::limit(), {0}, out};  \
        return find(storage, bytes, in, count, cub::Arg##Name(), sink, stream);                                                  \
    }                                                                                                                            \
    template <class In, class Out, class Place, primitives::Require<primitives::is_iterator<Place>> = 0>                         \
    static cudaError_t Arg##Name(void* storage, size_t& bytes, In in, Out out, Place position, Index count,                      \
                                 cudaStream_t stream = 0)                                                                        \
    {                                                                                                                            \
        using T = primitives::Value<In>;                                                                                         \
        const primitives::ExtremeParts<T, Out, Place> sink = {std::numeric_limits<T>::limit(), out, position};                   \
        return find(storage, bytes, in, count, cub::Arg##Name(), sink, stream);                                                  \
    }
    CUB_EXTREME(Min, max)
    CUB_EXTREME(Max, lowest)
#undef CUB_EXTREME

    template <class Keys, class KeysOut, class In, class Out, class Count, class Op>
    static cudaError_t ReduceByKey(void* storage, size_t& bytes, Keys keys, KeysOut keys_out, In in, Out out, Count runs, Op op,
                                   Index count, cudaStream_t stream = 0)
    {
        using Total = primitives::Accumulator<Op, primitives::Value<In>, primitives::Value<In>>;
        return primitives::run_counted(storage, bytes, stream, count, runs, [&](auto policy) {
            primitives::reduce_runs<Total>(policy, count, keys, Equality(), in, op, keys_out, out, runs);
        });
    }

private:
    template <class In, class Op, class Sink>
    static cudaError_t find(void* storage, size_t& bytes, In in, Index count, Op op, Sink sink, cudaStream_t stream)
    {
        using T = primitives::Value<In>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::reduce_to_sink<KeyValuePair<Index, T>>(policy, count, primitives::NumberedValues<T, In>{in}, op, sink);
        });
    }
};

// A block reduces each segment.
struct DeviceSegmentedReduce {
    using Index = primitives::Index;

    template <class In, class Out, class Begins, class Ends, class Op, class T>
    static cudaError_t Reduce(void* storage, size_t& bytes, In in, Out out, Index segments, Begins begins, Ends ends, Op op,
                              T init, cudaStream_t stream = 0)
    {
        using Total = primitives::Accumulator<Op, T, primitives::Value<In>>;
        const primitives::FinalTotals<T, Op, Out> sink = {init, op, out};
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::reduce_ranges<Total>(policy, segments, in, primitives::Segments<Begins, Ends>{begins, ends}, op, sink);
        });
    }

    template <class In, class Out, class Begins, class Ends>
    static cudaError_t Sum(void* storage, size_t& bytes, In in, Out out, Index segments, Begins begins, Ends ends,
                           cudaStream_t stream = 0)
    {
        using T = primitives::OutputValue<Out, primitives::Value<In>>;
        return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Sum(), T(), stream);
    }

#define CUB_EXTREME(Name, limit)                                                                                           \
    template <class In, class Out, class Begins, class Ends>                                                               \
    static cudaError_t Name(void* storage, size_t& bytes, In in, Out out, Index segments, Begins begins, Ends ends,        \
                            cudaStream_t stream = 0)                                                                       \
    {                                                                                                                      \
        const auto init = std::numeric_limits<primitives::Value<In>>::limit();                                             \
        return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Name(), init, stream);                         \
    }                                                                                                                      \
    template <class In, class Out, class Begins, class Ends>                                                               \
    static cudaError_t Arg##Name(void* storage, size_t& bytes, In in, Out out, Index segments, Begins begins, Ends ends,   \
                                 cudaStream_t stream = 0)                                                                  \
    {                                                                                                                      \
        using T = primitives::Value<In>;                                                                                   \
        const primitives::NumberedValues<T, In> numbered = {in};                                                           \
        const primitives::Segments<Begins, Ends> ranges = {begins, ends};                                                  \
        const primitives::ExtremePairs<T, Begins, Out> sink = {std::numeric_limits<T>::limit(), begins, out};              \
        return primitives::run(storage, bytes, stream, [&](auto policy) {                                                  \
            primitives::reduce_ranges<KeyValuePair<Index, T>>(policy, segments, numbered, ranges, cub::Arg##Name(), sink); \
        });                                                                                                                \
    }
    CUB_EXTREME(Min, max)
    CUB_EXTREME(Max, lowest)
#undef CUB_EXTREME
};

struct DeviceRunLengthEncode {
    template <class In, class Out, class Lengths, class Count>
    static cudaError_t Encode(void* storage, size_t& bytes, In in, Out out, Lengths lengths, Count runs, primitives::Index count,
                              cudaStream_t stream = 0)
    {
        const thrust::constant_iterator<primitives::Index> ones(1);
        return DeviceReduce::ReduceByKey(storage, bytes, in, out, ones, lengths, runs, Sum(), count, stream);
    }
};
#endif

}  // namespace cub
