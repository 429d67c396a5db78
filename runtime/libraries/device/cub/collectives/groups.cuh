// A thread's place in its block and warp, and shuffles of any type.
#pragma once

#include <cub/util_type.cuh>

namespace cub {

__device__ inline int RowMajorTid(int block_dim_x, int block_dim_y, int block_dim_z)
{
    int rank = threadIdx.x;
    if (block_dim_y > 1) rank += threadIdx.y * block_dim_x;
    if (block_dim_z > 1) rank += threadIdx.z * block_dim_x * block_dim_y;
    return rank;
}

__device__ inline unsigned LaneId() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32; }
__device__ inline unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
__device__ inline unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
__device__ inline unsigned LaneMaskGt() { return ~LaneMaskLe(); }
__device__ inline unsigned LaneMaskGe() { return ~LaneMaskLt(); }

// The lanes of a logical warp. If its size is no power of two, a warp holds only one.
template <int LANES> __host__ __device__ unsigned WarpMask(unsigned logical_warp)
{
    const unsigned lanes = 0xffffffffu >> (32 - LANES);
    return LANES < 32 && PowerOfTwo<LANES>::VALUE ? lanes << (logical_warp * LANES) : lanes;
}

template <int LANES, class T> __device__ T ShuffleIndex(T input, int source_lane, unsigned member_mask)
{
    constexpr int WIDTH = PowerOfTwo<LANES>::VALUE ? LANES : 32;
    if constexpr (::std::is_arithmetic<T>::value) {
        return (T)__shfl_sync(member_mask, +input, source_lane, WIDTH);
    } else {
        constexpr int WORDS = (sizeof(T) + 3) / 4;
        unsigned words[WORDS] = {};
        memcpy(words, &input, sizeof(T));
        for (int i = 0; i < WORDS; ++i) words[i] = __shfl_sync(member_mask, words[i], source_lane, WIDTH);
        memcpy((void*)&input, words, sizeof(T));
        return input;
    }
}

// A lane whose source is before `first_lane` keeps its own input.
template <int LANES, class T> __device__ T ShuffleUp(T input, int offset, int first_lane, unsigned member_mask)
{
    const int lane = LaneId() % LANES;
    return ShuffleIndex<LANES>(input, lane - offset >= first_lane ? lane - offset : lane, member_mask);
}

// A lane whose source is after `last_lane` keeps its own input.
template <int LANES, class T> __device__ T ShuffleDown(T input, int offset, int last_lane, unsigned member_mask)
{
    const int lane = LaneId() % LANES;
    const bool has_source = lane + offset <= last_lane && lane + offset < LANES;
    return ShuffleIndex<LANES>(input, has_source ? lane + offset : lane, member_mask);
}

namespace detail {

// The two kinds of group that work together. What blocks and warps do alike is written once, for either.
template <int X, int Y, int Z> struct Block {
    static constexpr int SIZE = X * Y * Z;
    __device__ static int rank() { return RowMajorTid(X, Y, Z); }
    __device__ static void sync() { __syncthreads(); }
};

template <int LANES> struct Warp {
    static_assert(LANES >= 1 && LANES <= 32, "a logical warp has 1 to 32 threads");
    static constexpr int SIZE = LANES;
    __device__ static int rank() { return LaneId() % LANES; }
    __device__ static unsigned mask() { return WarpMask<LANES>(LaneId() / LANES); }
    __device__ static void sync() { __syncwarp(mask()); }
};

// The shared memory of a collective that is given none.
template <class Storage> __device__ Storage& private_storage()
{
    __shared__ Storage storage;
    return storage;
}

}  // namespace detail
}  // namespace cub
