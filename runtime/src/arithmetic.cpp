// The build options that give a port nvcc's arithmetic.
#include <cmath>
#include <cstring>

#include "runtime.h"

namespace portproof {
namespace {

constexpr size_t kSamples = 1 << 16;
const char* const kProbe = "__kernel void probe(__global float2* x) { size_t i = get_global_id(0); x[i] = (float2)(x[i].x / x[i].y, sqrt(x[i].x)); }";

// Intel's runtime for CPUs does not promise it, but uses the processor's instructions. Approximations are off in many of these samples.
bool rounds_correctly(Device& device)
{
    std::vector<float> given(2 * kSamples), results(given.size());
    uint32_t state = 1;
    for (float& value : given) {
        state = state * 1664525u + 1013904223u;
        const uint32_t bits = 0x30000000u + (state >> 3);
        std::memcpy(&value, &bits, sizeof value);
    }
    const size_t bytes = given.size() * sizeof(float);
    const cl::Kernel kernel = create_kernel(build(device, "a test of division", kProbe, ""), "probe");
    char* const memory = allocate(bytes, Memory::kVariable, device);
    check(cl::EnqueueSVMMemcpy(device.service_queue, 1, memory, given.data(), bytes, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
    check(cl::SetKernelArgSVMPointer(kernel, 0, memory), "clSetKernelArgSVMPointer");
    check(cl::EnqueueNDRangeKernel(device.service_queue, kernel, 1, nullptr, &kSamples, nullptr, 0, nullptr, nullptr), "a test of division");
    check(cl::EnqueueSVMMemcpy(device.service_queue, 1, results.data(), memory, bytes, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
    release(memory);
    for (size_t i = 0; i < given.size(); i += 2) {
        if (results[i] != given[i] / given[i + 1] || results[i + 1] != std::sqrt(given[i])) return false;
    }
    return true;
}

[[noreturn]] void lacks(const Device& device, const char* what, const char* flags)
{
    give_up(cudaErrorNotSupported, std::string(device.properties.name) + what + "; build with " + flags + " to do without");
}

}  // namespace

std::string arithmetic_options(Device& device, unsigned arithmetic)
{
    std::string options;
    if (arithmetic & kFlushDenormals) {
        options += " -cl-denorms-are-zero";
    } else if (!(device.float_config & cl::kDenormals)) {
        lacks(device, " has no denormal floats", "-ftz=true");
    }
    if (arithmetic & kApproximateDivision) return options;
    if (device.float_config & cl::kExactDivision) return options + " -cl-fp32-correctly-rounded-divide-sqrt";
    if (!device.divides_exactly && !rounds_correctly(device)) {
        lacks(device, " does not round divisions and square roots correctly", "-prec-div=false -prec-sqrt=false");
    }
    device.divides_exactly = true;
    return options;
}

}  // namespace portproof
