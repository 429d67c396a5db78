// CUB's small types and constants.
#pragma once

#include <cfloat>
#include <cuda/std/type_traits>

#define CUB_VERSION 300001
#define CUB_MAJOR_VERSION 3
#define CUB_MINOR_VERSION 0
#define CUB_SUBMINOR_VERSION 1
#define CUB_PTX_WARP_THREADS 32
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))

namespace cub {

// Stands for the values of a sort that has only keys.
struct NullType {};

template <class K, class V> struct KeyValuePair {
    using Key = K;
    using Value = V;
    Key key;
    Value value;

    KeyValuePair() = default;
    __host__ __device__ KeyValuePair(const Key& key, const Value& value) : key(key), value(value) {}
    __host__ __device__ bool operator==(const KeyValuePair& other) const { return key == other.key && value == other.value; }
    __host__ __device__ bool operator!=(const KeyValuePair& other) const { return key != other.key || value != other.value; }
};

template <int N> struct Int2Type { enum { VALUE = N }; };
template <int N> struct PowerOfTwo { enum { VALUE = (N & (N - 1)) == 0 }; };
// Rounded up.
template <int N> struct Log2 { enum { VALUE = 1 + Log2<(N + 1) / 2>::VALUE }; };
template <> struct Log2<1> { enum { VALUE = 0 }; };

// Room for a T that runs no constructor, as shared memory and unions require.
template <class T, bool = __is_trivially_constructible(T)> struct Uninitialized {
    T storage;
    __host__ __device__ T& Alias() { return storage; }
};
template <class T> struct Uninitialized<T, false> {
    alignas(T) unsigned char storage[sizeof(T)];
    __host__ __device__ T& Alias() { return *reinterpret_cast<T*>(storage); }
};

namespace detail {

// Room for an array that runs no constructor.
template <class T, int N, bool = __is_trivially_constructible(T)> struct Slots {
    T slots[N];
    __host__ __device__ T* data() { return slots; }
};
template <class T, int N> struct Slots<T, N, false> {
    alignas(T) unsigned char bytes[N * sizeof(T)];
    __host__ __device__ T* data() { return reinterpret_cast<T*>(bytes); }
};

}  // namespace detail
}  // namespace cub
