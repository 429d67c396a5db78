// Staging buffers and kernel launches for the adapters of CUDA's libraries.
#include <portproof/interop.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace portproof {
namespace {

// PoCL compiles a kernel again for each size of work-group, so there is only one.
constexpr size_t kAdapterGroupSize = 256;

struct AdapterKernels {
    // By the device, the source and its options.
    std::map<std::tuple<int, const char*, std::string>, cl::Program> programs;
    std::map<std::pair<cl::Program, std::string>, Launcher> kernels;
};

Launcher& adapter_kernel(Device& device, const AdapterProgram& text, const char* name)
{
    AdapterKernels& all = lasting<AdapterKernels>();
    cl::Program& program = all.programs[{device.number, text.source, text.options}];
    if (!program) {
        const char* const exact = device.float_config & cl::kExactDivision ? " -cl-fp32-correctly-rounded-divide-sqrt" : "";
        program = build(device, text.title, text.source, text.options + exact);
    }
    Launcher& kernel = all.kernels[{program, name}];
    if (!kernel) kernel = Launcher(program, name);
    return kernel;
}

}  // namespace

// OpenCL keeps a released buffer until the commands that use it have ended.
Workspace::~Workspace()
{
    for (const Staging& staging : staging_) {
        if (staging.buffer) cl::ReleaseMemObject(staging.buffer);
    }
}

cl::Buffer Workspace::buffer(size_t number, size_t bytes)
{
    if (number >= staging_.size()) staging_.resize(number + 1);
    Staging& staging = staging_[number];
    if (staging.bytes < bytes) {
        if (staging.buffer) cl::ReleaseMemObject(std::exchange(staging, {}).buffer);
        cl::Status status = 0;
        const cl::Buffer buffer = cl::CreateBuffer(machine().context, cl::kReadWrite, bytes, nullptr, &status);
        if (status != 0) {
            give_up(cudaErrorMemoryAllocation, "there is no room for a staging buffer of " + std::to_string(bytes) + " bytes");
        }
        staging = {buffer, bytes};
    }
    return staging.buffer;
}

Work Job::work(std::shared_ptr<Workspace> workspace, std::function<void(Job&)> steps)
{
    return [workspace = std::move(workspace), steps = std::move(steps)](Stream& stream) {
        trace_library_call();
        // Another stream may still be using the buffers.
        if (workspace->last_use_ && workspace->last_queue_ != stream.queue) wait_for(stream, workspace->last_use_);
        Job job(stream, *workspace);
        steps(job);
        job.loan_.give_back();
        workspace->last_queue_ = stream.queue;
        workspace->last_use_ = mark(stream.queue);
    };
}

void Job::follow_pointers()
{
    loan_.all_managed();
    follows_pointers_ = true;
}

void Job::launch(const AdapterProgram& program, const char* name, size_t work_items,
                 std::initializer_list<KernelArgument> arguments)
{
    if (work_items == 0) return;
    std::vector<Argument> all;
    for (const auto& [place, value, bytes] : arguments) {
        if (value) {
            all.push_back({Argument::kBytes, bytes, value});
        } else if (place.buffer) {
            all.push_back({Argument::kBuffer, 0, place.buffer});
        } else {
            all.push_back({Argument::kAddress, 0, loan_.for_kernel(place.pointer)});
        }
    }
    const size_t local = std::min<size_t>(kAdapterGroupSize, device().properties.maxThreadsPerBlock);
    const size_t global = (work_items + local - 1) / local * local;
    const Grid grid = {queue(), {global, 1, 1}, {local, 1, 1}, follows_pointers_};
    check(adapter_kernel(device(), program, name).enqueue(grid, all), program.title);
}

void require_device_memory(const void* pointer, const std::string& call)
{
    if (!allocation_at(pointer)) {
        give_up(cudaErrorIllegalAddress, call + " was given a pointer to memory that CUDA did not allocate");
    }
}

}  // namespace portproof
