// Blocks of shared virtual memory. A GPU's driver takes a millisecond to give one, so there small allocations share
// a slab, and freed ones are kept for the next of their size.
#include <algorithm>

#include "runtime.h"

namespace portproof {
namespace {

constexpr size_t kSlabBytes = 2 << 20, kSmallestPart = 1 << 10, kLargestPart = kSlabBytes / 4;

struct Blocks {
    // What the driver has given, with its size.
    std::map<char*, size_t> all;
    std::vector<void*> listed;
    uint64_t changes = 1, listed_changes = 0;
    // Blocks and parts of slabs, by their device and size.
    std::map<std::pair<int, size_t>, std::vector<char*>> unused;
    size_t unused_bytes = 0;  // Of whole blocks.
};

bool is_pooled(const Device& device, Sharing sharing) { return sharing == Sharing::kDeviceOnly && !device.properties.integrated; }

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
        if (kind.second <= kLargestPart) continue;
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
    if (!is_pooled(device, sharing)) return from_driver(bytes, sharing);
    Blocks& blocks = lasting<Blocks>();
    bytes = part_bytes(bytes);
    std::vector<char*>& unused = blocks.unused[{device.number, bytes}];
    if (unused.empty() && bytes > kLargestPart) {
        if (bytes > most_unused_bytes(device)) free_unused_blocks();
        return from_driver(bytes, sharing);
    } else if (unused.empty()) {
        char* const slab = from_driver(kSlabBytes, sharing);
        for (size_t end = kSlabBytes; end > 0; end -= bytes) unused.push_back(slab + end - bytes);
    }
    char* const start = unused.back();
    unused.pop_back();
    blocks.unused_bytes -= bytes > kLargestPart ? bytes : 0;
    return start;
}

void return_block(char* start, size_t bytes, const Device& device, Sharing sharing)
{
    Blocks& blocks = lasting<Blocks>();
    bytes = part_bytes(bytes);
    if (!is_pooled(device, sharing) || bytes > most_unused_bytes(device)) return to_driver(start);
    if (bytes > kLargestPart && blocks.unused_bytes + bytes > most_unused_bytes(device)) free_unused_blocks();
    blocks.unused[{device.number, bytes}].push_back(start);
    blocks.unused_bytes += bytes > kLargestPart ? bytes : 0;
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
