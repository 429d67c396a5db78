// What the watched form of the loops calls, which the host runs in order when PORTPROOF_WATCH is set.
#pragma once

#include <portproof/regions.h>

#include <cstddef>
#include <cstring>
#include <type_traits>

namespace portproof::loops {

enum Touch { kReads, kWrites, kUpdates, kReadsAtomically, kWritesAtomically, kUpdatesAtomically, kStoresConstant };

// One access in the program's text.
struct Site {
    const char* place;
    const char* text;
    Touch touch;
    // Its number among the sources of poison, once it has written.
    int source = -1;
    // While `watch_epoch` stays, a read of this memory needs no note, unless the host has changed its own copy.
    unsigned long epoch = 0;
    const char *safe_start = nullptr, *safe_end = nullptr;
    const char *host = nullptr, *seen = nullptr;
};
extern unsigned long watch_epoch;

enum class Shape { kNumber, kOther };

// `array` is null if the access does not name one.
void note(Site& site, const void* array, const void* address, size_t bytes, Shape shape);

// At -O1, `memcmp` is a call.
template <size_t kBytes> inline __attribute__((always_inline)) bool differ(const char* a, const char* b)
{
    if (kBytes > sizeof(long)) return std::memcmp(a, b, kBytes) != 0;
    long first = 0, second = 0;
    std::memcpy(&first, a, kBytes < sizeof(long) ? kBytes : sizeof(long));
    std::memcpy(&second, b, kBytes < sizeof(long) ? kBytes : sizeof(long));
    return first != second;
}

template <class T> inline __attribute__((always_inline)) T& watched(Site& site, const void* array, T* address)
{
    const char* const start = reinterpret_cast<const char*>(address);
    const bool is_safe = site.epoch == watch_epoch && start >= site.safe_start && start + sizeof(T) <= site.safe_end;
    if (!is_safe || differ<sizeof(T)>(site.host + (start - site.safe_start), site.seen + (start - site.safe_start))) {
        note(site, array, address, sizeof(T), std::is_arithmetic<T>::value ? Shape::kNumber : Shape::kOther);
    }
    return *address;
}

// A loop that is marked parallel, or that runs so. A case must reach each.
struct ParallelLoop {
    ParallelLoop(const char* its_name, const char* its_place) noexcept;

    const char* name;  // No other loop of the program has it.
    const char* place;
    bool is_reached = false;
};

enum class Proof {
    kNone,
    kConditional,  // It holds if the launch's arrays are apart and its assumptions are true.
    kEnforced,     // The device runs the loop in order otherwise.
};

// One run of a parallel loop.
class Iterations {
public:
    Iterations(ParallelLoop& loop, Proof proof);
    Iterations(const Iterations&) = delete;
    Iterations& operator=(const Iterations&) = delete;
    ~Iterations();

    void next();

private:
    ParallelLoop& loop_;
    bool is_followed_, has_begun_ = false;
};

enum class Start {
    kUnset,
    kSet,
    kFromLauncher,  // It is set unless it holds `unset<T>()`.
};

// A variable or an array that is private to the iteration in which this lives. Loops inside that share an array.
class Private {
public:
    template <class T> Private(const char* name, T& variable, Start start) { add(name, &variable, sizeof variable, start, std::is_array<T>::value); }
    // A gang's array starts each iteration as `original`, but for what an earlier iteration may have left in it.
    Private(const char* name, void* array, size_t bytes, const void* original);
    Private(const Private&) = delete;
    Private& operator=(const Private&) = delete;
    ~Private();

private:
    void add(const char* name, void* address, size_t bytes, Start start, bool is_array);
};

}  // namespace portproof::loops
