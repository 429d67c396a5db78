// Warp operations. Each is a meeting at which every lane learns what the others brought.
namespace portproof {
// Lanes meet only in the same operation. block.rs knows the first two by number.
enum Operation : unsigned { kSyncWarp, kActiveMask, kShuffle, kShuffleUp, kShuffleDown, kShuffleXor, kBallot, kAll, kAny, kUniform, kMatchAny, kMatchAll, kReduce };

// The answer holds 32 values, then the mask of the lanes that came. It lasts until this thread waits again.
PORTPROOF_OPAQUE inline const u64* meet(Operation operation, unsigned mask, u64 value) {
    return hooks.meet(Waiting().rank, operation, mask, value, PORTPROOF_CALLER);
}
__attribute__((no_sanitize("thread"))) inline u64 brought(const u64* meeting, unsigned lane) { return meeting[lane]; }

struct Meeting {
    const u64* values;
    unsigned present;
    PORTPROOF_INLINE Meeting(Operation operation, unsigned mask, u64 value) : values(meet(operation, mask, value)), present(brought(values, 32) & mask) {}
    PORTPROOF_INLINE unsigned lanes_with(u64 value) const {
        unsigned lanes = 0;
        for (unsigned lane = 0; lane < 32; ++lane) lanes |= unsigned(brought(values, lane) == value) << lane;
        return lanes & present;
    }
};

PORTPROOF_INLINE unsigned lane() { return thread_rank() % 32; }
template <class T> PORTPROOF_INLINE u64 widened(T value) { return bits<Word<sizeof(T)>>(value); }

template <class T> PORTPROOF_INLINE T shuffle(Operation operation, unsigned mask, T value, unsigned operand, int width) {
    if (width < 1 || width > 32 || (width & (width - 1))) decline("a shuffle's width is not a power of two from 1 to 32");
    const int me = lane(), first = me & -width, last = first + width - 1, by = operand & 31;
    int from = operation == kShuffle ? first + (by & (width - 1)) : operation == kShuffleUp ? me - by : operation == kShuffleDown ? me + by : me ^ by;
    if (from > last || (operation == kShuffleUp && from < first)) from = me;
    Meeting meeting(operation, mask, widened(value));
    if (!(meeting.present >> from & 1)) decline("a shuffle reads from a lane that has exited, does not exist or is not in the mask");
    return bits<T>(Word<sizeof(T)>(brought(meeting.values, from)));
}

template <class T, class Combine> PORTPROOF_INLINE T reduce(unsigned mask, T value, Combine combine) {
    Meeting meeting(kReduce, mask, widened(value));
    for (unsigned others = meeting.present & ~(1u << lane()); others; others &= others - 1)
        value = combine(value, T(brought(meeting.values, __builtin_ctz(others))));
    return value;
}
}  // namespace portproof

PORTPROOF_INLINE void __syncwarp(unsigned mask = ~0u) { portproof::meet(portproof::kSyncWarp, mask, 0); }
// The rewriter lets this through only where every lane that has not returned must reach it, once.
PORTPROOF_INLINE unsigned __activemask() { return portproof::Meeting(portproof::kActiveMask, ~0u, 0).present; }
PORTPROOF_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return portproof::Meeting(portproof::kBallot, mask, vote != 0).lanes_with(1); }
PORTPROOF_INLINE int __all_sync(unsigned mask, int vote) { return portproof::Meeting(portproof::kAll, mask, vote != 0).lanes_with(0) == 0; }
PORTPROOF_INLINE int __any_sync(unsigned mask, int vote) { return portproof::Meeting(portproof::kAny, mask, vote != 0).lanes_with(1) != 0; }
PORTPROOF_INLINE int __uni_sync(unsigned mask, int vote) { return portproof::Meeting(portproof::kUniform, mask, vote != 0).lanes_with(vote == 0) == 0; }

#define PORTPROOF_SHUFFLE(name, operation, T, Operand) \
    PORTPROOF_INLINE T name(unsigned mask, T value, Operand operand, int width = 32) { return portproof::shuffle(portproof::operation, mask, value, operand, width); }
#define PORTPROOF_SHUFFLES(T)                                                                                         \
    PORTPROOF_SHUFFLE(__shfl_sync, kShuffle, T, int) PORTPROOF_SHUFFLE(__shfl_xor_sync, kShuffleXor, T, int)          \
    PORTPROOF_SHUFFLE(__shfl_up_sync, kShuffleUp, T, unsigned) PORTPROOF_SHUFFLE(__shfl_down_sync, kShuffleDown, T, unsigned)
#define PORTPROOF_WARP_TYPE(T)                                                                                        \
    PORTPROOF_SHUFFLES(T)                                                                                             \
    PORTPROOF_INLINE unsigned __match_any_sync(unsigned mask, T value) {                                              \
        return portproof::Meeting(portproof::kMatchAny, mask, portproof::widened(value)).lanes_with(portproof::widened(value)); \
    }                                                                                                                 \
    PORTPROOF_INLINE unsigned __match_all_sync(unsigned mask, T value, int* all_match) {                              \
        portproof::Meeting meeting(portproof::kMatchAll, mask, portproof::widened(value));                            \
        if (meeting.present != mask) portproof::decline("the mask of __match_all_sync names a lane that has exited"); \
        return (*all_match = meeting.lanes_with(portproof::widened(value)) == mask) ? mask : 0;                       \
    }
PORTPROOF_WARP_TYPE(int) PORTPROOF_WARP_TYPE(unsigned) PORTPROOF_WARP_TYPE(long) PORTPROOF_WARP_TYPE(unsigned long)
PORTPROOF_WARP_TYPE(long long) PORTPROOF_WARP_TYPE(unsigned long long) PORTPROOF_WARP_TYPE(float) PORTPROOF_WARP_TYPE(double)

#define PORTPROOF_REDUCE(name, T, ...) \
    PORTPROOF_INLINE T __reduce_##name##_sync(unsigned mask, T value) { return portproof::reduce(mask, value, [](T a, T b) { return __VA_ARGS__; }); }
PORTPROOF_REDUCE(add, int, a + b) PORTPROOF_REDUCE(min, int, min(a, b)) PORTPROOF_REDUCE(max, int, max(a, b))
PORTPROOF_REDUCE(add, unsigned, a + b) PORTPROOF_REDUCE(min, unsigned, min(a, b)) PORTPROOF_REDUCE(max, unsigned, max(a, b))
PORTPROOF_REDUCE(and, unsigned, a & b) PORTPROOF_REDUCE(or, unsigned, a | b) PORTPROOF_REDUCE(xor, unsigned, a ^ b)
