// Gives a region the device's side of its variables.
#include <climits>
#include <cstring>

#include "loops.h"

namespace portproof::loops {
namespace {

// Makes the device's table lead to the device's rows. A row that is not there becomes a null pointer.
void fill_table(const char* place, Mapping& table, int levels, std::vector<Mapping*>& reached)
{
    std::vector<const void*> rows(table.bytes / sizeof(void*));
    std::memcpy(static_cast<void*>(rows.data()), table.host, rows.size() * sizeof(void*));
    for (const void*& row : rows) {
        Mapping* const mapping = row ? mapping_of_row(row) : nullptr;
        row = mapping ? mapping->on_device(row) : nullptr;
        if (!mapping) continue;
        reached.push_back(mapping);
        if (levels > 2) fill_table(place, *mapping, levels - 1, reached);
    }
    if (rows == table.rows) return;
    to_device(place, table, table.device, static_cast<const void*>(rows.data()), rows.size() * sizeof(void*));
    table.rows = std::move(rows);
}

struct Scalar {
    const char* name;
    const char* host;
    size_t bytes;
    Access access;
};

// Those that the running region has loaded.
std::vector<Scalar>& scalars()
{
    static auto* const all = new std::vector<Scalar>;
    return *all;
}

// A region works on a copy of each scalar, which another way to it would miss.
void require_one_name(const char* place, const char* name, Access access, const char* other, Access others)
{
    if (access == Access::kRead && others == Access::kRead) return;
    fail(place, std::string("the region reaches `") + name + "` also through `" + other + "`; use one of the two");
}

Shape shape_of(size_t scalar_bytes) { return scalar_bytes <= sizeof(double) ? Shape::kNumber : Shape::kOther; }

}  // namespace

long section_end(const char* place, long start, long length)
{
    if (start < 0 || length < 0) fail(place, "a private section has a negative start or length");
    return start + length;
}

std::vector<Binding>& bindings()
{
    static auto* const all = new std::vector<Binding>;
    return *all;
}

const Binding* binding_of(const void* device)
{
    for (const Binding& binding : bindings()) {
        if (binding.device == device) return &binding;
    }
    return nullptr;
}

Region::Region(const char* place) : place_(place) { lock().lock(); }

Region::~Region()
{
    require_rows_in_place(place_);
    settle_write();
    bindings().clear();
    scalars().clear();
    lock().unlock();
}

void* Region::array(const char* name, const void* host, Access access, int levels)
{
    Mapping* const mapping = mapping_for(place_, name, host);
    if (!mapping) return nullptr;
    Binding binding = {name, mapping->on_device(host), access, {mapping}};
    if (levels > 1) fill_table(place_, *mapping, levels, binding.mappings);
    bindings().push_back(std::move(binding));
    return mapping->on_device(host);
}

void Region::load_bytes(const char* name, void* value, const void* host, size_t bytes, Access access)
{
    const char* const start = static_cast<const char*>(host);
    for (const Scalar& other : scalars()) {
        if (start < other.host + other.bytes && other.host < start + bytes) require_one_name(place_, name, access, other.name, other.access);
    }
    scalars().push_back({name, start, bytes, access});
    Mapping* const mapping = overlapping(host, bytes);
    if (!mapping) {
        if (is_watching()) return read_host(site_of(place_, name, kReads), static_cast<char*>(value), start, bytes);
        std::memcpy(value, host, bytes);
        return;
    }
    if (!mapping->has(static_cast<const char*>(host), bytes)) fail(place_, std::string("`") + name + "` is only partly present");
    for (const Binding& binding : bindings()) {
        // Members of one struct share a mapping, and are apart.
        const bool is_member = std::strpbrk(binding.name, ".>") != nullptr;
        if (binding.mappings[0] == mapping && !is_member) require_one_name(place_, name, access, binding.name, binding.access);
    }
    if (is_watching() && access != Access::kWrite) note_access(site_of(place_, name, kReads), *mapping, start - mapping->host, bytes, Shape::kOther);
    from_device(place_, value, mapping->on_device(host), bytes);
}

void Region::store_bytes(const char* name, void* host, const void* value, size_t bytes, Result result)
{
    if (Mapping* const mapping = overlapping(host, bytes)) {
        if (is_watching()) note_access(site_of(place_, name, kWrites), *mapping, mapping->on_device(host) - mapping->device, bytes, shape_of(bytes));
        return to_device(place_, *mapping, mapping->on_device(host), value, bytes);
    }
    if (is_watching() && result == Result::kValue) {
        return write_host(site_of(place_, name, kWrites), static_cast<char*>(host), static_cast<const char*>(value), bytes, shape_of(bytes));
    }
    std::memcpy(host, value, bytes);
}

void Region::fetch_bytes(const char* text, void* value, const void* device, size_t bytes)
{
    const Mapping* const mapping = mapping_on_device(device);
    if (!mapping || !mapping->has_on_device(static_cast<const char*>(device), bytes)) {
        fail(place_, std::string("`") + text + "` lies outside what was copied to the device");
    }
    if (is_watching()) note(site_of(place_, text, kReads), nullptr, device, bytes, Shape::kOther);
    from_device(place_, value, device, bytes);
}

bool Region::holds(const void* array, const void* element) const
{
    const Binding* const binding = binding_of(array);
    return binding && binding->mappings[0]->has_on_device(static_cast<const char*>(element), 1);
}

bool Region::is_small(const void* array, size_t element_bytes) const
{
    const Binding* const binding = binding_of(array);
    if (!binding) return true;
    const Mapping& mapping = *binding->mappings[0];
    return (mapping.device + mapping.bytes - static_cast<const char*>(array)) / element_bytes <= INT_MAX / 2;
}

void Region::wait()
{
    require_rows_in_place(place_);
    portproof_wait(place_);
}

}  // namespace portproof::loops
