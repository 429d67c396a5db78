// What the parts of the runtime share.
//
// One lock guards all of it. A call takes the lock through `api`, puts commands on OpenCL's queues, and lets go of the lock
// only in `wait`. Inside, errors are thrown; `api` turns them into CUDA's codes.
#pragma once

#include <cuda_runtime_api.h>
#include <portproof/launch.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "opencl.h"

namespace portproof {

// errors.cpp

// A mistake of the program's, which CUDA too would answer with this code.
void require(bool holds, cudaError_t error = cudaErrorInvalidValue);
// What a GPU would have done, and this device cannot. It prints the cause, and every later call fails too,
// so that no result can be read that lacks this work.
[[noreturn]] void give_up(cudaError_t error, const std::string& cause);
void check(cl::Status status, const char* call);
void set_lasting_error(cudaError_t error);
cudaError_t lasting_error();

enum class Call {
    kPlain,
    // It only asks about devices, and so works after a lasting error.
    kQuery,
    // It frees something, which is moot once the program is ending.
    kRelease,
};
cudaError_t run_call(Call kind, void (*work)(const void*), const void* data);
template <class Work> cudaError_t api(const Work& work, Call kind = Call::kPlain)
{
    return run_call(kind, [](const void* data) { (*static_cast<const Work*>(data))(); }, &work);
}
std::mutex& big_lock();
void wait(const cl::Event& event);

// The runtime's state is never destroyed, since static objects of the program's may use it to the end.
// It is static so that two libraries which a program opens, each with a runtime, share none of it.
template <class T> static T& lasting()
{
    static T* const only = new T();
    return *only;
}

// devices.cpp

struct Device {
    int number = 0;
    cl::DeviceId id = nullptr;
    cudaDeviceProp properties = {};
    std::string platform, driver;
    cl::Bits float_config = 0;
    bool divides_exactly = false;  // As has been tried, though it does not say so.
    bool is_cpu = false, takes_cpu_form = false;
    bool has_warps = false;  // As sub-groups of 32.
    size_t local_bytes = 0;
    cl::Queue service_queue = nullptr;  // For work that is in no stream.
    unsigned flags = 0;
    cudaFuncCache cache_preference = cudaFuncCachePreferNone;
    size_t limits[3] = {1024, 8 << 20, 8 << 20};
    std::set<int> peers;

    bool is_nvidia() const { return platform.rfind("NVIDIA", 0) == 0; }
};

struct Machine {
    cl::Context context = nullptr;
    std::vector<Device> devices;
    bool is_fine_grained = false;  // The host can touch shared memory without mapping it.
};

Machine& machine();
void open_devices();
Device& device_at(int number);
Device& current_device();

// streams.cpp

struct Capture;
struct Callbacks;

struct Stream {
    Device* device = nullptr;
    cl::Queue queue = nullptr;
    unsigned flags = 0;
    bool is_idle = true;
    uint64_t commands = 0;
    cl::Event end;  // Of all its work, if that has been asked for.
    // It has work that the default stream has not waited for.
    bool is_ahead = false;
    // How much work of the default stream it has waited for, or for that stream itself, how much it has had.
    uint64_t default_work = 0;
    std::shared_ptr<Capture> capture;
    std::shared_ptr<Callbacks> callbacks;
    ~Stream();
};
using Work = std::function<void(Stream&)>;

std::shared_ptr<Stream> stream_of(cudaStream_t handle);
// Call this before putting a command on its queue.
void order_after_default_stream(Stream& stream);
// Runs the work, or adds it to the graph that the stream is capturing.
void submit(cudaStream_t handle, const Work& work);
// For a call that cannot be captured.
std::shared_ptr<Stream> live_stream(cudaStream_t handle);
cl::Event owned(cl::RawEvent event);
bool is_done(const cl::Event& event);
cl::Event mark(cl::Queue queue);
void wait_for(Stream& stream, const cl::Event& event);
// Each waits, and then prints what kernels have printed.
void finish(Stream& stream);
void finish(Device& device);
// Waits for all work on every device, and keeps the lock meanwhile.
cl::Status drain_streams();
void require_no_capture(const Device& device);
void drop_streams(Device& device);
Work host_call(std::function<void()> function);

// graphs.cpp

// A graph runs its nodes one after the other. Each comes after those that it depends on, so that order is a valid one.
struct Capture {
    std::vector<std::shared_ptr<Work>> nodes;
    Stream* origin = nullptr;
    std::vector<std::shared_ptr<Stream>> streams;
    std::thread::id thread = std::this_thread::get_id();
    bool is_spoilt = false;
    // For each stream, the captured work of others that it has waited for, and its own so far.
    std::map<const Stream*, std::map<const Stream*, size_t>> seen;
};

// blocks.cpp

enum class Sharing { kDeviceOnly, kWithHost };
char* take_block(size_t bytes, const Device& device, Sharing sharing);
void return_block(char* start, size_t bytes, const Device& device, Sharing sharing);
// Or within `margin` bytes of one.
bool is_in_a_block(const void* pointer, size_t margin);
// All that clSVMAlloc has given. The number changes whenever the list does.
std::pair<const std::vector<void*>*, uint64_t> shared_blocks();

// memory.cpp

enum class Memory { kDevice, kManaged, kPinned, kRegistered, kVariable };

struct Allocation {
    char* start = nullptr;
    size_t bytes = 0;
    Memory memory = Memory::kDevice;
    int device = 0;
    char* shared = nullptr;       // Its block. Without it, kernels work on a copy.
    cl::Buffer buffer = nullptr;  // What pins host memory.
    char* copy = nullptr;
    uint64_t writes = 0;  // By copies and fills.
    uint64_t id = 0;      // No later allocation has the same.
    bool is_array = false;

    bool holds(const void* pointer, size_t count) const;
    bool is_on_host() const { return memory != Memory::kDevice && memory != Memory::kVariable; }
};

// One past the end counts as inside.
Allocation* allocation_at(const void* pointer);
char* allocate(size_t bytes, Memory memory, Device& device);
void release(void* start);
// What cudaFreeAsync has given back, once its stream has come to that.
void release_finished();
void register_host_memory(void* start, size_t bytes, Memory memory);
void drop_allocations(Device& device);


// Lends host memory to the device for one command. If any had to be mapped or copied, `give_back` waits for that command.
class Loan {
public:
    explicit Loan(Stream& stream) : stream_(stream) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();
    const void* for_kernel(const void* pointer);
    void for_copy(const void* pointer);
    void all_managed();
    void give_back();

private:
    void lend(Allocation& allocation);
    cl::Status return_all();
    Stream& stream_;
    std::vector<Allocation*> lent_;
    std::map<const Allocation*, std::vector<char>> before_;
};

// copies.cpp

// Rows of bytes in slices. Memory with no pitch is one row.
struct Region {
    char* start = nullptr;
    size_t row_pitch = 0, slice_pitch = 0;
};
Work copy(Region to, Region from, cudaExtent extent, cudaMemcpyKind kind);
Work copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
Work copy(const cudaMemcpy3DParms& parameters);
Work fill(Region to, uint32_t value, size_t element_bytes, cudaExtent extent);
// Runs work in the default stream, and waits for it.
void run_now(const Work& work);

// textures.cpp

// As a port's kernel takes it.
struct Texture {
    char* texels;
    int32_t width, height, depth, pitch;
    uint8_t kind, channel_bytes, channels, address_modes[3], filters, normalized_coords, normalized_reads, unused[7];
};
// What it was made over. The extent and flags are those of an array.
struct TextureOrigin {
    cudaResourceType type;
    cudaExtent extent;
    unsigned flags;
};
const Texture& texture_of(cudaTextureObject_t handle);
const TextureOrigin* origin_of(cudaTextureObject_t handle);
Region region_of(cudaArray_const_t array, cudaPos position, cudaExtent extent);
size_t texel_bytes(cudaArray_const_t array);

// programs.cpp

// `extra` goes after the source, if the two build together.
cl::Program build(Device& device, const std::string& file, const std::string& source, const std::string& options, const std::string& extra = "");
cl::Kernel create_kernel(cl::Program program, const char* name);

// kernels.cpp

struct Argument {
    // `value` leads to the bytes, or is itself the address or the buffer. Local memory has bytes and no value.
    enum Kind { kBytes, kAddress, kBuffer } kind;
    size_t bytes;
    const void* value;
};

struct Grid {
    cl::Queue queue;
    size_t global[3], local[3];
    bool follows_pointers;  // The kernel reads pointers from memory.
};

// One kernel of a program.
class Launcher {
public:
    Launcher() = default;
    Launcher(cl::Program program, std::string name) : program_(program), name_(std::move(name)) {}
    explicit operator bool() const { return program_; }
    cl::Kernel for_queries() { return variant_for({}).handle; }
    cl::Status enqueue(const Grid& grid, const std::vector<Argument>& arguments, cl::RawEvent* end = nullptr);

private:
    struct Variant {
        cl::Kernel handle = nullptr;
        uint64_t known_blocks = 0;
    };
    Variant& variant_for(const std::vector<Argument>& arguments);
    cl::Status try_to_enqueue(const Grid& grid, const std::vector<Argument>& arguments, cl::RawEvent* end);
    cl::Program program_ = nullptr;
    std::string name_;
    std::map<std::vector<size_t>, Variant> variants_;
};

// arithmetic.cpp

std::string arithmetic_options(Device& device, unsigned arithmetic);

// modules.cpp

struct Variable {
    HostVariable host = {};
    std::vector<char> first_value;
    struct OnDevice {
        char* start = nullptr;
        std::vector<char> known_value;
        uint64_t known_writes = 0;
    };
    std::map<int, OnDevice> on_device;
};

struct Module {
    const Port& (*port)() = nullptr;
    std::vector<Variable*> own, bound;
    // By the device, and by the options that set a build apart.
    std::map<std::pair<int, std::string>, cl::Program> programs;
    std::set<int> initialised;
};

struct BuiltKernel {
    Launcher launcher;
    Launcher twin;  // Its CPU form, if it has one here.
    size_t local_bytes = 0;
    int most_registers = 0;
    Launcher with_sub_groups;  // For blocks whose rows are whole warps, if it has such a build here.
};

struct Kernel {
    Module* module = nullptr;
    const PortKernel* description = nullptr;
    std::map<int, BuiltKernel> built;
    size_t most_dynamic_shared = 0;  // If the program has set it.

    bool prints() const;
};

Kernel& kernel_at(const void* stub);
BuiltKernel& built_for(Kernel& kernel, Device& device, int most_registers = 0);
char* address_on(Variable& variable, Device& device);
// The pointer that the host has put into a variable.
void* pointer_in(Variable& variable, size_t offset, Stream& stream);
void reset_variables(Device& device);

// launches.cpp

Work launch_of(const cudaKernelNodeParams& launch);

// tracing.cpp. Each report comes just before the work that it tells of.

struct TracedLaunch {
    const Kernel& kernel;
    Device& device;
    dim3 grid, block;
    size_t shared_bytes;
    void* const* arguments;
};
void start_tracing();
void end_tracing();
bool is_tracing();
void trace_launch(const TracedLaunch& launch, const std::function<void()>& run);
// A fill comes from null.
void trace_copy(const void* to, const void* from, size_t bytes);
void trace_release(const void* start);
// Either may change any memory.
void trace_other_work();
void trace_library_call();

// messages.cpp

// What a run of launches in one stream prints.
struct MessageBuffer {
    const Stream* stream = nullptr;  // Null while it is free.
    Device* device = nullptr;
    char* start = nullptr;
    cl::Event end;  // Of the last of those launches.
};
// For its next launch.
MessageBuffer& messages_of(Stream& stream);
void wait_for_messages(const Stream& stream);
void print_finished_messages();
void drop_messages(const Device& device);

}  // namespace portproof
