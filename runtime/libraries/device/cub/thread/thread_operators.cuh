// The operators of CUB's reductions and scans. CUB 3 dropped Sum, Max and their kin for libcu++'s, but most programs have them.
#pragma once

#include <cub/util_type.cuh>
#include <cuda/functional>

namespace cub {

using Sum = ::cuda::std::plus<>;
using Difference = ::cuda::std::minus<>;
using Division = ::cuda::std::divides<>;
using Equality = ::cuda::std::equal_to<>;
using Inequality = ::cuda::std::not_equal_to<>;
using Max = ::cuda::maximum<>;
using Min = ::cuda::minimum<>;

// Of equal values, ArgMax and ArgMin take the one with the lower key.
struct ArgMax {
    template <class K, class V>
    __host__ __device__ KeyValuePair<K, V> operator()(const KeyValuePair<K, V>& a, const KeyValuePair<K, V>& b) const
    {
        const bool second_wins = a.value == b.value ? b.key < a.key : b.value > a.value;
        return second_wins ? b : a;
    }
};

struct ArgMin {
    template <class K, class V>
    __host__ __device__ KeyValuePair<K, V> operator()(const KeyValuePair<K, V>& a, const KeyValuePair<K, V>& b) const
    {
        const bool second_wins = a.value == b.value ? b.key < a.key : b.value < a.value;
        return second_wins ? b : a;
    }
};

template <class To> struct CastOp {
    template <class From> __host__ __device__ To operator()(const From& value) const { return (To)value; }
};

template <class Equal> struct InequalityWrapper {
    Equal op;
    __host__ __device__ InequalityWrapper(Equal op) : op(op) {}
    template <class A, class B> __host__ __device__ bool operator()(const A& a, const B& b) { return !op(a, b); }
};

// Combines the values of pairs whose keys count the heads of segments, and starts afresh at each head.
template <class Op> struct ReduceBySegmentOp {
    Op op;
    ReduceBySegmentOp() = default;
    __host__ __device__ ReduceBySegmentOp(Op op) : op(op) {}
    template <class Pair> __host__ __device__ Pair operator()(const Pair& a, const Pair& b)
    {
        Pair result = b;
        result.key += a.key;
        if (!b.key) result.value = op(a.value, b.value);
        return result;
    }
};

}  // namespace cub
