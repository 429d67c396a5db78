// Loads and stores of a tile, by a block or a warp. An algorithm is an arrangement in which memory is visited, and one in
// which the threads hold the items. Where the two differ, the items go through an exchange.
#pragma once

#include <cub/collectives/exchange.cuh>

namespace cub {

enum BlockLoadAlgorithm {
    BLOCK_LOAD_DIRECT, BLOCK_LOAD_STRIPED, BLOCK_LOAD_VECTORIZE,
    BLOCK_LOAD_TRANSPOSE, BLOCK_LOAD_WARP_TRANSPOSE, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED,
};
enum BlockStoreAlgorithm {
    BLOCK_STORE_DIRECT, BLOCK_STORE_STRIPED, BLOCK_STORE_VECTORIZE,
    BLOCK_STORE_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED,
};
enum WarpLoadAlgorithm { WARP_LOAD_DIRECT, WARP_LOAD_STRIPED, WARP_LOAD_VECTORIZE, WARP_LOAD_TRANSPOSE };
enum WarpStoreAlgorithm { WARP_STORE_DIRECT, WARP_STORE_STRIPED, WARP_STORE_VECTORIZE, WARP_STORE_TRANSPOSE };

namespace detail {

constexpr int WHOLE_TILE = 0x7fffffff;

template <class T, int N, class Iterator>
__device__ void load(Arrangement arrangement, int threads, int rank, Iterator tile, T (&items)[N], int valid_items)
{
    for (int i = 0; i < N; ++i) {
        const int index = place(arrangement, threads, N, rank, i);
        if (valid_items == WHOLE_TILE || index < valid_items) items[i] = tile[index];
    }
}

template <class T, int N, class Iterator>
__device__ void store(Arrangement arrangement, int threads, int rank, Iterator tile, T (&items)[N], int valid_items)
{
    for (int i = 0; i < N; ++i) {
        const int index = place(arrangement, threads, N, rank, i);
        if (valid_items == WHOLE_TILE || index < valid_items) tile[index] = items[i];
    }
}

// CUB's algorithms for loads and stores, of blocks and warps, are numbered alike. BlockLoadAlgorithm stands for all.
template <class T, int N, class Group, int ALGORITHM> class Transfer {
    static constexpr Arrangement IN_THREADS = ALGORITHM == BLOCK_LOAD_STRIPED ? STRIPED : BLOCKED;
    static constexpr Arrangement IN_MEMORY = ALGORITHM == BLOCK_LOAD_TRANSPOSE        ? STRIPED
                                             : ALGORITHM == BLOCK_LOAD_WARP_TRANSPOSE ? WARP_STRIPED
                                                                                      : IN_THREADS;
    static constexpr bool EXCHANGES = IN_MEMORY != IN_THREADS;
    // Time slicing is chosen to save shared memory, so it goes straight to the tile, and keeps only the barrier.
    static constexpr bool WAITS = ALGORITHM == BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED;
    static_assert(IN_MEMORY != WARP_STRIPED || Group::SIZE % 32 == 0, "a warp-striped tile needs whole warps");
    using Exchanger = Exchange<T, N, Group>;

public:
    struct TempStorage { ::std::conditional_t<EXCHANGES, typename Exchanger::TempStorage, char> exchange; };

    __device__ Transfer() : storage(private_storage<TempStorage>()) {}
    __device__ Transfer(TempStorage& storage) : storage(storage) {}

    template <class Iterator> __device__ void Load(Iterator tile, T (&items)[N], int valid_items = WHOLE_TILE)
    {
        load(IN_MEMORY, Group::SIZE, Group::rank(), tile, items, valid_items);
        if constexpr (EXCHANGES) Exchanger(storage.exchange).rearrange(IN_MEMORY, IN_THREADS, items, items);
        if constexpr (WAITS) Group::sync();
    }

    template <class Iterator, class Default> __device__ void Load(Iterator tile, T (&items)[N], int valid_items, Default beyond)
    {
        for (int i = 0; i < N; ++i) items[i] = beyond;
        Load(tile, items, valid_items);
    }

    // As in CUB, an exchange leaves `items` rearranged.
    template <class Iterator> __device__ void Store(Iterator tile, T (&items)[N], int valid_items = WHOLE_TILE)
    {
        if constexpr (WAITS) Group::sync();
        if constexpr (EXCHANGES) Exchanger(storage.exchange).rearrange(IN_THREADS, IN_MEMORY, items, items);
        store(IN_MEMORY, Group::SIZE, Group::rank(), tile, items, valid_items);
    }

private:
    TempStorage& storage;
};

}  // namespace detail

template <class T, int BLOCK_DIM_X, int ITEMS_PER_THREAD, BlockLoadAlgorithm ALGORITHM = BLOCK_LOAD_DIRECT, int BLOCK_DIM_Y = 1,
          int BLOCK_DIM_Z = 1>
using BlockLoad = detail::Transfer<T, ITEMS_PER_THREAD, detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>, ALGORITHM>;

template <class T, int BLOCK_DIM_X, int ITEMS_PER_THREAD, BlockStoreAlgorithm ALGORITHM = BLOCK_STORE_DIRECT, int BLOCK_DIM_Y = 1,
          int BLOCK_DIM_Z = 1>
using BlockStore = detail::Transfer<T, ITEMS_PER_THREAD, detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>, ALGORITHM>;

template <class T, int ITEMS_PER_THREAD, WarpLoadAlgorithm ALGORITHM = WARP_LOAD_DIRECT, int LOGICAL_WARP_THREADS = 32>
using WarpLoad = detail::Transfer<T, ITEMS_PER_THREAD, detail::Warp<LOGICAL_WARP_THREADS>, ALGORITHM>;

template <class T, int ITEMS_PER_THREAD, WarpStoreAlgorithm ALGORITHM = WARP_STORE_DIRECT, int LOGICAL_WARP_THREADS = 32>
using WarpStore = detail::Transfer<T, ITEMS_PER_THREAD, detail::Warp<LOGICAL_WARP_THREADS>, ALGORITHM>;

template <class T, int N, class Iterator>
__device__ void LoadDirectBlocked(int rank, Iterator tile, T (&items)[N], int valid_items = detail::WHOLE_TILE)
{
    detail::load(detail::BLOCKED, 1, rank, tile, items, valid_items);
}
template <class T, class Default, int N, class Iterator>
__device__ void LoadDirectBlocked(int rank, Iterator tile, T (&items)[N], int valid_items, Default beyond)
{
    for (int i = 0; i < N; ++i) items[i] = beyond;
    detail::load(detail::BLOCKED, 1, rank, tile, items, valid_items);
}

template <int THREADS, class T, int N, class Iterator>
__device__ void LoadDirectStriped(int rank, Iterator tile, T (&items)[N], int valid_items = detail::WHOLE_TILE)
{
    detail::load(detail::STRIPED, THREADS, rank, tile, items, valid_items);
}
template <int THREADS, class T, class Default, int N, class Iterator>
__device__ void LoadDirectStriped(int rank, Iterator tile, T (&items)[N], int valid_items, Default beyond)
{
    for (int i = 0; i < N; ++i) items[i] = beyond;
    detail::load(detail::STRIPED, THREADS, rank, tile, items, valid_items);
}

template <class T, int N, class Iterator>
__device__ void LoadDirectWarpStriped(int rank, Iterator tile, T (&items)[N], int valid_items = detail::WHOLE_TILE)
{
    detail::load(detail::WARP_STRIPED, 32, rank, tile, items, valid_items);
}
template <class T, class Default, int N, class Iterator>
__device__ void LoadDirectWarpStriped(int rank, Iterator tile, T (&items)[N], int valid_items, Default beyond)
{
    for (int i = 0; i < N; ++i) items[i] = beyond;
    detail::load(detail::WARP_STRIPED, 32, rank, tile, items, valid_items);
}

template <class T, int N, class Iterator>
__device__ void StoreDirectBlocked(int rank, Iterator tile, T (&items)[N], int valid_items = detail::WHOLE_TILE)
{
    detail::store(detail::BLOCKED, 1, rank, tile, items, valid_items);
}

template <int THREADS, class T, int N, class Iterator>
__device__ void StoreDirectStriped(int rank, Iterator tile, T (&items)[N], int valid_items = detail::WHOLE_TILE)
{
    detail::store(detail::STRIPED, THREADS, rank, tile, items, valid_items);
}

template <class T, int N, class Iterator>
__device__ void StoreDirectWarpStriped(int rank, Iterator tile, T (&items)[N], int valid_items = detail::WHOLE_TILE)
{
    detail::store(detail::WARP_STRIPED, 32, rank, tile, items, valid_items);
}

template <class T, int N> __device__ void LoadDirectBlockedVectorized(int rank, const T* tile, T (&items)[N])
{
    LoadDirectBlocked(rank, tile, items);
}
template <class T, int N> __device__ void StoreDirectBlockedVectorized(int rank, T* tile, T (&items)[N])
{
    StoreDirectBlocked(rank, tile, items);
}

}  // namespace cub
