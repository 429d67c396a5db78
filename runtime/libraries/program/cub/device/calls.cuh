// What CUB's device-wide calls share. They run Thrust's primitives, but only queue their work, and take temporary storage
// from the caller: a call with none says how much it needs.
#pragma once

#include <cstdio>
#include <cub/thread/thread_operators.cuh>
#include <limits>
#include <thrust/detail/all.h>

namespace cub {

template <class T> struct DoubleBuffer {
    T* d_buffers[2];
    int selector;

    __host__ __device__ DoubleBuffer() : d_buffers{nullptr, nullptr}, selector(0) {}
    __host__ __device__ DoubleBuffer(T* current, T* alternate) : d_buffers{current, alternate}, selector(0) {}
    __host__ __device__ T* Current() { return d_buffers[selector]; }
    __host__ __device__ T* Alternate() { return d_buffers[selector ^ 1]; }
};

// CUB 3 dropped these for Thrust's, but many programs have them.
template <class T, class Offset = ptrdiff_t> using CountingInputIterator = thrust::counting_iterator<T>;
template <class T, class Offset = ptrdiff_t> using ConstantInputIterator = thrust::constant_iterator<T>;
template <class T, class F, class It, class Offset = ptrdiff_t>
using TransformInputIterator = thrust::transform_iterator<F, It, T, T>;
template <class Offset = ptrdiff_t> using DiscardOutputIterator = thrust::discard_iterator<>;

#ifndef __CUDA_ARCH__
inline cudaError_t Debug(cudaError_t error, const char* file, int line)
{
#ifdef CUB_STDERR
    if (error) std::fprintf(stderr, "CUDA error %d [%s, %d]: %s\n", error, file, line, cudaGetErrorString(error));
#endif
    (void)file, (void)line;
    return error;
}
#define CubDebug(call) ::cub::Debug((cudaError_t)(call), __FILE__, __LINE__)
#define CubDebugExit(call) \
    if (CubDebug(call)) exit(1)

// This one caches nothing.
struct CachingDeviceAllocator {
    explicit CachingDeviceAllocator(bool /* skips_cleanup */ = false, bool /* logs */ = false) {}
    cudaError_t DeviceAllocate(void** pointer, size_t bytes, cudaStream_t = nullptr) { return cudaMalloc(pointer, bytes); }
    cudaError_t DeviceFree(void* pointer) { return cudaFree(pointer); }
    cudaError_t FreeAllCached() { return cudaSuccess; }
};

namespace primitives {

using namespace thrust::detail;

// Calls work(policy) once to measure it, and again to queue it if there is storage.
template <class Work> cudaError_t run(void* storage, size_t& bytes, cudaStream_t stream, Work work)
{
    try {
        Arena measured = {nullptr};
        work(Parallel{stream, false, &measured});
        // With room to align the start. It is never zero, for which cudaMalloc would give no storage.
        const size_t needed = measured.used + Arena::kAlignment;
        if (!storage) {
            bytes = needed;
        } else if (bytes < Arena::kAlignment) {
            return cudaErrorInvalidValue;
        } else if (bytes < needed) {
            // The size was asked for another call, whose storage may be enough for this one in the real CUB.
            work(Parallel{stream, false, nullptr});
        } else {
            Arena arena = {static_cast<char*>(storage) + -reinterpret_cast<uintptr_t>(storage) % Arena::kAlignment};
            work(Parallel{stream, false, &arena});
        }
        return cudaSuccess;
    } catch (const thrust::system_error& error) {
        return cudaError_t(error.code().value());
    }
}

// For a call that stores how many elements it gave. `work` is called only if there are any to look at.
template <class Count, class Work>
cudaError_t run_counted(void* storage, size_t& bytes, cudaStream_t stream, Index length, Count count, Work work)
{
    return primitives::run(storage, bytes, stream, [&](Parallel policy) {
        if (length > 0) work(policy);
        else assign(policy, 1, repeated(0), count);
    });
}

}  // namespace primitives
#endif
}  // namespace cub
