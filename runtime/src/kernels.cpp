// Gives kernels their arguments.
//
// Once a parameter of a kernel object has had an address, NVIDIA's driver lets it have no buffer and no null pointer.
// So there is one object for each set of parameters that are given those.
#include "runtime.h"

namespace portproof {
namespace {

constexpr cl::Status kInvalidArguments = -52;

// For an address that is in no allocation, which NVIDIA's driver does not pass. One that is far from all, such as
// that of host memory, cannot be used by the kernel either.
void drop_stray_addresses(std::vector<Argument>& arguments, const std::string& name)
{
    for (Argument& argument : arguments) {
        if (argument.kind != Argument::kAddress || !argument.value || is_in_a_block(argument.value, 0)) continue;
        if (is_in_a_block(argument.value, size_t{1} << 28)) {
            give_up(cudaErrorNotSupported, "`" + name + "` is given a pointer that lies outside its allocation, which this driver does not pass; give it the offset as a number");
        }
        argument.value = nullptr;
    }
}

}  // namespace

Launcher::Variant& Launcher::variant_for(const std::vector<Argument>& arguments)
{
    std::vector<size_t> others;
    for (size_t position = 0; position < arguments.size(); ++position) {
        const Argument& argument = arguments[position];
        if (argument.kind == Argument::kBuffer || (argument.kind == Argument::kAddress && !argument.value)) others.push_back(position);
    }
    Variant& variant = variants_[others];
    if (!variant.handle) variant.handle = create_kernel(program_, name_.c_str());
    return variant;
}

cl::Status Launcher::try_to_enqueue(const Grid& grid, const std::vector<Argument>& arguments, cl::RawEvent* end)
{
    Variant& variant = variant_for(arguments);
    uint32_t position = 0;
    for (const auto& [kind, bytes, value] : arguments) {
        cl::Status status = 0;
        if (kind == Argument::kBytes) {
            status = cl::SetKernelArg(variant.handle, position, bytes, value);
        } else if (kind == Argument::kAddress && value) {
            status = cl::SetKernelArgSVMPointer(variant.handle, position, value);
        } else {
            status = cl::SetKernelArg(variant.handle, position, sizeof value, static_cast<const void*>(&value));
        }
        ++position;
        if (status != 0) check(status, ("setting argument " + std::to_string(position) + " of `" + name_ + "`").c_str());
    }
    if (grid.follows_pointers) {
        const auto [all, version] = shared_blocks();
        if (variant.known_blocks != version && !all->empty()) {
            check(cl::SetKernelExecInfo(variant.handle, cl::kSvmPointers, all->size() * sizeof(void*), static_cast<const void*>(all->data())), "clSetKernelExecInfo");
        }
        variant.known_blocks = version;
    }
    return cl::EnqueueNDRangeKernel(grid.queue, variant.handle, 3, nullptr, grid.global, grid.local, 0, nullptr, end);
}

cl::Status Launcher::enqueue(const Grid& grid, const std::vector<Argument>& arguments, cl::RawEvent* end)
{
    const cl::Status status = try_to_enqueue(grid, arguments, end);
    if (status != kInvalidArguments) return status;
    std::vector<Argument> kept = arguments;
    drop_stray_addresses(kept, name_);
    return try_to_enqueue(grid, kept, end);
}

}  // namespace portproof
