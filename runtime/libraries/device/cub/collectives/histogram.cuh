// cub::BlockHistogram. Both algorithms count with atomics, in shared or global memory.
#pragma once

#include <cub/collectives/groups.cuh>

namespace cub {

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

template <class T, int BLOCK_DIM_X, int ITEMS_PER_THREAD, int BINS, BlockHistogramAlgorithm ALGORITHM = BLOCK_HISTO_SORT,
          int BLOCK_DIM_Y = 1, int BLOCK_DIM_Z = 1>
class BlockHistogram {
    using Block = detail::Block<BLOCK_DIM_X, BLOCK_DIM_Y, BLOCK_DIM_Z>;

public:
    struct TempStorage { char unused; };

    __device__ BlockHistogram() {}
    __device__ BlockHistogram(TempStorage&) {}

    template <class Counter> __device__ void InitHistogram(Counter* histogram)
    {
        for (int bin = Block::rank(); bin < BINS; bin += Block::SIZE) histogram[bin] = 0;
    }

    template <class Counter> __device__ void Composite(T (&items)[ITEMS_PER_THREAD], Counter* histogram)
    {
        // When CUB sorts, the thread that cleared a bin is the one that adds to it, and callers need no barrier on either side.
        if constexpr (ALGORITHM == BLOCK_HISTO_SORT) __syncthreads();
        for (int i = 0; i < ITEMS_PER_THREAD; ++i) atomicAdd(histogram + items[i], Counter(1));
        if constexpr (ALGORITHM == BLOCK_HISTO_SORT) __syncthreads();
    }

    template <class Counter> __device__ void Histogram(T (&items)[ITEMS_PER_THREAD], Counter* histogram)
    {
        InitHistogram(histogram);
        __syncthreads();
        Composite(items, histogram);
    }
};

}  // namespace cub
