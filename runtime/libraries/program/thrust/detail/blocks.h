// What the threads of a block do together in several kernels. They meet only at barriers, and blocks never wait for one another.
#pragma once

#include <thrust/detail/policies.h>

namespace thrust {
namespace detail {

constexpr int kThreads = 256;

THRUST_HD constexpr Index divided_up(Index count, Index size) { return (count + size - 1) / size; }

// Fewer for large types, so that two of them for each thread fit in shared memory.
template <class T> constexpr int threads_for = sizeof(T) <= 48 ? kThreads : sizeof(T) <= 192 ? 64 : 16;

// The most items, up to 15, for each thread that has so many bytes. An odd number keeps neighbours in different banks.
THRUST_HD constexpr int items_in(size_t bytes, size_t item_bytes)
{
    const int fitting = int(bytes / item_bytes);
    return fitting >= 15 ? 15 : fitting <= 1 ? 1 : (fitting - 1) | 1;
}

#ifdef __CUDACC__
// An array in shared memory, where no constructor may run.
template <class T, int count, bool = std::is_arithmetic_v<T>> struct SharedArray {
    T items[count];
    __device__ T* get() { return items; }
};
template <class T, int count> struct SharedArray<T, count, false> {
    static_assert(sizeof(T) <= 768, "reductions and scans are covered only for types of at most 768 bytes");
    alignas(T) unsigned char bytes[count * sizeof(T)];
    __device__ T* get() { return reinterpret_cast<T*>(bytes); }
};

// Neighbouring threads load neighbouring elements. A full tile has no tests between its loads, so that they overlap.
template <int threads, int items, class In, class T> __device__ void load_tile(In& in, Index start, int count, T* tile)
{
    const int thread = threadIdx.x;
    if (count == threads * items) {
        for (int k = 0; k < items; ++k) tile[k * threads + thread] = in[start + thread + k * threads];
    } else {
        for (int j = thread; j < count; j += threads) tile[j] = in[start + j];
    }
    __syncthreads();
}

constexpr int kScanGroup = 16;

// Scans at most one value for each thread, in order and in place, for `scanned` to read. A thread scans each group of 16,
// and then one thread scans the last values of the groups.
template <class T, class Op> __device__ void scan_threads(T* values, int count, Op& op)
{
    const int thread = threadIdx.x, group = kScanGroup;
    __syncthreads();
    if (thread * group < count) {
        T total = values[thread * group];
        for (int j = thread * group + 1; j < thread * group + group && j < count; ++j) {
            total = op(total, values[j]);
            values[j] = total;
        }
    }
    __syncthreads();
    if (thread == 0 && count > group) {
        T total = values[group - 1];
        for (int j = 2 * group - 1; j < count; j += group) {
            total = op(total, values[j]);
            values[j] = total;
        }
    }
    __syncthreads();
}

// The total up to value j, and with it.
template <class T, class Op> __device__ T scanned(T* values, int j, Op& op)
{
    if (j < kScanGroup || j % kScanGroup == kScanGroup - 1) return values[j];
    return op(values[j / kScanGroup * kScanGroup - 1], values[j]);
}
#endif

}  // namespace detail
}  // namespace thrust
