// What the adapters use to run a library for OpenCL on CUDA's memory. Programs do not include this.
//
// Such libraries take buffers, and NVIDIA's driver cannot make a buffer of shared virtual memory. So an adapter gathers the
// operands into staging buffers with a kernel of its own, calls the library, and scatters the result, all on the stream's queue.
#pragma once

#include <initializer_list>

#include "../../src/runtime.h"

namespace portproof {

// Either the program's memory or a staging buffer.
struct Place {
    const void* pointer = nullptr;
    cl::Buffer buffer = nullptr;
};

// The staging buffers of one handle or plan, which are kept from call to call.
class Workspace {
public:
    Workspace() = default;
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;
    ~Workspace();
    // The buffer with this number, made anew if it is too small. It holds junk.
    cl::Buffer buffer(size_t number, size_t bytes);

private:
    friend class Job;
    struct Staging {
        cl::Buffer buffer = nullptr;
        size_t bytes = 0;
    };
    std::vector<Staging> staging_;
    cl::Queue last_queue_ = nullptr;
    cl::Event last_use_;
};

// An adapter's kernels. Each is built on first use, and starts by leaving out the work-items past its count.
struct AdapterProgram {
    const char* title;
    const char* source;
    std::string options;
};

// An argument of such a kernel: a `Place`, or else a value.
struct KernelArgument {
    KernelArgument(const Place& where) : place(where) {}
    template <class T> KernelArgument(const T& plain) : value(&plain), bytes(sizeof plain) {}
    Place place;
    const void* value = nullptr;
    size_t bytes = 0;
};

// One call of a library, while it is put on a stream.
class Job {
public:
    // For `submit`. A graph that captures it keeps the workspace alive.
    static Work work(std::shared_ptr<Workspace> workspace, std::function<void(Job&)> steps);

    cl::Queue queue() const { return stream_.queue; }
    Device& device() const { return *stream_.device; }
    cl::Buffer buffer(size_t number, size_t bytes) { return workspace_.buffer(number, bytes); }
    // Its kernels will follow pointers that are stored in the program's memory.
    void follow_pointers();
    void launch(const AdapterProgram& program, const char* name, size_t work_items,
                std::initializer_list<KernelArgument> arguments);

private:
    Job(Stream& stream, Workspace& workspace) : stream_(stream), workspace_(workspace), loan_(stream) {}
    
    Stream& stream_;
    Workspace& workspace_;
    Loan loan_;
    bool follows_pointers_ = false;
};

// A GPU would fault on memory that is not CUDA's.
void require_device_memory(const void* pointer, const std::string& call);

}  // namespace portproof
