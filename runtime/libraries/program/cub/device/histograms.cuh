// DeviceHistogram, for one channel. Each block counts in shared memory if the bins fit there, and adds that to the whole.
#pragma once

#include <cub/device/calls.cuh>

namespace cub {
namespace primitives {

using namespace thrust::detail;

// Each gives the bin of a sample, or -1. This one rounds as CUB does: floats are multiplied by a reciprocal.
template <class T> struct EvenBins {
    T lower, upper;
    int bins;
    T scale;
    __device__ int operator()(T sample) const
    {
        if (!(sample >= lower && sample < upper)) return -1;
        if constexpr (std::is_floating_point_v<T>) return int((sample - lower) * scale);
        else return int((unsigned long long)(sample - lower) * bins / (unsigned long long)(upper - lower));
    }
};

template <class Level> struct RangeBins {
    const Level* levels;
    int level_count;
    __device__ int operator()(Level sample) const
    {
        return int(Searcher<Search::kUpperBound, const Level*, thrust::less<Level>>{levels, level_count, {}}(sample)) - 1;
    }
};

constexpr int kSharedBins = 4096;

template <class Bins, class Counter>
__global__ void histogram_kernel(Index count, Index chunk, Bins bin_of, int bins, Counter* histogram)
{
    __shared__ unsigned counts[kSharedBins];
    const int shared_bins = bins <= kSharedBins ? bins : 0;
    for (int bin = threadIdx.x; bin < shared_bins; bin += kThreads) counts[bin] = 0;
    __syncthreads();
    const Index begin = blockIdx.x * chunk, end = begin + chunk < count ? begin + chunk : count;
    for (Index i = begin + threadIdx.x; i < end; i += kThreads) {
        const int bin = bin_of[i];
        if (bin >= 0 && bin < shared_bins) atomicAdd(&counts[bin], 1u);
        else if (bin >= 0 && bin < bins) atomicAdd(&histogram[bin], Counter(1));
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < shared_bins; bin += kThreads) {
        if (counts[bin] > 0) atomicAdd(&histogram[bin], Counter(counts[bin]));
    }
}

}  // namespace primitives

#ifndef __CUDA_ARCH__
struct DeviceHistogram {
    using Index = primitives::Index;

    template <class In, class Counter, class Level>
    static cudaError_t HistogramEven(void* storage, size_t& bytes, In in, Counter* histogram, int level_count, Level lower,
                                     Level upper, Index count, cudaStream_t stream = 0)
    {
        using T = std::common_type_t<Level, primitives::Value<In>>;
        const int bins = level_count - 1;
        primitives::EvenBins<T> bin_of = {T(lower), T(upper), bins, T()};
        if constexpr (std::is_floating_point_v<T>) bin_of.scale = T(bins) / (bin_of.upper - bin_of.lower);
        else if (bins > 0 && (unsigned long long)(upper - lower) > ~0ull / bins) return cudaErrorInvalidValue;
        return tally(storage, bytes, primitives::mapped(bin_of, in), histogram, bins, count, stream);
    }

    template <class In, class Counter, class Level>
    static cudaError_t HistogramRange(void* storage, size_t& bytes, In in, Counter* histogram, int level_count,
                                      const Level* levels, Index count, cudaStream_t stream = 0)
    {
        const primitives::RangeBins<Level> bin_of = {levels, level_count};
        return tally(storage, bytes, primitives::mapped(bin_of, in), histogram, level_count - 1, count, stream);
    }

private:
    template <class Bins, class Counter>
    static cudaError_t tally(void* storage, size_t& bytes, Bins bin_of, Counter* histogram, int bins, Index count,
                             cudaStream_t stream)
    {
        return primitives::run(storage, bytes, stream, [&](auto policy) {
            const Index chunk = 64 * primitives::kThreads;
            primitives::assign(policy, bins, primitives::repeated(Counter(0)), histogram);
            policy.launch(primitives::histogram_kernel<Bins, Counter>, primitives::divided_up(count, chunk), primitives::kThreads,
                          count, chunk, bin_of, bins, histogram);
        });
    }
};
#endif

}  // namespace cub
