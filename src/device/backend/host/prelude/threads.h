// Threads, barriers and shared memory: the C++ side of hooks.rs.
#define __global__
#define __device__
#define __constant__

#ifdef __clang__
#define PORTPROOF_OPAQUE __attribute__((noinline, no_sanitize("thread")))
#define PORTPROOF_EXPORT extern "C" __attribute__((used, visibility("default")))
#else
#define PORTPROOF_OPAQUE __attribute__((noipa, no_sanitize("thread")))
#define PORTPROOF_EXPORT extern "C" __attribute__((used, externally_visible, visibility("default")))
#endif
// The place in the user's code that an opaque function was called from.
#define PORTPROOF_CALLER __builtin_return_address(0)

// One worker runs one block at a time, so a worker's variables are its block's. When accesses are
// watched, an alignment above CUDA's 48 KiB limit leaves a gap after each for overruns to land in.
#define PORTPROOF_APART(least) __attribute__((aligned(PORTPROOF_WATCHED ? 65536 : least)))
#define PORTPROOF_SHARED static thread_local __attribute__((used)) PORTPROOF_APART(128)
#define PORTPROOF_LOCAL static __thread PORTPROOF_APART(4)
extern "C" { __thread __attribute__((used)) PORTPROOF_APART(1024) char portproof_dynamic_shared[PORTPROOF_SHARED_BYTES]; }

PORTPROOF_LOCAL uint3 threadIdx asm("portproof_thread_index");
PORTPROOF_LOCAL uint3 blockIdx asm("portproof_block_index");
PORTPROOF_LOCAL dim3 blockDim asm("portproof_block_size");
PORTPROOF_LOCAL dim3 gridDim asm("portproof_grid_size");
static constexpr int warpSize = 32;

namespace portproof {
template <class T> PORTPROOF_INLINE T& hidden(T& object) {
    T* address = &object;
    asm("" : "+r"(address));
    return *address;
}

enum Access : unsigned { kRead, kWrite, kAccumulate, kExchange, kFence, kBlockFence };

struct Hooks {
    void (*stop)(bool is_fault, const char* why, const void* caller);
    u64 (*barrier)(unsigned thread, unsigned site, bool vote, const void* caller);
    const u64* (*meet)(unsigned thread, unsigned operation, unsigned mask, u64 value, const void* caller);
    void (*spin)(unsigned thread, const void* caller);
    bool (*is_shared)(const volatile void* address);
    void (*begin_thread)(unsigned thread);
    void (*access)(const volatile void* address, size_t bytes, Access kind, const void* caller);
    void* (*cast)(const volatile void* address, unsigned from, unsigned to);
};

struct Task {
    uint3 grid, block, block_index;
    unsigned first_turn;
    const unsigned* threads;
    const void* const* arguments;
};

static Hooks hooks asm("portproof_hooks");
// Whether the running thread has waited. The threads after it were then started on another stack.
PORTPROOF_LOCAL bool has_waited asm("portproof_has_waited");

[[noreturn]] PORTPROOF_OPAQUE inline void decline(const char* why) { hooks.stop(false, why, PORTPROOF_CALLER); __builtin_trap(); }
[[noreturn]] PORTPROOF_OPAQUE inline void fault(const char* why) { hooks.stop(true, why, PORTPROOF_CALLER); __builtin_trap(); }

PORTPROOF_INLINE unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
PORTPROOF_INLINE unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

// Other threads run during a wait, and leave their own index behind.
struct Waiting {
    uint3 index;
    unsigned rank;
    PORTPROOF_INLINE Waiting() : index(threadIdx), rank(thread_rank()) {}
    PORTPROOF_INLINE ~Waiting() { threadIdx = index; has_waited = true; }
};

struct Votes { unsigned yes, no; };
PORTPROOF_OPAQUE inline Votes poll(unsigned site, bool vote) {
    return bits<Votes>(hooks.barrier(Waiting().rank, site, vote, PORTPROOF_CALLER));
}
PORTPROOF_INLINE void barrier(unsigned site) { poll(site, false); }
PORTPROOF_INLINE int barrier_count(unsigned site, int vote) { return poll(site, vote).yes; }
PORTPROOF_INLINE int barrier_and(unsigned site, int vote) { return poll(site, vote).no == 0; }
PORTPROOF_INLINE int barrier_or(unsigned site, int vote) { return poll(site, vote).yes != 0; }

// Called for each look at memory that changes nothing. A long run of them is a thread that waits for another.
PORTPROOF_INLINE void idle(const void* caller) {
    PORTPROOF_LOCAL unsigned looks asm("portproof_idle_looks");
    if (++looks % 4096 == 0) hooks.spin(Waiting().rank, caller);
}

PORTPROOF_OPAQUE inline void report(const volatile void* address, size_t bytes, Access kind) { hooks.access(address, bytes, kind, PORTPROOF_CALLER); }
PORTPROOF_INLINE void watch(const volatile void* address, size_t bytes, Access kind) { if (PORTPROOF_WATCHED) report(address, bytes, kind); }
PORTPROOF_OPAQUE inline void begin_thread(unsigned thread) { hooks.begin_thread(thread); }
PORTPROOF_OPAQUE inline bool is_shared(const volatile void* address) { return hooks.is_shared(address); }

PORTPROOF_INLINE void launch_bounds(size_t threads, size_t = 0, size_t = 0) {
    if (threads != 0 && block_threads() > threads) fault("the block has more threads than __launch_bounds__ allows");
}

template <class T> struct Argument {
    alignas(T) char bytes[sizeof(T)];
    PORTPROOF_INLINE explicit Argument(const void* from) { __builtin_memcpy(bytes, from, sizeof(T)); }
};

PORTPROOF_OPAQUE inline unsigned thread_at(const unsigned* threads, unsigned turn) { return threads[turn]; }

// Runs a block's threads by rank from `rank`, up to the first that had to wait, or else only that one.
// Unless it is watched, the loop makes no call of its own, which would slow a small kernel.
template <auto kernel, class... Parameters> PORTPROOF_INLINE void run_ranks(uint3 size, unsigned rank, bool only_one, Argument<Parameters>&... arguments) {
    unsigned x = 0, y = 0, z = 0;
    if (rank != 0) x = rank % size.x, y = rank / size.x % size.y, z = rank / size.x / size.y;
    for (; z < size.z; ++z, y = 0)
        for (; y < size.y; ++y, x = 0)
            for (; x < size.x; ++x) {
                threadIdx = {x, y, z};
                if (PORTPROOF_WATCHED) begin_thread(rank++);
                kernel(*reinterpret_cast<Parameters*>(arguments.bytes)...);
                if (has_waited || only_one) return;
            }
}

// Runs a block's threads in turn from `first_turn`, up to the first that had to wait.
template <auto kernel, class... Parameters> PORTPROOF_INLINE void run_threads(const Task task, Argument<Parameters>... arguments) {
    const bool is_listed = task.threads != nullptr;
    unsigned turn = task.first_turn;
    do {
        const unsigned rank = is_listed ? thread_at(task.threads, turn) : turn;
        gridDim = task.grid, blockDim = task.block, blockIdx = task.block_index, has_waited = false;
        run_ranks<kernel, Parameters...>(task.block, rank, is_listed, arguments...);
    } while (is_listed && !has_waited && ++turn < block_threads());
}

template <auto kernel, class... Parameters> PORTPROOF_INLINE void run(const Task& task, void (*)(Parameters...)) {
    struct InOrder { PORTPROOF_INLINE InOrder(const Task& task, Argument<Parameters>... all) { run_threads<kernel, Parameters...>(task, all...); } };
    const void* const* next = task.arguments;
    InOrder{task, Argument<Parameters>(*next++)...};
}

struct Variable { const volatile void* address; size_t bytes; };

}  // namespace portproof

PORTPROOF_EXPORT PORTPROOF_OPAQUE void portproof_connect(const portproof::Hooks* hooks) { portproof::hooks = *hooks; }
PORTPROOF_EXPORT char* portproof_shared_anchor() { return portproof_dynamic_shared; }

#define PORTPROOF_KERNEL(entry, ...)                                                         \
    PORTPROOF_EXPORT __attribute__((flatten)) void entry(const portproof::Task* task) {      \
        portproof::run<__VA_ARGS__>(*task, __VA_ARGS__);                                     \
    }
#define PORTPROOF_SYMBOL(entry, ...) \
    PORTPROOF_EXPORT portproof::Variable entry() { return {__builtin_addressof(__VA_ARGS__), sizeof(__VA_ARGS__)}; }
