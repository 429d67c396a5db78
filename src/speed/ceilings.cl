// The two ceilings of a roofline: a copy, and multiply-adds that wait for nothing. It is OpenCL C and CUDA alike.
// F32 and F64 are the types that a thread works on. A CPU needs vectors to reach its peak, and a GPU does not.

#ifndef __OPENCL_VERSION__
#define __kernel __global__
#define __global
#define get_global_id(axis) (blockIdx.x * blockDim.x + threadIdx.x)
#endif

__kernel void copy(__global float4* to, __global const float4* from) {
    to[get_global_id(0)] = from[get_global_id(0)];
}

// Six chains, each of ROUNDS multiply-adds.
#define CHAINS(T)                                                      \
    T a = out[get_global_id(0)], b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5; \
    _Pragma("unroll 16") for (int i = 0; i < ROUNDS; i++) {            \
        a = a * x + y, b = b * x + y, c = c * x + y;                   \
        d = d * x + y, e = e * x + y, f = f * x + y;                   \
    }                                                                  \
    out[get_global_id(0)] = a + b + c + d + e + f;

__kernel void chains_f32(__global F32* out, float x, float y) { CHAINS(F32) }

#ifdef F64
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
__kernel void chains_f64(__global F64* out, double x, double y) { CHAINS(F64) }
#endif
