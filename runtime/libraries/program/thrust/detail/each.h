// The primitives that treat each element by itself: `each` calls step(i), and `assign` does to[i] = from[i].
#pragma once

#include <thrust/detail/blocks.h>
#include <thrust/detail/views.h>

namespace thrust {
namespace detail {

template <class Step> THRUST_HD void each(Sequential, Index count, Step step)
{
    for (Index i = 0; i < count; ++i) step(i);
}

template <class From, class To> THRUST_HD void assign(Sequential, Index count, From from, To to)
{
    for (Index i = 0; i < count; ++i) to[i] = from[i];
}

#ifdef __CUDACC__
template <class Step> __global__ void each_kernel(Index count, Step step)
{
    const Index i = Index(blockIdx.x) * kThreads + threadIdx.x;
    if (i < count) step(i);
}

constexpr int kAssignedAtOnce = 4;

// One load for each thread would leave the memory idle. So numbers are all loaded before the first is stored.
template <class From, class To> __global__ void assign_kernel(Index count, int items, From from, To to)
{
    using Element = Plain<decltype(from[0])>;
    const Index first = Index(blockIdx.x) * kThreads * items + threadIdx.x;
    if constexpr (std::is_arithmetic_v<Element>) {
        if (items == kAssignedAtOnce && first + (kAssignedAtOnce - 1) * kThreads < count) {
            Element held[kAssignedAtOnce];
#pragma unroll
            for (int k = 0; k < kAssignedAtOnce; ++k) held[k] = from[first + k * kThreads];
#pragma unroll
            for (int k = 0; k < kAssignedAtOnce; ++k) to[first + k * kThreads] = held[k];
            return;
        }
    }
#pragma unroll 1
    for (int k = 0; k < items && first + k * kThreads < count; ++k) to[first + k * kThreads] = from[first + k * kThreads];
}

#ifndef __CUDA_ARCH__
template <class Step> void each(Parallel policy, Index count, Step step)
{
    if (count > 0) policy.launch(each_kernel<Step>, divided_up(count, kThreads), kThreads, count, step);
}

template <class From, class To> void assign(Parallel policy, Index count, From from, To to)
{
    // A short array needs all the threads that it can get.
    const int items = count < (1 << 20) ? 1 : kAssignedAtOnce;
    if (count > 0) policy.launch(assign_kernel<From, To>, divided_up(count, kThreads * items), kThreads, count, items, from, to);
}
#endif
#endif

template <class From, class Flags, class To> struct AssignIf {
    From from;
    Flags flags;
    To to;
    THRUST_HD void operator()(Index i)
    {
        if (flags[i]) to[i] = from[i];
    }
};
template <class P, class From, class Flags, class To>
THRUST_HD void assign_if(P policy, Index count, From from, Flags flags, To to)
{
    detail::each(policy, count, AssignIf<From, Flags, To>{from, flags, to});
}

// A temporary array of the elements of a view.
template <class T, class System> class Snapshot {
public:
    template <class From> Snapshot(Policy<System> policy, Index count, From from) : buffer_(policy, count)
    {
        detail::assign(policy, count, from, buffer_.get());
    }
    T* get() const { return buffer_.get(); }

private:
    Buffer<System, T> buffer_;
};
template <class T, class System, class From> THRUST_HD Snapshot<T, System> snapshot(Policy<System> policy, Index count, From from)
{
    return Snapshot<T, System>(policy, count, from);
}

}  // namespace detail
}  // namespace thrust
