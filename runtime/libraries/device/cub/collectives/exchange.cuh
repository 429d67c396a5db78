// cub::BlockExchange and cub::WarpExchange, which move a tile's items between threads through shared memory.
// A tile has three arrangements. With two threads of three items, and a warp as large as the group:
//
//   blocked                    thread 0 has items 0 1 2, thread 1 has 3 4 5
//   striped, and warp-striped  thread 0 has items 0 2 4, thread 1 has 1 3 5
//
// In a larger group, warp-striped gives each warp a blocked share of the tile, and stripes that.
#pragma once

#include <cub/collectives/groups.cuh>

namespace cub {

namespace detail {

enum Arrangement { BLOCKED, STRIPED, WARP_STRIPED };

// Where a thread's item is in the tile.
__device__ inline int place(Arrangement arrangement, int threads, int items_per_thread, int rank, int item)
{
    if (arrangement == BLOCKED) return rank * items_per_thread + item;
    if (arrangement == STRIPED || threads < 32) return item * threads + rank;
    return rank / 32 * 32 * items_per_thread + item * 32 + rank % 32;
}

template <class T, int N, class Group> class Exchange {
    // A gap after each 32 items spreads a blocked arrangement over the banks of a GPU's shared memory.
    static constexpr bool HAS_GAPS = N > 4 && PowerOfTwo<N>::VALUE;
    static constexpr int TILE = Group::SIZE * N;
    static constexpr bool HAS_WHOLE_WARPS = Group::SIZE % 32 == 0 || Group::SIZE < 32;

public:
    struct TempStorage { Slots<T, HAS_GAPS ? TILE + TILE / 32 : TILE> tile; };

    __device__ Exchange() : tile(private_storage<TempStorage>().tile.data()) {}
    __device__ Exchange(TempStorage& storage) : tile(storage.tile.data()) {}

    template <class U> __device__ void rearrange(Arrangement from, Arrangement to, const T (&input)[N], U (&output)[N])
    {
        for (int i = 0; i < N; ++i) at(place(from, Group::SIZE, N, Group::rank(), i)) = input[i];
        collect(to, output);
    }

    template <class U> __device__ void BlockedToStriped(const T (&in)[N], U (&out)[N]) { rearrange(BLOCKED, STRIPED, in, out); }
    template <class U> __device__ void StripedToBlocked(const T (&in)[N], U (&out)[N]) { rearrange(STRIPED, BLOCKED, in, out); }
    template <class U> __device__ void BlockedToWarpStriped(const T (&in)[N], U (&out)[N])
    {
        static_assert(HAS_WHOLE_WARPS, "a warp-striped tile needs whole warps");
        rearrange(BLOCKED, WARP_STRIPED, in, out);
    }
    template <class U> __device__ void WarpStripedToBlocked(const T (&in)[N], U (&out)[N])
    {
        static_assert(HAS_WHOLE_WARPS, "a warp-striped tile needs whole warps");
        rearrange(WARP_STRIPED, BLOCKED, in, out);
    }

    template <class U, class Rank> __device__ void ScatterToBlocked(const T (&in)[N], U (&out)[N], Rank (&ranks)[N])
    {
        for (int i = 0; i < N; ++i) at(ranks[i]) = in[i];
        collect(BLOCKED, out);
    }
    template <class U, class Rank> __device__ void ScatterToStriped(const T (&in)[N], U (&out)[N], Rank (&ranks)[N])
    {
        for (int i = 0; i < N; ++i) at(ranks[i]) = in[i];
        collect(STRIPED, out);
    }
    // An item with a negative rank is left out.
    template <class U, class Rank> __device__ void ScatterToStripedGuarded(const T (&in)[N], U (&out)[N], Rank (&ranks)[N])
    {
        for (int i = 0; i < N; ++i) {
            if (ranks[i] >= 0) at(ranks[i]) = in[i];
        }
        collect(STRIPED, out);
    }
    template <class U, class Rank, class Flag>
    __device__ void ScatterToStripedFlagged(const T (&in)[N], U (&out)[N], Rank (&ranks)[N], Flag (&is_valid)[N])
    {
        for (int i = 0; i < N; ++i) {
            if (is_valid[i]) at(ranks[i]) = in[i];
        }
        collect(STRIPED, out);
    }

    // The same, in place.
    __device__ void BlockedToStriped(T (&items)[N]) { BlockedToStriped(items, items); }
    __device__ void StripedToBlocked(T (&items)[N]) { StripedToBlocked(items, items); }
    __device__ void BlockedToWarpStriped(T (&items)[N]) { BlockedToWarpStriped(items, items); }
    __device__ void WarpStripedToBlocked(T (&items)[N]) { WarpStripedToBlocked(items, items); }
    template <class Rank> __device__ void ScatterToBlocked(T (&items)[N], Rank (&ranks)[N])
    {
        ScatterToBlocked(items, items, ranks);
    }
    template <class Rank> __device__ void ScatterToStriped(T (&items)[N], Rank (&ranks)[N])
    {
        ScatterToStriped(items, items, ranks);
    }
    template <class Rank> __device__ void ScatterToStripedGuarded(T (&items)[N], Rank (&ranks)[N])
    {
        ScatterToStripedGuarded(items, items, ranks);
    }
    template <class Rank, class Flag>
    __device__ void ScatterToStripedFlagged(T (&items)[N], Rank (&ranks)[N], Flag (&is_valid)[N])
    {
        ScatterToStripedFlagged(items, items, ranks, is_valid);
    }

private:
    T* tile;

    __device__ T& at(int index) { return tile[HAS_GAPS ? index + index / 32 : index]; }

    template <class U> __device__ void collect(Arrangement to, U (&output)[N])
    {
        Group::sync();
        for (int i = 0; i < N; ++i) output[i] = at(place(to, Group::SIZE, N, Group::rank(), i));
        Group::sync();
    }
};

}  // namespace detail

// Time slicing would only save shared memory.
template <class T, int BLOCK_DIM_X, int ITEMS_PER_THREAD, bool WARP_TIME_SLICING = false, int BLOCK_DIM_Y = 1,
          int BLOCK_DIM_Z = 1>
using BlockExchange = detail::Exchange<T, ITEMS_PER_THREAD, detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>>;

enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };

namespace detail {

// The exchange that needs no shared memory, so that all warps may be given the same TempStorage.
template <class T, int N, int LANES> struct ExchangeByShuffles {
    struct TempStorage { char unused; };

    __device__ ExchangeByShuffles(TempStorage&) {}

    template <class U> __device__ void BlockedToStriped(const T (&in)[N], U (&out)[N]) { rearrange(BLOCKED, STRIPED, in, out); }
    template <class U> __device__ void StripedToBlocked(const T (&in)[N], U (&out)[N]) { rearrange(STRIPED, BLOCKED, in, out); }

    // Every item is shown to all lanes, and the one that wants it keeps it.
    template <class U> __device__ void rearrange(Arrangement from, Arrangement to, const T (&input)[N], U (&output)[N])
    {
        T kept[N];
        for (int i = 0; i < N; ++i) {
            const int wanted = place(to, LANES, N, Warp<LANES>::rank(), i);
            const int owner = from == BLOCKED ? wanted / N : wanted % LANES;
            for (int item = 0; item < N; ++item) {
                const T shown = ShuffleIndex<LANES>(input[item], owner, Warp<LANES>::mask());
                if (place(from, LANES, N, owner, item) == wanted) kept[i] = shown;
            }
        }
        for (int i = 0; i < N; ++i) output[i] = kept[i];
    }
};

}  // namespace detail

template <class T, int ITEMS_PER_THREAD, int LOGICAL_WARP_THREADS = 32, WarpExchangeAlgorithm ALGORITHM = WARP_EXCHANGE_SMEM>
using WarpExchange = ::std::conditional_t<ALGORITHM == WARP_EXCHANGE_SMEM,
                                          detail::Exchange<T, ITEMS_PER_THREAD, detail::Warp<LOGICAL_WARP_THREADS>>,
                                          detail::ExchangeByShuffles<T, ITEMS_PER_THREAD, LOGICAL_WARP_THREADS>>;

}  // namespace cub
