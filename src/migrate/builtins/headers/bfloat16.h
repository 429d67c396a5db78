// What bfloat16 needs beside the text of the half headers, which prelude.rs repeats for it.
#pragma once
#include <cuda_fp16.h>
// A float whose last bit records any loss, so that rounding it again is the same as rounding the integer.
template <class T> __device__ float __float_to_odd(T x)
{
    if constexpr (std::is_signed_v<T>) {
        const float near = __ll2float_rz(x);
        return __uint_as_float(__float_as_uint(near) | (__float2ll_rz(near) != x));
    } else {
        const float near = __ull2float_rz(x);
        return __uint_as_float(__float_as_uint(near) | (__float2ull_rz(near) != x));
    }
}
