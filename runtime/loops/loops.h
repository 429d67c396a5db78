// What the parts of the library for directive loops share. It is built on the CUDA runtime API alone.
#pragma once

#include <portproof/loops.h>
#include <portproof/regions.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "watch.h"

namespace portproof::loops {

// Host memory with its copy on the device, or a `Memory`.
struct Mapping {
    std::string name;
    const char* host = nullptr;
    const char* base = nullptr;  // The pointer whose section it is.
    size_t bytes = 0;
    char* device = nullptr;
    char* allocation = nullptr;  // It reaches back to `base`, so that kernels get a pointer into it.
    int structured = 0, dynamic = 0;

    // Of a table of pointers: those that the device has.
    std::vector<const void*> rows;
    // Of a Mint array: its ranges.
    std::vector<portproof_range> shape;

    Shadow shadow;

    bool has(const char* first, size_t count) const { return first >= host && first + count <= host + bytes; }
    bool has_on_device(const char* first, size_t count) const { return first >= device && first + count <= device + bytes; }
    char* on_device(const void* pointer) const { return device + (static_cast<const char*>(pointer) - host); }
};

// A pointer that a running region has been given.
struct Binding {
    const char* name;
    const void* device;
    Access access;
    // With those of its rows, if it is a table.
    std::vector<Mapping*> mappings;
};

// device.cpp
[[noreturn]] void fail(const std::string& place, const std::string& message);
// Adds a line of fields to the file that PORTPROOF_LOOPS_LOG names.
void record(std::initializer_list<std::string> fields);
std::recursive_mutex& lock();
void require_success(const char* place, cudaError_t status);
void allocate(const char* place, Mapping& mapping, size_t lead);
void poison(const char* place, Mapping& mapping);
void release(Mapping& mapping);
void to_device(const char* place, Mapping& mapping, char* device, const void* from, size_t bytes);
void from_device(const char* place, void* to, const void* device, size_t bytes);
// The copies that directives ask for. `name` is the item of the clause.
void copy_to_device(const char* place, const char* name, Mapping& mapping, const char* host, size_t bytes);
void copy_to_host(const char* place, const char* name, Mapping& mapping, const char* host, size_t bytes);
bool is_marked_unset(const void* value, size_t bytes);
Mapping* mapping_on_device(const void* address);

// data.cpp
Mapping* overlapping(const void* host, size_t bytes);
Mapping& new_mapping(const char* place, const char* name, const void* base, const char* host, size_t bytes);
void remove_mapping(Mapping& mapping);
// Null if the pointer is null, or has only an empty section.
Mapping* mapping_for(const char* place, const char* name, const void* pointer);
Mapping* mapping_of_row(const void* pointer);
void require_sound(const char* place, const portproof_section& section);

// mint.cpp
// Stops the program if the host has moved a row of an array that the running region was given.
void require_rows_in_place(const char* place);
void forget_fixed_rows();

// regions.cpp
std::vector<Binding>& bindings();
const Binding* binding_of(const void* device);

// launches.cpp
struct Job {
    const Nest& nest;
    const Work& work;
    Region::Launcher launcher;
    const void* function;

    void launch(const Setting& setting) const;
};
const cudaDeviceProp& device_properties();
// The nearest setting that the nest and the device can run.
Setting fitted(const Nest& nest, Setting setting);

// tuning.cpp
std::string text_of(const Setting& setting);
bool find_tuned(const Nest& nest, Setting& setting);
bool is_tuning();
void tune(const Job& job, const Setting& own, unsigned variants);

}  // namespace portproof::loops
