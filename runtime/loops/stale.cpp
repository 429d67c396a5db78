// Finds a missing copy: one side uses an element that the other has changed, so it does not get the serial program's value.
//
// The host's own accesses cannot be followed. Its writes show as differences from the bytes that were `seen` at the last
// copy or write of the device. Its reads show in the outputs, since the host's copy is poisoned where the device has
// another value. A side that writes an element before it reads it is therefore never blamed.
//
// PORTPROOF_POISON=n poisons only for the first n sources, by which `check` finds the one that shows.
#include "loops.h"

namespace portproof::loops {
namespace {

// The last write of the device.
struct UnsettledWrite {
    Mapping* mapping = nullptr;
    size_t offset = 0, bytes = 0;
    Shape shape = Shape::kOther;
} unsettled;

long most_sources()
{
    static const char* const given = std::getenv("PORTPROOF_POISON");
    static const long most = given ? std::strtol(given, nullptr, 10) : -1;
    return most;
}

char* host_at(const Mapping& mapping, size_t offset) { return const_cast<char*>(mapping.host) + offset; }

void see(Mapping& mapping, size_t offset, size_t bytes) { std::memcpy(&mapping.shadow.seen[offset], mapping.host + offset, bytes); }

// Whether the host has written a byte last, and the device has another.
bool is_stale(const Mapping& mapping, size_t at)
{
    return mapping.host[at] != mapping.shadow.seen[at] && mapping.host[at] != mapping.device[at] && mapping.shadow.is_set(at);
}

template <class Bits> Bits bits_at(const char* address)
{
    Bits bits;
    std::memcpy(&bits, address, sizeof bits);
    return bits;
}

// Poisons the host's copy of what the device has just written, unless that is the host's own value.
template <class Bits> void settle(Mapping& mapping, size_t offset)
{
    char *const host = host_at(mapping, offset), *const covered = mapping.shadow.covered.get() + offset;
    const Bits poison = bits_at<Bits>(kUnsetMark + reinterpret_cast<uintptr_t>(host) % 4);
    const bool is_poisoned = bits_at<Bits>(host) == poison;
    if (!is_poisoned) std::memcpy(covered, host, sizeof(Bits));
    const Bits own = bits_at<Bits>(covered);
    // The device may put that value back. A pending copy would take the end of the poison for a change by the host.
    const bool is_current = bits_at<Bits>(mapping.device + offset) == own && !(is_poisoned && has_pending_copy(host, sizeof(Bits)));
    std::memcpy(host, is_current ? &own : &poison, sizeof(Bits));
    std::memcpy(mapping.shadow.seen.get() + offset, host, sizeof(Bits));
}

}  // namespace

int poison_source(const std::string& fault)
{
    static int count = 0;
    record({"poison", fault});
    return count++;
}

bool poisons_all() { return most_sources() < 0; }

bool poisons(int source) { return poisons_all() || source < most_sources(); }

char poison_at(const char* host) { return kUnsetMark[reinterpret_cast<uintptr_t>(host) % 4]; }

void poison_differences(char* host, const char* value, size_t bytes, Shape shape)
{
    const bool is_other_number = shape == Shape::kNumber && std::memcmp(host, value, bytes) != 0;
    for (size_t at = 0; at < bytes; at++) {
        if (is_other_number || host[at] != value[at]) host[at] = poison_at(host + at);
    }
}

void require_fresh(const Site& site, const Mapping& mapping, size_t offset, size_t bytes)
{
    if (std::memcmp(mapping.host + offset, &mapping.shadow.seen[offset], bytes) == 0) return;
    for (size_t at = offset; at < offset + bytes; at++) {
        if (!is_stale(mapping, at)) continue;
        require_copies_untouched();
        fail(site.place, std::string("the device reads `") + site.text + "`, but the host has changed that since it was last copied; an `update` or a copy of `" +
                             mapping.name + "` to the device is missing");
    }
}

void note_write(Site& site, Mapping& mapping, size_t offset, size_t bytes, Shape shape)
{
    settle_write();
    see(mapping, offset, bytes);
    if (site.source < 0) {
        site.source = poison_source(std::string(site.place) + ": the device writes `" + site.text + "`, and the program goes on to use the host's older value; an `update` or a copy of `" +
                                    mapping.name + "` to the host is missing");
    }
    if (poisons(site.source)) unsettled = {&mapping, offset, bytes, shape};
}

void settle_write()
{
    if (!unsettled.mapping) return;
    Mapping& mapping = *unsettled.mapping;
    unsettled.mapping = nullptr;
    const bool is_aligned = (reinterpret_cast<uintptr_t>(mapping.host + unsettled.offset) & 3) == 0;
    const size_t number_bytes = unsettled.shape == Shape::kNumber && is_aligned ? unsettled.bytes : 1;
    if (number_bytes == 8) return settle<uint64_t>(mapping, unsettled.offset);
    if (number_bytes == 4) return settle<uint32_t>(mapping, unsettled.offset);
    for (size_t at = 0; at < unsettled.bytes; at++) settle<uint8_t>(mapping, unsettled.offset + at);
}

void watched_copy_in(const char* place, const char* name, Mapping& mapping, size_t offset, size_t bytes)
{
    follow_queues(site_of(place, name, kWrites), mapping, offset, bytes);
    const Site& site = site_of(place, name, kReads);
    read_host(site, mapping.device + offset, mapping.host + offset, bytes);
    hold_host(site, mapping.host + offset, bytes);
    mapping.shadow.set(offset, bytes);
    see(mapping, offset, bytes);
}

void watched_copy_out(const char* place, const char* name, Mapping& mapping, size_t offset, size_t bytes)
{
    Site& site = site_of(place, name, kReads);
    follow_queues(site, mapping, offset, bytes);
    std::vector<char> value(mapping.device + offset, mapping.device + offset + bytes);
    // What the host has written last is lost.
    for (size_t at = offset; at < offset + bytes; at++) {
        if (!is_stale(mapping, at)) continue;
        if (site.source < 0) {
            site.source = poison_source(std::string(place) + ": this copy of `" + name + "` overwrites what the host has changed, and the program goes on to use it; " +
                                        "an `update` or a copy to the device is missing");
        }
        if (poisons(site.source)) value[at - offset] = poison_at(mapping.host + at);
    }
    write_host(site_of(place, name, kWrites), host_at(mapping, offset), value.data(), bytes, Shape::kOther);
    see(mapping, offset, bytes);
}

void note_delivery(char* host, size_t bytes)
{
    // From the last mapping in that memory to the first.
    while (Mapping* const mapping = bytes ? overlapping(host, bytes) : nullptr) {
        const size_t start = std::max<ptrdiff_t>(host - mapping->host, 0), end = std::min<size_t>(host + bytes - mapping->host, mapping->bytes);
        // Later work may have changed the device's copy again.
        for (size_t at = start; at < end; at++) {
            if (mapping->shadow.is_set(at) && mapping->host[at] != mapping->device[at]) *host_at(*mapping, at) = poison_at(mapping->host + at);
        }
        see(*mapping, start, end - start);
        bytes = mapping->host + start - host;
    }
}

}  // namespace portproof::loops
