// Execution policies, and the temporary arrays and results of an algorithm under each.
//
// There are two. `Sequential` runs plain loops in the calling thread, on the host or in a kernel. `Parallel` queues
// kernels on a stream. In device code thrust::device is sequential too, as it is with nvcc.
#pragma once

#include <memory>
#include <thrust/detail/basics.h>
#include <thrust/detail/temporary_storage.h>

namespace thrust {

struct host_system_tag {};
struct device_system_tag {};
// Of iterators that read no memory.
struct any_system_tag {};

namespace detail {

using Index = std::ptrdiff_t;

template <class System> struct Policy;
using Sequential = Policy<host_system_tag>;
template <> struct Policy<host_system_tag> {
    THRUST_HD constexpr Policy queued() const { return {}; }
};

template <class T> constexpr bool is_policy = false;
template <class System> constexpr bool is_policy<Policy<System>> = true;

// An array whose elements are assigned before they are read.
template <class System, class T> class Buffer;

// A single value that a primitive stores at place(), for the caller to get().
template <class System, class T> class Result;

template <class T> class Result<host_system_tag, T> {
public:
    THRUST_HD Result(Sequential, T placeholder) : value_(placeholder) {}
    THRUST_HD T* place() { return &value_; }
    THRUST_HD T get() const { return value_; }

private:
    T value_;
};

#ifdef __CUDA_ARCH__
using Parallel = Sequential;
#else
using Parallel = Policy<device_system_tag>;

template <> struct Policy<device_system_tag> {
    cudaStream_t stream = nullptr;
    // Whether each step has finished when it returns.
    bool waits = true;
    // If there is none, temporary storage comes from the cache.
    Arena* arena = nullptr;

    constexpr Policy on(cudaStream_t other) const { return {other, waits, arena}; }
    // An allocator for temporary storage is not needed, since that is cached already.
    template <class Allocator> constexpr Policy operator()(Allocator&&) const { return *this; }

    // For all the steps of an algorithm but its last.
    constexpr Policy queued() const { return {stream, false, arena}; }
    bool only_measures() const { return arena && !arena->start; }
    void wait() const { check(cudaStreamSynchronize(stream), "waiting for an algorithm"); }
    void finish() const
    {
        if (waits) wait();
    }

    void copy_bytes(void* to, const void* from, size_t bytes) const
    {
        if (bytes == 0 || only_measures()) return;
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
        finish();
    }

#ifdef __CUDACC__
    template <class... Parameters, class... Arguments>
    void launch(void (*kernel)(Parameters...), Index blocks, int threads, Arguments... arguments) const
    {
        if (blocks == 0 || only_measures()) return;
        kernel<<<unsigned(blocks), threads, 0, stream>>>(arguments...);
        check(cudaGetLastError(), "launching a kernel");
        finish();
    }
#endif
};

// Whether raw storage must be given an object before one is assigned to it.
template <class T>
constexpr bool is_made_before_assigned = !std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T>;

template <class T> class Buffer<host_system_tag, T> {
public:
    static_assert(std::is_default_constructible_v<T> || std::is_trivially_destructible_v<T>,
                  "on the host, this algorithm is covered only for types with a default constructor or no destructor");
    Buffer(Sequential, Index count) : count_(count), items_(std::allocator<T>().allocate(count))
    {
        if constexpr (is_made_before_assigned<T>) {
            for (; made_ < count; ++made_) new (items_ + made_) T();
        }
    }
    Buffer(const Buffer&) = delete;
    ~Buffer()
    {
        while (made_ > 0) items_[--made_].~T();
        std::allocator<T>().deallocate(items_, count_);
    }
    T* get() const { return items_; }

private:
    Index count_, made_ = 0;
    T* items_;
};

template <class T> class Buffer<device_system_tag, T> {
public:
    Buffer(Parallel policy, Index count) : policy_(policy)
    {
        if (count == 0) return;
        if (policy.arena) {
            block_.start = policy.arena->take(count * sizeof(T));
        } else {
            cache_ = &BlockCache::of_current_device();
            block_ = cache_->take(count * sizeof(T));
        }
    }
    Buffer(const Buffer&) = delete;
    ~Buffer()
    {
        if (!cache_) return;
        if (!policy_.waits) cudaStreamSynchronize(policy_.stream);
        cache_->give_back(block_);
    }
    T* get() const { return static_cast<T*>(block_.start); }

private:
    Parallel policy_;
    BlockCache* cache_ = nullptr;
    Block block_;
};

// Waits for the stream. The type need have no default constructor.
template <class T> T read_from_device(Parallel policy, const T* place)
{
    alignas(T) unsigned char bytes[sizeof(T)];
    policy.queued().copy_bytes(bytes, place, sizeof(T));
    policy.wait();
    return *std::launder(reinterpret_cast<T*>(bytes));
}

template <class T> class Result<device_system_tag, T> {
public:
    Result(Parallel policy, const T&) : policy_(policy), buffer_(policy, 1) {}
    T* place() { return buffer_.get(); }
    T get() const { return detail::read_from_device(policy_, buffer_.get()); }

private:
    Parallel policy_;
    Buffer<device_system_tag, T> buffer_;
};
#endif

}  // namespace detail

constexpr detail::Sequential seq = {};
constexpr detail::Sequential host = {};
constexpr detail::Parallel device = {};

#ifndef __CUDA_ARCH__
namespace cuda {
using tag = device_system_tag;
constexpr detail::Parallel par = {};
constexpr detail::Parallel par_nosync = par.queued();
}  // namespace cuda
namespace system {
namespace cuda = thrust::cuda;
}
#endif

}  // namespace thrust
