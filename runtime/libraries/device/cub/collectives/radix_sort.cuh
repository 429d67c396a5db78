// cub::BlockRadixSort. A radix sort is a stable sort by some of the keys' bits, so the merge sort gives the same result.
// The parameters that tune CUB's passes have no effect.
#pragma once

#include <cub/collectives/merge_sort.cuh>
#include <cub/collectives/block_scan.cuh>

namespace cub {
namespace detail {

// An unsigned number that is ordered as the key is. Both zeros are equal, and NaNs lie beyond the infinity of their sign.
template <class Key> __device__ auto radix_bits(Key key)
{
    using Bits = ::std::conditional_t<sizeof(Key) == 8, unsigned long long, unsigned>;
    constexpr Bits SIGN = Bits(1) << (8 * sizeof(Key) - 1);
    if constexpr (::std::is_floating_point<Key>::value) {
        Bits bits;
        if constexpr (sizeof(Key) == 8) bits = __double_as_longlong(key);
        else bits = __float_as_uint(key);
        return bits > SIGN ? ~bits : bits | SIGN;
    } else {
        return ::std::is_signed<Key>::value ? Bits(key) + SIGN : Bits(key);
    }
}

enum SortOrder { ASCENDING, DESCENDING };

template <SortOrder ORDER> struct ByBits {
    int begin_bit, end_bit;

    template <class Key> __device__ bool operator()(Key a, Key b) const
    {
        if (begin_bit >= end_bit) return false;
        return ORDER == ASCENDING ? field(radix_bits(a)) < field(radix_bits(b)) : field(radix_bits(b)) < field(radix_bits(a));
    }
    template <class Bits> __device__ Bits field(Bits bits) const
    {
        const int above = end_bit < 8 * (int)sizeof(Bits) ? 8 * (int)sizeof(Bits) - end_bit : 0;
        return bits << above >> above >> begin_bit;
    }
};

}  // namespace detail

template <class Key, int BLOCK_DIM_X, int ITEMS_PER_THREAD, class Value = NullType, int RADIX_BITS = 4,
          bool MEMOIZE_OUTER_SCAN = true, BlockScanAlgorithm INNER_SCAN_ALGORITHM = BLOCK_SCAN_WARP_SCANS, int SMEM_CONFIG = 1,
          int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1>
class BlockRadixSort {
    static_assert(::std::is_arithmetic<Key>::value && sizeof(Key) <= 8,
                  "portproof's cub::BlockRadixSort takes only integers of up to 64 bits, floats and doubles as keys");
    static constexpr int N = ITEMS_PER_THREAD, TILE = BLOCK_DIM_X * BLOCK_DIM_Y * BLOCK_DIM_Z * N, KEY_BITS = 8 * sizeof(Key);
    using Sorter = BlockMergeSort<Key, BLOCK_DIM_X, N, Value, BLOCK_DIM_Y, BLOCK_DIM_Z>;
    using Ascending = detail::ByBits<detail::ASCENDING>;
    using Descending = detail::ByBits<detail::DESCENDING>;

public:
    using TempStorage = typename Sorter::TempStorage;

    __device__ BlockRadixSort() {}
    __device__ BlockRadixSort(TempStorage& storage) : sorter(storage) {}

    __device__ void Sort(Key (&keys)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::BLOCKED, keys, Ascending{begin_bit, end_bit}, TILE);
    }
    __device__ void Sort(Key (&keys)[N], Value (&values)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::BLOCKED, keys, values, Ascending{begin_bit, end_bit}, TILE);
    }

    __device__ void SortDescending(Key (&keys)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::BLOCKED, keys, Descending{begin_bit, end_bit}, TILE);
    }
    __device__ void SortDescending(Key (&keys)[N], Value (&values)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::BLOCKED, keys, values, Descending{begin_bit, end_bit}, TILE);
    }

    __device__ void SortBlockedToStriped(Key (&keys)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::STRIPED, keys, Ascending{begin_bit, end_bit}, TILE);
    }
    __device__ void SortBlockedToStriped(Key (&keys)[N], Value (&values)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::STRIPED, keys, values, Ascending{begin_bit, end_bit}, TILE);
    }

    __device__ void SortDescendingBlockedToStriped(Key (&keys)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::STRIPED, keys, Descending{begin_bit, end_bit}, TILE);
    }
    __device__ void SortDescendingBlockedToStriped(Key (&keys)[N], Value (&values)[N], int begin_bit = 0, int end_bit = KEY_BITS)
    {
        sorter.sort(detail::STRIPED, keys, values, Descending{begin_bit, end_bit}, TILE);
    }

private:
    Sorter sorter;
};

}  // namespace cub
