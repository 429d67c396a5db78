// One thread's reduction of an array. The order decides the bits of a sum, so it is CUB's: from left to right, except that
// the standard's own operators on types of under 8 bytes go by pairs, as in ((a + b) + (c + d)) + e.
#pragma once

#include <cub/thread/thread_operators.cuh>

namespace cub {
namespace detail {

template <class Op, template <class> class Family, class T>
constexpr bool is_operator = ::std::is_same<Op, Family<void>>::value || ::std::is_same<Op, Family<T>>::value;

// The bitwise operators are not listed, since their order does not show.
template <class Op, class T>
constexpr bool reduces_by_pairs =
    sizeof(T) < 8 && (is_operator<Op, ::cuda::std::plus, T> || is_operator<Op, ::cuda::std::multiplies, T> ||
                      is_operator<Op, ::cuda::maximum, T> || is_operator<Op, ::cuda::minimum, T>);

}  // namespace detail

template <class T, int N, class Op> __device__ auto ThreadReduce(const T (&items)[N], Op op)
{
    using Result = ::std::decay_t<decltype(op(items[0], items[0]))>;
    if constexpr (!detail::reduces_by_pairs<Op, T>) {
        Result total = items[0];
        for (int i = 1; i < N; ++i) total = op(total, items[i]);
        return total;
    } else if constexpr (sizeof(T) == 2 && ::std::is_class<T>::value && N >= 4) {
        // Half-precision numbers go two at a time, which keeps those at even and odd places apart.
        Result even = items[0], odd = items[1];
        for (int i = 2; i + 1 < N; i += 2) {
            even = op(even, items[i]);
            odd = op(odd, items[i + 1]);
        }
        Result total = op(even, odd);
        if (N % 2 == 1) total = op(total, items[N - 1]);
        return total;
    } else {
        Result totals[N];
        for (int i = 0; i < N; ++i) totals[i] = items[i];
        for (int step = 1; step < N; step *= 2) {
            for (int i = 0; i + step < N; i += 2 * step) totals[i] = op(totals[i], totals[i + step]);
        }
        return totals[0];
    }
}

}  // namespace cub
