// cub::BlockScan, in shared memory. The algorithm only chooses the order of the additions, which is CUB's:
//
//   RAKING      The block is cut into up to 32 runs. Each run is added from left to right, and the totals are scanned.
//               A thread starts from the total of the runs before its own, and adds its way along its run.
//   WARP_SCANS  Each warp is scanned. A thread adds the totals of the warps before its own, and then its place in its warp.
//
// Those inner scans are Kogge and Stone's, as in WarpScan. A block of up to 32 threads is one warp under either algorithm.
// Inputs and outputs are one item of each thread, or arrays of neighbouring items, and may be the same variable.
#pragma once

#include <cub/collectives/thread_reduce.cuh>
#include <cub/collectives/groups.cuh>

namespace cub {

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

enum ScanKind { EXCLUSIVE, INCLUSIVE };

// What comes before a block's items is nothing, an initial value, or what a callback makes of the block's aggregate.
struct NoPrefix {};
template <class T> struct Initial { T value; };

// A total that may have no terms yet, since an operator need not have an identity.
template <class T> struct Running {
    T value;
    bool is_empty;

    __device__ Running() : value(), is_empty(true) {}
    template <class Op> __device__ void add(T term, Op op)
    {
        if (is_empty) value = term;
        else value = op(value, term);
        is_empty = false;
    }
    template <class Op> __device__ void add_in_front(T term, Op op)
    {
        if (is_empty) value = term;
        else value = op(term, value);
        is_empty = false;
    }
};

}  // namespace detail

template <class T, int BLOCK_DIM_X, BlockScanAlgorithm ALGORITHM = BLOCK_SCAN_RAKING, int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1>
class BlockScan {
    using Block = detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;
    using NoPrefix = detail::NoPrefix;
    using Initial = detail::Initial<T>;
    static constexpr bool RAKES = Block::SIZE > 32 && (ALGORITHM != BLOCK_SCAN_WARP_SCANS || Block::SIZE % 32 != 0);
    static constexpr int RUN_LENGTH = RAKES ? (Block::SIZE + 31) / 32 : 1;
    static constexpr int RUNS = (Block::SIZE + RUN_LENGTH - 1) / RUN_LENGTH;

public:
    struct TempStorage {
        detail::Slots<T, RAKES ? Block::SIZE : 1> items;
        detail::Slots<T, RUNS> sums;
        Uninitialized<T> prefix;
    };

    __device__ BlockScan() : storage(detail::private_storage<TempStorage>()) {}
    __device__ BlockScan(TempStorage& storage) : storage(storage) {}

    template <class In, class Out, class Op> __device__ void ExclusiveScan(const In& input, Out& output, Op op)
    {
        NoPrefix none;
        scan(detail::EXCLUSIVE, input, output, op, none);
    }
    template <class In, class Out, class Op> __device__ void ExclusiveScan(const In& input, Out& output, Op op, T& aggregate)
    {
        NoPrefix none;
        aggregate = scan(detail::EXCLUSIVE, input, output, op, none);
    }
    template <class In, class Out, class Op> __device__ void ExclusiveScan(const In& input, Out& output, T initial, Op op)
    {
        Initial prefix = {initial};
        scan(detail::EXCLUSIVE, input, output, op, prefix);
    }
    template <class In, class Out, class Op>
    __device__ void ExclusiveScan(const In& input, Out& output, T initial, Op op, T& aggregate)
    {
        Initial prefix = {initial};
        aggregate = scan(detail::EXCLUSIVE, input, output, op, prefix);
    }
    template <class In, class Out, class Op, class Callback>
    __device__ void ExclusiveScan(const In& input, Out& output, Op op, Callback& callback)
    {
        scan(detail::EXCLUSIVE, input, output, op, callback);
    }

    template <class In, class Out, class Op> __device__ void InclusiveScan(const In& input, Out& output, Op op)
    {
        NoPrefix none;
        scan(detail::INCLUSIVE, input, output, op, none);
    }
    template <class In, class Out, class Op> __device__ void InclusiveScan(const In& input, Out& output, Op op, T& aggregate)
    {
        NoPrefix none;
        aggregate = scan(detail::INCLUSIVE, input, output, op, none);
    }
    template <class In, class Out, class Op> __device__ void InclusiveScan(const In& input, Out& output, T initial, Op op)
    {
        Initial prefix = {initial};
        scan(detail::INCLUSIVE, input, output, op, prefix);
    }
    template <class In, class Out, class Op>
    __device__ void InclusiveScan(const In& input, Out& output, T initial, Op op, T& aggregate)
    {
        Initial prefix = {initial};
        aggregate = scan(detail::INCLUSIVE, input, output, op, prefix);
    }
    template <class In, class Out, class Op, class Callback>
    __device__ void InclusiveScan(const In& input, Out& output, Op op, Callback& callback)
    {
        scan(detail::INCLUSIVE, input, output, op, callback);
    }

    template <class In, class Out> __device__ void ExclusiveSum(const In& input, Out& output)
    {
        ExclusiveScan(input, output, T(), Sum());
    }
    template <class In, class Out> __device__ void ExclusiveSum(const In& input, Out& output, T& aggregate)
    {
        ExclusiveScan(input, output, T(), Sum(), aggregate);
    }
    template <class In, class Out, class Callback> __device__ void ExclusiveSum(const In& input, Out& output, Callback& callback)
    {
        ExclusiveScan(input, output, Sum(), callback);
    }

    template <class In, class Out> __device__ void InclusiveSum(const In& input, Out& output)
    {
        InclusiveScan(input, output, Sum());
    }
    // `last` is the aggregate or a callback.
    template <class In, class Out, class Last> __device__ void InclusiveSum(const In& input, Out& output, Last& last)
    {
        InclusiveScan(input, output, Sum(), last);
    }

private:
    TempStorage& storage;

    // Scans the totals of the threads' arrays, and then goes along each array. Returns the block's aggregate.
    template <int N, class Op, class Prefix>
    __device__ T scan(detail::ScanKind kind, const T (&inputs)[N], T (&outputs)[N], Op op, Prefix& prefix)
    {
        if constexpr (N == 1 && !::std::is_same<Prefix, Initial>::value) {
            return scan(kind, inputs[0], outputs[0], op, prefix);
        } else {
            detail::Running<T> running;
            const T aggregate = scan(detail::EXCLUSIVE, ThreadReduce(inputs, op), running.value, op, prefix);
            running.is_empty = ::std::is_same<Prefix, NoPrefix>::value && Block::rank() == 0;
            for (int i = 0; i < N; ++i) {
                const T before = running.value;
                running.add(inputs[i], op);
                outputs[i] = kind == detail::INCLUSIVE ? running.value : before;
            }
            return aggregate;
        }
    }

    template <class Op, class Prefix> __device__ T scan(detail::ScanKind kind, T input, T& output, Op op, Prefix& prefix)
    {
        constexpr bool HAS_INITIAL = ::std::is_same<Prefix, Initial>::value;
        constexpr bool HAS_CALLBACK = !HAS_INITIAL && !::std::is_same<Prefix, NoPrefix>::value;
        const int rank = Block::rank();
        const T* sums = storage.sums.data();

        if constexpr (RAKES) scan_warps(rake(input, op), op);
        else scan_warps(input, op);
        const T aggregate = warps_before(RUNS, op).value;

        if constexpr (HAS_CALLBACK) {
            // The whole first warp calls, since callbacks keep a running total in each thread.
            if (rank < 32 && rank < RUNS) {
                const T value = prefix(aggregate);
                if (rank == 0) storage.prefix.Alias() = value;
            }
            __syncthreads();
        }

        detail::Running<T> result;
        const int end = kind == detail::INCLUSIVE ? rank + 1 : rank;
        if constexpr (RAKES) {
            const int run = rank / RUN_LENGTH;
            if constexpr (HAS_INITIAL) result.add(prefix.value, op);
            if constexpr (HAS_CALLBACK) result.add(storage.prefix.Alias(), op);
            if (run > 0) result.add(sums[run - 1], op);
            for (int i = run * RUN_LENGTH; i < end; ++i) result.add(storage.items.data()[i], op);
        } else {
            const int first_of_warp = rank / 32 * 32;
            result = warps_before(first_of_warp, op);
            if constexpr (HAS_INITIAL) result.add_in_front(prefix.value, op);
            if (end > first_of_warp) result.add(sums[end - 1], op);
            if constexpr (HAS_CALLBACK) result.add_in_front(storage.prefix.Alias(), op);
        }
        __syncthreads();
        output = result.value;
        return aggregate;
    }

    // Gives each of the first RUNS threads the total of one run.
    template <class Op> __device__ T rake(T input, Op op)
    {
        T* items = storage.items.data();
        items[Block::rank()] = input;
        __syncthreads();
        detail::Running<T> total;
        const int first = Block::rank() * RUN_LENGTH;
        for (int i = first; i < first + RUN_LENGTH && i < Block::SIZE; ++i) total.add(items[i], op);
        return total.value;
    }

    // Sets `sums` to the inclusive scans, warp by warp, of the values of the first RUNS threads.
    template <class Op> __device__ void scan_warps(T value, Op op)
    {
        T* sums = storage.sums.data();
        const int rank = Block::rank();
        if (rank < RUNS) sums[rank] = value;
        __syncthreads();
        for (int offset = 1; offset < 32 && offset < RUNS; offset *= 2) {
            if (rank < RUNS && rank % 32 >= offset) value = op(sums[rank - offset], value);
            __syncthreads();
            if (rank < RUNS) sums[rank] = value;
            __syncthreads();
        }
    }

    // The total of the warps of `sums` that start before `end`.
    template <class Op> __device__ detail::Running<T> warps_before(int end, Op op)
    {
        detail::Running<T> total;
        for (int first = 0; first < end; first += 32) {
            const int last = first + 32 < RUNS ? first + 31 : RUNS - 1;
            total.add(storage.sums.data()[last], op);
        }
        return total;
    }
};

}  // namespace cub
