// Blocks of shared virtual memory. A GPU's driver takes a millisecond to give one, so there small allocations share
// a slab, and freed ones are kept for the next of their size. Managed memory is mapped by the block, so it shares none.
#include <algorithm>
#include <tuple>

#include "runtime.h"

namespace portproof {
namespace {

constexpr size_t kSlabBytes = 2 << 20, kSmallestPart = 1 << 10, kLargestPart = kSlabBytes / 4;

// What makes blocks, and parts of slabs, stand for one another.
struct Kind {
    int device;
    Sharing sharing;
    size_t bytes;

    bool is_whole() const { return sharing == Sharing::kWithHost || bytes > kLargestPart; }
    size_t whole_bytes() const { return is_whole() ? bytes : 0; }
    bool operator<(const Kind& other) const { return std::tie(device, sharing, bytes) < std::tie(other.device, other.sharing, other.bytes); }
};

struct Blocks {
    // What the driver has given, with its size.
    std::map<char*, size_t> all;
    std::vector<void*> listed;
    uint64_t changes = 1, listed_changes = 0;
    std::map<Kind, std::vector<char*>> unused;
    size_t unused_bytes = 0;  // Of whole blocks.
};

bool is_pooled(const Device& device) { return !device.properties.integrated; }

size_t part_bytes(size_t bytes)
{
    size_t part = kSmallestPart;
    while (part < bytes && part <= kLargestPart) part *= 2;
    return part <= kLargestPart ? part : bytes;
}

void to_driver(char* start)
{
    Blocks& blocks = lasting<Blocks>();
    blocks.all.erase(start);
    ++blocks.changes;
    cl::SVMFree(machine().context, start);
}

char* from_driver(size_t bytes, Sharing sharing)
{
    const cl::Bits flags = cl::kReadWrite | (sharing == Sharing::kWithHost && machine().is_fine_grained ? cl::kFineGrained : 0);
    char* const start = static_cast<char*>(cl::SVMAlloc(machine().context, flags, bytes, 0));
    require(start, cudaErrorMemoryAllocation);
    lasting<Blocks>().all[start] = bytes;
    ++lasting<Blocks>().changes;
    return start;
}

void free_unused_blocks()
{
    Blocks& blocks = lasting<Blocks>();
    for (auto& [kind, starts] : blocks.unused) {
        if (!kind.is_whole()) continue;
        std::for_each(starts.begin(), starts.end(), to_driver);
        starts.clear();
    }
    blocks.unused_bytes = 0;
}

// What is kept must not stand in the way of what is asked for.
size_t most_unused_bytes(const Device& device) { return device.properties.totalGlobalMem / 32; }

}  // namespace

char* take_block(size_t bytes, const Device& device, Sharing sharing)
{
    if (!is_pooled(device)) return from_driver(bytes, sharing);
    Blocks& blocks = lasting<Blocks>();
    bytes = part_bytes(bytes);
    const Kind kind = {device.number, sharing, bytes};
    std::vector<char*>& unused = blocks.unused[kind];
    if (unused.empty() && kind.is_whole()) {
        if (bytes > most_unused_bytes(device)) free_unused_blocks();
        return from_driver(bytes, sharing);
    } else if (unused.empty()) {
        char* const slab = from_driver(kSlabBytes, sharing);
        for (size_t end = kSlabBytes; end > 0; end -= bytes) unused.push_back(slab + end - bytes);
    }
    char* const start = unused.back();
    unused.pop_back();
    blocks.unused_bytes -= kind.whole_bytes();
    return start;
}

void return_block(char* start, size_t bytes, const Device& device, Sharing sharing)
{
    Blocks& blocks = lasting<Blocks>();
    bytes = part_bytes(bytes);
    const Kind kind = {device.number, sharing, bytes};
    if (!is_pooled(device) || bytes > most_unused_bytes(device)) return to_driver(start);
    if (blocks.unused_bytes + kind.whole_bytes() > most_unused_bytes(device)) free_unused_blocks();
    blocks.unused[kind].push_back(start);
    blocks.unused_bytes += kind.whole_bytes();
}

bool is_in_a_block(const void* pointer, size_t margin)
{
    const auto& all = lasting<Blocks>().all;
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    const auto after = all.upper_bound(reinterpret_cast<char*>(address + margin));
    return after != all.begin() && address <= reinterpret_cast<uintptr_t>(std::prev(after)->first) + std::prev(after)->second + margin;
}

std::pair<const std::vector<void*>*, uint64_t> shared_blocks()
{
    Blocks& blocks = lasting<Blocks>();
    if (blocks.listed_changes != blocks.changes) {
        blocks.listed.clear();
        for (const auto& entry : blocks.all) blocks.listed.push_back(entry.first);
        blocks.listed_changes = blocks.changes;
    }
    return {&blocks.listed, blocks.changes};
}

}  // namespace portproof
