// What the parts of the watch share. `note` in watch.cpp hands each access to the others:
//
//   races.cpp    two iterations of a loop that meet
//   queues.cpp   work on an async queue that meets other work
//   stale.cpp    a side that uses its copy after the other side has changed its own
//   pending.cpp  host memory that an async copy has yet to read or write
#pragma once

#include <portproof/watch.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace portproof::loops {

struct Mapping;

// From calloc, so that only the pages that are used take memory.
template <class T> using Zeroed = std::unique_ptr<T[], decltype(&std::free)>;
void* zeroed_memory(size_t count, size_t bytes);
template <class T> Zeroed<T> zeroed(size_t count) { return {static_cast<T*>(zeroed_memory(count, sizeof(T))), std::free}; }

// An access that the watch remembers.
struct Visit {
    uint64_t time = 0;
    const Site* site = nullptr;
};
struct History {
    Visit write, read;
};

// Those of a block of memory. One serves as many bytes as the smallest access has.
class Histories {
public:
    struct Part {
        History *first, *last;

        History* begin() const { return first; }
        History* end() const { return last; }
    };

    Part of(size_t block_bytes, size_t offset, size_t bytes)
    {
        const int shift = __builtin_ctzl(offset | bytes | 8);
        if (!all_ || shift < shift_) refine(block_bytes, shift);
        return {&all_[offset >> shift_], &all_[0] + ((offset + bytes) >> shift_)};
    }

private:
    void refine(size_t block_bytes, int shift);

    Zeroed<History> all_ = {nullptr, std::free};
    int shift_ = 0;
};

// What one queue has done to a mapping.
struct QueueUse {
    int queue = 0;
    uint64_t latest = 0;
    size_t start = SIZE_MAX, end = 0;
    Histories histories;
};

// What the watch knows of a mapping.
struct Shadow {
    // One for each byte. They count only while `unset_bytes` is not zero.
    std::vector<char> is_unset;
    size_t unset_bytes = 0;

    Histories iterations;
    // So many loops were open when it came to be, and their other iterations do not have it.
    size_t outer_loops = 0;

    // The host's bytes when they were last copied or the device wrote, and those that lie under the poison.
    Zeroed<char> seen = {nullptr, std::free}, covered = {nullptr, std::free};

    std::map<int, QueueUse> queues;
    // While the order of the queues has this version: the use by the running work's queue, and those that may be under way.
    uint64_t version = 0;
    QueueUse* own = nullptr;
    std::vector<QueueUse*> concurrent;

    bool is_set(size_t offset) const { return unset_bytes == 0 || !is_unset[offset]; }
    void unset_all(size_t bytes);
    void set(size_t offset, size_t bytes);
};

inline bool is_atomic(Touch touch) { return touch == kReadsAtomically || touch == kWritesAtomically || touch == kUpdatesAtomically; }
inline bool writes(Touch touch) { return touch != kReads && touch != kReadsAtomically; }
inline bool reads(Touch touch) { return !writes(touch) || touch == kUpdates || touch == kUpdatesAtomically; }

// Whether two accesses to one element, of which one writes, may be made at the same time.
inline bool may_meet(const Site& a, const Site& b) { return (is_atomic(a.touch) && is_atomic(b.touch)) || (&a == &b && a.touch == kStoresConstant); }

// watch.cpp
// As in "writes `a[i]` at main.c:12".
std::string described(const Site& site);
// That of an access which a directive or a launcher makes.
Site& site_of(const char* place, const char* text, Touch touch);
void start_watched_launch(const void* frame);
// An access of a region's.
void note_access(Site& site, Mapping& mapping, size_t offset, size_t bytes, Shape shape);

// races.cpp
void set_proof_holds(bool holds);
size_t open_loops();
void follow_iterations(const Site& site, Mapping& mapping, size_t offset, size_t bytes);

// queues.cpp
// A piece of work, by its queue and its number.
struct Ticket {
    int queue;
    uint64_t time;
};
Ticket running_work();
bool is_async();
// Whether that work has surely ended when the running work starts, or when the host goes on.
bool precedes_running_work(const Ticket& earlier);
bool is_awaited(const Ticket& earlier);
[[noreturn]] void fail_for_wait(const Ticket& earlier, const Site& its_site, const char* place, const std::string& deed);
// Says whether any queue has a part in the access.
bool follow_queues(const Site& site, Mapping& mapping, size_t offset, size_t bytes);
void require_idle(const char* place, Mapping& mapping);

// stale.cpp
// The number of a new source of poison. `fault` says what is wrong if the outputs show that poison.
int poison_source(const std::string& fault);
bool poisons(int source);
bool poisons_all();
char poison_at(const char* host);
// Poisons the host's bytes that differ from `value`, or all of a number if any does.
void poison_differences(char* host, const char* value, size_t bytes, Shape shape);
void require_fresh(const Site& site, const Mapping& mapping, size_t offset, size_t bytes);
// It is told before the write, and acts on the new value at the next one or at `settle_write`.
void note_write(Site& site, Mapping& mapping, size_t offset, size_t bytes, Shape shape);
void settle_write();
void watched_copy_in(const char* place, const char* name, Mapping& mapping, size_t offset, size_t bytes);
void watched_copy_out(const char* place, const char* name, Mapping& mapping, size_t offset, size_t bytes);
// An async copy has just reached this memory.
void note_delivery(char* host, size_t bytes);

// pending.cpp
// The host's bytes as the running work finds them.
void read_host(const Site& site, char* to, const char* host, size_t bytes);
// The host must leave them alone until it has waited for the running work.
void hold_host(const Site& site, const char* host, size_t bytes);
// The host gets them once it has waited for the running work.
void write_host(Site& site, char* host, const char* value, size_t bytes, Shape shape);
bool has_pending_copy(const char* host, size_t bytes);
void require_copies_untouched();
void finish_awaited_copies();

}  // namespace portproof::loops
