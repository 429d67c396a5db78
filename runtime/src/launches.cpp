// Launches, and what a program may ask about a kernel.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "runtime.h"

namespace portproof {
namespace {

// What a block may use without asking for more.
constexpr size_t kPlainSharedBytes = 48 << 10;
constexpr size_t kMostBlockThreads = 1024;
// Enough groups of a twin that a thread which is done early finds more.
constexpr size_t kGroupsPerUnit = 16;

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes = 0;
    cudaStream_t stream = nullptr;
};

// An argument may itself launch a kernel, so they nest. This has no destructor, since static objects may launch to the end.
struct Configurations {
    static constexpr size_t kMost = 16;
    Configuration pending[kMost];
    size_t count = 0;
};
thread_local Configurations configurations;

size_t threads_of(dim3 block) { return size_t{block.x} * block.y * block.z; }
std::string title(const Kernel& kernel) { return std::string("`") + kernel.description->cuda_name + "`"; }


size_t most_dynamic_shared(const Kernel& kernel)
{
    return kernel.most_dynamic_shared ? kernel.most_dynamic_shared : kPlainSharedBytes - std::min(kPlainSharedBytes, kernel.description->shared_bytes);
}

void require_valid(const Kernel& kernel, const Configuration& launch)
{
    const dim3 grid = launch.grid, block = launch.block;
    require(grid.x && grid.y && grid.z && grid.x <= INT_MAX && grid.y <= 65535 && grid.z <= 65535);
    require(block.x <= kMostBlockThreads && block.y <= kMostBlockThreads && block.z <= 64 && threads_of(block) - 1 < kMostBlockThreads);
    require(!kernel.description->most_threads || threads_of(block) <= kernel.description->most_threads);
    require(launch.shared_bytes <= most_dynamic_shared(kernel));
    const unsigned wide = (block.x > 1 ? kFlatX : 0u) | (block.y > 1 ? kFlatY : 0u) | (block.z > 1 ? kFlatZ : 0u);
    if (kernel.description->flags & wide) {
        give_up(cudaErrorNotSupported, title(kernel) + " is launched with several threads along an axis that it ignores, and they would race; launch it with one");
    }
}

template <class T> T read_at(const void* bytes, size_t offset = 0)
{
    T value;
    std::memcpy(static_cast<void*>(&value), static_cast<const char*>(bytes) + offset, sizeof(T));
    return value;
}

cl::Buffer buffer_with(void* value, size_t bytes)
{
    cl::Status status = 0;
    const cl::Buffer buffer = cl::CreateBuffer(machine().context, cl::kCopyOfHost, bytes, value, &status);
    check(status, "clCreateBuffer");
    return buffer;
}

// The caller releases any buffers among them.
std::vector<Argument> port_arguments(const Kernel& kernel, void* const* given, size_t shared_bytes, Stream& stream, Loan& loan)
{
    std::vector<Argument> all;
    all.reserve(kernel.description->parameters.size() + 1);
    const auto add_pointer = [&](const void* pointer) { all.push_back({Argument::kAddress, 0, loan.for_kernel(pointer)}); };
    for (const auto& [kind, number, bytes, is_large] : kernel.description->parameters) {
        const auto texture = [&, number = number] { return &texture_of(read_at<cudaTextureObject_t>(given[number])); };
        switch (kind) {
        case Parameter::kValue:
            if (is_large && !stream.device->is_nvidia()) {
                all.push_back({Argument::kBuffer, 0, buffer_with(given[number], bytes)});
            } else {
                all.push_back({Argument::kBytes, bytes, given[number]});
            }
            break;
        case Parameter::kPointer: add_pointer(read_at<void*>(given[number])); break;
        case Parameter::kTexture: all.push_back({Argument::kBytes, sizeof(Texture), texture()}); break;
        case Parameter::kPointerInValue:
            add_pointer(kernel.description->parameters.begin()[number].kind == Parameter::kTexture ? texture()->texels : read_at<void*>(given[number], bytes));
            break;
        case Parameter::kVariable: add_pointer(address_on(*kernel.module->bound[number], *stream.device)); break;
        case Parameter::kPointerInVariable: add_pointer(pointer_in(*kernel.module->bound[number], bytes, stream)); break;
        // OpenCL refuses a size of zero.
        case Parameter::kShared: all.push_back({Argument::kBytes, std::max<size_t>(shared_bytes, 16), nullptr}); break;
        case Parameter::kMessages: add_pointer(messages_of(stream).start); break;
        }
    }
    return all;
}

cl::Status enqueue(Kernel& kernel, BuiltKernel& built, const Configuration& launch, void* const* arguments, Stream& stream)
{
    const cudaDeviceProp& device = stream.device->properties;
    if (built.local_bytes + launch.shared_bytes > stream.device->local_bytes) {
        give_up(cudaErrorLaunchOutOfResources, title(kernel) + " needs " + std::to_string(built.local_bytes + launch.shared_bytes) +
                " bytes of local memory, and " + device.name + " has " + std::to_string(stream.device->local_bytes));
    }
    Loan loan(stream);
    std::vector<Argument> all = port_arguments(kernel, arguments, launch.shared_bytes, stream, loan);
    const bool follows_pointers = kernel.description->flags & kFollowsPointers;
    if (follows_pointers) loan.all_managed();
    const bool prints = kernel.prints();
    const size_t x = launch.block.x, y = launch.block.y, z = launch.block.z;
    Grid grid = {stream.queue, {x * launch.grid.x, y * launch.grid.y, z * launch.grid.z}, {x, y, z}, follows_pointers};
    // A twin has one work-item for each run of blocks along x, and counts the threads along x in an int.
    const bool takes_twin = built.twin && grid.global[0] <= INT_MAX;
    const uint32_t shape[] = {launch.block.x, launch.block.y, launch.block.z, launch.grid.x};
    if (takes_twin) {
        const size_t rows = size_t{launch.grid.y} * launch.grid.z, runs = (kGroupsPerUnit * device.multiProcessorCount + rows - 1) / rows;
        grid = {stream.queue, {std::min<size_t>(runs, launch.grid.x), launch.grid.y, launch.grid.z}, {1, 1, 1}, follows_pointers};
        all.push_back({Argument::kBytes, sizeof shape, shape});
    }
    cl::RawEvent end = nullptr;
    Launcher& as_written = built.with_sub_groups && x % 32 == 0 ? built.with_sub_groups : built.launcher;
    const cl::Status status = (takes_twin ? built.twin : as_written).enqueue(grid, all, prints ? &end : nullptr);
    for (const Argument& argument : all) {
        if (argument.kind == Argument::kBuffer) cl::ReleaseMemObject(static_cast<cl::Buffer>(const_cast<void*>(argument.value)));
    }
    if (status == 0 && prints) messages_of(stream).end = owned(end);
    loan.give_back();
    return status;
}

void run_untraced(Kernel& kernel, const Configuration& launch, void* const* arguments, Stream& stream)
{
    Device& device = *stream.device;
    const auto is_too_large = [](cl::Status status) { return status == cl::kOutOfResources || status == cl::kInvalidGroupSize; };
    cl::Status status = enqueue(kernel, built_for(kernel, device), launch, arguments, stream);
    if (is_too_large(status) && device.is_nvidia()) {
        // The port takes more registers than nvcc's build did. A block has 65,536, in steps of 8 for four warps.
        const int threads = static_cast<int>((threads_of(launch.block) + 127) / 128 * 128);
        status = enqueue(kernel, built_for(kernel, device, std::min(65536 / threads / 8 * 8, 248)), launch, arguments, stream);
    }
    if (is_too_large(status)) {
        give_up(cudaErrorLaunchOutOfResources, std::string(device.properties.name) + " cannot run " + title(kernel) + " with " +
                std::to_string(threads_of(launch.block)) + " threads in a block");
    }
    if (status != 0) check(status, ("the launch of " + title(kernel)).c_str());
}

void run_launch(Kernel& kernel, const Configuration& launch, void* const* arguments, Stream& stream)
{
    if (!is_tracing()) return run_untraced(kernel, launch, arguments, stream);
    // This gives the variables their first values.
    built_for(kernel, *stream.device);
    const TracedLaunch traced = {kernel, *stream.device, launch.grid, launch.block, launch.shared_bytes, arguments};
    trace_launch(traced, [&] { run_untraced(kernel, launch, arguments, stream); });
}

// With its own copy of the arguments.
Work saved_launch(Kernel& kernel, const Configuration& launch, void* const* arguments)
{
    std::vector<std::vector<char>> values;
    for (const Parameter& parameter : kernel.description->parameters) {
        if (!parameter.is_argument()) continue;
        require(arguments && arguments[parameter.number]);
        const char* const bytes = static_cast<const char*>(arguments[parameter.number]);
        values.emplace_back(bytes, bytes + parameter.bytes);
    }
    return [&kernel, launch, values](Stream& stream) {
        std::vector<void*> pointers;
        pointers.reserve(values.size());
        for (const std::vector<char>& value : values) pointers.push_back(const_cast<char*>(value.data()));
        run_launch(kernel, launch, pointers.data(), stream);
    };
}

void launch_now(Kernel& kernel, const Configuration& launch, void* const* arguments)
{
    require_valid(kernel, launch);
    const std::shared_ptr<Stream> stream = stream_of(launch.stream);
    if (stream->capture) return submit(launch.stream, saved_launch(kernel, launch, arguments));
    order_after_default_stream(*stream);
    run_launch(kernel, launch, arguments, *stream);
}

}  // namespace

bool Kernel::prints() const
{
    const auto& all = description->parameters;
    return std::any_of(all.begin(), all.end(), [](const Parameter& one) { return one.kind == Parameter::kMessages; });
}

Configured::Configured(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
    : depth_(configurations.count), exceptions_(std::uncaught_exceptions())
{
    configurations.pending[configurations.count++ % Configurations::kMost] = {grid, block, shared_bytes, stream};
}

Configured::~Configured()
{
    if (configurations.count > depth_ && std::uncaught_exceptions() == exceptions_) {
        std::fputs("portproof: a kernel was launched that has not been migrated, as when `#if` hid it; migrate with this build's defines\n", stderr);
        std::abort();
    }
    configurations.count = std::min(configurations.count, depth_);
}

void launch_configured(const void* stub, void** arguments, const size_t* sizes, size_t count)
{
    const Configuration* const launch = configurations.count ? &configurations.pending[--configurations.count % Configurations::kMost] : nullptr;
    api([&] {
        require(launch, cudaErrorMissingConfiguration);
        Kernel& kernel = kernel_at(stub);
        for (const Parameter& parameter : kernel.description->parameters) {
            if (parameter.is_argument() && (parameter.number >= count || sizes[parameter.number] != parameter.bytes)) {
                give_up(cudaErrorInvalidDeviceFunction, "host and device code disagree about the size of parameter " + std::to_string(parameter.number + 1) + " of " + title(kernel));
            }
        }
        launch_now(kernel, *launch, arguments);
    });
}

Work launch_of(const cudaKernelNodeParams& node)
{
    Kernel& kernel = kernel_at(node.func);
    const Configuration launch = {node.gridDim, node.blockDim, node.sharedMemBytes, nullptr};
    require_valid(kernel, launch);
    return saved_launch(kernel, launch, node.kernelParams);
}

}  // namespace portproof

using namespace portproof;

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream)
{
    return api([&] { launch_now(kernel_at(kernel), {grid, block, shared_bytes, stream}, arguments); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub)
{
    return api([&] {
        require(attributes);
        const Kernel& kernel = kernel_at(stub);
        const int most = current_device().properties.maxThreadsPerBlock, bound = static_cast<int>(kernel.description->most_threads);
        *attributes = {};
        attributes->sharedSizeBytes = kernel.description->shared_bytes;
        attributes->maxThreadsPerBlock = bound ? std::min(most, bound) : most;
        attributes->maxDynamicSharedSizeBytes = static_cast<int>(most_dynamic_shared(kernel));
        attributes->ptxVersion = attributes->binaryVersion = 90;
        attributes->preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    });
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value)
{
    return api([&] {
        Kernel& kernel = kernel_at(stub);
        if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return require(value >= -1 && value <= 100);
        // A launch that asks for more than the device has says so.
        require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value >= 0 && value + kernel.description->shared_bytes <= 227 << 10);
        kernel.most_dynamic_shared = value;
    });
}

// A preference, which CUDA too may ignore.
cudaError_t cudaFuncSetCacheConfig(const void* stub, cudaFuncCache) { return api([&] { kernel_at(stub); }); }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub, int block_threads, size_t shared_bytes)
{
    return api([&] {
        require(blocks && block_threads > 0);
        const cudaDeviceProp& device = current_device().properties;
        const size_t shared = kernel_at(stub).description->shared_bytes + shared_bytes;
        *blocks = block_threads > device.maxThreadsPerBlock ? 0 : device.maxThreadsPerMultiProcessor / ((block_threads + 31) / 32 * 32);
        *blocks = std::min(*blocks, device.maxBlocksPerMultiProcessor);
        if (shared) *blocks = std::min(*blocks, static_cast<int>(device.sharedMemPerMultiprocessor / shared));
    });
}
