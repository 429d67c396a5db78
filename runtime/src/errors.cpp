// The way into the runtime, and CUDA's error codes.
#include <cstdio>
#include <cstdlib>
#include <new>

#include "runtime.h"

namespace portproof {
namespace {

struct Errors {
    std::mutex lock;
    cudaError_t lasting = cudaSuccess;
    // Finding the devices failed with this.
    cudaError_t at_start = cudaSuccess;
    bool has_started = false, is_ending = false;
};

thread_local cudaError_t last_error = cudaSuccess;

// This runs before the driver's own handlers, after which nothing may call it.
void end_program()
{
    const cudaError_t before = last_error;
    api([] {
        for (Device& device : machine().devices) finish(device);
    }, Call::kQuery);
    last_error = before;
    const std::lock_guard<std::mutex> held(big_lock());
    end_tracing();
    lasting<Errors>().is_ending = true;
}

void start(Errors& errors)
{
    errors.has_started = true;
    try {
        open_devices();
        start_tracing();
        std::atexit(end_program);
    } catch (cudaError_t error) {
        errors.at_start = error;
    }
}

}  // namespace

std::mutex& big_lock() { return lasting<Errors>().lock; }
cudaError_t lasting_error() { return lasting<Errors>().lasting; }
void set_lasting_error(cudaError_t error) { lasting<Errors>().lasting = error; }

void require(bool holds, cudaError_t error)
{
    if (!holds) throw error;
}

void give_up(cudaError_t error, const std::string& cause)
{
    std::fprintf(stderr, "portproof: %s\n", cause.c_str());
    set_lasting_error(error);
    throw error;
}

void check(cl::Status status, const char* call)
{
    if (status == 0) return;
    const bool lacks_memory = status == cl::kAllocationFailed || status == cl::kOutOfHostMemory;
    give_up(lacks_memory ? cudaErrorMemoryAllocation : cudaErrorLaunchFailure,
            std::string(call) + " failed with OpenCL's error " + std::to_string(status));
}

cudaError_t run_call(Call kind, void (*work)(const void*), const void* data)
{
    Errors& errors = lasting<Errors>();
    const std::lock_guard<std::mutex> held(errors.lock);
    if (errors.is_ending) return kind == Call::kRelease ? cudaSuccess : cudaErrorCudartUnloading;
    try {
        if (!errors.has_started) start(errors);
        require(!errors.at_start, errors.at_start);
        require(!errors.lasting || kind == Call::kQuery, errors.lasting);
        work(data);
        return cudaSuccess;
    } catch (cudaError_t error) {
        // Work that has yet to end is no error to remember.
        return error == cudaErrorNotReady ? error : last_error = error;
    } catch (const std::bad_alloc&) {
        return last_error = cudaErrorMemoryAllocation;
    }
}

void wait(const cl::Event& event)
{
    // Another thread may drop the caller's while the lock is free.
    const cl::Event held(event, event.get());
    const cl::RawEvent raw = held.get();
    big_lock().unlock();
    const cl::Status status = cl::WaitForEvents(1, &raw);
    big_lock().lock();
    check(status, "a kernel or a copy");
}

void moved_to_port()
{
    std::fputs("portproof: host code has called a device function\n", stderr);
    std::abort();
}

}  // namespace portproof

cudaError_t cudaPeekAtLastError()
{
    const std::lock_guard<std::mutex> held(portproof::big_lock());
    return portproof::last_error ? portproof::last_error : portproof::lasting_error();
}

cudaError_t cudaGetLastError()
{
    const cudaError_t error = cudaPeekAtLastError();
    portproof::last_error = cudaSuccess;
    return error;
}

const char* cudaGetErrorName(cudaError_t error)
{
    switch (error) {
#define PORTPROOF_ERROR(name, code, text) case name: return #name;
#include <portproof/errors.h>
#undef PORTPROOF_ERROR
    default: return "unrecognized error code";
    }
}

const char* cudaGetErrorString(cudaError_t error)
{
    switch (error) {
#define PORTPROOF_ERROR(name, code, text) case name: return text;
#include <portproof/errors.h>
#undef PORTPROOF_ERROR
    default: return "unrecognized error code";
    }
}
