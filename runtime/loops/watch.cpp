// Follows the accesses of loops that the host runs in order, and ends the program at the first that a device could get wrong.
//
// A clock ticks at each iteration of a marked loop. An earlier access may run at the same time as this one if it was made
// after some open loop began, and before that loop's present iteration. Each place in memory keeps its last write, and
// one read: the older if that is still concurrent, as in Feng and Leiserson's SP-bags.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

#include "loops.h"

namespace portproof::loops {
namespace {

// Loops that were proven independent are followed too, for this many accesses in all, as a check of the proof.
constexpr uint64_t kSpareAccesses = 1 << 24;

struct OpenLoop {
    const char* place;
    uint64_t began, iteration_began;
};

struct Watch {
    uint64_t clock = 1, followed = 0;
    std::vector<OpenLoop> open;
    const char* stack_top = nullptr;
    bool are_apart = false;
} watch;

const OpenLoop* loop_between(const Visit& earlier)
{
    for (const OpenLoop& loop : watch.open) {
        if (earlier.time >= loop.began && earlier.time < loop.iteration_began) return &loop;
    }
    return nullptr;
}

bool is_atomic(Touch touch) { return touch == kReadsAtomically || touch == kWritesAtomically || touch == kUpdatesAtomically; }
bool writes(Touch touch) { return touch != kReads && touch != kReadsAtomically; }
bool reads(Touch touch) { return !writes(touch) || touch == kUpdates || touch == kUpdatesAtomically; }

std::string described(const Site& site) { return std::string(writes(site.touch) ? "writes `" : "reads `") + site.text + "` at " + site.place; }

void require_order(const Visit& earlier, const Site& site)
{
    const OpenLoop* const loop = loop_between(earlier);
    if (!loop || (is_atomic(site.touch) && is_atomic(earlier.site->touch))) return;
    if (earlier.site == &site && site.touch == kStoresConstant) return;
    fail(loop->place, "this loop is marked parallel, but its iterations depend on one another: one " + described(*earlier.site) +
         ", and a later one " + described(site) + ", which is the same element");
}

// That is no fault of the loops.
[[noreturn]] void give_up_watching(const std::string& why)
{
    std::fprintf(stderr, "portproof: %s\n", why.c_str());
    std::_Exit(3);
}

// One history serves as many bytes as the smallest access has.
void follow(Mapping& mapping, size_t offset, size_t bytes, const Site& site)
{
    const size_t grain = std::min<size_t>((offset | bytes) & -(offset | bytes), 8);
    if (mapping.history_bytes == 0 || grain < mapping.history_bytes) {
        const size_t count = (mapping.bytes + grain - 1) / grain;
        History* const finer = static_cast<History*>(std::calloc(count, sizeof(History)));
        if (!finer) give_up_watching("there is no memory to follow `" + mapping.name + "`");
        for (size_t i = 0; i < count && mapping.history_bytes; i++) finer[i] = mapping.histories[i * grain / mapping.history_bytes];
        mapping.histories.reset(finer);
        mapping.history_bytes = grain;
    }
    watch.followed++;
    for (size_t at = offset; at < offset + bytes; at += mapping.history_bytes) {
        History& history = mapping.histories[at / mapping.history_bytes];
        require_order(history.write, site);
        if (writes(site.touch)) require_order(history.read, site);
        Visit& kept = writes(site.touch) ? history.write : history.read;
        // A plain access conflicts with more than an atomic one does.
        const bool is_stronger = kept.site && is_atomic(kept.site->touch) && !is_atomic(site.touch);
        const bool is_weaker = kept.time == watch.clock && is_atomic(site.touch);
        if (is_stronger || (!loop_between(kept) && !is_weaker)) kept = {watch.clock, &site};
    }
}

// Whether it is a thread's own variable, or a constant table of a routine.
bool is_not_data(const char* address)
{
    Dl_info image;
    return (address > static_cast<const char*>(__builtin_frame_address(0)) && address < watch.stack_top) || dladdr(address, &image);
}

}  // namespace

unsigned long watch_epoch = 1;

void start_watched_launch(const void* frame, bool are_apart)
{
    watch_epoch++;
    watch.stack_top = static_cast<const char*>(frame);
    watch.are_apart = are_apart;
}

void note(Site& site, const void* array, const void* address, size_t bytes)
{
    const char* const first = static_cast<const char*>(address);
    const Binding* const binding = array ? binding_of(array) : nullptr;
    Mapping* const mapping = binding ? binding->mappings[0] : mapping_on_device(first);
    if (!mapping && is_not_data(first)) return;
    if (!mapping || !mapping->has_on_device(first, bytes)) {
        const std::string section = mapping ? ", which is `" + mapping->name + "`" : "";
        fail(site.place, std::string("`") + site.text + "` lies outside what was copied to the device" + section);
    }
    if (mapping->is_private) return;
    const ptrdiff_t offset = first - mapping->device;
    if (!mapping->is_defined.empty()) {
        const auto begin = mapping->is_defined.begin() + offset, end = begin + static_cast<ptrdiff_t>(bytes);
        if (reads(site.touch) && std::find(begin, end, true) == end) {
            fail(site.place, std::string("`") + site.text + "` is read on the device, where nothing has been written or copied to it");
        }
        if (writes(site.touch)) mapping->define(offset, bytes);
    }
    if (!watch.open.empty()) return follow(*mapping, offset, bytes, site);
    if (!mapping->is_defined.empty()) return;
    site.epoch = watch_epoch;
    site.safe_start = mapping->device;
    site.safe_end = mapping->device + mapping->bytes;
}

Iterations::Iterations(const char* place, Proof proof)
    : is_proven_(proof == Proof::kIfApart && watch.are_apart), is_followed_(!is_proven_ || watch.followed < kSpareAccesses)
{
    if (!is_followed_) return;
    watch_epoch++;
    watch.clock++;
    watch.open.push_back({place, watch.clock, watch.clock});
}

Iterations::~Iterations()
{
    if (is_followed_) watch.open.pop_back();
}

void Iterations::next()
{
    if (is_followed_ && is_proven_ && watch.followed >= kSpareAccesses) {
        is_followed_ = false;
        watch.open.pop_back();
    }
    if (is_followed_) watch.open.back().iteration_began = ++watch.clock;
}

}  // namespace portproof::loops
