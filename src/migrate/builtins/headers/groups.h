// Cooperative groups: the block, its tiles of up to a warp, and the grid's indices.
#pragma once
namespace cooperative_groups {
__device__ inline unsigned __block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned __rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ inline unsigned __first_lane(unsigned size) { return __rank_in_block() % 32 / size * size; }
__device__ inline unsigned __tile_mask(unsigned size) { return 0xffffffffu >> (32 - size) << __first_lane(size); }

struct thread_block {
    __device__ void sync() const { __syncthreads(); }
    __device__ unsigned size() const { return __block_threads(); }
    __device__ unsigned num_threads() const { return __block_threads(); }
    __device__ unsigned thread_rank() const { return __rank_in_block(); }
    __device__ dim3 group_index() const { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ dim3 thread_index() const { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    __device__ dim3 group_dim() const { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    __device__ dim3 dim_threads() const { return dim3(blockDim.x, blockDim.y, blockDim.z); }
};
__device__ inline thread_block this_thread_block() { thread_block block; return block; }

struct grid_group {
    __device__ unsigned long long num_blocks() const { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    __device__ unsigned long long block_rank() const { return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    __device__ unsigned long long size() const { return num_blocks() * __block_threads(); }
    __device__ unsigned long long num_threads() const { return size(); }
    __device__ unsigned long long thread_rank() const { return block_rank() * __block_threads() + __rank_in_block(); }
    __device__ dim3 group_dim() const { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    __device__ dim3 dim_blocks() const { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    __device__ dim3 block_index() const { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ void sync() const;
};
__device__ inline grid_group this_grid() { grid_group grid; return grid; }

// A tile moves values of other types too, which CUDA's own shuffles do not.
namespace details {
using ::__shfl_sync, ::__shfl_up_sync, ::__shfl_down_sync, ::__shfl_xor_sync;
template <class T> __device__ std::enable_if_t<std::is_class_v<T> && sizeof(T) % 4 == 0, T> __shfl_sync(unsigned mask, T value, int lane, int width)
{
    unsigned words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    for (unsigned i = 0; i < sizeof(T) / 4; ++i) words[i] = __shfl_sync(mask, words[i], lane, width);
    memcpy(&value, words, sizeof(T));
    return value;
}
template <class T> __device__ std::enable_if_t<std::is_class_v<T> && sizeof(T) % 4 == 0, T> __shfl_up_sync(unsigned mask, T value, unsigned lane, int width)
{
    unsigned words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    for (unsigned i = 0; i < sizeof(T) / 4; ++i) words[i] = __shfl_up_sync(mask, words[i], lane, width);
    memcpy(&value, words, sizeof(T));
    return value;
}
template <class T> __device__ std::enable_if_t<std::is_class_v<T> && sizeof(T) % 4 == 0, T> __shfl_down_sync(unsigned mask, T value, unsigned lane, int width)
{
    unsigned words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    for (unsigned i = 0; i < sizeof(T) / 4; ++i) words[i] = __shfl_down_sync(mask, words[i], lane, width);
    memcpy(&value, words, sizeof(T));
    return value;
}
template <class T> __device__ std::enable_if_t<std::is_class_v<T> && sizeof(T) % 4 == 0, T> __shfl_xor_sync(unsigned mask, T value, int lane, int width)
{
    unsigned words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    for (unsigned i = 0; i < sizeof(T) / 4; ++i) words[i] = __shfl_xor_sync(mask, words[i], lane, width);
    memcpy(&value, words, sizeof(T));
    return value;
}
}  // namespace details

template <unsigned Size> struct __tile {
    static_assert(Size <= 32, "a tile of more than one warp cannot be migrated");
    unsigned parent_threads;
    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }
    __device__ void sync() const { __syncwarp(__tile_mask(Size)); }
    __device__ unsigned thread_rank() const { return __rank_in_block() % Size; }
    __device__ unsigned meta_group_size() const { return (parent_threads + Size - 1) / Size; }
    __device__ unsigned meta_group_rank() const { return __rank_in_block() % parent_threads / Size; }
    template <class T> __device__ T shfl(T value, int lane) const { return details::__shfl_sync(__tile_mask(Size), value, lane, Size); }
    template <class T> __device__ T shfl_up(T value, unsigned by) const { return details::__shfl_up_sync(__tile_mask(Size), value, by, Size); }
    template <class T> __device__ T shfl_down(T value, unsigned by) const { return details::__shfl_down_sync(__tile_mask(Size), value, by, Size); }
    template <class T> __device__ T shfl_xor(T value, unsigned with) const { return details::__shfl_xor_sync(__tile_mask(Size), value, with, Size); }
    __device__ unsigned ballot(int vote) const { return (__ballot_sync(__tile_mask(Size), vote) & __tile_mask(Size)) >> __first_lane(Size); }
    __device__ int any(int vote) const { return ballot(vote) != 0; }
    __device__ int all(int vote) const { return ballot(vote) == 0xffffffffu >> (32 - Size); }
    template <class T> __device__ unsigned match_any(T value) const { return __match_any_sync(__tile_mask(Size), value) >> __first_lane(Size); }
    template <class T> __device__ unsigned match_all(T value, int& all_match) const { return __match_all_sync(__tile_mask(Size), value, &all_match) >> __first_lane(Size); }
};
template <unsigned Size, class Parent = void> using thread_block_tile = __tile<Size>;

template <unsigned Size, class Parent> __device__ thread_block_tile<Size> tiled_partition(Parent parent)
{
    thread_block_tile<Size> tile;
    tile.parent_threads = parent.size();
    return tile;
}
__device__ inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

// A group whose kind is known only at run time.
struct thread_group {
    unsigned tile_threads;  // 0 for the whole block.
    __device__ thread_group(thread_block block) { tile_threads = 0; }
    template <unsigned Size> __device__ thread_group(__tile<Size> tile) { tile_threads = Size; }
    __device__ unsigned long long size() const { return tile_threads ? tile_threads : __block_threads(); }
    __device__ unsigned long long num_threads() const { return size(); }
    __device__ unsigned long long thread_rank() const { return __rank_in_block() % size(); }
    __device__ void sync() const
    {
        if (tile_threads) __syncwarp(__tile_mask(tile_threads));
        else __syncthreads();
    }
};
__device__ inline thread_group tiled_partition(thread_group parent, unsigned size)
{
    parent.tile_threads = size;
    return parent;
}

template <class Group> __device__ void sync(Group group) { group.sync(); }
template <class Group> __device__ auto thread_rank(Group group) { return group.thread_rank(); }
template <class Group> __device__ auto group_size(Group group) { return group.size(); }

template <class T> struct plus { __device__ T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { __device__ T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { __device__ T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { __device__ T operator()(T a, T b) const { return a ^ b; } };

// A butterfly from the widest distance down, which is the order in which the GPU rounds.
template <unsigned Size, class T, class Combine> __device__ auto reduce(__tile<Size> tile, T value, Combine combine)
{
    decltype(combine(value, value)) result = value;
    for (unsigned distance = Size / 2; distance > 0; distance /= 2) {
        decltype(result) other = tile.shfl_xor(result, distance);
        result = combine(result, other);
    }
    return result;
}

// The lanes that are at one place together. CUDA promises no more than that the caller is among them.
struct coalesced_group {
    unsigned mask;
    __device__ void sync() const { __syncwarp(mask); }
    __device__ unsigned size() const { return __popc(mask); }
    __device__ unsigned num_threads() const { return __popc(mask); }
    __device__ unsigned thread_rank() const { return __popc(mask & (1u << __own_lane()) - 1); }
    __device__ int any(int vote) const { return __any_sync(mask, vote); }
    __device__ int all(int vote) const { return __all_sync(mask, vote); }
    template <class T> __device__ T shfl(T value, unsigned rank) const
    {
        unsigned rest = mask;
        for (unsigned skipped = 0; skipped < rank % size(); ++skipped) rest &= rest - 1;
        return details::__shfl_sync(mask, value, __ffs(rest) - 1, 32);
    }
    // From here on, functions are declared so that a refusal can name them.
    __device__ unsigned ballot(int vote) const;
    template <class T> __device__ T shfl_up(T value, unsigned by) const;
    template <class T> __device__ T shfl_down(T value, unsigned by) const;
};
__device__ inline coalesced_group coalesced_threads()
{
    coalesced_group group;
    group.mask = __activemask();
    return group;
}
template <class Group> __device__ coalesced_group binary_partition(Group group, bool side);
template <class Group> __device__ coalesced_group labeled_partition(Group group, int label);
template <class T, class Combine> __device__ T reduce(coalesced_group group, T value, Combine combine);
template <class Group, class T, class... Combine> __device__ T inclusive_scan(Group group, T value, Combine... combine);
template <class Group, class T, class... Combine> __device__ T exclusive_scan(Group group, T value, Combine... combine);
template <class... T> __device__ void memcpy_async(T... arguments);
template <class Group> __device__ void wait(Group group);
}  // namespace cooperative_groups
