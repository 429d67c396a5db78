// OpenACC's data environment: what is present, with the structured and dynamic counts of its section 2.6.7.
#include <algorithm>
#include <climits>
#include <set>

#include "loops.h"

namespace portproof::loops {
namespace {

struct Span {
    const char* start;
    size_t bytes;
};

// The part of a section that lies in one array. A section through pointers has one for each table and row.
struct Piece {
    const char* name;
    int action;
    const char* base;
    Span hull;
    std::vector<Span> spans;  // What is transferred. A table has none: `Region::array` fills it.
    Mapping* mapping = nullptr;
};

// A data construct that has begun.
struct Frame {
    const char* place;
    int queue;
    std::vector<Piece> pieces;
};

std::map<const char*, Mapping>& present()
{
    static auto* const all = new std::map<const char*, Mapping>;
    return *all;
}

// Those that start elsewhere than their pointer.
std::multimap<const char*, Mapping*>& by_base()
{
    static auto* const all = new std::multimap<const char*, Mapping*>;
    return *all;
}

thread_local std::vector<Frame> frames;

std::string quoted(const char* name) { return std::string("`") + name + "`"; }

// Joins neighbours, so that a contiguous section is one span.
void add_spans(const char* base, const portproof_range* range, const portproof_range* last, std::vector<Span>& spans)
{
    if (range != last) {
        for (long i = 0; i < range->length; i++) add_spans(base + (range->start + i) * range->bytes, range + 1, last, spans);
        return;
    }
    const Span span = {base + range->start * range->bytes, static_cast<size_t>(range->length * range->bytes)};
    if (span.bytes == 0) return;
    if (spans.empty() || spans.back().start + spans.back().bytes != span.start) return spans.push_back(span);
    spans.back().bytes += span.bytes;
}

void add_pieces(const char* place, const portproof_section& section, const char* base, int level, std::vector<Piece>& pieces)
{
    int last = level;
    while (last + 1 < section.rank && !section.ranges[last].holds_pointers) last++;
    std::vector<Span> spans;
    add_spans(base, &section.ranges[level], &section.ranges[last], spans);
    if (spans.empty()) return pieces.push_back({section.name, section.action, base, {base, 0}, {}});
    if (!base) fail(place, quoted(section.name) + " goes through a null pointer");
    const Span hull = {spans.front().start, spans.back().start + spans.back().bytes - spans.front().start + size_t{0}};
    const bool is_table = section.ranges[last].holds_pointers;
    pieces.push_back({section.name, section.action, base, hull, is_table ? std::vector<Span>() : spans});
    if (last + 1 == section.rank) return;
    for (const Span& span : spans) {
        for (size_t at = 0; at < span.bytes; at += sizeof(char*)) {
            add_pieces(place, section, *reinterpret_cast<const char* const*>(span.start + at), last + 1, pieces);
        }
    }
}

std::vector<Piece> pieces_of(const char* place, int count, const portproof_section* sections)
{
    std::vector<Piece> pieces;
    for (const portproof_section* section = sections; section != sections + count; section++) {
        require_sound(place, *section);
        if (section->rank == 0) {
            mapping_for(place, section->name, section->base);
        } else {
            add_pieces(place, *section, static_cast<const char*>(section->base), 0, pieces);
        }
    }
    return pieces;
}

// Null if no byte of it is present.
Mapping* holding(const char* place, const Piece& piece)
{
    Mapping* const mapping = piece.hull.bytes ? overlapping(piece.hull.start, piece.hull.bytes) : nullptr;
    if (mapping && !mapping->has(piece.hull.start, piece.hull.bytes)) {
        fail(place, quoted(piece.name) + " is only partly present, as " + quoted(mapping->name.c_str()) + "; name all of it in the first data clause");
    }
    return mapping;
}

[[noreturn]] void fail_as_absent(const char* place, const char* name)
{
    fail(place, quoted(name) + " is not on the device; copy it there first, with its bounds");
}

void copy_in(const char* place, const Piece& piece)
{
    for (const Span& span : piece.spans) copy_to_device(place, piece.name, *piece.mapping, span.start, span.bytes);
}

void copy_out(const char* place, const Piece& piece)
{
    for (const Span& span : piece.spans) copy_to_host(place, piece.name, *piece.mapping, span.start, span.bytes);
}

// The clauses of a directive act as one, so `copyout(a) copyin(a)` copies in, and two names of one array may differ.
void enter(const char* place, std::vector<Piece>& pieces, int Mapping::*count)
{
    const auto goes_first = [](const Piece& a, const Piece& b) {
        const auto rank = [](const Piece& piece) { return piece.action & (PORTPROOF_IMPLICIT | PORTPROOF_PRESENT); };
        return rank(a) != rank(b) ? rank(a) < rank(b) : a.hull.bytes > b.hull.bytes;
    };
    std::stable_sort(pieces.begin(), pieces.end(), goes_first);
    std::set<Mapping*> fresh;
    for (Piece& piece : pieces) {
        if (piece.hull.bytes == 0) continue;
        Mapping* const some = overlapping(piece.hull.start, piece.hull.bytes);
        const bool uses_what_is_there = piece.action & PORTPROOF_IMPLICIT && some && !fresh.count(some);
        piece.mapping = uses_what_is_there ? some : holding(place, piece);
        if (!piece.mapping) {
            if (piece.action & PORTPROOF_PRESENT) fail_as_absent(place, piece.name);
            piece.mapping = &new_mapping(place, piece.name, piece.base, piece.hull.start, piece.hull.bytes);
            fresh.insert(piece.mapping);
            if (!(piece.action & PORTPROOF_IN) || piece.spans.size() != 1) poison(place, *piece.mapping);
        } else if (uses_what_is_there) {
            piece.spans.clear();
        }
        ++(piece.mapping->*count);
        if (piece.action & PORTPROOF_IN && fresh.count(piece.mapping)) copy_in(place, piece);
    }
}

void leave(const char* place, const std::vector<Piece>& pieces, int Mapping::*count)
{
    for (const Piece& piece : pieces) {
        if (piece.mapping) piece.mapping->*count = piece.action & PORTPROOF_FINALIZE ? 0 : std::max(piece.mapping->*count - 1, 0);
    }
    std::set<Mapping*> ended;
    for (const Piece& piece : pieces) {
        if (!piece.mapping || piece.mapping->structured || piece.mapping->dynamic) continue;
        if (piece.action & PORTPROOF_OUT) copy_out(place, piece);
        ended.insert(piece.mapping);
    }
    for (Mapping* const mapping : ended) {
        if (is_watching()) require_idle(place, *mapping);
        remove_mapping(*mapping);
    }
}

}  // namespace

void require_sound(const char* place, const portproof_section& section)
{
    for (const portproof_range* range = section.ranges; range != section.ranges + section.rank; range++) {
        long bytes = 0;
        if (range->length < 0 || __builtin_mul_overflow(range->length, range->bytes, &bytes)) {
            fail(place, quoted(section.name) + " has a length of " + std::to_string(range->length));
        }
        if (range->extent && (range->start < 0 || range->length > range->extent - range->start)) {
            fail(place, quoted(section.name) + " reaches outside its array, which has " + std::to_string(range->extent) + " elements along that axis");
        }
    }
}

Mapping* overlapping(const void* host, size_t bytes)
{
    const char* const start = static_cast<const char*>(host);
    auto after = present().lower_bound(start + bytes);
    if (after == present().begin()) return nullptr;
    Mapping& mapping = (--after)->second;
    return mapping.host + mapping.bytes > start ? &mapping : nullptr;
}

Mapping& new_mapping(const char* place, const char* name, const void* base, const char* host, size_t bytes)
{
    Mapping& mapping = present()[host];
    mapping.name = name;
    mapping.host = host;
    mapping.base = static_cast<const char*>(base);
    mapping.bytes = bytes;
    allocate(place, mapping, std::max<ptrdiff_t>(host - mapping.base, 0));
    if (mapping.base != host) by_base().emplace(mapping.base, &mapping);
    return mapping;
}

void remove_mapping(Mapping& mapping)
{
    const auto [first, end] = by_base().equal_range(mapping.base);
    const auto own = std::find_if(first, end, [&](const auto& entry) { return entry.second == &mapping; });
    if (own != end) by_base().erase(own);
    release(mapping);
    present().erase(present().find(mapping.host));
}

Mapping* mapping_of_row(const void* pointer)
{
    const auto named = by_base().find(static_cast<const char*>(pointer));
    return named != by_base().end() ? named->second : overlapping(pointer, 1);
}

Mapping* mapping_for(const char* place, const char* name, const void* pointer)
{
    if (!pointer) return nullptr;
    std::set<Mapping*> found;
    bool is_empty = false;
    // The innermost construct that names the pointer says which section is meant.
    for (auto frame = frames.rbegin(); frame != frames.rend() && found.empty(); ++frame) {
        for (const Piece& piece : frame->pieces) {
            if (piece.base != pointer) continue;
            is_empty |= !piece.mapping;
            if (piece.mapping) found.insert(piece.mapping);
        }
    }
    if (found.empty()) {
        const auto [first, end] = by_base().equal_range(static_cast<const char*>(pointer));
        std::for_each(first, end, [&](const auto& entry) { found.insert(entry.second); });
        if (Mapping* const around = overlapping(pointer, 1)) found.insert(around);
    }
    if (found.size() > 1) fail(place, "separate sections of " + quoted(name) + " are on the device; name the one that is meant in `present`, or copy them as one");
    if (found.empty() && !is_empty) fail_as_absent(place, name);
    return found.empty() ? nullptr : *found.begin();
}

}  // namespace portproof::loops

using namespace portproof::loops;

portproof_range portproof_range_of(int count, const portproof_reach* reaches, long bytes)
{
    long least = LONG_MAX, greatest = LONG_MIN;
    for (const portproof_reach* reach = reaches; reach != reaches + count; reach++) {
        if (!reach->is_made) continue;
        least = std::min(least, reach->least);
        greatest = std::max(greatest, reach->greatest);
    }
    return least > greatest ? portproof_range{0, 0, bytes, 0, 0} : portproof_range{least, greatest - least + 1, bytes, 0, 0};
}

void portproof_data_begin(const char* place, int count, const portproof_section* sections)
{
    const std::lock_guard alone(lock());
    std::vector<Piece> pieces = pieces_of(place, count, sections);
    enter(place, pieces, &Mapping::structured);
    frames.push_back({place, running_work().queue, std::move(pieces)});
}

void portproof_data_end(void)
{
    const std::lock_guard alone(lock());
    const int outer_queue = running_work().queue;
    portproof_use_queue(frames.back().queue);
    leave(frames.back().place, frames.back().pieces, &Mapping::structured);
    portproof_use_queue(outer_queue);
    frames.pop_back();
}

void portproof_enter_data(const char* place, int count, const portproof_section* sections)
{
    const std::lock_guard alone(lock());
    std::vector<Piece> pieces = pieces_of(place, count, sections);
    enter(place, pieces, &Mapping::dynamic);
}

void portproof_exit_data(const char* place, int count, const portproof_section* sections)
{
    const std::lock_guard alone(lock());
    std::vector<Piece> pieces = pieces_of(place, count, sections);
    for (Piece& piece : pieces) piece.mapping = holding(place, piece);
    leave(place, pieces, &Mapping::dynamic);
}

void portproof_update(const char* place, int count, const portproof_section* sections)
{
    const std::lock_guard alone(lock());
    for (Piece& piece : pieces_of(place, count, sections)) {
        piece.mapping = holding(place, piece);
        if (piece.mapping && piece.action & PORTPROOF_IN) copy_in(place, piece);
        if (piece.mapping && piece.action & PORTPROOF_OUT) copy_out(place, piece);
        if (!piece.mapping && !piece.spans.empty() && !(piece.action & PORTPROOF_IF_PRESENT)) fail_as_absent(place, piece.name);
    }
}
