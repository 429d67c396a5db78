#pragma once
#include "cuda_fp16.h"

PORTPROOF_NARROW(__nv_bfloat16, bfloat16, 7)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
