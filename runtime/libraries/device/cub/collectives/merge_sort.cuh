// cub::BlockMergeSort and cub::WarpMergeSort: a stable sort of a blocked tile, which BlockRadixSort uses too.
//
// Keys stay with their threads, and only their ranks change. Each pass writes the keys to shared memory by rank, where they
// form sorted runs, and merges neighbouring runs: a key's new rank is its place in its own run, plus the number of keys of
// the other run that go before it, which a binary search finds. In the runs [2 5] [1 5], the first 5 has place 1 and follows
// one key of the other run, so its rank is 2. At the end, keys and values are sent to their ranks.
#pragma once

#include <cub/collectives/exchange.cuh>

namespace cub {
namespace detail {

template <class Key, class Value, int N, class Group> class MergeSort {
    static constexpr int TILE = Group::SIZE * N;

public:
    union TempStorage {
        Slots<Key, TILE> keys;
        Slots<Value, TILE> values;
    };

    __device__ MergeSort() : storage(private_storage<TempStorage>()) {}
    __device__ MergeSort(TempStorage& storage) : storage(storage) {}

    // Sorts the first `count` keys, and leaves the others in their places.
    template <class Less> __device__ void sort(Arrangement to, Key (&keys)[N], Less less, int count)
    {
        int ranks[N];
        find_ranks(keys, ranks, less, count);
        send(to, keys, ranks, storage.keys.data());
    }
    template <class Less> __device__ void sort(Arrangement to, Key (&keys)[N], Value (&values)[N], Less less, int count)
    {
        int ranks[N];
        find_ranks(keys, ranks, less, count);
        send(to, keys, ranks, storage.keys.data());
        if constexpr (!::std::is_same<Value, NullType>::value) send(to, values, ranks, storage.values.data());
    }

    template <class Less> __device__ void Sort(Key (&keys)[N], Less less) { sort(BLOCKED, keys, less, TILE); }
    template <class Less> __device__ void Sort(Key (&keys)[N], Value (&values)[N], Less less)
    {
        sort(BLOCKED, keys, values, less, TILE);
    }
    template <class Less> __device__ void Sort(Key (&keys)[N], Less less, int valid_items, Key beyond)
    {
        fill(keys, valid_items, beyond);
        sort(BLOCKED, keys, less, valid_items < TILE ? valid_items : TILE);
    }
    template <class Less> __device__ void Sort(Key (&keys)[N], Value (&values)[N], Less less, int valid_items, Key beyond)
    {
        fill(keys, valid_items, beyond);
        sort(BLOCKED, keys, values, less, valid_items < TILE ? valid_items : TILE);
    }
    template <class... Arguments> __device__ void StableSort(Arguments&&... arguments) { Sort(arguments...); }

private:
    TempStorage& storage;

    __device__ static void fill(Key (&keys)[N], int valid_items, Key beyond)
    {
        for (int i = 0; i < N; ++i) {
            if (Group::rank() * N + i >= valid_items) keys[i] = beyond;
        }
    }

    template <class Less> __device__ void find_ranks(Key (&keys)[N], int (&ranks)[N], Less less, int count)
    {
        Key* tile = storage.keys.data();
        for (int i = 0; i < N; ++i) ranks[i] = Group::rank() * N + i;
        for (int width = 1; width < TILE; width *= 2) {
            for (int i = 0; i < N; ++i) tile[ranks[i]] = keys[i];
            Group::sync();
            for (int i = 0; i < N; ++i) {
                if (ranks[i] < count) ranks[i] = merged_rank(keys[i], ranks[i], width, less, count);
            }
            Group::sync();
        }
    }

    template <class Less> __device__ int merged_rank(Key key, int rank, int width, Less less, int count)
    {
        const bool is_left = (rank & width) == 0;
        const int other_run = (rank & -width) ^ width;
        int low = other_run, high = other_run + width < count ? other_run + width : count;
        while (low < high) {
            const int middle = (low + high) / 2;
            Key other = storage.keys.data()[middle];
            // Of equal keys, those of the left run go first.
            const bool goes_before = is_left ? less(other, key) : !less(key, other);
            if (goes_before) low = middle + 1;
            else high = middle;
        }
        return (rank & ~width) + low - other_run;
    }

    template <class T> __device__ static void send(Arrangement to, T (&items)[N], const int (&ranks)[N], T* tile)
    {
        for (int i = 0; i < N; ++i) tile[ranks[i]] = items[i];
        Group::sync();
        for (int i = 0; i < N; ++i) items[i] = tile[place(to, Group::SIZE, N, Group::rank(), i)];
        Group::sync();
    }
};

}  // namespace detail

template <class Key, int BLOCK_DIM_X, int ITEMS_PER_THREAD, class Value = NullType, int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1>
using BlockMergeSort = detail::MergeSort<Key, Value, ITEMS_PER_THREAD, detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>>;

template <class Key, int ITEMS_PER_THREAD, int LOGICAL_WARP_THREADS = 32, class Value = NullType>
using WarpMergeSort = detail::MergeSort<Key, Value, ITEMS_PER_THREAD, detail::Warp<LOGICAL_WARP_THREADS>>;

}  // namespace cub
