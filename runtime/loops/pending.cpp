// Finds a missing `wait` between an async copy and the host's memory.
//
// What such a copy brings reaches the host only when it waits, and until then the host has poison, which shows in the
// outputs if it is read. A change by the host shows at the wait, against the bytes that it had.
#include "loops.h"

namespace portproof::loops {
namespace {

struct PendingCopy {
    Ticket work;
    const Site* site;
    char* host;
    std::vector<char> held;      // What the host has meanwhile.
    std::vector<char> incoming;  // Empty if there is nothing to deliver.

    bool overlaps(const char* start, size_t bytes) const { return start < host + held.size() && host < start + bytes; }
};

// Oldest first.
std::vector<PendingCopy>& pending_copies()
{
    static auto* const all = new std::vector<PendingCopy>;
    return *all;
}

void require_no_rival(const Site& site, const char* host, size_t bytes)
{
    for (const PendingCopy& copy : pending_copies()) {
        const bool conflicts = copy.overlaps(host, bytes) && (writes(site.touch) || writes(copy.site->touch));
        if (conflicts && !precedes_running_work(copy.work)) fail_for_wait(copy.work, *copy.site, site.place, described(site));
    }
}

void require_untouched(const PendingCopy& copy)
{
    // With less poison, copies are delivered at once, and that is no change by the host.
    if (!poisons_all() || std::memcmp(copy.host, copy.held.data(), copy.held.size()) == 0) return;
    for (size_t at = 0; at < copy.held.size(); at++) {
        if (copy.host[at] == copy.held[at] || copy.host[at] == poison_at(copy.host + at)) continue;
        fail(copy.site->place, std::string("a `wait` is missing: the host changes `") + copy.site->text + "` while this `async` work may still be copying it");
    }
}

void add_copy(const Site& site, char* host, size_t bytes, std::vector<char> incoming)
{
    std::vector<PendingCopy>& all = pending_copies();
    // A copy stands for an earlier one like it, so that a loop with no wait does not fill the memory.
    const auto earlier = std::find_if(all.begin(), all.end(), [&](const PendingCopy& copy) {
        return copy.site == &site && copy.work.queue == running_work().queue && copy.host == host && copy.held.size() == bytes;
    });
    if (earlier != all.end()) {
        require_untouched(*earlier);
        all.erase(earlier);
    }
    all.push_back({running_work(), &site, host, {host, host + bytes}, std::move(incoming)});
}

}  // namespace

void read_host(const Site& site, char* to, const char* host, size_t bytes)
{
    require_no_rival(site, host, bytes);
    std::memcpy(to, host, bytes);
    for (const PendingCopy& copy : pending_copies()) {
        if (copy.incoming.empty() || !copy.overlaps(host, bytes)) continue;
        const char *const start = std::max<const char*>(host, copy.host), *const end = std::min<const char*>(host + bytes, copy.host + copy.held.size());
        std::memcpy(to + (start - host), &copy.incoming[start - copy.host], end - start);
    }
}

void hold_host(const Site& site, const char* host, size_t bytes)
{
    if (is_async()) add_copy(site, const_cast<char*>(host), bytes, {});
}

void write_host(Site& site, char* host, const char* value, size_t bytes, Shape shape)
{
    require_no_rival(site, host, bytes);
    if (is_async() && site.source < 0) {
        site.source = poison_source(std::string(site.place) + ": a `wait` is missing: the host uses `" + site.text + "` while this `async` work may still be writing it");
    }
    if (!is_async() || !poisons(site.source)) {
        std::memcpy(host, value, bytes);
        for (PendingCopy& copy : pending_copies()) {
            // An earlier copy must not undo this one.
            const char *const start = std::max(host, copy.host), *const end = std::min(host + bytes, copy.host + copy.incoming.size());
            if (start < end) std::memcpy(&copy.incoming[start - copy.host], start, end - start);
        }
        return hold_host(site, host, bytes);
    }
    // The poison would hide a change.
    for (const PendingCopy& copy : pending_copies()) {
        if (copy.overlaps(host, bytes)) require_untouched(copy);
    }
    poison_differences(host, value, bytes, shape);
    add_copy(site, host, bytes, {value, value + bytes});
}

bool has_pending_copy(const char* host, size_t bytes)
{
    return std::any_of(pending_copies().begin(), pending_copies().end(), [&](const PendingCopy& copy) { return copy.overlaps(host, bytes); });
}

void require_copies_untouched() { std::for_each(pending_copies().begin(), pending_copies().end(), require_untouched); }

void finish_awaited_copies()
{
    require_copies_untouched();
    std::vector<PendingCopy>& all = pending_copies();
    const auto awaited = std::stable_partition(all.begin(), all.end(), [](const PendingCopy& copy) { return !is_awaited(copy.work); });
    for (auto copy = awaited; copy != all.end(); ++copy) {
        std::copy(copy->incoming.begin(), copy->incoming.end(), copy->host);
        note_delivery(copy->host, copy->incoming.size());
    }
    all.erase(awaited, all.end());
    for (PendingCopy& copy : all) std::memcpy(copy.held.data(), copy.host, copy.held.size());
}

}  // namespace portproof::loops
