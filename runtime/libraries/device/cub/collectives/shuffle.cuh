// cub::BlockShuffle, which passes items to the threads beside. A thread that has no such neighbour keeps its output as it was.
#pragma once

#include <cub/collectives/groups.cuh>

namespace cub {

template <class T, int BLOCK_DIM_X, int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1> class BlockShuffle {
    using Block = detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;

public:
    struct TempStorage { detail::Slots<T, Block::SIZE> items; };

    __device__ BlockShuffle() : items(detail::private_storage<TempStorage>().items.data()) {}
    __device__ BlockShuffle(TempStorage& storage) : items(storage.items.data()) {}

    __device__ void Offset(T input, T& output, int distance = 1) { fetch(input, output, Block::rank() + distance); }
    __device__ void Rotate(T input, T& output, unsigned distance = 1)
    {
        fetch(input, output, (Block::rank() + distance) % Block::SIZE);
    }

    // Each item of the blocked tile moves to the next place.
    template <int N> __device__ void Up(T (&input)[N], T (&output)[N])
    {
        const T last = input[N - 1];
        for (int i = N - 1; i > 0; --i) output[i] = input[i - 1];
        Offset(last, output[0], -1);
    }
    template <int N> __device__ void Up(T (&input)[N], T (&output)[N], T& last_of_tile)
    {
        fetch(input[N - 1], last_of_tile, Block::SIZE - 1);
        Up(input, output);
    }

    template <int N> __device__ void Down(T (&input)[N], T (&output)[N])
    {
        const T first = input[0];
        for (int i = 0; i < N - 1; ++i) output[i] = input[i + 1];
        Offset(first, output[N - 1], 1);
    }
    template <int N> __device__ void Down(T (&input)[N], T (&output)[N], T& first_of_tile)
    {
        fetch(input[0], first_of_tile, 0);
        Down(input, output);
    }

private:
    T* items;

    __device__ void fetch(T input, T& output, int source)
    {
        items[Block::rank()] = input;
        __syncthreads();
        if (source >= 0 && source < Block::SIZE) output = items[source];
        __syncthreads();
    }
};

}  // namespace cub
