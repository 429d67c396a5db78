// Allocations. Device memory is OpenCL's shared virtual memory, so its pointers are real addresses.
//
// Managed memory is that too. Where it is only coarse-grained, it stays mapped for the host, and is unmapped around each
// command that uses it. Pinned and registered memory that is not shared at all is copied in and out around such a kernel.
#include <algorithm>
#include <utility>

#include "runtime.h"

namespace portproof {
namespace {

// What cudaMalloc promises.
constexpr size_t kAlignment = 256;
constexpr size_t kPitchAlignment = 512;

struct Allocations {
    // Apart, since a launch looks only among those that the host can touch.
    std::map<const char*, Allocation> on_device, on_host;
    size_t device_bytes = 0;
    uint64_t last_id = 0;
    // Each is released after its event.
    std::map<void*, cl::Event> ending;
};

size_t rounded_up(size_t count, size_t step) { return (count + step - 1) / step * step; }

Allocation* find_in(std::map<const char*, Allocation>& all, const void* pointer)
{
    const auto after = all.upper_bound(static_cast<const char*>(pointer));
    if (after == all.begin()) return nullptr;
    Allocation& before = std::prev(after)->second;
    return before.holds(pointer, 0) ? &before : nullptr;
}

// The host memory that a pointer is at the end of, or just before, as one for arrays that count from 1 is.
Allocation* neighbour_of(const char* pointer)
{
    auto& all = lasting<Allocations>().on_host;
    if (Allocation* before = find_in(all, pointer - 1)) return before;
    const auto after = all.upper_bound(pointer);
    const bool is_near = after != all.end() && static_cast<size_t>(after->first - pointer) <= kAlignment;
    return is_near && !allocation_at(pointer) ? &after->second : nullptr;
}

void add(Allocation allocation)
{
    Allocations& all = lasting<Allocations>();
    allocation.id = ++all.last_id;
    (allocation.is_on_host() ? all.on_host : all.on_device)[allocation.start] = allocation;
    all.device_bytes += allocation.is_on_host() ? 0 : allocation.bytes;
}

bool needs_mapping(const Allocation& allocation) { return allocation.shared && allocation.is_on_host() && !machine().is_fine_grained; }
// With room on both sides, so that a pointer to its end or to just before its start is in no other allocation.
size_t padded_bytes(size_t bytes) { return rounded_up(bytes, kAlignment) + 3 * kAlignment; }

Sharing sharing_of(const Allocation& allocation) { return allocation.is_on_host() ? Sharing::kWithHost : Sharing::kDeviceOnly; }

void free_shared(const Allocation& allocation)
{
    return_block(allocation.shared, padded_bytes(allocation.bytes), machine().devices[allocation.device], sharing_of(allocation));
}

void allocate_shared(Allocation& allocation, Device& device)
{
    const size_t bytes = padded_bytes(allocation.bytes);
    allocation.shared = take_block(bytes, device, sharing_of(allocation));
    const auto address = reinterpret_cast<uintptr_t>(allocation.shared);
    allocation.start = allocation.shared + (rounded_up(address + kAlignment, kAlignment) - address);
    // A GPU's fresh memory is zero, and many programs count on that. This also makes the driver commit it.
    const uint32_t zeros[4] = {};
    cl::Status status = cl::EnqueueSVMMemFill(device.service_queue, allocation.shared, zeros, sizeof zeros, bytes, 0, nullptr, nullptr);
    if (status == 0 && needs_mapping(allocation)) {
        status = cl::EnqueueSVMMap(device.service_queue, 1, cl::kMapBoth, allocation.shared, bytes, 0, nullptr, nullptr);
    }
    if (status == 0) status = cl::Finish(device.service_queue);
    if (status != 0) free_shared(allocation);
    require(status == 0, cudaErrorMemoryAllocation);
}

// Drivers pin the memory of such a buffer, and copy from it at full speed.
void allocate_pinned(Allocation& allocation, Device& device)
{
    cl::Status status = 0;
    const size_t bytes = padded_bytes(allocation.bytes);
    allocation.buffer = cl::CreateBuffer(machine().context, cl::kReadWrite | cl::kHostAccessible, bytes, nullptr, &status);
    require(status == 0, cudaErrorMemoryAllocation);
    allocation.start = static_cast<char*>(cl::EnqueueMapBuffer(device.service_queue, allocation.buffer, 1, cl::kMapBoth, 0, bytes, 0, nullptr, nullptr, &status));
    if (status != 0) cl::ReleaseMemObject(allocation.buffer);
    require(status == 0, cudaErrorMemoryAllocation);
}

void* allocate_for_program(size_t bytes, Memory memory)
{
    Allocations& all = lasting<Allocations>();
    Device& device = current_device();
    // A program that runs far ahead of its streams must not fill the device with what it has freed.
    for (release_finished(); !all.ending.empty() && all.device_bytes + bytes > device.properties.totalGlobalMem / 2; release_finished()) {
        wait(all.ending.begin()->second);
    }
    return bytes ? allocate(bytes, memory, device) : nullptr;
}

cudaError_t give(void** pointer, size_t bytes, Memory memory)
{
    return api([&] {
        require(pointer);
        *pointer = nullptr;
        *pointer = allocate_for_program(bytes, memory);
    });
}

// Waits for the work that may use it, as CUDA does.
cudaError_t take_back(void* pointer, std::initializer_list<Memory> kinds, cudaError_t otherwise = cudaErrorInvalidValue)
{
    return api([&] {
        if (!pointer) return;
        for (Device& device : machine().devices) finish(device);
        const Allocation* found = allocation_at(pointer);
        require(found && found->start == pointer && std::count(kinds.begin(), kinds.end(), found->memory), otherwise);
        release(pointer);
        require(!lasting_error(), lasting_error());
    }, Call::kRelease);
}

// A hint about where managed memory should be. It is moved when it is used.
cudaError_t accept_hint(const void* pointer, size_t bytes, cudaStream_t stream)
{
    return api([&] {
        const Allocation* found = allocation_at(pointer);
        require(stream_of(stream) && found && found->memory == Memory::kManaged && found->holds(pointer, bytes));
    });
}

}  // namespace

bool Allocation::holds(const void* pointer, size_t count) const
{
    const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(start);
    // The program's own memory has neighbours, so its end belongs to them.
    const bool has_padding = shared || buffer;
    return offset < bytes + has_padding && count <= bytes - offset;
}

Allocation* allocation_at(const void* pointer)
{
    Allocation* found = find_in(lasting<Allocations>().on_device, pointer);
    return found ? found : find_in(lasting<Allocations>().on_host, pointer);
}

char* allocate(size_t bytes, Memory memory, Device& device)
{
    Allocation allocation;
    allocation.bytes = bytes;
    allocation.memory = memory;
    allocation.device = device.number;
    require(bytes <= device.properties.totalGlobalMem, cudaErrorMemoryAllocation);
    if (memory == Memory::kPinned && !machine().is_fine_grained) {
        allocate_pinned(allocation, device);
    } else {
        allocate_shared(allocation, device);
    }
    add(allocation);
    return allocation.start;
}

void release(void* start)
{
    trace_release(start);
    Allocations& all = lasting<Allocations>();
    const Allocation allocation = *allocation_at(start);
    (allocation.is_on_host() ? all.on_host : all.on_device).erase(allocation.start);
    all.device_bytes -= allocation.is_on_host() ? 0 : allocation.bytes;
    const cl::Queue queue = machine().devices[allocation.device].service_queue;
    if (needs_mapping(allocation)) cl::EnqueueSVMUnmap(queue, allocation.shared, 0, nullptr, nullptr);
    if (allocation.buffer) cl::EnqueueUnmapMemObject(queue, allocation.buffer, allocation.start, 0, nullptr, nullptr);
    if (allocation.is_on_host()) cl::Finish(queue);
    if (allocation.shared) free_shared(allocation);
    if (allocation.buffer) cl::ReleaseMemObject(allocation.buffer);
    if (allocation.copy) release(allocation.copy);
}

void release_finished()
{
    auto& ending = lasting<Allocations>().ending;
    for (auto entry = ending.begin(); entry != ending.end();) {
        const bool is_finished = is_done(entry->second);
        if (is_finished) release(entry->first);
        entry = is_finished ? ending.erase(entry) : std::next(entry);
    }
}

void register_host_memory(void* start, size_t bytes, Memory memory)
{
    Allocation allocation;
    allocation.start = static_cast<char*>(start);
    allocation.bytes = bytes;
    allocation.memory = memory;
    add(allocation);
}

void drop_allocations(Device& device)
{
    for (auto* all : {&lasting<Allocations>().on_host, &lasting<Allocations>().on_device}) {
        std::vector<char*> starts;
        for (auto& [start, allocation] : *all) {
            const bool is_variable = allocation.memory == Memory::kManaged && !allocation.shared;
            if (is_variable && allocation.copy) release(std::exchange(allocation.copy, nullptr));
            if (allocation.device == device.number && !is_variable) starts.push_back(allocation.start);
        }
        for (char* start : starts) release(start);
    }
}

void Loan::lend(Allocation& allocation)
{
    if (std::count(lent_.begin(), lent_.end(), &allocation)) return;
    // Earlier work of the stream, such as a host function, may still use it on the host.
    if (lent_.empty()) check(cl::Finish(stream_.queue), "a kernel or a copy");
    if (allocation.shared) {
        check(cl::EnqueueSVMUnmap(stream_.queue, allocation.shared, 0, nullptr, nullptr), "clEnqueueSVMUnmap");
    } else {
        if (!allocation.copy) allocation.copy = allocate(allocation.bytes, Memory::kVariable, *stream_.device);
        check(cl::EnqueueSVMMemcpy(stream_.queue, 1, allocation.copy, allocation.start, allocation.bytes, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
        before_.emplace(&allocation, std::vector<char>(allocation.start, allocation.start + allocation.bytes));
    }
    lent_.push_back(&allocation);
}

const void* Loan::for_kernel(const void* pointer)
{
    Allocation* found = find_in(lasting<Allocations>().on_host, pointer);
    if (!found && pointer) found = neighbour_of(static_cast<const char*>(pointer));
    if (!found || (found->shared && !needs_mapping(*found))) return pointer;
    lend(*found);
    return found->shared ? pointer : found->copy + (static_cast<const char*>(pointer) - found->start);
}

void Loan::for_copy(const void* pointer)
{
    Allocation* found = find_in(lasting<Allocations>().on_host, pointer);
    if (found && needs_mapping(*found)) lend(*found);
}

void Loan::all_managed()
{
    for (auto& entry : lasting<Allocations>().on_host) {
        if (needs_mapping(entry.second)) lend(entry.second);
    }
}

cl::Status Loan::return_all()
{
    cl::Status status = 0;
    for (Allocation* allocation : std::exchange(lent_, {})) {
        if (allocation->shared) {
            status |= cl::EnqueueSVMMap(stream_.queue, 1, cl::kMapBoth, allocation->shared, padded_bytes(allocation->bytes), 0, nullptr, nullptr);
            continue;
        }
        // Only what the kernel has changed goes back, since other streams and threads may write the rest meanwhile.
        const std::vector<char>& before = before_[allocation];
        std::vector<char> after(allocation->bytes);
        status |= cl::EnqueueSVMMemcpy(stream_.queue, 1, after.data(), allocation->copy, after.size(), 0, nullptr, nullptr);
        for (size_t byte = 0; status == 0 && byte < after.size(); ++byte) {
            if (after[byte] != before[byte]) allocation->start[byte] = after[byte];
        }
    }
    return status;
}

void Loan::give_back() { check(return_all(), "a kernel or a copy"); }
Loan::~Loan() { return_all(); }

}  // namespace portproof

using namespace portproof;

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return give(pointer, bytes, Memory::kDevice); }
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) { return give(pointer, bytes, Memory::kManaged); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return give(pointer, bytes, Memory::kPinned); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) { return give(pointer, bytes, Memory::kPinned); }
cudaError_t cudaFree(void* pointer) { return take_back(pointer, {Memory::kDevice, Memory::kManaged}); }
cudaError_t cudaFreeHost(void* pointer) { return take_back(pointer, {Memory::kPinned}); }
cudaError_t cudaHostUnregister(void* pointer) { return take_back(pointer, {Memory::kRegistered}, cudaErrorHostMemoryNotRegistered); }

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent)
{
    return api([&] {
        const size_t pitch = rounded_up(extent.width, kPitchAlignment);
        size_t bytes = 0;
        require(pointer);
        require(pitch >= extent.width && !__builtin_mul_overflow(pitch, extent.height, &bytes) && !__builtin_mul_overflow(bytes, extent.depth, &bytes), cudaErrorMemoryAllocation);
        *pointer = {allocate_for_program(bytes, Memory::kDevice), pitch, extent.width, extent.height};
    });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height)
{
    cudaPitchedPtr made = {};
    const cudaError_t error = cudaMalloc3D(pointer && pitch ? &made : nullptr, {width, height, 1});
    if (error) return error;
    *pointer = made.ptr;
    *pitch = made.pitch;
    return cudaSuccess;
}

// In a graph, the memory is there from the capture on, and stays for every launch.
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream)
{
    return api([&] {
        require(pointer);
        *pointer = bytes ? allocate(bytes, Memory::kDevice, *stream_of(stream)->device) : nullptr;
    });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle)
{
    return api([&] {
        const Allocation* found = allocation_at(pointer);
        const std::shared_ptr<Stream> stream = stream_of(handle);
        require(!pointer || (found && found->start == pointer && found->memory == Memory::kDevice));
        require(!lasting<Allocations>().ending.count(pointer));
        if (!pointer || stream->capture) return;
        order_after_default_stream(*stream);
        lasting<Allocations>().ending[pointer] = mark(stream->queue);
    }, Call::kRelease);
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned)
{
    return api([&] {
        require(pointer && bytes);
        const auto& known = lasting<Allocations>().on_host;
        const auto next = known.lower_bound(static_cast<char*>(pointer));
        const bool reaches_next = next != known.end() && next->first < static_cast<char*>(pointer) + bytes;
        require(!allocation_at(pointer) && !reaches_next, cudaErrorHostMemoryAlreadyRegistered);
        register_host_memory(pointer, bytes, Memory::kRegistered);
    });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags)
{
    return api([&] {
        require(on_device && flags == 0 && find_in(lasting<Allocations>().on_host, on_host));
        *on_device = on_host;
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer)
{
    return api([&] {
        require(attributes);
        void* const address = const_cast<void*>(pointer);
        const Allocation* found = allocation_at(pointer);
        if (!found) {
            *attributes = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address};
        } else if (found->is_on_host()) {
            *attributes = {found->memory == Memory::kManaged ? cudaMemoryTypeManaged : cudaMemoryTypeHost, found->device, address, address};
        } else {
            *attributes = {cudaMemoryTypeDevice, found->device, address, nullptr};
        }
    });
}

// OpenCL does not say what other programs use.
cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes)
{
    return api([&] {
        const size_t total = current_device().properties.totalGlobalMem;
        if (total_bytes) *total_bytes = total;
        if (free_bytes) *free_bytes = total - std::min(total, lasting<Allocations>().device_bytes);
    });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation, unsigned, cudaStream_t stream) { return accept_hint(pointer, bytes, stream); }
cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise, cudaMemLocation) { return accept_hint(pointer, bytes, nullptr); }
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes, unsigned) { return accept_hint(pointer, bytes, stream); }

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device)
{
    return api([&] {
        require(pool);
        *pool = reinterpret_cast<cudaMemPool_t>(&device_at(device));
    });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) { return cudaDeviceGetDefaultMemPool(pool, device); }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t)
{
    return api([&] {
        require(pool);
        release_finished();
    });
}

// The threshold is the most that a pool may keep, and this one keeps nothing.
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value)
{
    return api([&] { require(pool && value && attribute == cudaMemPoolAttrReleaseThreshold); });
}
