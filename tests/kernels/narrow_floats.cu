// Conversions to and from 8-bit floats, and the rarer operations on pairs of halves.
#include <cuda_fp8.h>
#define NOTE(value) atomicAdd((unsigned*)on + cell++, (unsigned)(value) * (2 * i + 1))

__device__ unsigned bits(__half2 pair) { return __half_as_ushort(pair.x) << 8 ^ __half_as_ushort(pair.y); }

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float a = i < 64 ? f[i] : ldexpf(n[i] / 8, i % 32 - 22), b = (n[256 + i] % 9) / 4.0f;
    int cell = 0;
    for (int kind = 0; kind < 4; ++kind) {
        const __nv_fp8_interpretation_t format = kind & 1 ? __NV_E4M3 : __NV_E5M2;
        const __nv_saturation_t saturation = kind & 2 ? __NV_SATFINITE : __NV_NOSAT;
        NOTE(__nv_cvt_float_to_fp8(a, saturation, format));
        NOTE(__nv_cvt_double_to_fp8(a * 1.0000000001, saturation, format));
        NOTE(__nv_cvt_float2_to_fp8x2(make_float2(a, b), saturation, format));
        NOTE(__nv_cvt_halfraw_to_fp8(__float2half(a), saturation, format));
        NOTE(__nv_cvt_fp8_to_halfraw(i, format).x);
        NOTE(bits(__nv_cvt_fp8x2_to_halfraw2(i * 255, format)));
    }
    __nv_fp8_e4m3 small(a);
    __nv_fp8_e5m2 wide(__float2half(a));
    of[i] = (float)small;
    of[256 + i] = __half2float((__half)wide);
    NOTE(small.__x); NOTE(wide.__x); NOTE(__nv_fp8_e4m3(n[i]).__x); NOTE((int)__nv_fp8_e5m2(b * 100));
    const float2 back = (float2)__nv_fp8x2_e4m3(make_float2(b, a));
    const float4 four = (float4)__nv_fp8x4_e5m2(make_float4(b, 1, a, 3));
    of[512 + i] = back.x + back.y;
    of[768 + i] = four.x + four.y + four.z * four.w;
    const __half2 x = __floats2half2_rn(a, b), y = __floats2half2_rn(b, 0.5f), z = __floats2half2_rn(n[i] / 77.0f, n[i + 1] / 31.0f);
    NOTE(__heq2_mask(x, y)); NOTE(__hequ2_mask(x, y));
    NOTE(__hne2_mask(x, y)); NOTE(__hneu2_mask(x, y));
    NOTE(__hlt2_mask(x, y)); NOTE(__hltu2_mask(x, y));
    NOTE(__hle2_mask(x, y)); NOTE(__hleu2_mask(x, y));
    NOTE(__hgt2_mask(x, y)); NOTE(__hgtu2_mask(x, y));
    NOTE(__hge2_mask(x, y)); NOTE(__hgeu2_mask(x, y));
    NOTE(bits(__hcmadd(z, __floats2half2_rn(b + 0.1f, 0.37f), __lowhigh2highlow(z))));
}
