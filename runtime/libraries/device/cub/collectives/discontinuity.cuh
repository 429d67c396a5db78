// cub::BlockDiscontinuity and cub::BlockAdjacentDifference, which apply an operator to each item of a blocked tile and its
// neighbour. The item at the edge has none, unless the caller gives the one from the tile before or after.
#pragma once

#include <cub/collectives/shuffle.cuh>

namespace cub {
namespace detail {

// A flag's operator may take the place of `b` in the tile as well.
template <class Op, class T>
__device__ auto flag(Op op, const T& a, const T& b, int place, int) -> decltype(bool(op(a, b, place)))
{
    return op(a, b, place);
}
template <class Op, class T> __device__ bool flag(Op op, const T& a, const T& b, int, long) { return op(a, b); }

}  // namespace detail

template <class T, int BLOCK_DIM_X, int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1> class BlockDiscontinuity {
    using Block = detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;
    using Shuffle = BlockShuffle<T, BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;

public:
    using TempStorage = typename Shuffle::TempStorage;

    __device__ BlockDiscontinuity() {}
    __device__ BlockDiscontinuity(TempStorage& storage) : shuffle(storage) {}

    template <int N, class Flag, class Op> __device__ void FlagHeads(Flag (&heads)[N], T (&input)[N], Op op, T predecessor)
    {
        flag_heads(heads, input, op, predecessor, -1);
    }
    template <int N, class Flag, class Op> __device__ void FlagHeads(Flag (&heads)[N], T (&input)[N], Op op)
    {
        flag_heads(heads, input, op, input[0], 0);
    }
    template <int N, class Flag, class Op> __device__ void FlagTails(Flag (&tails)[N], T (&input)[N], Op op, T successor)
    {
        flag_tails(tails, input, op, successor, -1);
    }
    template <int N, class Flag, class Op> __device__ void FlagTails(Flag (&tails)[N], T (&input)[N], Op op)
    {
        flag_tails(tails, input, op, input[0], Block::SIZE * N - 1);
    }

    template <int N, class Flag, class Op>
    __device__ void FlagHeadsAndTails(Flag (&heads)[N], Flag (&tails)[N], T (&input)[N], Op op)
    {
        FlagHeads(heads, input, op);
        FlagTails(tails, input, op);
    }
    template <int N, class Flag, class Op>
    __device__ void FlagHeadsAndTails(Flag (&heads)[N], Flag (&tails)[N], T successor, T (&input)[N], Op op)
    {
        FlagHeads(heads, input, op);
        FlagTails(tails, input, op, successor);
    }
    template <int N, class Flag, class Op>
    __device__ void FlagHeadsAndTails(Flag (&heads)[N], T predecessor, Flag (&tails)[N], T (&input)[N], Op op)
    {
        FlagHeads(heads, input, op, predecessor);
        FlagTails(tails, input, op);
    }
    template <int N, class Flag, class Op>
    __device__ void FlagHeadsAndTails(Flag (&heads)[N], T predecessor, Flag (&tails)[N], T successor, T (&input)[N], Op op)
    {
        FlagHeads(heads, input, op, predecessor);
        FlagTails(tails, input, op, successor);
    }

private:
    Shuffle shuffle;

    // The item at `edge`, if there is one, has no neighbour and is always flagged.
    template <int N, class Flag, class Op> __device__ void flag_heads(Flag (&heads)[N], T (&input)[N], Op op, T before, int edge)
    {
        shuffle.Offset(input[N - 1], before, -1);
        for (int i = 0; i < N; ++i) {
            const int place = Block::rank() * N + i;
            const T item = input[i];
            heads[i] = place == edge || detail::flag(op, before, item, place, 0);
            before = item;
        }
    }

    template <int N, class Flag, class Op> __device__ void flag_tails(Flag (&tails)[N], T (&input)[N], Op op, T after, int edge)
    {
        shuffle.Offset(input[0], after, 1);
        for (int i = N - 1; i >= 0; --i) {
            const int place = Block::rank() * N + i;
            const T item = input[i];
            tails[i] = place == edge || detail::flag(op, item, after, place + 1, 0);
            after = item;
        }
    }
};

template <class T, int BLOCK_DIM_X, int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1> class BlockAdjacentDifference {
    using Block = detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;
    using Shuffle = BlockShuffle<T, BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;

public:
    using TempStorage = typename Shuffle::TempStorage;

    __device__ BlockAdjacentDifference() {}
    __device__ BlockAdjacentDifference(TempStorage& storage) : shuffle(storage) {}

    template <int N, class U, class Op> __device__ void SubtractLeft(T (&input)[N], U (&output)[N], Op op)
    {
        subtract_left(input, output, op, input[0], 1, Block::SIZE * N);
    }
    template <int N, class U, class Op> __device__ void SubtractLeft(T (&input)[N], U (&output)[N], Op op, T predecessor)
    {
        subtract_left(input, output, op, predecessor, 0, Block::SIZE * N);
    }
    template <int N, class U, class Op>
    __device__ void SubtractLeftPartialTile(T (&input)[N], U (&output)[N], Op op, int valid_items)
    {
        subtract_left(input, output, op, input[0], 1, valid_items);
    }
    template <int N, class U, class Op>
    __device__ void SubtractLeftPartialTile(T (&input)[N], U (&output)[N], Op op, int valid_items, T predecessor)
    {
        subtract_left(input, output, op, predecessor, 0, valid_items);
    }

    template <int N, class U, class Op> __device__ void SubtractRight(T (&input)[N], U (&output)[N], Op op)
    {
        subtract_right(input, output, op, input[0], Block::SIZE * N - 1);
    }
    template <int N, class U, class Op> __device__ void SubtractRight(T (&input)[N], U (&output)[N], Op op, T successor)
    {
        subtract_right(input, output, op, successor, Block::SIZE * N);
    }
    template <int N, class U, class Op>
    __device__ void SubtractRightPartialTile(T (&input)[N], U (&output)[N], Op op, int valid_items)
    {
        subtract_right(input, output, op, input[0], valid_items - 1);
    }

private:
    Shuffle shuffle;

    // Items before `begin`, and from `end` on, are copied.
    template <int N, class U, class Op>
    __device__ void subtract_left(T (&input)[N], U (&output)[N], Op op, T before, int begin, int end)
    {
        shuffle.Offset(input[N - 1], before, -1);
        for (int i = 0; i < N; ++i) {
            const int place = Block::rank() * N + i;
            T item = input[i];
            if (place >= begin && place < end) output[i] = op(item, before);
            else output[i] = item;
            before = item;
        }
    }

    template <int N, class U, class Op> __device__ void subtract_right(T (&input)[N], U (&output)[N], Op op, T after, int end)
    {
        shuffle.Offset(input[0], after, 1);
        for (int i = N - 1; i >= 0; --i) {
            T item = input[i];
            if (Block::rank() * N + i < end) output[i] = op(item, after);
            else output[i] = item;
            after = item;
        }
    }
};

}  // namespace cub
