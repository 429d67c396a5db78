// Memory on the device. Under the watch that is other memory of the host's, and no device is used.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "loops.h"

namespace portproof::loops {
namespace {

// A NaN in every real, and -1 in every integer.
constexpr int kPoison = 0xff;
constexpr size_t kAlignment = 256;

std::map<const char*, Mapping*>& by_device_address()
{
    static auto* const all = new std::map<const char*, Mapping*>;
    return *all;
}

// Those that a `Memory` has given back, by their size.
std::multimap<size_t, Mapping*>& spares()
{
    static auto* const all = new std::multimap<size_t, Mapping*>;
    return *all;
}

constexpr const char* kOwn = "a region's own memory";

}  // namespace

void record(std::initializer_list<std::string> fields)
{
    static const char* const path = std::getenv("PORTPROOF_LOOPS_LOG");
    FILE* const file = path ? std::fopen(path, "a") : nullptr;
    if (!file) return;
    std::string line;
    for (std::string field : fields) {
        std::replace_if(field.begin(), field.end(), [](char c) { return c == '\t' || c == '\n'; }, ' ');
        line += field + '\t';
    }
    line.back() = '\n';
    std::fputs(line.c_str(), file);
    std::fclose(file);
}

void fail(const std::string& place, const std::string& message)
{
    record({"fault", place + ": " + message});
    std::fflush(nullptr);
    std::fprintf(stderr, "portproof: %s: %s\n", place.c_str(), message.c_str());
    std::_Exit(1);
}

bool is_watching()
{
    static const bool is_set = [] {
        const char* const value = std::getenv("PORTPROOF_WATCH");
        const bool watches = value && *value && std::strcmp(value, "0") != 0;
        record({"started", watches ? "watched" : "device"});
        return watches;
    }();
    return is_set;
}

std::recursive_mutex& lock()
{
    static auto* const mutex = new std::recursive_mutex;
    return *mutex;
}

void require_success(const char* place, cudaError_t status)
{
    if (status != cudaSuccess) fail(place, std::string("the device failed: ") + cudaGetErrorString(status));
}

void allocate(const char* place, Mapping& mapping, size_t lead)
{
    const size_t bytes = lead + std::max<size_t>(mapping.bytes, 1);
    void* start = nullptr;
    if (is_watching()) {
        // With a gap behind it, so that an access past the end lies in no other array.
        require_success(place, posix_memalign(&start, kAlignment, bytes + kAlignment) ? cudaErrorMemoryAllocation : cudaSuccess);
        mapping.shadow.seen = zeroed<char>(mapping.bytes);
        mapping.shadow.covered = zeroed<char>(mapping.bytes);
    } else {
        require_success(place, cudaMalloc(&start, bytes));
    }
    mapping.allocation = static_cast<char*>(start);
    mapping.device = mapping.allocation + lead;
    by_device_address()[mapping.device] = &mapping;
}

void poison(const char* place, Mapping& mapping)
{
    if (!is_watching()) return require_success(place, cudaMemset(mapping.device, kPoison, mapping.bytes));
    std::memset(mapping.device, kPoison, mapping.bytes);
    mapping.shadow.unset_all(mapping.bytes);
}

void release(Mapping& mapping)
{
    by_device_address().erase(mapping.device);
    if (is_watching()) return std::free(mapping.allocation);
    require_success(mapping.name.c_str(), cudaFree(mapping.allocation));
}

void to_device(const char* place, Mapping& mapping, char* device, const void* from, size_t bytes)
{
    if (!is_watching()) return require_success(place, cudaMemcpy(device, from, bytes, cudaMemcpyHostToDevice));
    std::memcpy(device, from, bytes);
    mapping.shadow.set(device - mapping.device, bytes);
}

void from_device(const char* place, void* to, const void* device, size_t bytes)
{
    if (!is_watching()) return require_success(place, cudaMemcpy(to, device, bytes, cudaMemcpyDeviceToHost));
    std::memcpy(to, device, bytes);
}

void copy_to_device(const char* place, const char* name, Mapping& mapping, const char* host, size_t bytes)
{
    if (is_watching()) return watched_copy_in(place, name, mapping, host - mapping.host, bytes);
    to_device(place, mapping, mapping.on_device(host), host, bytes);
}

void copy_to_host(const char* place, const char* name, Mapping& mapping, const char* host, size_t bytes)
{
    if (is_watching()) return watched_copy_out(place, name, mapping, host - mapping.host, bytes);
    from_device(place, const_cast<char*>(host), mapping.on_device(host), bytes);
}

bool is_marked_unset(const void* value, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++) {
        if (static_cast<const char*>(value)[at] != kUnsetMark[at % 4]) return false;
    }
    return true;
}

Mapping* mapping_on_device(const void* address)
{
    const char* const byte = static_cast<const char*>(address);
    auto after = by_device_address().upper_bound(byte);
    if (after == by_device_address().begin()) return nullptr;
    Mapping* const mapping = (--after)->second;
    return mapping->has_on_device(byte, 1) ? mapping : nullptr;
}

Memory::Memory(size_t bytes)
{
    size_t rounded = kAlignment;
    while (rounded < bytes && rounded < SIZE_MAX / 2) rounded *= 2;
    Mapping* mapping = nullptr;
    if (const auto spare = spares().find(rounded); spare != spares().end()) {
        mapping = spare->second;
        spares().erase(spare);
    } else {
        mapping = new Mapping;
        mapping->name = kOwn;
        mapping->bytes = rounded;
        allocate(kOwn, *mapping, 0);
    }
    poison(kOwn, *mapping);
    start_ = mapping->device;
}

Memory::~Memory()
{
    Mapping* const mapping = mapping_on_device(start_);
    spares().emplace(mapping->bytes, mapping);
}

void Memory::upload(const void* from, size_t offset, size_t bytes)
{
    if (bytes) to_device(kOwn, *mapping_on_device(start_), static_cast<char*>(start_) + offset, from, bytes);
}

const void* Memory::download(size_t bytes)
{
    static auto* const staging = new std::vector<char>;
    staging->resize(bytes);
    from_device(kOwn, staging->data(), start_, bytes);
    return staging->data();
}

}  // namespace portproof::loops

void portproof_wait(const char* place)
{
    using namespace portproof::loops;
    const std::lock_guard alone(lock());
    forget_fixed_rows();
    if (!is_watching()) require_success(place, cudaDeviceSynchronize());
}
