// What the launcher of a region of directive loops calls.
#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <initializer_list>
#include <utility>

namespace portproof::loops {

// Whether PORTPROOF_WATCH has the host run the loops.
bool is_watching();

// The values of a loop's counter.
struct Axis {
    long first = 0, count = 1, step = 1;

    long last() const { return first + (count - 1) * step; }
    long end() const { return first + count * step; }
};
constexpr Axis kEmpty = {0, 0, 1};

enum Relation { kLess, kLessOrEqual, kGreater, kGreaterOrEqual };
Axis axis(const char* place, long first, Relation relation, long bound, long step);
// Stops the program if the counter would wrap, since its type holds only `least` to `greatest`.
Axis unwrapped(const char* place, const Axis& values, long least, long greatest);

// The assumptions of a proof are computed in this, which holds any product of two longs.
using Wide = __int128;

// The kernels of one nest. All compute the same bits.
enum Variant : unsigned {
    kPlain = 1,
    kDirect = 2,     // One point a thread, with arrays that do not overlap.
    kColumns = 4,    // A thread marches along the outermost axis.
    kRegisters = 8,  // Its planes rotate through registers.
    kShared = 16,    // Each plane also passes through a tile in shared memory.
    kStrided = 32,   // Any number of threads share the iterations. One thread runs them in order.
    kWatched = 64,   // No kernel: the host runs the loops, and follows each access.
};
constexpr unsigned kMarching = kColumns | kRegisters | kShared;

// x is the innermost loop.
struct Setting {
    Variant variant;
    int threads[3];  // Of a block.
    int chunk[3];    // Points of a thread.
};

enum class Overlap { kIsAllowed, kRunsInOrder };

struct Nest {
    const char* place;
    const char* digest;  // Of its kernels' text. A tuned setting is used with no other.
    int axes;
    unsigned variants;
    Setting setting;
    Overlap overlap;
    bool is_automatic;  // Whether a loop of it is parallel only by a proof.
    bool is_tunable;
    bool reorders;      // Whether the order of its threads shows, as in a sum of reals.
    int halo[2];        // What a staged tile has beyond its threads, along x and y.
    size_t cell_bytes;  // Of one point of all staged tiles.
};

// `tune` shares its time among the nests that a program has.
struct Tunable {
    explicit Tunable(int nests) noexcept;
};

struct Work {
    Axis x, y, z;
    std::initializer_list<const void*> written, read;
    bool has_room = true;      // Whether the box around each stencil lies in its array.
    bool is_small = true;      // Whether an int can number the elements of each array.
    size_t private_bytes = 0;  // For each thread.
    bool assumptions_hold = true;  // Whether no subscript wraps or leaves its axis, as the proofs of its loops assume.
};

// Of a reduction's partial results, the host combines at most this many.
constexpr int kFolded = 4096;

struct Launch {
    Variant variant;
    dim3 grid, block;
    size_t shared_bytes;
    Axis x, y, z;
    int chunk[3];
    int threads[3];  // Along each axis, of a strided kernel.

    int all_threads() const { return threads[0] * threads[1] * threads[2]; }
    int folded() const { return all_threads() < kFolded ? all_threads() : kFolded; }
};

// These four bytes, repeated, are a NaN in every real, and an integer that programs do not use.
constexpr char kUnsetMark[] = "\xa5\xa5\xf5\xff\xa5\xa5\xf5\xff";

// The value of a private variable until it is set.
template <class T> T unset()
{
    T value;
    for (size_t at = 0; at < sizeof value; at++) std::memcpy(reinterpret_cast<char*>(&value) + at, kUnsetMark + at % 4, 1);
    return value;
}
template <> inline bool unset<bool>() { return true; }

// Device memory that stands for nothing on the host. It starts as poison.
class Memory {
public:
    explicit Memory(size_t bytes);
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory();

    void* start() const { return start_; }
    void upload(const void* from, size_t offset, size_t bytes);
    // Valid until the next call.
    const void* download(size_t bytes);

private:
    void* start_;
};

template <class T> class Buffer : public Memory {
public:
    explicit Buffer(long count) : Memory(count * sizeof(T)) {}

    T* data() const { return static_cast<T*>(start()); }
    void put(const void* values, long first, long count) { upload(static_cast<const T*>(values) + first, first * sizeof(T), count * sizeof(T)); }
    const T* get(long count) { return static_cast<const T*>(download(count * sizeof(T))); }
};

// The end of a private section, whose copies start at element 0.
long section_end(const char* place, long start, long length);

// `kWrite` does not use the old value of a scalar.
enum class Access { kRead, kWrite, kUpdate };

// Compilers keep a loop's counter from the host, so a program need not wait for that.
enum class Result { kValue, kCounter };

// Whether the host may change the pointers in an array before it next waits.
enum class Rows { kMayMove, kFixed };

// One run of a compute construct, or of a Mint `for`.
class Region {
public:
    explicit Region(const char* place);
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    ~Region();

    // The device's pointer for one of the host's. `levels` is 2 for a `double**`.
    void* array(const char* name, const void* host, Access access, int levels = 1);
    // The device's block for Mint's array of pointers, with the strides of all its axes but the fastest.
    void* block(const char* name, const void* host, int levels, long* strides, Rows rows);

    // A scalar's value on the device if it is present, and else on the host.
    template <class T> T load(const char* name, const void* host, Access access)
    {
        T value;
        load_bytes(name, &value, host, sizeof value, access);
        return value;
    }
    template <class T> void store(const char* name, void* host, const T& value, Result result) { store_bytes(name, host, &value, sizeof value, result); }
    template <class T> T fetch(const char* text, const T* device)
    {
        T value;
        fetch_bytes(text, &value, device, sizeof value);
        return value;
    }

    bool holds(const void* array, const void* element) const;
    bool is_small(const void* array, size_t element_bytes) const;

    template <class F> void run(const Nest& nest, const Work& work, const F& launch)
    {
        run_nest(nest, work, [](const void* function, const Launch& at) { (*static_cast<const F*>(function))(at); }, &launch);
    }
    void wait();

    using Launcher = void (*)(const void*, const Launch&);

private:
    void load_bytes(const char* name, void* value, const void* host, size_t bytes, Access access);
    void store_bytes(const char* name, void* host, const void* value, size_t bytes, Result result);
    void fetch_bytes(const char* text, void* value, const void* device, size_t bytes);
    void run_nest(const Nest& nest, const Work& work, Launcher launcher, const void* function);

    const char* place_;
};

}  // namespace portproof::loops
