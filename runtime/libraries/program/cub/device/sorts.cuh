// DeviceRadixSort and DeviceMergeSort. Both are stable.
#pragma once

#include <cub/device/calls.cuh>

#ifndef __CUDA_ARCH__
namespace cub {

// The forms with a DoubleBuffer leave the result in Current(), and never need to change the selector.
struct DeviceRadixSort {
    using Index = primitives::Index;

#define CUB_SORTS(Suffix, direction)                                                                                             \
    template <class Key>                                                                                                         \
    static cudaError_t SortKeys##Suffix(void* storage, size_t& bytes, const Key* keys, Key* keys_out, Index count,               \
                                        int begin_bit = 0, int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0)               \
    {                                                                                                                            \
        const Options options = {count, direction, begin_bit, end_bit, stream, Spares::kTemporary};                              \
        return sort<Key, NoValue>(storage, bytes, {keys, keys_out, nullptr}, {}, options);                                       \
    }                                                                                                                            \
    template <class Key>                                                                                                         \
    static cudaError_t SortKeys##Suffix(void* storage, size_t& bytes, DoubleBuffer<Key>& keys, Index count, int begin_bit = 0,   \
                                        int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0)                                  \
    {                                                                                                                            \
        const Options options = {count, direction, begin_bit, end_bit, stream, Spares::kGiven};                                  \
        return sort<Key, NoValue>(storage, bytes, both(keys), {}, options);                                                      \
    }                                                                                                                            \
    template <class Key, class Value>                                                                                            \
    static cudaError_t SortPairs##Suffix(void* storage, size_t& bytes, const Key* keys, Key* keys_out, const Value* values,      \
                                         Value* values_out, Index count, int begin_bit = 0, int end_bit = 8 * sizeof(Key),       \
                                         cudaStream_t stream = 0)                                                                \
    {                                                                                                                            \
        const Options options = {count, direction, begin_bit, end_bit, stream, Spares::kTemporary};                              \
        return sort<Key, Value>(storage, bytes, {keys, keys_out, nullptr}, {values, values_out, nullptr}, options);              \
    }                                                                                                                            \
    template <class Key, class Value>                                                                                            \
    static cudaError_t SortPairs##Suffix(void* storage, size_t& bytes, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values,     \
                                         Index count, int begin_bit = 0, int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) \
    {                                                                                                                            \
        const Options options = {count, direction, begin_bit, end_bit, stream, Spares::kGiven};                                  \
        return sort<Key, Value>(storage, bytes, both(keys), both(values), options);                                              \
    }
    CUB_SORTS(, primitives::Direction::kAscending)
    CUB_SORTS(Descending, primitives::Direction::kDescending)
#undef CUB_SORTS

private:
    using NoValue = primitives::NoValue;
    template <class T> using Array = primitives::SortedArray<T>;
    template <class T> using Buffer = primitives::Buffer<thrust::device_system_tag, T>;

    enum class Spares { kGiven, kTemporary };
    struct Options {
        Index count;
        primitives::Direction direction;
        int begin_bit, end_bit;
        cudaStream_t stream;
        Spares spares;
    };

    template <class T>
    static Array<T> both(DoubleBuffer<T>& buffer) { return {buffer.Current(), buffer.Current(), buffer.Alternate()}; }

    template <class Key, class Value>
    static cudaError_t sort(void* storage, size_t& bytes, Array<Key> keys, Array<Value> values, Options options)
    {
        static_assert(std::is_arithmetic_v<Key>,
                      "cub::DeviceRadixSort is covered only for keys that are integers, floats or doubles");
        return primitives::run(storage, bytes, options.stream, [&](auto policy) {
            const bool is_given = options.spares == Spares::kGiven;
            const Index count = options.count, spare_count = is_given ? 0 : count;
            const auto order = primitives::order_of<Key>(options.direction);
            const Buffer<Key> spare_keys(policy, spare_count);
            const auto bits = primitives::as_bits(keys.in, keys.out, is_given ? keys.spare : spare_keys.get());
            if constexpr (std::is_same_v<Value, NoValue>) {
                primitives::radix_sort(policy, count, bits, values, order, options.begin_bit, options.end_bit);
            } else if constexpr (primitives::is_word<Value>) {
                const Buffer<Value> spare_values(policy, spare_count);
                const auto words = primitives::as_bits(values.in, values.out, is_given ? values.spare : spare_values.get());
                primitives::radix_sort(policy, count, bits, words, order, options.begin_bit, options.end_bit);
            } else {
                primitives::radix_sort_and_gather(policy, count, bits, values.in, values.out, order, options.begin_bit,
                                                  options.end_bit);
            }
        });
    }
};

struct DeviceMergeSort {
    using Index = primitives::Index;

    template <class Keys, class Less>
    static cudaError_t SortKeys(void* storage, size_t& bytes, Keys keys, Index count, Less less, cudaStream_t stream = 0)
    {
        return primitives::run(storage, bytes, stream, [&](auto policy) { primitives::merge_sort(policy, count, keys, less); });
    }
    template <class Keys, class Values, class Less>
    static cudaError_t SortPairs(void* storage, size_t& bytes, Keys keys, Values values, Index count, Less less,
                                 cudaStream_t stream = 0)
    {
        return SortKeys(storage, bytes, primitives::zipped(keys, values), count, primitives::by_key(less), stream);
    }
    template <class Keys, class Less>
    static cudaError_t StableSortKeys(void* storage, size_t& bytes, Keys keys, Index count, Less less, cudaStream_t stream = 0)
    {
        return SortKeys(storage, bytes, keys, count, less, stream);
    }
    template <class Keys, class Values, class Less>
    static cudaError_t StableSortPairs(void* storage, size_t& bytes, Keys keys, Values values, Index count, Less less,
                                       cudaStream_t stream = 0)
    {
        return SortPairs(storage, bytes, keys, values, count, less, stream);
    }
};

}  // namespace cub
#endif
