// Mint's arrays. The device has one block for each, which is found by the host's block, so a swap of pointers swaps both.
#include "loops.h"

namespace portproof::loops {
namespace {

using Shape = std::vector<portproof_range>;

const char* entry(const void* table, long index) { return static_cast<const char* const*>(table)[index]; }

const char* first_element(const char* place, const std::string& name, const void* pointer, size_t tables)
{
    for (size_t level = 0; level < tables && pointer; level++) pointer = entry(pointer, 0);
    if (!pointer) fail(place, "`" + name + "` is, or starts with, a null pointer");
    return static_cast<const char*>(pointer);
}

// Of all that one element at `level` stands for.
long bytes_below(const Shape& shape, size_t level)
{
    return level + 1 == shape.size() ? shape[level].bytes : shape[level + 1].length * bytes_below(shape, level + 1);
}

// Whether the pointers lead to consecutive rows from `start`. Below `levels`, only the first of each table is followed.
bool is_one_block(const void* pointer, const Shape& shape, size_t level, size_t levels, const char* start)
{
    if (!pointer || !shape[level].holds_pointers) return pointer == start;
    for (long i = 0; i < (level < levels ? shape[level].length : 1); i++) {
        if (!is_one_block(entry(pointer, i), shape, level + 1, levels, start + i * bytes_below(shape, level))) return false;
    }
    return true;
}

void require_one_block(const char* place, const std::string& name, const void* table, const Shape& shape, size_t levels, const char* start)
{
    if (is_one_block(table, shape, 0, levels, start)) return;
    fail(place, "the rows of `" + name + "` do not follow one another in one block with the extents of its `copy`; give the whole extents, fastest first");
}

void copy(const char* place, const portproof_section& section)
{
    require_sound(place, section);
    const Shape shape(section.ranges, section.ranges + section.rank);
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
    require_one_block(place, name, section.base, shape, shape.size(), start);

    Mapping* mapping = overlapping(start, bytes);
    const bool is_there = mapping && mapping->has(start, bytes);
    if (section.action & PORTPROOF_OUT) {
        if (!is_there) fail(place, "`" + name + "` is not on the device with these extents; `copy` it there first");
        return from_device(place, const_cast<char*>(start), mapping->on_device(start), bytes);
    }
    if (!is_there) {
        // Mint frees nothing, so these are arrays that the host has freed.
        for (; mapping; mapping = overlapping(start, bytes)) remove_mapping(*mapping);
        mapping = &new_mapping(place, section.name, start, start, bytes);
        mapping->dynamic = 1;
    }
    if (tables && start == mapping->host) {
        mapping->table = section.base;
        mapping->shape = shape;
    }
    to_device(place, *mapping, mapping->on_device(start), start, bytes);
}

}  // namespace

void* Region::block(const char* name, const void* host, int levels, long* strides)
{
    const char* const start = first_element(place_, name, host, levels - 1);
    Mapping* const mapping = overlapping(start, 1);
    if (!mapping || mapping->host != start || mapping->shape.size() != static_cast<size_t>(levels)) {
        fail(place_, std::string("`") + name + "` is not on the device; `copy` it there first");
    }
    // To follow every row of a large array would take as long as the kernel.
    const Shape& shape = mapping->shape;
    require_one_block(place_, name, host, shape, host == mapping->table && !is_watching() ? 1 : levels, start);
    for (int level = 0; level + 1 < levels; level++) strides[level] = bytes_below(shape, level) / shape.back().bytes;
    bindings().push_back({name, mapping->device, Access::kRead, {mapping}});
    return mapping->device;
}

}  // namespace portproof::loops

void portproof_mint_copy(const char* place, int count, const portproof_section* sections)
{
    const std::lock_guard alone(portproof::loops::lock());
    for (int i = 0; i < count; i++) portproof::loops::copy(place, sections[i]);
}
