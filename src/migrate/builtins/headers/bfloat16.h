// bfloat16, declared so that a refusal can name it.
#pragma once
#include <cuda_fp16.h>
struct __nv_bfloat16 {
    unsigned short bits;
    __nv_bfloat16() = default;
    PORTPROOF_BUILTIN __nv_bfloat16(float x);
    PORTPROOF_BUILTIN operator float() const;
};
struct __align__(4) __nv_bfloat162 { __nv_bfloat16 x, y; };
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
PORTPROOF_BUILTIN float __bfloat162float(__nv_bfloat16 a);
PORTPROOF_BUILTIN __nv_bfloat16 __float2bfloat16(float x), __float2bfloat16_rn(float x);
