// Copies and fills, of one row or of many.
#include <cstring>

#include "runtime.h"

namespace portproof {
namespace {

// With more rows than this, one kernel is faster than a command for each.
constexpr size_t kMostCommands = 16;

const char* const kRowKernels = R"(
__kernel void rows(__global uchar* to, ulong2 to_pitch, __global const uchar* from, ulong2 from_pitch, uint pattern, ulong width)
{
    to += get_global_id(1) * to_pitch.x + get_global_id(2) * to_pitch.y;
    const ulong start = get_global_id(1) * from_pitch.x + get_global_id(2) * from_pitch.y;
    for (ulong x = get_global_id(0); x < width; x += get_global_size(0)) to[x] = from ? from[start + x] : pattern >> x % 4 * 8;
})";

struct RowKernels {
    std::map<int, Launcher> of_device;
};

size_t row_count(cudaExtent extent) { return extent.height * extent.depth; }
bool is_empty(cudaExtent extent) { return !extent.width || !extent.height || !extent.depth; }
char* row_of(Region region, cudaExtent extent, size_t row) { return region.start + row / extent.height * region.slice_pitch + row % extent.height * region.row_pitch; }
Region packed(char* start, cudaExtent extent) { return {start, extent.width, extent.width * extent.height}; }

bool is_packed(Region region, cudaExtent extent)
{
    return (extent.height == 1 || region.row_pitch == extent.width) && (extent.depth == 1 || region.slice_pitch == extent.width * extent.height);
}

// Null for pageable host memory. A region must lie inside its allocation.
Allocation* checked_allocation(Region region, cudaExtent extent, bool is_on_device)
{
    require(region.start);
    require(extent.height == 1 || region.row_pitch >= extent.width, cudaErrorInvalidPitchValue);
    Allocation* found = allocation_at(region.start);
    const size_t span = row_of(region, extent, row_count(extent) - 1) - region.start + extent.width;
    require(found ? found->holds(region.start, span) : !is_on_device);
    return found;
}

bool is_shared(Region region)
{
    const Allocation* found = allocation_at(region.start);
    return found && found->shared;
}

void enqueue_copy(Stream& stream, void* to, const void* from, size_t bytes)
{
    const auto target = reinterpret_cast<uintptr_t>(to), source = reinterpret_cast<uintptr_t>(from);
    if (target == source) return;
    if (target < source + bytes && source < target + bytes) {
        give_up(cudaErrorInvalidValue, "the two ranges of a copy overlap, for which CUDA defines no result");
    }
    check(cl::EnqueueSVMMemcpy(stream.queue, 0, to, from, bytes, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
}

// With no `from`, it fills.
void enqueue_rows(Stream& stream, Region to, Region from, uint32_t pattern, cudaExtent extent)
{
    Launcher& kernel = lasting<RowKernels>().of_device[stream.device->number];
    if (!kernel) kernel = Launcher(build(*stream.device, "the runtime's own kernel", kRowKernels, ""), "rows");
    const size_t to_pitch[2] = {to.row_pitch, to.slice_pitch}, from_pitch[2] = {from.row_pitch, from.slice_pitch};
    check(kernel.enqueue({stream.queue, {256, extent.height, extent.depth}, {256, 1, 1}, false}, {
        {Argument::kAddress, 0, to.start}, {Argument::kBytes, sizeof to_pitch, to_pitch},
        {Argument::kAddress, 0, from.start}, {Argument::kBytes, sizeof from_pitch, from_pitch},
        {Argument::kBytes, sizeof pattern, &pattern}, {Argument::kBytes, sizeof extent.width, &extent.width},
    }), "a copy of rows");
}

void copy_rows_on_host(Region to, Region from, cudaExtent extent)
{
    for (size_t row = 0; row < row_count(extent); ++row) std::memmove(row_of(to, extent, row), row_of(from, extent, row), extent.width);
}

// Many rows between host and device are packed on each side, and cross as one.
void copy_rows_across(Stream& stream, Region to, Region from, cudaExtent extent)
{
    const bool is_upload = is_shared(to);
    std::vector<char> on_host(extent.width * row_count(extent));
    const std::unique_ptr<char, void (*)(void*)> on_device(allocate(on_host.size(), Memory::kVariable, *stream.device), release);
    if (is_upload) {
        check(cl::Finish(stream.queue), "a kernel or a copy");
        copy_rows_on_host(packed(on_host.data(), extent), from, extent);
        enqueue_copy(stream, on_device.get(), on_host.data(), on_host.size());
        enqueue_rows(stream, to, packed(on_device.get(), extent), 0, extent);
    } else {
        enqueue_rows(stream, packed(on_device.get(), extent), from, 0, extent);
        enqueue_copy(stream, on_host.data(), on_device.get(), on_host.size());
    }
    check(cl::Finish(stream.queue), "a kernel or a copy");
    if (!is_upload) copy_rows_on_host(to, packed(on_host.data(), extent), extent);
}

void run_copy(Stream& stream, Region to, Region from, cudaExtent extent)
{
    const bool is_one_piece = is_packed(to, extent) && is_packed(from, extent);
    is_one_piece ? trace_copy(to.start, from.start, extent.width * row_count(extent)) : trace_other_work();
    Allocation *const target = allocation_at(to.start), *const source = allocation_at(from.start);
    const bool is_pageable = !target || !source;
    if (target) ++target->writes;
    // No result leaves the device after a failed assertion.
    if (!target) wait_for_messages(stream);
    Loan loan(stream);
    loan.for_copy(to.start);
    loan.for_copy(from.start);
    if (!is_shared(to) && !is_shared(from)) {
        host_call([=] { copy_rows_on_host(to, from, extent); })(stream);
    } else if (is_one_piece) {
        enqueue_copy(stream, to.start, from.start, extent.width * row_count(extent));
    } else if (row_count(extent) <= kMostCommands) {
        for (size_t row = 0; row < row_count(extent); ++row) enqueue_copy(stream, row_of(to, extent, row), row_of(from, extent, row), extent.width);
    } else if (is_shared(to) && is_shared(from)) {
        enqueue_rows(stream, to, from, 0, extent);
    } else {
        copy_rows_across(stream, to, from, extent);
    }
    loan.give_back();
    // The program may change or read pageable memory as soon as the call returns.
    if (is_pageable) finish(stream);
}

Region side_of(cudaArray_t array, cudaPitchedPtr pointer, cudaPos position, cudaExtent extent)
{
    require(!array != !pointer.ptr);
    if (array) return region_of(array, {position.x * texel_bytes(array), position.y, position.z}, extent);
    const size_t slice_pitch = pointer.pitch * pointer.ysize;
    require(extent.depth <= 1 || position.y + extent.height <= pointer.ysize);
    return {static_cast<char*>(pointer.ptr) + position.z * slice_pitch + position.y * pointer.pitch + position.x, pointer.pitch, slice_pitch};
}

Work copy_2d(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind)
{
    require(width <= to_pitch && width <= from_pitch, height > 1 ? cudaErrorInvalidPitchValue : cudaErrorInvalidValue);
    return copy({static_cast<char*>(to), to_pitch, 0}, {static_cast<char*>(const_cast<void*>(from)), from_pitch, 0}, {width, height, 1}, kind);
}

}  // namespace

Work copy(Region to, Region from, cudaExtent extent, cudaMemcpyKind kind)
{
    require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    if (is_empty(extent)) return [](Stream&) {};
    checked_allocation(to, extent, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
    checked_allocation(from, extent, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
    return [=](Stream& stream) { run_copy(stream, to, from, extent); };
}

Work copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) { return copy_2d(to, bytes, from, bytes, bytes, 1, kind); }

// Where an array takes part, widths count its texels.
Work copy(const cudaMemcpy3DParms& p)
{
    cudaExtent extent = p.extent;
    if (const cudaArray_t array = p.srcArray ? p.srcArray : p.dstArray) extent.width *= texel_bytes(array);
    return copy(side_of(p.dstArray, p.dstPtr, p.dstPos, extent), side_of(p.srcArray, p.srcPtr, p.srcPos, extent), extent, p.kind);
}

Work fill(Region to, uint32_t value, size_t element_bytes, cudaExtent extent)
{
    if (is_empty(extent)) return [](Stream&) {};
    checked_allocation(to, extent, true);
    const uint32_t pattern = element_bytes == 1 ? (value & 0xff) * 0x01010101u : element_bytes == 2 ? (value & 0xffff) * 0x00010001u : value;
    return [=](Stream& stream) {
        Allocation* target = allocation_at(to.start);
        require(target);
        is_packed(to, extent) ? trace_copy(to.start, nullptr, extent.width * row_count(extent)) : trace_other_work();
        ++target->writes;
        Loan loan(stream);
        Region reached = to;
        reached.start = static_cast<char*>(const_cast<void*>(loan.for_kernel(to.start)));
        if (is_packed(to, extent)) {
            const size_t bytes = extent.width * row_count(extent);
            const size_t step = (reinterpret_cast<uintptr_t>(reached.start) | bytes) % 4 == 0 ? 4 : element_bytes;
            check(cl::EnqueueSVMMemFill(stream.queue, reached.start, &pattern, step, bytes, 0, nullptr, nullptr), "clEnqueueSVMMemFill");
        } else {
            enqueue_rows(stream, reached, {}, pattern, extent);
        }
        loan.give_back();
    };
}

void run_now(const Work& work)
{
    const std::shared_ptr<Stream> stream = stream_of(nullptr);
    submit(nullptr, work);
    finish(*stream);
    require(!lasting_error(), lasting_error());
}

}  // namespace portproof

using namespace portproof;

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind)
{
    return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream)
{
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes)
{
    return api([&] {
        finish(device_at(to_device));
        finish(device_at(from_device));
        run_now(copy(to, from, bytes, cudaMemcpyDeviceToDevice));
    });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes, cudaStream_t stream)
{
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

// A copy inside the device is not waited for.
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind)
{
    return api([&] {
        const Work work = copy_2d(to, to_pitch, from, from_pitch, width, height, kind);
        const auto is_on_device = [](const void* pointer) {
            const Allocation* found = allocation_at(pointer);
            return found && !found->is_on_host() && found->device == current_device().number;
        };
        is_on_device(to) && is_on_device(from) ? submit(nullptr, work) : run_now(work);
    });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream)
{
    return api([&] { submit(stream, copy_2d(to, to_pitch, from, from_pitch, width, height, kind)); });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* parameters)
{
    return api([&] {
        require(parameters);
        run_now(copy(*parameters));
    });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream)
{
    return api([&] {
        require(parameters);
        submit(stream, copy(*parameters));
    });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) { return cudaMemset2D(to, bytes, value, bytes, 1); }
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) { return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream); }
cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) { return cudaMemset3D({to, pitch, width, height}, value, {width, height, 1}); }

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream)
{
    return cudaMemset3DAsync({to, pitch, width, height}, value, {width, height, 1}, stream);
}

// Only a fill of memory that the host can see is waited for.
cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent)
{
    return api([&] {
        const Work work = fill({static_cast<char*>(to.ptr), to.pitch, to.pitch * to.ysize}, value, 1, extent);
        const Allocation* found = allocation_at(to.ptr);
        found && found->is_on_host() ? run_now(work) : submit(nullptr, work);
    });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream)
{
    return api([&] { submit(stream, fill({static_cast<char*>(to.ptr), to.pitch, to.pitch * to.ysize}, value, 1, extent)); });
}
