// Cooperative groups: the block, its tiles of up to a warp, and the grid's indices.
namespace cooperative_groups {

class thread_group {
protected:
    unsigned tile_;  // Threads in the tile, or 0 for the whole block.
    PORTPROOF_INLINE unsigned first_lane() const { return portproof::lane() & -tile_; }
    PORTPROOF_INLINE unsigned lanes() const { return ~0u >> (32 - tile_) << first_lane(); }

public:
    PORTPROOF_INLINE explicit thread_group(unsigned tile) : tile_(tile) {
        if (tile > 32 || (tile & (tile - 1))) portproof::decline("a tile's size is not a power of two from 1 to 32");
        if (tile != 0 && portproof::block_threads() % tile != 0) portproof::decline("a block is not a whole number of tiles");
    }
    PORTPROOF_INLINE unsigned long long size() const { return tile_ ? tile_ : portproof::block_threads(); }
    PORTPROOF_INLINE unsigned long long num_threads() const { return size(); }
    PORTPROOF_INLINE unsigned long long thread_rank() const { return portproof::thread_rank() % size(); }
    PORTPROOF_INLINE void sync(unsigned line = __builtin_LINE()) const { tile_ ? __syncwarp(lanes()) : portproof::barrier(~line); }
};

struct thread_block : thread_group {
    PORTPROOF_INLINE thread_block() : thread_group(0) {}
    PORTPROOF_INLINE static void sync(unsigned line = __builtin_LINE()) { portproof::barrier(~line); }
    PORTPROOF_INLINE static unsigned size() { return portproof::block_threads(); }
    PORTPROOF_INLINE static unsigned num_threads() { return size(); }
    PORTPROOF_INLINE static unsigned thread_rank() { return portproof::thread_rank(); }
    PORTPROOF_INLINE static dim3 group_index() { return blockIdx; }
    PORTPROOF_INLINE static dim3 thread_index() { return threadIdx; }
    PORTPROOF_INLINE static dim3 group_dim() { return blockDim; }
    PORTPROOF_INLINE static dim3 dim_threads() { return blockDim; }
};
PORTPROOF_INLINE thread_block this_thread_block() { return {}; }

struct grid_group {
    using Count = unsigned long long;
    PORTPROOF_INLINE static Count num_blocks() { return Count(gridDim.x) * gridDim.y * gridDim.z; }
    PORTPROOF_INLINE static Count block_rank() { return (Count(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    PORTPROOF_INLINE static Count size() { return num_blocks() * portproof::block_threads(); }
    PORTPROOF_INLINE static Count num_threads() { return size(); }
    PORTPROOF_INLINE static Count thread_rank() { return block_rank() * portproof::block_threads() + portproof::thread_rank(); }
    PORTPROOF_INLINE static dim3 group_dim() { return gridDim; }
    PORTPROOF_INLINE static dim3 dim_blocks() { return gridDim; }
    PORTPROOF_INLINE static dim3 block_index() { return blockIdx; }
    PORTPROOF_INLINE static void sync(unsigned = 0) { portproof::decline("a barrier across the grid is not played"); }
};
PORTPROOF_INLINE grid_group this_grid() { return {}; }

template <unsigned Size, class Parent = void> class thread_block_tile : public thread_group {
    template <unsigned, class> friend class thread_block_tile;
    unsigned parent_threads_;

    template <class T> PORTPROOF_INLINE T shuffle(portproof::Operation operation, T value, unsigned operand) const {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        __builtin_memcpy(words, &value, sizeof(T));
        for (unsigned& word : words) word = portproof::shuffle(operation, lanes(), word, operand, Size);
        __builtin_memcpy(&value, words, sizeof(T));
        return value;
    }

public:
    PORTPROOF_INLINE explicit thread_block_tile(unsigned parent_threads) : thread_group(Size), parent_threads_(parent_threads) {}
    template <class Other> PORTPROOF_INLINE thread_block_tile(const thread_block_tile<Size, Other>& other) : thread_block_tile(other.parent_threads_) {}
    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }
    PORTPROOF_INLINE static unsigned thread_rank() { return portproof::thread_rank() % Size; }
    PORTPROOF_INLINE unsigned meta_group_size() const { return parent_threads_ / Size; }
    PORTPROOF_INLINE unsigned meta_group_rank() const { return portproof::thread_rank() % parent_threads_ / Size; }
    template <class T> PORTPROOF_INLINE T shfl(T value, int from) const { return shuffle(portproof::kShuffle, value, from); }
    template <class T> PORTPROOF_INLINE T shfl_up(T value, unsigned by) const { return shuffle(portproof::kShuffleUp, value, by); }
    template <class T> PORTPROOF_INLINE T shfl_down(T value, unsigned by) const { return shuffle(portproof::kShuffleDown, value, by); }
    template <class T> PORTPROOF_INLINE T shfl_xor(T value, unsigned with) const { return shuffle(portproof::kShuffleXor, value, with); }
    PORTPROOF_INLINE unsigned ballot(int vote) const { return __ballot_sync(lanes(), vote) >> first_lane(); }
    PORTPROOF_INLINE int any(int vote) const { return ballot(vote) != 0; }
    PORTPROOF_INLINE int all(int vote) const { return ballot(vote) == lanes() >> first_lane(); }
    template <class T> PORTPROOF_INLINE unsigned match_any(T value) const { return __match_any_sync(lanes(), value) >> first_lane(); }
    template <class T> PORTPROOF_INLINE unsigned match_all(T value, int& all_match) const { return __match_all_sync(lanes(), value, &all_match) >> first_lane(); }
};

template <unsigned Size, class Parent> PORTPROOF_INLINE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) { return thread_block_tile<Size, Parent>(parent.size()); }
PORTPROOF_INLINE thread_group tiled_partition(const thread_group&, unsigned size) { return thread_group(size ? size : ~0u); }
PORTPROOF_INLINE thread_block_tile<1> this_thread() { return thread_block_tile<1>(portproof::block_threads()); }
template <class Group> PORTPROOF_INLINE void sync(const Group& group, unsigned line = __builtin_LINE()) { group.sync(line); }
template <class Group> PORTPROOF_INLINE auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> PORTPROOF_INLINE auto group_size(const Group& group) { return group.size(); }

#define PORTPROOF_COMBINER(name, ...) template <class T> struct name { PORTPROOF_INLINE T operator()(T a, T b) const { return __VA_ARGS__; } };
PORTPROOF_COMBINER(plus, a + b) PORTPROOF_COMBINER(less, b < a ? b : a) PORTPROOF_COMBINER(greater, a < b ? b : a)
PORTPROOF_COMBINER(bit_and, a & b) PORTPROOF_COMBINER(bit_or, a | b) PORTPROOF_COMBINER(bit_xor, a ^ b)

// A butterfly from the widest distance down, which is the order in which the GPU rounds.
template <unsigned Size, class Parent, class T, class Combine> PORTPROOF_INLINE auto reduce(const thread_block_tile<Size, Parent>& tile, T value, Combine combine) {
    decltype(combine(value, value)) result = value;
    for (unsigned distance = Size / 2; distance > 0; distance /= 2) result = combine(result, tile.shfl_xor(result, distance));
    return result;
}

}  // namespace cooperative_groups
