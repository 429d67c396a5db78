// Atomics and fences. Every scope is played as the widest one.
// Each atomic names this, so that library.rs can tell from the relocations which kernels have any.
extern "C" { __attribute__((used, visibility("default"))) char portproof_atomic_mark; }

namespace portproof {
PORTPROOF_INLINE void mark_atomic() { asm volatile("" : : "r"(&portproof_atomic_mark)); }

template <size_t bytes> using Word = std::conditional_t<bytes == 2, unsigned short, std::conditional_t<bytes == 4, unsigned, u64>>;

// Stores `wanted` if memory holds `seen`. If not, it updates `seen`.
template <class Bits> PORTPROOF_OPAQUE bool replace(Bits* at, Bits& seen, Bits wanted) {
    if (seen == wanted) idle(PORTPROOF_CALLER);
    return __atomic_compare_exchange_n(at, &seen, wanted, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}
template <class Bits> __attribute__((no_sanitize("thread"))) Bits peek(Bits* at) { return __atomic_load_n(at, __ATOMIC_RELAXED); }

template <class T, class Update> PORTPROOF_INLINE T atomic(T* address, Access kind, Update update) {
    using Bits = Word<sizeof(T)>;
    if (uintptr_t(address) % sizeof(T) != 0) fault("an atomic's address is misaligned for its type");
    mark_atomic();
    watch(address, sizeof(T), kind);
    Bits* at = reinterpret_cast<Bits*>(address);
    Bits seen = peek(at);
    while (!replace(at, seen, bits<Bits>(T(update(bits<T>(seen)))))) {}
    return bits<T>(seen);
}

PORTPROOF_INLINE float flushed(float x) { return fabs(x) < 0x1p-126f ? copysign(0.0f, x) : x; }
// The unit that adds floats in global memory has no denormals.
PORTPROOF_INLINE float atomic_sum(const float* at, float a, float b) {
    float exact = pinned(a) + pinned(b), without = flushed(flushed(a) + flushed(b));
    return bits<unsigned>(exact) == bits<unsigned>(without) || is_shared(at) ? exact : without;
}

PORTPROOF_OPAQUE inline void fence() {
    if (PORTPROOF_WATCHED) hooks.access(nullptr, 0, kFence, PORTPROOF_CALLER);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
}  // namespace portproof

#define PORTPROOF_SCOPES(define, name, ...) define(name, __VA_ARGS__) define(name##_block, __VA_ARGS__) define(name##_system, __VA_ARGS__)
#define PORTPROOF_UPDATE(name, T, kind, ...) \
    PORTPROOF_INLINE T name(T* at, T value) { return portproof::atomic(at, portproof::kind, [=](T old) { return __VA_ARGS__; }); }
#define PORTPROOF_SWAP(name, T) \
    PORTPROOF_INLINE T name(T* at, T expected, T value) { return portproof::atomic(at, portproof::kExchange, [=](T old) { return old == expected ? value : old; }); }
#define PORTPROOF_ATOMIC(...) PORTPROOF_SCOPES(PORTPROOF_UPDATE, __VA_ARGS__)
#define PORTPROOF_INTEGER_ATOMICS(T)                                                                      \
    PORTPROOF_ATOMIC(atomicMin, T, kExchange, min(old, value)) PORTPROOF_ATOMIC(atomicMax, T, kExchange, max(old, value)) \
    PORTPROOF_ATOMIC(atomicAnd, T, kExchange, old & value) PORTPROOF_ATOMIC(atomicOr, T, kExchange, old | value) \
    PORTPROOF_ATOMIC(atomicXor, T, kAccumulate, old ^ value)
#define PORTPROOF_WORD_ATOMICS(T)                                                                         \
    PORTPROOF_INTEGER_ATOMICS(T) PORTPROOF_SCOPES(PORTPROOF_SWAP, atomicCAS, T)                           \
    PORTPROOF_ATOMIC(atomicAdd, T, kAccumulate, old + value) PORTPROOF_ATOMIC(atomicExch, T, kExchange, value)
PORTPROOF_WORD_ATOMICS(int) PORTPROOF_WORD_ATOMICS(unsigned) PORTPROOF_WORD_ATOMICS(unsigned long long)
PORTPROOF_INTEGER_ATOMICS(long long)
PORTPROOF_SWAP(atomicCAS, unsigned short)
PORTPROOF_ATOMIC(atomicSub, int, kAccumulate, old - value)
PORTPROOF_ATOMIC(atomicSub, unsigned, kAccumulate, old - value)
PORTPROOF_ATOMIC(atomicInc, unsigned, kAccumulate, old >= value ? 0 : old + 1)
PORTPROOF_ATOMIC(atomicDec, unsigned, kAccumulate, old == 0 || old > value ? value : old - 1)
PORTPROOF_ATOMIC(atomicExch, float, kExchange, value)
PORTPROOF_ATOMIC(atomicAdd, float, kAccumulate, portproof::atomic_sum(at, old, value))
PORTPROOF_ATOMIC(atomicAdd, double, kAccumulate, old + portproof::pinned(value))
PORTPROOF_INLINE float2 atomicAdd(float2* at, float2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; }
PORTPROOF_INLINE float4 atomicAdd(float4* at, float4 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y), atomicAdd(&at->z, v.z), atomicAdd(&at->w, v.w)}; }

PORTPROOF_INLINE void __threadfence() { portproof::fence(); }
PORTPROOF_INLINE void __threadfence_system() { portproof::fence(); }
PORTPROOF_INLINE void __threadfence_block() { portproof::watch(nullptr, 0, portproof::kBlockFence); }
