// Finds the data races of one launch in one address space.
//
// Work-groups run one after another, and so do a group's work-items, from one barrier to the next. Each
// word keeps some earlier accesses, and a new one races with any of them that overlaps it, unless both
// read, both are atomic, both write the same value, or the earlier one is ordered before it:
//
//   by its work-item   x[i] = 1;  y = x[i];
//   by a barrier       tile[l] = 1;  barrier(..);  y = tile[0];
//   by a hand-over     part[g] = s;  mem_fence(..);  if (atomic_inc(done) == groups - 1) y = part[0];
//
// Oclgrind's own detector knows no hand-over, confuses the groups of a 2D grid, and takes some 50 bytes for
// each byte of a buffer, touched or not.
#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "finding.h"

class Races {
public:
    struct Access {
        llvm::Value instruction;
        // Counts the groups in the order in which they ran.
        uint32_t group;
        uint32_t item;
        Operation operation;
        // A bit for each byte of the word.
        uint8_t bytes = 0;
        uint32_t value = 0;
        uint32_t time = 0;
    };

    struct Race {
        Access earlier, later;
        uint64_t count;
    };

    void begin_group() {
        barrier();
        fence_time = 0;
        releases.emplace_back();
        acquired.clear();
    }

    // For local memory, which does not outlast its group.
    void forget_accesses() { words.clear(); }

    // A barrier whose flags name this address space.
    void barrier() { barrier_time = ++time; }

    // Any barrier. It passes on what one work-item has handed over or been handed.
    void rendezvous() {
        rendezvous_time = ++time;
        for (auto& [word, acquire] : acquired) acquire.group_time = acquire.time;
    }

    void fence() { fence_time = ++time; }

    // `data` is what a write stores.
    void add(Access access, size_t address, size_t size, const uint8_t* data) {
        access.time = ++time;
        for (size_t word = address / 4; word * 4 < address + size; word++) {
            access.bytes = access.value = 0;
            for (size_t at = std::max(address, word * 4); at < std::min(address + size, word * 4 + 4); at++) {
                access.bytes |= 1 << at % 4;
                if (data) access.value |= uint32_t(data[at - address]) << at % 4 * 8;
            }
            add_to_word(access, word);
        }
        if (is_atomic(access) && fence_time) {
            releases.back().push_back({address, access.item, access.time, fence_time, rendezvous_time});
            flags.insert(address);
        }
        if (is_atomic(access) && flags.count(address)) {
            acquired[address].item = access.item;
            acquired[address].time = access.time;
        }
    }

    size_t word_count() const { return words.size(); }

    // One for each pair of instructions.
    std::vector<Race> found() const {
        std::vector<Race> list;
        for (const auto& [instructions, race] : races) {
            if (!is_first_guess(race.earlier, race.later)) list.push_back(race);
        }
        auto by_time = [](const Race& a, const Race& b) {
            return std::pair(a.later.time, a.earlier.time) < std::pair(b.later.time, b.earlier.time);
        };
        std::sort(list.begin(), list.end(), by_time);
        return list;
    }

private:
    // An atomic after a fence.
    struct Release {
        size_t address;
        uint32_t item, time, fence_time, rendezvous_time;
    };

    // The running group's latest atomic on an address, and its latest before a barrier.
    struct Acquire {
        uint32_t item, time, group_time;
    };

    std::unordered_map<size_t, std::vector<Access>> words;
    std::map<std::pair<llvm::Value, llvm::Value>, Race> races;
    // Reads that a work-item has followed with a conditional atomic on the same word.
    std::unordered_set<llvm::Value> first_guesses;
    // By group.
    std::vector<std::vector<Release>> releases;
    // The addresses that releases were made on.
    std::unordered_set<size_t> flags;
    std::unordered_map<size_t, Acquire> acquired;
    uint32_t time = 0, barrier_time = 0, rendezvous_time = 0, fence_time = 0;

    static bool is_atomic(const Access& access) { return access.operation >= Operation::Atomic; }

    static bool is_same_item(const Access& a, const Access& b) {
        return a.group == b.group && a.item == b.item;
    }

    static bool conflicts(const Access& a, const Access& b) {
        uint8_t shared = a.bytes & b.bytes;
        if (!shared || (is_atomic(a) && is_atomic(b))) return false;
        if (a.operation != b.operation) return true;
        for (int byte = 0; byte < 4; byte++) {
            if (shared >> byte & 1 && uint8_t((a.value ^ b.value) >> byte * 8)) return true;
        }
        return false;
    }

    // `old = *p` before `atomic_cmpxchg(p, old, ..)` may be stale, since the atomic looks again.
    bool is_first_guess(const Access& a, const Access& b) const {
        return (a.operation == Operation::ConditionalAtomic && first_guesses.count(b.instruction)) ||
               (b.operation == Operation::ConditionalAtomic && first_guesses.count(a.instruction));
    }

    bool is_ordered(const Access& earlier, const Access& now) const {
        if (earlier.group == now.group && (earlier.item == now.item || earlier.time < barrier_time)) return true;
        if (acquired.empty()) return false;
        auto hands_over = [&](const Release& release) {
            bool is_before = earlier.item == release.item ? earlier.time <= release.time
                                                          : earlier.time < release.rendezvous_time;
            bool is_fenced = earlier.operation != Operation::Write || earlier.time < release.fence_time;
            auto found = acquired.find(release.address);
            if (!is_before || !is_fenced || found == acquired.end()) return false;
            const Acquire& acquire = found->second;
            return (acquire.item == now.item ? acquire.time : acquire.group_time) >= release.time;
        };
        return std::any_of(releases[earlier.group].rbegin(), releases[earlier.group].rend(), hands_over);
    }

    void add_to_word(const Access& access, size_t word) {
        std::vector<Access>& history = words[word];
        auto is_own = [&](const Access& other) { return is_same_item(other, access); };
        auto own = std::find_if(history.rbegin(), history.rend(), is_own);
        if (own != history.rend() && own->time > barrier_time) {
            // Whatever could disturb this read races with that write too.
            bool reads_own_write = access.operation == Operation::Read &&
                                   own->operation == Operation::Write && !(access.bytes & ~own->bytes);
            if (reads_own_write) return;
            if (access.operation == Operation::ConditionalAtomic && own->operation == Operation::Read) {
                first_guesses.insert(own->instruction);
            }
        }
        for (const Access& earlier : history) {
            if (conflicts(earlier, access) && !is_first_guess(earlier, access) && !is_ordered(earlier, access)) {
                note(earlier, access);
            }
        }
        remember(access, history);
    }

    void note(const Access& earlier, const Access& later) {
        auto key = std::minmax(earlier.instruction, later.instruction);
        races.try_emplace(key, Race{earlier, later, 0}).first->second.count++;
    }

    // Of one instruction's accesses three are enough: the first of all, which any later group races with; the
    // first since the barrier, which any later work-item races with; and the latest.
    void remember(const Access& access, std::vector<Access>& history) const {
        bool has_first = false, has_first_since_barrier = false;
        size_t kept = 0;
        for (const Access& other : history) {
            if (other.instruction == access.instruction && other.bytes == access.bytes) {
                bool is_since_barrier = other.time > barrier_time;
                if (has_first && (has_first_since_barrier || !is_since_barrier)) continue;
                has_first = true;
                has_first_since_barrier = is_since_barrier;
            }
            history[kept++] = other;
        }
        history.resize(kept);
        history.push_back(access);
    }
};
