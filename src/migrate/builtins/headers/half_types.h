// Half precision, held as bits. A float has more than twice a half's digits, so +, -, *, / and sqrt
// in float, then rounded to half, give the correctly rounded half.
#pragma once
PORTPROOF_BUILTIN float __half_value(unsigned short bits);
#define PORTPROOF_HALF_BITS(mode) PORTPROOF_BUILTIN unsigned short __half_bits_##mode(float x);
PORTPROOF_HALF_BITS(rn) PORTPROOF_HALF_BITS(rz) PORTPROOF_HALF_BITS(ru) PORTPROOF_HALF_BITS(rd)
PORTPROOF_BUILTIN unsigned short __half_bits_of_double(double x);
PORTPROOF_BUILTIN unsigned short __half_fma(unsigned short a, unsigned short b, unsigned short c);
__device__ unsigned short __half_atomic_add(unsigned short* address, unsigned short value);

struct __half_raw { unsigned short x; };
struct __align__(4) __half2_raw { unsigned short x, y; };

struct __half {
    unsigned short bits;
    __half() = default;
    __host__ __device__ __half(__half_raw raw) { bits = raw.x; }
    __host__ __device__ __half(float x) { bits = __half_bits_rn(x); }
    __host__ __device__ __half(double x) { bits = __half_bits_of_double(x); }
    __host__ __device__ __half(short x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(unsigned short x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(int x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(unsigned x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(long x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(unsigned long x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(long long x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ __half(unsigned long long x) { bits = __half_bits_rn((float)x); }
    __host__ __device__ operator __half_raw() const { __half_raw raw = {bits}; return raw; }
    __host__ __device__ operator float() const { return __half_value(bits); }
    __host__ __device__ operator bool() const { return (bits & 0x7fff) != 0; }
    __host__ __device__ operator char() const { return min(max(__float2int_rz(__half_value(bits)), -128), 127); }
    __host__ __device__ operator signed char() const { return min(max(__float2int_rz(__half_value(bits)), -128), 127); }
    __host__ __device__ operator unsigned char() const { return min(max(__float2int_rz(__half_value(bits)), 0), 255); }
    __host__ __device__ operator short() const { return min(max(__float2int_rz(__half_value(bits)), -32768), 32767); }
    __host__ __device__ operator unsigned short() const { return min(max(__float2int_rz(__half_value(bits)), 0), 65535); }
    __host__ __device__ operator int() const { return __float2int_rz(__half_value(bits)); }
    __host__ __device__ operator unsigned() const { return __float2uint_rz(__half_value(bits)); }
    __host__ __device__ operator long() const { return __float2ll_rz(__half_value(bits)); }
    __host__ __device__ operator unsigned long() const { return __float2ull_rz(__half_value(bits)); }
    __host__ __device__ operator long long() const { return __float2ll_rz(__half_value(bits)); }
    __host__ __device__ operator unsigned long long() const { return __float2ull_rz(__half_value(bits)); }
};
struct __align__(4) __half2 {
    __half x, y;
    __half2() = default;
    __host__ __device__ __half2(__half low, __half high) { x = low; y = high; }
    __host__ __device__ __half2(__half2_raw raw) { x.bits = raw.x; y.bits = raw.y; }
    __host__ __device__ operator __half2_raw() const { __half2_raw raw = {x.bits, y.bits}; return raw; }
};
typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;

__host__ __device__ inline __half __ushort_as_half(unsigned short bits) { __half h; h.bits = bits; return h; }
__host__ __device__ inline __half __short_as_half(short bits) { return __ushort_as_half(bits); }
__host__ __device__ inline unsigned short __half_as_ushort(__half a) { return a.bits; }
__host__ __device__ inline short __half_as_short(__half a) { return a.bits; }
__host__ __device__ inline float __half2float(__half a) { return __half_value(a.bits); }
__host__ __device__ inline __half __float2half(float x) { return __ushort_as_half(__half_bits_rn(x)); }
__host__ __device__ inline __half __double2half(double x) { return __ushort_as_half(__half_bits_of_double(x)); }
__host__ __device__ inline __half __float2half_rn(float x) { return __ushort_as_half(__half_bits_rn(x)); }
__host__ __device__ inline __half __float2half_rz(float x) { return __ushort_as_half(__half_bits_rz(x)); }
__host__ __device__ inline __half __float2half_ru(float x) { return __ushort_as_half(__half_bits_ru(x)); }
__host__ __device__ inline __half __float2half_rd(float x) { return __ushort_as_half(__half_bits_rd(x)); }

// An integer that a float cannot hold is far past the largest half, so its first rounding is harmless.
__host__ __device__ inline __half __short2half_rn(short x) { return __float2half_rn((float)x); }
__host__ __device__ inline __half __short2half_rz(short x) { return __float2half_rz((float)x); }
__host__ __device__ inline __half __short2half_ru(short x) { return __float2half_ru((float)x); }
__host__ __device__ inline __half __short2half_rd(short x) { return __float2half_rd((float)x); }
__host__ __device__ inline __half __ushort2half_rn(unsigned short x) { return __float2half_rn((float)x); }
__host__ __device__ inline __half __ushort2half_rz(unsigned short x) { return __float2half_rz((float)x); }
__host__ __device__ inline __half __ushort2half_ru(unsigned short x) { return __float2half_ru((float)x); }
__host__ __device__ inline __half __ushort2half_rd(unsigned short x) { return __float2half_rd((float)x); }
__host__ __device__ inline __half __int2half_rn(int x) { return __float2half_rn((float)x); }
__host__ __device__ inline __half __int2half_rz(int x) { return __float2half_rz((float)x); }
__host__ __device__ inline __half __int2half_ru(int x) { return __float2half_ru((float)x); }
__host__ __device__ inline __half __int2half_rd(int x) { return __float2half_rd((float)x); }
__host__ __device__ inline __half __uint2half_rn(unsigned x) { return __float2half_rn((float)x); }
__host__ __device__ inline __half __uint2half_rz(unsigned x) { return __float2half_rz((float)x); }
__host__ __device__ inline __half __uint2half_ru(unsigned x) { return __float2half_ru((float)x); }
__host__ __device__ inline __half __uint2half_rd(unsigned x) { return __float2half_rd((float)x); }
__host__ __device__ inline __half __ll2half_rn(long long x) { return __float2half_rn((float)x); }
__host__ __device__ inline __half __ll2half_rz(long long x) { return __float2half_rz((float)x); }
__host__ __device__ inline __half __ll2half_ru(long long x) { return __float2half_ru((float)x); }
__host__ __device__ inline __half __ll2half_rd(long long x) { return __float2half_rd((float)x); }
__host__ __device__ inline __half __ull2half_rn(unsigned long long x) { return __float2half_rn((float)x); }
__host__ __device__ inline __half __ull2half_rz(unsigned long long x) { return __float2half_rz((float)x); }
__host__ __device__ inline __half __ull2half_ru(unsigned long long x) { return __float2half_ru((float)x); }
__host__ __device__ inline __half __ull2half_rd(unsigned long long x) { return __float2half_rd((float)x); }
__host__ __device__ inline short __half2short_rn(__half a) { return min(max(__float2int_rn(__half2float(a)), -32768), 32767); }
__host__ __device__ inline short __half2short_rz(__half a) { return min(max(__float2int_rz(__half2float(a)), -32768), 32767); }
__host__ __device__ inline short __half2short_ru(__half a) { return min(max(__float2int_ru(__half2float(a)), -32768), 32767); }
__host__ __device__ inline short __half2short_rd(__half a) { return min(max(__float2int_rd(__half2float(a)), -32768), 32767); }
__host__ __device__ inline unsigned short __half2ushort_rn(__half a) { return min(max(__float2int_rn(__half2float(a)), 0), 65535); }
__host__ __device__ inline unsigned short __half2ushort_rz(__half a) { return min(max(__float2int_rz(__half2float(a)), 0), 65535); }
__host__ __device__ inline unsigned short __half2ushort_ru(__half a) { return min(max(__float2int_ru(__half2float(a)), 0), 65535); }
__host__ __device__ inline unsigned short __half2ushort_rd(__half a) { return min(max(__float2int_rd(__half2float(a)), 0), 65535); }
__host__ __device__ inline int __half2int_rn(__half a) { return __float2int_rn(__half2float(a)); }
__host__ __device__ inline int __half2int_rz(__half a) { return __float2int_rz(__half2float(a)); }
__host__ __device__ inline int __half2int_ru(__half a) { return __float2int_ru(__half2float(a)); }
__host__ __device__ inline int __half2int_rd(__half a) { return __float2int_rd(__half2float(a)); }
__host__ __device__ inline unsigned __half2uint_rn(__half a) { return __float2uint_rn(__half2float(a)); }
__host__ __device__ inline unsigned __half2uint_rz(__half a) { return __float2uint_rz(__half2float(a)); }
__host__ __device__ inline unsigned __half2uint_ru(__half a) { return __float2uint_ru(__half2float(a)); }
__host__ __device__ inline unsigned __half2uint_rd(__half a) { return __float2uint_rd(__half2float(a)); }
__host__ __device__ inline long long __half2ll_rn(__half a) { return __float2ll_rn(__half2float(a)); }
__host__ __device__ inline long long __half2ll_rz(__half a) { return __float2ll_rz(__half2float(a)); }
__host__ __device__ inline long long __half2ll_ru(__half a) { return __float2ll_ru(__half2float(a)); }
__host__ __device__ inline long long __half2ll_rd(__half a) { return __float2ll_rd(__half2float(a)); }
__host__ __device__ inline unsigned long long __half2ull_rn(__half a) { return __float2ull_rn(__half2float(a)); }
__host__ __device__ inline unsigned long long __half2ull_rz(__half a) { return __float2ull_rz(__half2float(a)); }
__host__ __device__ inline unsigned long long __half2ull_ru(__half a) { return __float2ull_ru(__half2float(a)); }
__host__ __device__ inline unsigned long long __half2ull_rd(__half a) { return __float2ull_rd(__half2float(a)); }

__host__ __device__ inline __half2 __halves2half2(__half low, __half high) { __half2 pair; pair.x = low; pair.y = high; return pair; }
__host__ __device__ inline __half2 make_half2(__half x, __half y) { return __halves2half2(x, y); }
__host__ __device__ inline __half2 __half2half2(__half a) { return __halves2half2(a, a); }
__host__ __device__ inline __half2 __floats2half2_rn(float x, float y) { return __halves2half2(__float2half(x), __float2half(y)); }
__host__ __device__ inline __half2 __float2half2_rn(float x) { return __floats2half2_rn(x, x); }
__host__ __device__ inline __half2 __float22half2_rn(float2 a) { return __floats2half2_rn(a.x, a.y); }
__host__ __device__ inline float2 __half22float2(__half2 a) { return make_float2(__half2float(a.x), __half2float(a.y)); }
__host__ __device__ inline float __low2float(__half2 a) { return __half2float(a.x); }
__host__ __device__ inline float __high2float(__half2 a) { return __half2float(a.y); }
__host__ __device__ inline __half __low2half(__half2 a) { return a.x; }
__host__ __device__ inline __half __high2half(__half2 a) { return a.y; }
__host__ __device__ inline __half2 __low2half2(__half2 a) { return __halves2half2(a.x, a.x); }
__host__ __device__ inline __half2 __high2half2(__half2 a) { return __halves2half2(a.y, a.y); }
__host__ __device__ inline __half2 __lowhigh2highlow(__half2 a) { return __halves2half2(a.y, a.x); }
__host__ __device__ inline __half2 __lows2half2(__half2 a, __half2 b) { return __halves2half2(a.x, b.x); }
__host__ __device__ inline __half2 __highs2half2(__half2 a, __half2 b) { return __halves2half2(a.y, b.y); }
