// Device memory for the algorithms' own use. Allocating is slow, so blocks that have been used are kept for the next call.
#pragma once

#include <map>
#include <mutex>
#include <thrust/detail/errors.h>

#ifndef __CUDA_ARCH__
namespace thrust {
namespace detail {

struct Block {
    void* start = nullptr;
    size_t bytes = 0;
};

// The unused blocks of one device.
class BlockCache {
public:
    // It is never destroyed, since static objects may still call an algorithm.
    static BlockCache& of_current_device()
    {
        static std::mutex mutex;
        static auto& caches = *new std::map<int, BlockCache>();
        int device = 0;
        check(cudaGetDevice(&device), "cudaGetDevice");
        const std::lock_guard<std::mutex> lock(mutex);
        return caches[device];
    }

    Block take(size_t bytes)
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        forget_if_reset();
        const auto fitting = unused_.lower_bound(bytes);
        if (fitting != unused_.end()) {
            const Block block = {fitting->second, fitting->first};
            unused_.erase(fitting);
            return block;
        }
        // All are too small, and the new one will serve in their place.
        free_unused();
        // With some to spare, for programs whose arrays grow.
        const size_t spare = bytes < kLarge ? bytes + kSmallest : 0;
        return {allocate_or_throw(bytes + spare), bytes + spare};
    }

    // No queued work may still use it.
    void give_back(Block block)
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        unused_.emplace(block.bytes, block.start);
    }

    // Memory that the program keeps. The cache makes room for it if need be.
    void* allocate(size_t bytes)
    {
        void* start = nullptr;
        if (cudaMalloc(&start, bytes) == cudaSuccess) return start;
        cudaGetLastError();
        const std::lock_guard<std::mutex> lock(mutex_);
        forget_if_reset();
        free_unused();
        return allocate_or_throw(bytes);
    }

private:
    static constexpr size_t kSmallest = 64 << 10, kLarge = 16 << 20;

    static void* allocate_or_throw(size_t bytes)
    {
        void* start = nullptr;
        const cudaError_t error = cudaMalloc(&start, bytes);
        if (error == cudaSuccess) return start;
        cudaGetLastError();
        throw system::bad_alloc(cuda_category().message(error));
    }

    void free_unused()
    {
        for (const auto& block : unused_) cudaFree(block.second);
        unused_.clear();
    }

    // cudaDeviceReset frees the blocks, and their addresses may be given out again. It also ends the registration of
    // the sentinel, whose address is ours alone.
    void forget_if_reset()
    {
        cudaPointerAttributes attributes;
        check(cudaPointerGetAttributes(&attributes, &sentinel_), "cudaPointerGetAttributes");
        if (attributes.type != cudaMemoryTypeUnregistered) return;
        unused_.clear();
        check(cudaHostRegister(&sentinel_, sizeof sentinel_, 0), "cudaHostRegister");
    }

    std::mutex mutex_;
    std::multimap<size_t, void*> unused_;
    char sentinel_ = 0;
};

// The storage that a caller of CUB provides. With no start, it only measures what a call would take.
struct Arena {
    static constexpr size_t kAlignment = 256;
    char* start;
    size_t used = 0;

    void* take(size_t bytes)
    {
        const size_t offset = used;
        used += (bytes + kAlignment - 1) / kAlignment * kAlignment;
        return start ? start + offset : nullptr;
    }
};

}  // namespace detail
}  // namespace thrust
#endif
