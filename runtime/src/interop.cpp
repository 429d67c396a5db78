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
    // By the program, the name, and what its pointer arguments are.
    std::map<std::tuple<cl::Program, std::string, std::string>, cl::Kernel> kernels;
};

// On NVIDIA's driver, a launch fails if a parameter gets a buffer after it has once had a pointer to shared memory.
// So each mix of buffers, pointers and nulls has a kernel object of its own.
cl::Kernel adapter_kernel(Device& device, const AdapterProgram& text, const char* name,
                          std::initializer_list<KernelArgument> arguments)
{
    std::string mix;
    for (const KernelArgument& argument : arguments) mix += argument.place.buffer ? 'b' : argument.place.pointer ? 'p' : '0';
    AdapterKernels& all = lasting<AdapterKernels>();
    cl::Program& program = all.programs[{device.number, text.source, text.options}];
    if (!program) {
        const char* const exact = device.float_config & cl::kExactDivision ? " -cl-fp32-correctly-rounded-divide-sqrt" : "";
        program = build(device, text.title, text.source, text.options + exact);
    }
    cl::Kernel& kernel = all.kernels[{program, name, mix}];
    if (!kernel) kernel = create_kernel(program, name);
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

cl::Status Job::set_place(cl::Kernel kernel, uint32_t position, Place place)
{
    if (place.buffer) return cl::SetKernelArg(kernel, position, sizeof place.buffer, static_cast<const void*>(&place.buffer));
    return set_pointer_argument(kernel, position, loan_.for_kernel(place.pointer));
}

void Job::launch(const AdapterProgram& program, const char* name, size_t work_items,
                 std::initializer_list<KernelArgument> arguments)
{
    if (work_items == 0) return;
    const cl::Kernel kernel = adapter_kernel(device(), program, name, arguments);
    uint32_t position = 0;
    for (const KernelArgument& argument : arguments) {
        check(argument.value ? cl::SetKernelArg(kernel, position, argument.bytes, argument.value)
                             : set_place(kernel, position, argument.place),
              "clSetKernelArg");
        ++position;
    }
    if (follows_pointers_) {
        const std::vector<void*>& all = *shared_allocations().first;
        check(cl::SetKernelExecInfo(kernel, cl::kSvmPointers, all.size() * sizeof(void*), static_cast<const void*>(all.data())),
              "clSetKernelExecInfo");
    }
    const size_t local = std::min<size_t>(kAdapterGroupSize, device().properties.maxThreadsPerBlock);
    const size_t global = (work_items + local - 1) / local * local;
    check(cl::EnqueueNDRangeKernel(queue(), kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr), program.title);
}

void require_device_memory(const void* pointer, const std::string& call)
{
    if (!allocation_at(pointer)) {
        give_up(cudaErrorIllegalAddress, call + " was given a pointer to memory that CUDA did not allocate");
    }
}

}  // namespace portproof
