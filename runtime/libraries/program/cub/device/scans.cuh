// DeviceScan, DeviceSelect and DevicePartition. A form with one array works in place.
#pragma once

#include <cub/device/calls.cuh>

#ifndef __CUDA_ARCH__
namespace cub {
namespace primitives {
// Tells the forms with an output from those that have a count or an operator in its place.
template <class T> using IfIterator = Require<is_iterator<T> && !std::is_same_v<T, cudaStream_t>>;
}

struct DeviceScan {
    using Index = primitives::Index;

    template <class In, class Out, class Op, primitives::IfIterator<Out> = 0>
    static cudaError_t InclusiveScan(void* storage, size_t& bytes, In in, Out out, Op op, Index count, cudaStream_t stream = 0)
    {
        using T = primitives::Accumulator<Op, primitives::Value<In>, primitives::Value<In>>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::scan_inclusive<T>(policy, count, in, op, out);
        });
    }
    template <class It, class Op>
    static cudaError_t InclusiveScan(void* storage, size_t& bytes, It items, Op op, Index count, cudaStream_t stream = 0)
    {
        return InclusiveScan(storage, bytes, items, items, op, count, stream);
    }

    template <class In, class Out, class Op, class Init>
    static cudaError_t InclusiveScanInit(void* storage, size_t& bytes, In in, Out out, Op op, Init init, Index count,
                                         cudaStream_t stream = 0)
    {
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            thrust::inclusive_scan(policy, in, in + count, out, init, op);
        });
    }

    template <class In, class Out, class Op, class Init, primitives::IfIterator<Out> = 0>
    static cudaError_t ExclusiveScan(void* storage, size_t& bytes, In in, Out out, Op op, Init init, Index count,
                                     cudaStream_t stream = 0)
    {
        using T = primitives::Accumulator<Op, Init, primitives::Value<In>>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::scan_exclusive<T>(policy, count, in, init, op, out);
        });
    }
    template <class It, class Op, class Init>
    static cudaError_t ExclusiveScan(void* storage, size_t& bytes, It items, Op op, Init init, Index count,
                                     cudaStream_t stream = 0)
    {
        return ExclusiveScan(storage, bytes, items, items, op, init, count, stream);
    }

    template <class In, class Out, primitives::IfIterator<Out> = 0>
    static cudaError_t InclusiveSum(void* storage, size_t& bytes, In in, Out out, Index count, cudaStream_t stream = 0)
    {
        return InclusiveScan(storage, bytes, in, out, Sum(), count, stream);
    }
    template <class It>
    static cudaError_t InclusiveSum(void* storage, size_t& bytes, It items, Index count, cudaStream_t stream = 0)
    {
        return InclusiveSum(storage, bytes, items, items, count, stream);
    }

    template <class In, class Out, primitives::IfIterator<Out> = 0>
    static cudaError_t ExclusiveSum(void* storage, size_t& bytes, In in, Out out, Index count, cudaStream_t stream = 0)
    {
        return ExclusiveScan(storage, bytes, in, out, Sum(), primitives::Value<In>(), count, stream);
    }
    template <class It>
    static cudaError_t ExclusiveSum(void* storage, size_t& bytes, It items, Index count, cudaStream_t stream = 0)
    {
        return ExclusiveSum(storage, bytes, items, items, count, stream);
    }

    template <class Keys, class In, class Out, class Op, class Equal = Equality>
    static cudaError_t InclusiveScanByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Op op, Index count,
                                          Equal same = Equal(), cudaStream_t stream = 0)
    {
        using T = primitives::Accumulator<Op, primitives::Value<In>, primitives::Value<In>>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::scan_runs_inclusive<T>(policy, count, primitives::heads(keys, same), in, op, out);
        });
    }
    template <class Keys, class In, class Out, class Op, class Init, class Equal = Equality>
    static cudaError_t ExclusiveScanByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Op op, Init init, Index count,
                                          Equal same = Equal(), cudaStream_t stream = 0)
    {
        using T = primitives::Accumulator<Op, Init, primitives::Value<In>>;
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            primitives::scan_runs_exclusive<T>(policy, count, primitives::heads(keys, same), in, init, op, out);
        });
    }
    template <class Keys, class In, class Out, class Equal = Equality>
    static cudaError_t InclusiveSumByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Index count,
                                         Equal same = Equal(), cudaStream_t stream = 0)
    {
        return InclusiveScanByKey(storage, bytes, keys, in, out, Sum(), count, same, stream);
    }
    template <class Keys, class In, class Out, class Equal = Equality>
    static cudaError_t ExclusiveSumByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Index count,
                                         Equal same = Equal(), cudaStream_t stream = 0)
    {
        return ExclusiveScanByKey(storage, bytes, keys, in, out, Sum(), primitives::Value<In>(), count, same, stream);
    }
};

namespace primitives {

template <class In, class Flags, class Out, class Count, class Rejected = Nowhere>
cudaError_t select_call(void* storage, size_t& bytes, cudaStream_t stream, Index length, In in, Flags flags, Out out, Count count,
                        Rejected rejected = Rejected())
{
    return primitives::run_counted(storage, bytes, stream, length, count, [&](Parallel policy) {
        select_into(policy, length, in, flags, out, rejected, count);
    });
}

template <class It, class Flags, class Count>
cudaError_t select_call_in_place(void* storage, size_t& bytes, cudaStream_t stream, Index length, It items, Flags flags,
                                 Count count)
{
    return primitives::run_counted(storage, bytes, stream, length, count, [&](Parallel policy) {
        select_into(policy, length, snapshot<Value<It>>(policy, length, items).get(), flags, items, Nowhere(), count);
    });
}

}  // namespace primitives

struct DeviceSelect {
    using Index = primitives::Index;

    template <class In, class Flags, class Out, class Count, primitives::IfIterator<Count> = 0>
    static cudaError_t Flagged(void* storage, size_t& bytes, In in, Flags flags, Out out, Count kept, Index count,
                               cudaStream_t stream = 0)
    {
        return primitives::select_call(storage, bytes, stream, count, in, flags, out, kept);
    }
    template <class It, class Flags, class Count>
    static cudaError_t Flagged(void* storage, size_t& bytes, It items, Flags flags, Count kept, Index count,
                               cudaStream_t stream = 0)
    {
        return primitives::select_call_in_place(storage, bytes, stream, count, items, flags, kept);
    }

    template <class In, class Out, class Count, class Predicate, primitives::IfIterator<Count> = 0>
    static cudaError_t If(void* storage, size_t& bytes, In in, Out out, Count kept, Index count, Predicate predicate,
                          cudaStream_t stream = 0)
    {
        return primitives::select_call(storage, bytes, stream, count, in, primitives::flagged(predicate, in), out, kept);
    }
    template <class It, class Count, class Predicate>
    static cudaError_t If(void* storage, size_t& bytes, It items, Count kept, Index count, Predicate predicate,
                          cudaStream_t stream = 0)
    {
        return primitives::select_call_in_place(storage, bytes, stream, count, items, primitives::flagged(predicate, items),
                                                kept);
    }

    template <class In, class Flags, class Out, class Count, class Predicate>
    static cudaError_t FlaggedIf(void* storage, size_t& bytes, In in, Flags flags, Out out, Count kept, Index count,
                                 Predicate predicate, cudaStream_t stream = 0)
    {
        return primitives::select_call(storage, bytes, stream, count, in, primitives::flagged(predicate, flags), out, kept);
    }

    template <class In, class Out, class Count>
    static cudaError_t Unique(void* storage, size_t& bytes, In in, Out out, Count kept, Index count, cudaStream_t stream = 0)
    {
        return primitives::select_call(storage, bytes, stream, count, in, primitives::heads(in, Equality()), out, kept);
    }
    template <class Keys, class In, class KeysOut, class Out, class Count>
    static cudaError_t UniqueByKey(void* storage, size_t& bytes, Keys keys, In in, KeysOut keys_out, Out out, Count kept,
                                   Index count, cudaStream_t stream = 0)
    {
        return primitives::select_call(storage, bytes, stream, count, primitives::zipped(keys, in),
                                       primitives::heads(keys, Equality()), primitives::zipped(keys_out, out), kept);
    }
};

// The rejected elements fill the output backwards from its end.
struct DevicePartition {
    using Index = primitives::Index;

    template <class In, class Flags, class Out, class Count>
    static cudaError_t Flagged(void* storage, size_t& bytes, In in, Flags flags, Out out, Count kept, Index count,
                               cudaStream_t stream = 0)
    {
        return primitives::select_call(storage, bytes, stream, count, in, flags, out, kept,
                                       thrust::make_reverse_iterator(out + count));
    }
    template <class In, class Out, class Count, class Predicate>
    static cudaError_t If(void* storage, size_t& bytes, In in, Out out, Count kept, Index count, Predicate predicate,
                          cudaStream_t stream = 0)
    {
        return Flagged(storage, bytes, in, primitives::flagged(predicate, in), out, kept, count, stream);
    }
};

}  // namespace cub
#endif
