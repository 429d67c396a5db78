// A stable sort of numbers by their bits, four at a time from the lowest.
//
// A pass counts the digits of each tile, scans the counts with the digit as the major order, and then has each tile sort
// itself in shared memory and write each digit's keys side by side to their place.
//
// A thread has at most 15 keys, so its 16 counts fit in one 64-bit word. A tile has fewer than 65,536, so in shared memory
// the counts of digits d and d + 8 share a word. The words are ordered by d and then by thread, and their exclusive scan
// gives each thread its first place for each digit.
#pragma once

#include <cstdint>
#include <thrust/detail/scan.h>

namespace thrust {
namespace detail {

template <size_t bytes> struct UnsignedOf;
template <> struct UnsignedOf<1> { using type = std::uint8_t; };
template <> struct UnsignedOf<2> { using type = std::uint16_t; };
template <> struct UnsignedOf<4> { using type = std::uint32_t; };
template <> struct UnsignedOf<8> { using type = std::uint64_t; };
template <class T> using BitsOf = typename UnsignedOf<sizeof(T)>::type;

// Whether the kernels can move it as one unsigned number.
template <class T> constexpr bool is_word = std::is_trivially_copyable_v<T> && sizeof(T) <= 8 && alignof(T) == sizeof(T);

// Stands for the values of a sort that has only keys.
struct NoValue {};

enum class Direction { kAscending, kDescending };

// Turns the bits of a key into an unsigned number with the wanted order. Keys of one size share their kernels.
template <class Bits> struct KeyOrder {
    Bits flipped_if_positive, flipped_if_negative;
    // The bits that count as zero: those of -0.0 in a float.
    Bits other_zero;

    THRUST_HD Bits operator()(Bits key) const
    {
        if (key == other_zero) key = 0;
        return key ^ (key >> (8 * sizeof(Bits) - 1) ? flipped_if_negative : flipped_if_positive);
    }
};

template <class Key> KeyOrder<BitsOf<Key>> order_of(Direction direction)
{
    using Bits = BitsOf<Key>;
    const Bits all = Bits(~0ull), sign = std::is_signed_v<Key> ? Bits(all / 2 + 1) : 0;
    const Bits reversed = direction == Direction::kDescending ? all : 0;
    const bool is_float = std::is_floating_point_v<Key>;
    return {Bits(sign ^ reversed), Bits((is_float ? all : sign) ^ reversed), is_float ? sign : Bits(0)};
}

#ifdef __CUDACC__
constexpr int kDigitBits = 4, kDigits = 16, kCountWords = 8;

template <class Bits> struct Digit {
    KeyOrder<Bits> order;
    int shift;
    unsigned mask;
    __device__ unsigned of(Bits key) const { return unsigned(order(key) >> shift) & mask; }
};

template <class Bits, class Value>
constexpr int radix_items = items_in(80, sizeof(Bits) + (std::is_same_v<Value, NoValue> ? 0 : sizeof(Value)));

struct DigitCounts {
    // With a gap after every 32, so that threads which take eight each use different banks.
    unsigned words[kCountWords * kThreads * 33 / 32];
    // The sum of each thread's eight consecutive words.
    unsigned sums[kThreads];

    __device__ unsigned& word(unsigned number) { return words[number + number / 32]; }
    __device__ static unsigned half_for(unsigned digit, unsigned both) { return both >> (digit / kCountWords * 16) & 0xffff; }
    __device__ unsigned of(unsigned digit, unsigned thread)
    {
        return half_for(digit, word(digit % kCountWords * kThreads + thread));
    }

    __device__ void store_and_sum(unsigned long long own_counts)
    {
        const unsigned low = unsigned(own_counts), high = unsigned(own_counts >> 32);
#pragma unroll
        for (int k = 0; k < kCountWords; ++k) word(k * kThreads + threadIdx.x) = (low >> 4 * k & 15) | (high >> 4 * k & 15) << 16;
        __syncthreads();
        unsigned sum = 0;
#pragma unroll
        for (int k = 0; k < kCountWords; ++k) sum += word(threadIdx.x * kCountWords + k);
        sums[threadIdx.x] = sum;
    }

    __device__ void turn_into_places()
    {
        unsigned counts[kCountWords];
#pragma unroll
        for (int k = 0; k < kCountWords; ++k) counts[k] = word(threadIdx.x * kCountWords + k);
        plus<unsigned> add;
        detail::scan_threads(sums, kThreads, add);
        // The upper digits come after all the lower ones.
        unsigned place = detail::scanned(sums, kThreads - 1, add) << 16;
        if (threadIdx.x > 0) place += detail::scanned(sums, threadIdx.x - 1, add);
#pragma unroll
        for (int k = 0; k < kCountWords; ++k) {
            word(threadIdx.x * kCountWords + k) = place;
            place += counts[k];
        }
        __syncthreads();
    }
};

template <class Bits, int items>
__global__ void count_digits_kernel(Index length, const Bits* keys, Digit<Bits> digit, unsigned* table)
{
    __shared__ DigitCounts counts;
    const Index first = Index(blockIdx.x) * kThreads * items + threadIdx.x;
    unsigned long long own_counts = 0;
    if (first + (items - 1) * kThreads < length) {
#pragma unroll
        for (int k = 0; k < items; ++k) own_counts += 1ull << 4 * digit.of(keys[first + k * kThreads]);
    } else {
        for (Index i = first; i < length; i += kThreads) own_counts += 1ull << 4 * digit.of(keys[i]);
    }
    counts.store_and_sum(own_counts);
    __syncthreads();
    if (threadIdx.x < kDigits) {
        const unsigned row = kThreads / kCountWords;
        unsigned both = 0;
        for (unsigned j = 0; j < row; ++j) both += counts.sums[threadIdx.x % kCountWords * row + (j + threadIdx.x) % row];
        table[threadIdx.x * gridDim.x + blockIdx.x] = DigitCounts::half_for(threadIdx.x, both);
    }
}

// `table` has the inclusive scan of the counts.
template <class Bits, class Value>
__global__ void move_by_digit_kernel(Index length, const Bits* keys, const Value* values, Digit<Bits> digit,
                                     const unsigned* table, Bits* keys_out, Value* values_out)
{
    constexpr int items = radix_items<Bits, Value>, tile = kThreads * items;
    constexpr bool has_values = !std::is_same_v<Value, NoValue>;
    __shared__ Bits tile_keys[tile];
    __shared__ Value tile_values[has_values ? tile : 1];
    __shared__ DigitCounts counts;
    // From a key's place in the sorted tile to that in the output.
    __shared__ unsigned shifts[kDigits];
    const int thread = threadIdx.x, first = thread * items;
    const Index start = Index(blockIdx.x) * tile;
    const int count = length - start < tile ? int(length - start) : tile;
    if (thread < kDigits) {
        const unsigned entry = thread * gridDim.x + blockIdx.x;
        shifts[thread] = entry > 0 ? table[entry - 1] : 0;
    }
    detail::load_tile<kThreads, items>(keys, start, count, tile_keys);

    Bits own_keys[items];
    unsigned long long own_counts = 0;
#pragma unroll
    for (int k = 0; k < items; ++k) {
        own_keys[k] = tile_keys[first + k];
        if (first + k < count) own_counts += 1ull << 4 * digit.of(own_keys[k]);
    }
    counts.store_and_sum(own_counts);
    counts.turn_into_places();

    unsigned long long placed = 0;
#pragma unroll
    for (int k = 0; k < items; ++k) {
        if (first + k < count) {
            const unsigned own = digit.of(own_keys[k]), place = counts.of(own, thread) + (unsigned(placed >> 4 * own) & 15);
            placed += 1ull << 4 * own;
            tile_keys[place] = own_keys[k];
            if constexpr (has_values) tile_values[place] = values[start + first + k];
        }
    }
    if (thread < kDigits) shifts[thread] -= counts.of(thread, 0);
    __syncthreads();

    for (int j = thread; j < count; j += kThreads) {
        const unsigned place = shifts[digit.of(tile_keys[j])] + j;
        keys_out[place] = tile_keys[j];
        if constexpr (has_values) values_out[place] = tile_values[j];
    }
}

#ifndef __CUDA_ARCH__
// The input may be the output.
template <class T> struct SortedArray {
    const T* in;
    T* out;
    T* spare;
};
template <class T> SortedArray<BitsOf<T>> as_bits(const T* in, T* out, T* spare)
{
    return {reinterpret_cast<const BitsOf<T>*>(in), reinterpret_cast<BitsOf<T>*>(out), reinterpret_cast<BitsOf<T>*>(spare)};
}

// Sorts by the bits from `begin_bit` up to `end_bit`. Passes come in pairs, to the spare arrays and back.
template <class Bits, class Value>
void radix_sort(Parallel policy, Index length, SortedArray<Bits> keys, SortedArray<Value> values, KeyOrder<Bits> order,
                int begin_bit = 0, int end_bit = 8 * sizeof(Bits))
{
    if (length > Index(UINT32_MAX)) check(cudaErrorNotSupported, "sorting 2^32 keys or more");
    constexpr int items = radix_items<Bits, Value>;
    const Index tiles = divided_up(length, kThreads * items), entries = tiles * kDigits;
    const Buffer<device_system_tag, unsigned> storage(policy, entries + scan_scratch_count<unsigned>(entries));
    const device_ptr<unsigned> table(storage.get());
    const Parallel queue = policy.queued();

    const auto pass = [&](int bit, const Bits* keys_in, const Value* values_in, Bits* keys_out, Value* values_out) {
        const int width = thrust::min(end_bit - bit, kDigitBits);
        const Digit<Bits> digit = {order, width > 0 ? bit : 0, width > 0 ? (1u << width) - 1 : 0};
        queue.launch(count_digits_kernel<Bits, items>, tiles, kThreads, length, keys_in, digit, table.get());
        detail::scan_with(queue, entries, table, plus<>(), InclusiveSink<device_ptr<unsigned>>{table}, table.get() + entries);
        queue.launch(move_by_digit_kernel<Bits, Value>, tiles, kThreads, length, keys_in, values_in, digit, table.get(), keys_out,
                     values_out);
    };
    for (int bit = begin_bit; bit < end_bit || bit == begin_bit; bit += 2 * kDigitBits) {
        pass(bit, bit == begin_bit ? keys.in : keys.out, bit == begin_bit ? values.in : values.out, keys.spare, values.spare);
        pass(bit + kDigitBits, keys.spare, values.spare, keys.out, values.out);
    }
    policy.finish();
}

// For values of any type and iterator. Their positions are sorted in their stead.
template <class Bits, class In, class Out>
void radix_sort_and_gather(Parallel policy, Index length, SortedArray<Bits> keys, In values_in, Out values_out,
                           KeyOrder<Bits> order, int begin_bit = 0, int end_bit = 8 * sizeof(Bits))
{
    const auto originals = detail::snapshot<Value<In>>(policy, length, values_in);
    const auto positions = detail::snapshot<unsigned>(policy, length, Positions());
    const Buffer<device_system_tag, unsigned> spare(policy, length);
    detail::radix_sort(policy, length, keys, detail::as_bits(positions.get(), positions.get(), spare.get()), order, begin_bit,
                       end_bit);
    detail::assign(policy, length, thrust::make_permutation_iterator(originals.get(), positions.get()), values_out);
}
#endif
#endif

}  // namespace detail
}  // namespace thrust
