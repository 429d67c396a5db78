// Mint's arrays. The device has one block for each, which is found by the host's block, so a swap of pointers swaps both.
#include <set>

#include "loops.h"

namespace portproof::loops {
namespace {

using Ranges = std::vector<portproof_range>;

const char* entry(const void* table, long index) { return static_cast<const char* const*>(table)[index]; }

const char* first_element(const char* place, const std::string& name, const void* pointer, size_t tables)
{
    for (size_t level = 0; level < tables && pointer; level++) pointer = entry(pointer, 0);
    if (!pointer) fail(place, "`" + name + "` is, or starts with, a null pointer");
    return static_cast<const char*>(pointer);
}

// Of all that one element at `level` stands for.
long bytes_below(const Ranges& shape, size_t level)
{
    return level + 1 == shape.size() ? shape[level].bytes : shape[level + 1].length * bytes_below(shape, level + 1);
}

// Whether each pointer of a table lies `step` bytes after the one before. This may run for every row at every launch, so it has
// no branch, and takes four pointers at a time.
bool is_evenly_spaced(const void* table, long count, const char* start, long step)
{
    using Pair = uintptr_t __attribute__((vector_size(2 * sizeof(uintptr_t))));
    const uintptr_t first = reinterpret_cast<uintptr_t>(start), unit = step;
    Pair low = {first, first + unit}, high = low + 2 * unit, errors = {0, 0};
    long i = 0;
    for (; i + 4 <= count; i += 4, low += 4 * unit, high += 4 * unit) {
        Pair found_low, found_high;
        std::memcpy(&found_low, static_cast<const uintptr_t*>(table) + i, sizeof found_low);
        std::memcpy(&found_high, static_cast<const uintptr_t*>(table) + i + 2, sizeof found_high);
        errors |= (found_low ^ low) | (found_high ^ high);
    }
    for (; i < count; i++) errors |= static_cast<uintptr_t>(entry(table, i) != start + i * step);
    return (errors[0] | errors[1]) == 0;
}

// Whether the pointers lead to consecutive rows from `start`.
bool is_one_block(const void* pointer, const Ranges& shape, size_t level, const char* start)
{
    if (!pointer || !shape[level].holds_pointers) return pointer == start;
    const long step = bytes_below(shape, level);
    if (!shape[level + 1].holds_pointers) return is_evenly_spaced(pointer, shape[level].length, start, step);
    for (long i = 0; i < shape[level].length; i++) {
        if (!is_one_block(entry(pointer, i), shape, level + 1, start + i * step)) return false;
    }
    return true;
}

// An array of pointers that the running region has been given.
struct Table {
    const char* name;
    const void* host;
    const Mapping* mapping;
};

std::vector<Table>& unchecked_tables()
{
    static auto* const all = new std::vector<Table>;
    return *all;
}

// Those that have been checked since the last wait, and that the host has left alone.
std::set<const void*>& fixed_tables()
{
    static auto* const all = new std::set<const void*>;
    return *all;
}

void copy(const char* place, const portproof_section& section)
{
    require_sound(place, section);
    const Ranges shape(section.ranges, section.ranges + section.rank);
    const std::string name = section.name;
    size_t tables = 0;
    for (size_t level = 0; level < shape.size(); level++) {
        if (shape[level].length == 0) return;
        tables += shape[level].holds_pointers;
        if (level > 0 && shape[level].extent && shape[level].extent != shape[level].length) {
            fail(place, "`" + name + "` has " + std::to_string(shape[level].extent) + " elements along an axis for which `copy` gives " +
                 std::to_string(shape[level].length) + "; give the whole extents, fastest first");
        }
    }
    const char* const start = first_element(place, name, section.base, tables);
    const size_t bytes = shape[0].length * bytes_below(shape, 0);
    if (!is_one_block(section.base, shape, 0, start)) {
        fail(place, "the rows of `" + name + "` do not follow one another in one block with the extents of its `copy`; give the whole extents, fastest first");
    }

    Mapping* mapping = overlapping(start, bytes);
    const bool is_there = mapping && mapping->has(start, bytes);
    if (section.action & PORTPROOF_OUT) {
        if (!is_there) fail(place, "`" + name + "` is not on the device with these extents; `copy` it there first");
        return copy_to_host(place, section.name, *mapping, start, bytes);
    }
    if (!is_there) {
        // Mint frees nothing, so these are arrays that the host has freed.
        for (; mapping; mapping = overlapping(start, bytes)) remove_mapping(*mapping);
        mapping = &new_mapping(place, section.name, start, start, bytes);
        mapping->dynamic = 1;
    }
    if (tables && start == mapping->host) mapping->shape = shape;
    copy_to_device(place, section.name, *mapping, start, bytes);
}

}  // namespace

void forget_fixed_rows() { fixed_tables().clear(); }

void require_rows_in_place(const char* place)
{
    for (const Table& table : unchecked_tables()) {
        if (is_one_block(table.host, table.mapping->shape, 0, table.mapping->host)) continue;
        fail(place, std::string("the host has moved rows of `") + table.name + "` since its `copy`, and the device has them as one block; swap whole arrays, or move the values");
    }
    unchecked_tables().clear();
}

void* Region::block(const char* name, const void* host, int levels, long* strides, Rows rows)
{
    const char* const start = first_element(place_, name, host, levels - 1);
    Mapping* const mapping = overlapping(start, 1);
    if (!mapping || mapping->host != start || mapping->shape.size() != static_cast<size_t>(levels)) {
        fail(place_, std::string("`") + name + "` is not on the device; `copy` it there first");
    }
    // To follow every row takes time, so that is left until the device has its work.
    if (rows == Rows::kMayMove || fixed_tables().insert(host).second) unchecked_tables().push_back({name, host, mapping});
    if (is_watching()) require_rows_in_place(place_);
    const Ranges& shape = mapping->shape;
    for (int level = 0; level + 1 < levels; level++) strides[level] = bytes_below(shape, level) / shape.back().bytes;
    bindings().push_back({name, mapping->device, Access::kRead, {mapping}});
    return mapping->device;
}

}  // namespace portproof::loops

void portproof_mint_copy(const char* place, int count, const portproof_section* sections)
{
    const std::lock_guard alone(portproof::loops::lock());
    portproof::loops::forget_fixed_rows();
    for (int i = 0; i < count; i++) portproof::loops::copy(place, sections[i]);
}
