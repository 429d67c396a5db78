// cub::BlockReduce, in shared memory. The algorithm only chooses the order of the additions, which is CUB's:
//
//   WARP_REDUCTIONS          each 32 threads by pairs, as in (a + b) + (c + d), and then the warps from left to right
//   RAKING                   up to 32 runs of neighbours, each from left to right, and then the runs by pairs
//   RAKING_COMMUTATIVE_ONLY  each thread of the first warp with a run of the other threads, and then those by pairs
//
// CUB promises the result to thread 0 only. Threads past `num_valid` do no work, so the block need not have them.
#pragma once

#include <cub/collectives/thread_reduce.cuh>
#include <cub/collectives/groups.cuh>

namespace cub {

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

namespace detail {

// The total by pairs of WIDTH items, or of the first `count` if they are fewer.
template <int WIDTH, class T, class Op> __device__ T total_by_pairs(const T* items, int count, Op op)
{
    if constexpr (WIDTH == 1) {
        return items[0];
    } else {
        T left = total_by_pairs<WIDTH / 2>(items, count, op);
        if (count <= WIDTH / 2) return left;
        T right = total_by_pairs<WIDTH / 2>(items + WIDTH / 2, count - WIDTH / 2, op);
        return op(left, right);
    }
}

// The total from left to right of `width` items, or of the first `count` if they are fewer.
template <class T, class Op> __device__ T total_in_order(const T* items, int width, int count, Op op)
{
    T total = items[0];
    for (int i = 1; i < width && i < count; ++i) {
        T item = items[i];
        total = op(total, item);
    }
    return total;
}

}  // namespace detail

template <class T, int BLOCK_DIM_X, BlockReduceAlgorithm ALGORITHM = BLOCK_REDUCE_WARP_REDUCTIONS, int BLOCK_DIM_Y = 1,
          int BLOCK_DIM_Z = 1>
class BlockReduce {
    using Block = detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;
    static constexpr bool RAKES = ALGORITHM != BLOCK_REDUCE_WARP_REDUCTIONS;
    static constexpr int WARPS = (Block::SIZE + 31) / 32;
    static constexpr int RUN_LENGTH = RAKES ? WARPS : 32;

public:
    struct TempStorage {
        detail::Slots<T, Block::SIZE> items;
        detail::Slots<T, RAKES ? 32 : WARPS> totals;
    };

    __device__ BlockReduce() : storage(detail::private_storage<TempStorage>()) {}
    __device__ BlockReduce(TempStorage& storage) : storage(storage) {}

    template <class Op> __device__ T Reduce(T input, Op op, int num_valid)
    {
        const int rank = Block::rank();
        const int count = num_valid < Block::SIZE ? num_valid : Block::SIZE;
        const int runs = (count + RUN_LENGTH - 1) / RUN_LENGTH;
        T* totals = storage.totals.data();
        T total = input;

        storage.items.data()[rank] = input;
        __syncthreads();
        // A run that is a warp is left to its own first thread, so that warps read side by side.
        const int run = RAKES ? rank : rank / 32;
        if (run < runs && (RAKES || rank % 32 == 0)) totals[run] = run_total(run, count, op);
        __syncthreads();
        if (rank == 0 && count > 0) {
            if constexpr (RAKES) total = detail::total_by_pairs<32>(totals, runs, op);
            else total = detail::total_in_order(totals, WARPS, runs, op);
        }
        __syncthreads();
        return total;
    }

    template <class Op> __device__ T Reduce(T input, Op op) { return Reduce(input, op, Block::SIZE); }
    template <int N, class Op> __device__ T Reduce(T (&inputs)[N], Op op) { return Reduce(ThreadReduce(inputs, op), op); }

    __device__ T Sum(T input) { return Reduce(input, cub::Sum()); }
    __device__ T Sum(T input, int num_valid) { return Reduce(input, cub::Sum(), num_valid); }
    template <int N> __device__ T Sum(T (&inputs)[N]) { return Reduce(inputs, cub::Sum()); }

private:
    TempStorage& storage;

    template <class Op> __device__ T run_total(int run, int count, Op op)
    {
        const T* items = storage.items.data();
        if constexpr (ALGORITHM == BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY && Block::SIZE % 32 == 0) {
            if (count == Block::SIZE) {
                T gathered[WARPS];
                gathered[0] = items[run];
                for (int i = 1; i < WARPS; ++i) gathered[i] = items[32 + run * (WARPS - 1) + i - 1];
                return ThreadReduce(gathered, op);
            }
        }
        const int first = run * RUN_LENGTH;
        if constexpr (RAKES) return detail::total_in_order(items + first, RUN_LENGTH, count - first, op);
        else return detail::total_by_pairs<32>(items + first, count - first, op);
    }
};

}  // namespace cub
