// Builds OpenCL programs, and keeps their binaries from run to run.
//
// A cached file holds all that its build depends on, the binary, and a checksum. It is used only if the first is the
// same to the byte, and is put in place whole, so that programs may share the cache.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "runtime.h"

namespace portproof {
namespace {

// FNV-1a.
std::string checksum(const std::string& bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
    const std::string digits = std::to_string(hash);
    return std::string(20 - digits.size(), '0') + digits;
}

// Empty if there is no cache. PoCL has one of its own, and is slow to give a binary.
std::filesystem::path cached_path(const Device& device, const std::string& key)
{
    const char *caches = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
    const bool has_caches = caches && *caches == '/';
    if (device.platform == "PoCL" || !(has_caches || home)) return {};
    return (has_caches ? std::filesystem::path(caches) : std::filesystem::path(home) / ".cache") / "portproof/kernels" / checksum(key);
}

cl::Program load_cached(Device& device, const std::string& key, const std::string& options)
{
    std::ifstream file(cached_path(device, key), std::ios::binary);
    std::string stored(std::istreambuf_iterator<char>(file), {});
    const size_t sum_bytes = checksum("").size();
    if (stored.size() <= key.size() + sum_bytes || stored.compare(0, key.size(), key) != 0) return nullptr;
    const std::string sum = stored.substr(stored.size() - sum_bytes);
    stored.resize(stored.size() - sum_bytes);
    if (checksum(stored) != sum) return nullptr;
    const char* binary = stored.data() + key.size();
    const size_t bytes = stored.size() - key.size();
    cl::Status status = 0;
    const cl::Program program = cl::CreateProgramWithBinary(machine().context, 1, &device.id, &bytes, &binary, nullptr, &status);
    if (status != 0) return nullptr;
    if (cl::BuildProgram(program, 1, &device.id, options.c_str(), nullptr, nullptr) == 0) return program;
    cl::ReleaseProgram(program);
    return nullptr;
}

// A cache that cannot be written costs only time.
void store_cached(Device& device, const std::string& key, cl::Program program)
{
    const std::filesystem::path path = cached_path(device, key), partial = path.string() + "." + std::to_string(getpid());
    std::vector<size_t> sizes(machine().devices.size());
    if (path.empty() || cl::GetProgramInfo(program, cl::kBinarySizes, sizes.size() * sizeof sizes[0], sizes.data(), nullptr) != 0) return;
    std::string stored = key + std::string(sizes[device.number], '\0');
    std::vector<char*> binaries(sizes.size());
    binaries[device.number] = stored.data() + key.size();
    if (cl::GetProgramInfo(program, cl::kBinaries, binaries.size() * sizeof(char*), static_cast<void*>(binaries.data()), nullptr) != 0) return;
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    std::ofstream(partial, std::ios::binary) << stored << checksum(stored);
    std::filesystem::rename(partial, path, ignored);
}

}  // namespace

cl::Program build(Device& device, const std::string& file, const std::string& needed, const std::string& more_options, const std::string& extra)
{
    const std::string source = needed + extra;
    const std::string options = "-cl-std=CL1.2 -w " + more_options;
    const std::string key = device.platform + '\n' + device.properties.name + '\n' + device.driver + '\n' + options + '\n' + source + '\0';
    if (const cl::Program cached = load_cached(device, key, options)) return cached;
    const char* text = source.c_str();
    cl::Status status = 0;
    const cl::Program program = cl::CreateProgramWithSource(machine().context, 1, &text, nullptr, &status);
    check(status, "clCreateProgramWithSource");
    if (cl::BuildProgram(program, 1, &device.id, options.c_str(), nullptr, nullptr) != 0) {
        if (!extra.empty()) return build(device, file, needed, more_options);
        size_t bytes = 0;
        cl::GetProgramBuildInfo(program, device.id, cl::kBuildLog, 0, nullptr, &bytes);
        std::string log(bytes, '\0');
        cl::GetProgramBuildInfo(program, device.id, cl::kBuildLog, bytes, log.data(), nullptr);
        give_up(cudaErrorNoKernelImageForDevice, file + " does not build on " + device.properties.name + ":\n" + log);
    }
    store_cached(device, key, program);
    return program;
}

cl::Kernel create_kernel(cl::Program program, const char* name)
{
    cl::Status status = 0;
    const cl::Kernel kernel = cl::CreateKernel(program, name, &status);
    if (status != 0) give_up(cudaErrorInvalidDeviceFunction, std::string("the port has no kernel `") + name + "`");
    return kernel;
}

}  // namespace portproof
