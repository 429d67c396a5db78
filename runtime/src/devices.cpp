// Chooses the OpenCL devices, and describes them as CUDA does.
#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "runtime.h"

namespace portproof {
namespace {

thread_local int chosen_device = 0;

struct Candidate {
    cl::Platform platform;
    cl::DeviceId id;
    cl::Bits type;
    std::string platform_name, name;
};

template <class T> T device_info(cl::DeviceId id, uint32_t query)
{
    T value = 0;
    cl::GetDeviceInfo(id, query, sizeof value, &value, nullptr);
    return value;
}

template <class Query, class Handle> std::string info_text(Query ask, Handle handle, uint32_t query)
{
    char text[1024] = {};
    ask(handle, query, sizeof text - 1, text, nullptr);
    return text;
}

std::string lower_case(std::string text)
{
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
}

void open_loader()
{
    void* loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    if (!loader) give_up(cudaErrorInsufficientDriver, "OpenCL's loader, libOpenCL.so.1, is not installed");
#define PORTPROOF_LOAD(Result, name, ...)                                       \
    cl::name = reinterpret_cast<decltype(cl::name)>(dlsym(loader, "cl" #name)); \
    if (!cl::name) give_up(cudaErrorInsufficientDriver, "OpenCL's loader is older than 2.0, and lacks cl" #name);
    PORTPROOF_OPENCL(PORTPROOF_LOAD)
#undef PORTPROOF_LOAD
}

std::vector<Candidate> all_devices()
{
    constexpr uint32_t kMost = 64;
    std::vector<Candidate> found;
    cl::Platform platforms[kMost];
    uint32_t platform_count = 0;
    if (cl::GetPlatformIDs(kMost, platforms, &platform_count) != 0) return found;
    for (uint32_t p = 0; p < std::min(platform_count, kMost); ++p) {
        cl::DeviceId ids[kMost];
        uint32_t count = 0;
        if (cl::GetDeviceIDs(platforms[p], cl::kAnyDevice, kMost, ids, &count) != 0) continue;
        std::string platform = info_text(cl::GetPlatformInfo, platforms[p], cl::kPlatformName);
        if (platform == "Portable Computing Language") platform = "PoCL";
        for (uint32_t d = 0; d < std::min(count, kMost); ++d) {
            const auto type = device_info<cl::Bits>(ids[d], cl::kDeviceType) & ~cl::Bits{1};
            found.push_back({platforms[p], ids[d], type, platform, info_text(cl::GetDeviceInfo, ids[d], cl::kDeviceName)});
        }
    }
    return found;
}

// OpenCL's loader passes over these in silence.
std::string drivers_that_do_not_load()
{
    const char* folder = std::getenv("OCL_ICD_VENDORS");
    std::string found, library;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder ? folder : "/etc/OpenCL/vendors", ignored)) {
        std::ifstream file(entry.path());
        if (std::getline(file, library) && !dlopen(library.c_str(), RTLD_LAZY)) found += "\n  not loaded: " + std::string(dlerror());
    }
    return found;
}

// The devices that PORTPROOF_DEVICE names: by their number in `portproof devices`, their kind, or a part of their name.
std::vector<Candidate> named_devices(const std::vector<Candidate>& all)
{
    const char* setting = std::getenv("PORTPROOF_DEVICE");
    std::string wanted = lower_case(setting ? setting : ""), listed;
    if (wanted.rfind("opencl", 0) == 0) wanted.erase(0, std::strlen("opencl:"));
    const bool is_number = !wanted.empty() && wanted.find_first_not_of("0123456789") == std::string::npos;
    std::vector<Candidate> named;
    for (size_t number = 0; number < all.size(); ++number) {
        const Candidate& one = all[number];
        const std::string title = one.name + " (" + one.platform_name + ")";
        bool matches = lower_case(title).find(wanted) != std::string::npos;
        if (is_number) matches = wanted == std::to_string(number);
        if (wanted == "gpu" || wanted == "cpu") matches = one.type == (wanted == "gpu" ? cl::kGpu : cl::kCpu);
        if (matches) named.push_back(one);
        listed += "\n  " + std::to_string(number) + ": " + title;
    }
    if (named.empty()) listed += drivers_that_do_not_load();
    if (all.empty()) give_up(cudaErrorNoDevice, "there is no OpenCL device; install your GPU's driver, or pocl-opencl-icd for the CPU" + listed);
    if (named.empty()) give_up(cudaErrorNoDevice, "PORTPROOF_DEVICE=" + wanted + " names none of the OpenCL devices:" + listed);
    return named;
}

// The limits are CUDA's, or the device's where those are lower. What OpenCL cannot tell is zero.
cudaDeviceProp describe(const Candidate& device)
{
    cudaDeviceProp p = {};
    std::snprintf(p.name, sizeof p.name, "%s", device.name.c_str());
    const auto local_bytes = device_info<uint64_t>(device.id, cl::kLocalBytes);
    // AMD's cards give their default as their limit, and the real one under a name of their own.
    const size_t most = std::max(device_info<size_t>(device.id, cl::kMaxGroupSize), device_info<size_t>(device.id, cl::kMaxAmdGroupSize));
    const int threads = static_cast<int>(std::min<size_t>(most, 1024));
    p.major = 9;
    p.warpSize = 32;
    p.totalGlobalMem = device_info<uint64_t>(device.id, cl::kGlobalBytes);
    p.totalConstMem = 64 << 10;
    p.memPitch = INT_MAX;
    p.textureAlignment = p.surfaceAlignment = 256;
    p.texturePitchAlignment = 32;
    p.sharedMemPerBlock = std::min<uint64_t>(local_bytes, 48 << 10);
    p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = std::min<uint64_t>(local_bytes, 227 << 10);
    p.regsPerBlock = p.regsPerMultiprocessor = 65536;
    p.multiProcessorCount = static_cast<int>(device_info<uint32_t>(device.id, cl::kComputeUnits));
    p.clockRate = static_cast<int>(device_info<uint32_t>(device.id, cl::kClockMegahertz)) * 1000;
    p.l2CacheSize = static_cast<int>(std::min<uint64_t>(device_info<uint64_t>(device.id, cl::kCacheBytes), INT_MAX));
    p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = threads;
    p.maxThreadsDim[2] = std::min(threads, 64);
    p.maxThreadsPerMultiProcessor = 2 * threads;
    p.maxBlocksPerMultiProcessor = 32;
    p.maxGridSize[0] = INT_MAX;
    p.maxGridSize[1] = p.maxGridSize[2] = 65535;
    p.maxTexture1D = p.maxTexture2D[0] = 131072;
    p.maxTexture2D[1] = 65536;
    p.maxTexture1DLinear = 1 << 28;
    p.maxTexture3D[0] = p.maxTexture3D[1] = p.maxTexture3D[2] = 16384;
    p.maxTexture1DLayered[0] = p.maxTexture2DLayered[0] = p.maxTexture2DLayered[1] = 32768;
    p.maxTexture1DLayered[1] = p.maxTexture2DLayered[2] = 2048;
    p.integrated = device.type == cl::kCpu;
    p.concurrentKernels = p.deviceOverlap = p.asyncEngineCount = 1;
    p.unifiedAddressing = p.canMapHostMemory = p.hostRegisterSupported = 1;
    p.managedMemory = p.concurrentManagedAccess = p.memoryPoolsSupported = 1;
    return p;
}

}  // namespace

Machine& machine() { return lasting<Machine>(); }
Device& current_device() { return device_at(chosen_device); }

Device& device_at(int number)
{
    require(number >= 0 && static_cast<size_t>(number) < machine().devices.size(), cudaErrorInvalidDevice);
    return machine().devices[number];
}

// The first GPU, or else the first device, and all others like it. They share a context, so a pointer is valid on each.
void open_devices()
{
    open_loader();
    const std::vector<Candidate> named = named_devices(all_devices());
    const auto gpu = std::find_if(named.begin(), named.end(), [](const Candidate& one) { return one.type == cl::kGpu; });
    const Candidate& first = gpu == named.end() ? named.front() : *gpu;
    const auto sharing = device_info<cl::Bits>(first.id, cl::kSvmCapabilities);
    if (!(sharing & cl::kCoarseSvm)) {
        give_up(cudaErrorDevicesUnavailable, first.name + " has no shared virtual memory, which CUDA's pointers need; name another device in PORTPROOF_DEVICE");
    }
    Machine& all = machine();
    all.is_fine_grained = (sharing & cl::kFineSvm) && !std::getenv("PORTPROOF_COARSE_MEMORY");
    std::vector<cl::DeviceId> ids;
    for (const Candidate& one : named) {
        if (one.platform != first.platform || one.name != first.name) continue;
        Device& device = all.devices.emplace_back();
        device.number = static_cast<int>(ids.size());
        device.id = one.id;
        device.properties = describe(one);
        // Programs tell their devices apart by this.
        device.properties.pciBusID = device.number;
        device.platform = one.platform_name;
        size_t widths[8] = {};
        cl::GetDeviceInfo(one.id, cl::kIntelSubGroupSizes, sizeof widths, widths, nullptr);
        device.has_warps = device.platform != "PoCL" && std::count(std::begin(widths), std::end(widths), 32) > 0;
        // Intel's runtime vectorises across work-items by itself.
        const char* const choice = std::getenv("PORTPROOF_CPU_FORM");
        device.is_cpu = one.type & cl::kCpu;
        device.takes_cpu_form = device.is_cpu && (choice ? std::string(choice) != "0" : device.platform == "PoCL");
        device.driver = info_text(cl::GetDeviceInfo, one.id, cl::kDriverVersion);
        device.float_config = device_info<cl::Bits>(one.id, cl::kSingleConfig);
        device.local_bytes = device_info<uint64_t>(one.id, cl::kLocalBytes);
        ids.push_back(one.id);
    }
    cl::Status status = 0;
    all.context = cl::CreateContext(nullptr, static_cast<uint32_t>(ids.size()), ids.data(), nullptr, nullptr, &status);
    check(status, "clCreateContext");
    for (Device& device : all.devices) {
        device.service_queue = cl::CreateCommandQueue(all.context, device.id, 0, &status);
        check(status, "clCreateCommandQueue");
    }
}

namespace {

// A call that gives one value.
template <class T, class Get> cudaError_t answer(T* result, const Get& get)
{
    return api([&] {
        require(result);
        *result = get();
    }, Call::kQuery);
}

size_t& limit_of(cudaLimit limit)
{
    require(static_cast<unsigned>(limit) <= cudaLimitMallocHeapSize, cudaErrorUnsupportedLimit);
    return current_device().limits[limit];
}

}  // namespace
}  // namespace portproof

using namespace portproof;

cudaError_t cudaGetDeviceCount(int* count)
{
    if (count) *count = 0;
    return answer(count, [] { return static_cast<int>(machine().devices.size()); });
}

cudaError_t cudaGetDevice(int* device) { return answer(device, [] { return chosen_device; }); }
cudaError_t cudaSetDevice(int device) { return api([&] { chosen_device = device_at(device).number; }, Call::kQuery); }
// The devices are all alike.
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) { return answer(device, [] { return 0; }); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device)
{
    return answer(properties, [&] { return device_at(device).properties; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device)
{
    return answer(value, [&] {
        switch (attribute) {
#define PORTPROOF_ATTRIBUTE(name, code, member) case name: return static_cast<int>(device_at(device).properties.member);
#include <portproof/attributes.h>
#undef PORTPROOF_ATTRIBUTE
        default: throw cudaErrorInvalidValue;
        }
    });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int bytes, int device)
{
    return api([&] {
        require(text && bytes > 0);
        std::snprintf(text, bytes, "0000:%02X:00.0", device_at(device).properties.pciBusID);
    }, Call::kQuery);
}

cudaError_t cudaDeviceSynchronize()
{
    return api([] {
        require_no_capture(current_device());
        finish(current_device());
        require(!lasting_error(), lasting_error());
    });
}

cudaError_t cudaDeviceReset()
{
    return api([] {
        Device& device = current_device();
        finish(device);
        drop_streams(device);
        reset_variables(device);
        drop_allocations(device);
        // The work that this device could not do stays undone.
        if (lasting_error() == cudaErrorAssert || lasting_error() == cudaErrorLaunchFailure) set_lasting_error(cudaSuccess);
    }, Call::kQuery);
}

cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

// These only tune a GPU, and CUDA too may ignore them.
cudaError_t cudaSetDeviceFlags(unsigned flags) { return api([&] { current_device().flags = flags; }); }
cudaError_t cudaGetDeviceFlags(unsigned* flags) { return answer(flags, [] { return current_device().flags | cudaDeviceMapHost; }); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) { return api([&] { current_device().cache_preference = preference; }); }
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) { return answer(preference, [] { return current_device().cache_preference; }); }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig preference) { return api([&] { require(preference <= cudaSharedMemBankSizeEightByte); }); }
// As in CUDA, these do nothing when no profiler is there.
cudaError_t cudaProfilerStart() { return api([] {}); }
cudaError_t cudaProfilerStop() { return api([] {}); }

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) { return api([&] { limit_of(limit) = value; }); }
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) { return answer(value, [&] { return limit_of(limit); }); }
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, [] { return CUDART_VERSION; }); }
cudaError_t cudaRuntimeGetVersion(int* version) { return answer(version, [] { return CUDART_VERSION; }); }

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer)
{
    return answer(can, [&] { return int{device_at(device).number != device_at(peer).number}; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    return api([&] {
        require(flags == 0);
        require(device_at(peer).number != chosen_device, cudaErrorInvalidDevice);
        require(current_device().peers.insert(peer).second, cudaErrorPeerAccessAlreadyEnabled);
    });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer)
{
    return api([&] { require(current_device().peers.erase(device_at(peer).number), cudaErrorPeerAccessNotEnabled); });
}
