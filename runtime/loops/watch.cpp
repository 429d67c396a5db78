// Follows the accesses of loops that the host runs in order, and ends the program at the first that a device could get wrong.
#include <dlfcn.h>

#include <cstdio>
#include <tuple>

#include "loops.h"

namespace portproof::loops {
namespace {

struct PrivateMemory {
    const char* name;
    bool is_array;
    Mapping mapping;
};

// The first `count` are alive, innermost last. The others are kept for their allocations.
struct Privates {
    std::vector<std::unique_ptr<PrivateMemory>> all;
    size_t count = 0;
} privates;

const char* stack_top = nullptr;

// Whether it is a thread's own variable, or a constant table of a routine.
bool is_not_data(const char* address)
{
    Dl_info image;
    return (address > static_cast<const char*>(__builtin_frame_address(0)) && address < stack_top) || dladdr(address, &image);
}

PrivateMemory* private_at(const char* address)
{
    for (size_t i = privates.count; i-- > 0;) {
        if (privates.all[i]->mapping.has_on_device(address, 1)) return privates.all[i].get();
    }
    return nullptr;
}

// A struct may be copied with some members unset.
bool is_wholly_unset(const Shadow& shadow, size_t offset, size_t bytes)
{
    return shadow.unset_bytes > 0 && !std::memchr(&shadow.is_unset[offset], 0, bytes);
}

void note_private(const Site& site, PrivateMemory& memory, const char* address, size_t bytes)
{
    Mapping& mapping = memory.mapping;
    if (!mapping.has_on_device(address, bytes)) fail(site.place, std::string("`") + site.text + "` lies outside the private `" + memory.name + "`");
    const size_t offset = address - mapping.device;
    if (reads(site.touch) && is_wholly_unset(mapping.shadow, offset, bytes)) {
        fail(site.place, std::string("`") + site.text + "` is read, but `" + memory.name + "` is private, and this iteration has not set that value");
    }
    if (writes(site.touch)) mapping.shadow.set(offset, bytes);
    // A scalar that a loop sets before it reads is private to that loop too, and the build has refused the others.
    if (memory.is_array) follow_iterations(site, mapping, offset, bytes);
}

}  // namespace

unsigned long watch_epoch = 1;

void* zeroed_memory(size_t count, size_t bytes)
{
    if (void* const memory = std::calloc(std::max<size_t>(count, 1), bytes)) return memory;
    // That is no fault of the loops.
    std::fputs("portproof: the watch is out of memory\n", stderr);
    std::_Exit(3);
}

void Histories::refine(size_t block_bytes, int shift)
{
    const size_t count = (block_bytes >> shift) + 1;
    Zeroed<History> finer = zeroed<History>(count);
    for (size_t i = 0; i < count && all_; i++) {
        const History& coarse = all_[i >> (shift_ - shift)];
        if (coarse.write.site || coarse.read.site) finer[i] = coarse;
    }
    all_ = std::move(finer);
    shift_ = shift;
}

void Shadow::unset_all(size_t bytes)
{
    is_unset.assign(bytes, 1);
    unset_bytes = bytes;
}

void Shadow::set(size_t offset, size_t bytes)
{
    for (size_t at = offset; at < offset + bytes && unset_bytes > 0; at++) {
        unset_bytes -= is_unset[at];
        is_unset[at] = 0;
    }
}

std::string described(const Site& site) { return std::string(writes(site.touch) ? "writes `" : "reads `") + site.text + "` at " + site.place; }

Site& site_of(const char* place, const char* text, Touch touch)
{
    static auto* const all = new std::map<std::tuple<const char*, const char*, Touch>, Site>;
    return all->try_emplace({place, text, touch}, Site{place, text, touch}).first->second;
}

void start_watched_launch(const void* frame)
{
    watch_epoch++;
    stack_top = static_cast<const char*>(frame);
}

void note_access(Site& site, Mapping& mapping, size_t offset, size_t bytes, Shape shape)
{
    Shadow& shadow = mapping.shadow;
    if (writes(site.touch)) shadow.set(offset, bytes);
    follow_iterations(site, mapping, offset, bytes);
    if (!mapping.host) return;
    const bool is_queued = follow_queues(site, mapping, offset, bytes);
    if (reads(site.touch)) require_fresh(site, mapping, offset, bytes);
    if (writes(site.touch)) return note_write(site, mapping, offset, bytes, shape);
    if (is_queued || open_loops() > 0 || shadow.unset_bytes > 0) return;
    site.epoch = watch_epoch;
    site.safe_start = mapping.device;
    site.safe_end = mapping.device + mapping.bytes;
    site.host = mapping.host;
    site.seen = shadow.seen.get();
}

void note(Site& site, const void* array, const void* address, size_t bytes, Shape shape)
{
    const char* const first = static_cast<const char*>(address);
    if (PrivateMemory* const memory = private_at(array ? static_cast<const char*>(array) : first)) return note_private(site, *memory, first, bytes);
    const Binding* const binding = array ? binding_of(array) : nullptr;
    Mapping* const mapping = binding ? binding->mappings[0] : mapping_on_device(first);
    if (!mapping && is_not_data(first)) return;
    if (!mapping || !mapping->has_on_device(first, bytes)) {
        const std::string section = mapping ? ", which is `" + mapping->name + "`" : "";
        fail(site.place, std::string("`") + site.text + "` lies outside what was copied to the device" + section);
    }
    const size_t offset = first - mapping->device;
    if (reads(site.touch) && is_wholly_unset(mapping->shadow, offset, bytes)) {
        fail(site.place, std::string("`") + site.text + "` is read on the device, where nothing has been written or copied to it");
    }
    note_access(site, *mapping, offset, bytes, shape);
}

void Private::add(const char* name, void* address, size_t bytes, Start start, bool is_array)
{
    if (privates.count == privates.all.size()) privates.all.push_back(std::make_unique<PrivateMemory>());
    PrivateMemory& memory = *privates.all[privates.count++];
    memory.name = name;
    memory.is_array = is_array;
    Mapping& mapping = memory.mapping;
    // Visits of an earlier life do no harm, since they are older than any loop inside this one.
    if (mapping.bytes != bytes) mapping.shadow.iterations = {};
    mapping.device = static_cast<char*>(address);
    mapping.bytes = bytes;
    mapping.shadow.outer_loops = open_loops();
    mapping.shadow.unset_bytes = 0;
    // A narrow number may have the mark as its value.
    const bool has_mark = start == Start::kFromLauncher && bytes >= 4 && is_marked_unset(address, bytes);
    if (start == Start::kUnset || has_mark) mapping.shadow.unset_all(bytes);
}

Private::Private(const char* name, void* array, size_t bytes, const void* original)
{
    add(name, array, bytes, Start::kUnset, true);
    const Mapping* const source = original ? mapping_on_device(original) : nullptr;
    if (!source) return;
    const char* const own = static_cast<const char*>(array);
    Shadow& shadow = privates.all[privates.count - 1]->mapping.shadow;
    // By words, since most numbers have some bytes in common.
    for (size_t at = 0; at < bytes; at += sizeof(int)) {
        const size_t count = std::min(sizeof(int), bytes - at);
        if (!is_wholly_unset(source->shadow, at, count) && std::memcmp(own + at, source->device + at, count) == 0) shadow.set(at, count);
    }
}

Private::~Private() { privates.count--; }

}  // namespace portproof::loops
