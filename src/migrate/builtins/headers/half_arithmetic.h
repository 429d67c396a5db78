// Arithmetic and comparisons of halves and pairs of halves.
__host__ __device__ inline __half __hadd(__half a, __half b) { return __float2half(__half2float(a) + __half2float(b)); }
__host__ __device__ inline __half2 __hadd2(__half2 a, __half2 b) { return __halves2half2(__hadd(a.x, b.x), __hadd(a.y, b.y)); }
__host__ __device__ inline __half __hadd_rn(__half a, __half b) { return __hadd(a, b); }
__host__ __device__ inline __half2 __hadd2_rn(__half2 a, __half2 b) { return __halves2half2(__hadd_rn(a.x, b.x), __hadd_rn(a.y, b.y)); }
__host__ __device__ inline __half __hadd_sat(__half a, __half b) { return __float2half(__saturatef(__half2float(a) + __half2float(b))); }
__host__ __device__ inline __half2 __hadd2_sat(__half2 a, __half2 b) { return __halves2half2(__hadd_sat(a.x, b.x), __hadd_sat(a.y, b.y)); }
__host__ __device__ inline __half __hsub(__half a, __half b) { return __float2half(__half2float(a) - __half2float(b)); }
__host__ __device__ inline __half2 __hsub2(__half2 a, __half2 b) { return __halves2half2(__hsub(a.x, b.x), __hsub(a.y, b.y)); }
__host__ __device__ inline __half __hsub_rn(__half a, __half b) { return __hsub(a, b); }
__host__ __device__ inline __half2 __hsub2_rn(__half2 a, __half2 b) { return __halves2half2(__hsub_rn(a.x, b.x), __hsub_rn(a.y, b.y)); }
__host__ __device__ inline __half __hsub_sat(__half a, __half b) { return __float2half(__saturatef(__half2float(a) - __half2float(b))); }
__host__ __device__ inline __half2 __hsub2_sat(__half2 a, __half2 b) { return __halves2half2(__hsub_sat(a.x, b.x), __hsub_sat(a.y, b.y)); }
__host__ __device__ inline __half __hmul(__half a, __half b) { return __float2half(__half2float(a) * __half2float(b)); }
__host__ __device__ inline __half2 __hmul2(__half2 a, __half2 b) { return __halves2half2(__hmul(a.x, b.x), __hmul(a.y, b.y)); }
__host__ __device__ inline __half __hmul_rn(__half a, __half b) { return __hmul(a, b); }
__host__ __device__ inline __half2 __hmul2_rn(__half2 a, __half2 b) { return __halves2half2(__hmul_rn(a.x, b.x), __hmul_rn(a.y, b.y)); }
__host__ __device__ inline __half __hmul_sat(__half a, __half b) { return __float2half(__saturatef(__half2float(a) * __half2float(b))); }
__host__ __device__ inline __half2 __hmul2_sat(__half2 a, __half2 b) { return __halves2half2(__hmul_sat(a.x, b.x), __hmul_sat(a.y, b.y)); }
__host__ __device__ inline __half __hdiv(__half a, __half b) { return __float2half(__half2float(a) / __half2float(b)); }
__host__ __device__ inline __half2 __h2div(__half2 a, __half2 b) { return __halves2half2(__hdiv(a.x, b.x), __hdiv(a.y, b.y)); }
__host__ __device__ inline __half __hfma(__half a, __half b, __half c) { return __ushort_as_half(__half_fma(a.bits, b.bits, c.bits)); }
__host__ __device__ inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return __halves2half2(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)); }
__host__ __device__ inline __half __hfma_sat(__half a, __half b, __half c) { return __float2half(__saturatef(__half2float(__hfma(a, b, c)))); }
__host__ __device__ inline __half2 __hfma2_sat(__half2 a, __half2 b, __half2 c) { return __halves2half2(__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)); }
__host__ __device__ inline __half __hneg(__half a) { return __float2half(-__half2float(a)); }
__host__ __device__ inline __half2 __hneg2(__half2 a) { return __halves2half2(__hneg(a.x), __hneg(a.y)); }
__host__ __device__ inline __half __habs(__half a) { return __float2half(fabsf(__half2float(a))); }
__host__ __device__ inline __half2 __habs2(__half2 a) { return __halves2half2(__habs(a.x), __habs(a.y)); }
__host__ __device__ inline bool __hisnan(__half a) { return (a.bits & 0x7fff) > 0x7c00; }
__host__ __device__ inline __half2 __hisnan2(__half2 a) { return __floats2half2_rn(__hisnan(a.x), __hisnan(a.y)); }
__host__ __device__ inline int __hisinf(__half a) { return a.bits == 0x7c00 ? 1 : a.bits == 0xfc00 ? -1 : 0; }
__host__ __device__ inline __half __hmin(__half a, __half b) { return __float2half(fminf(__half2float(a), __half2float(b))); }
__host__ __device__ inline __half2 __hmin2(__half2 a, __half2 b) { return __halves2half2(__hmin(a.x, b.x), __hmin(a.y, b.y)); }
__host__ __device__ inline __half __hmin_nan(__half a, __half b) { return __hisnan(a) || __hisnan(b) ? __ushort_as_half(0x7fff) : __hmin(a, b); }
__host__ __device__ inline __half2 __hmin2_nan(__half2 a, __half2 b) { return __halves2half2(__hmin_nan(a.x, b.x), __hmin_nan(a.y, b.y)); }
__host__ __device__ inline __half __hmax(__half a, __half b) { return __float2half(fmaxf(__half2float(a), __half2float(b))); }
__host__ __device__ inline __half2 __hmax2(__half2 a, __half2 b) { return __halves2half2(__hmax(a.x, b.x), __hmax(a.y, b.y)); }
__host__ __device__ inline __half __hmax_nan(__half a, __half b) { return __hisnan(a) || __hisnan(b) ? __ushort_as_half(0x7fff) : __hmax(a, b); }
__host__ __device__ inline __half2 __hmax2_nan(__half2 a, __half2 b) { return __halves2half2(__hmax_nan(a.x, b.x), __hmax_nan(a.y, b.y)); }
__host__ __device__ inline __half __hfma_relu(__half a, __half b, __half c) { return __hmax_nan(__hfma(a, b, c), __ushort_as_half(0)); }
__host__ __device__ inline __half2 __hfma2_relu(__half2 a, __half2 b, __half2 c) { return __halves2half2(__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)); }
__host__ __device__ inline __half hrcp(__half a) { return __float2half(1.0f / __half2float(a)); }
__host__ __device__ inline __half2 h2rcp(__half2 a) { return __halves2half2(hrcp(a.x), hrcp(a.y)); }
__host__ __device__ inline __half hsqrt(__half a) { return __float2half(sqrtf(__half2float(a))); }
__host__ __device__ inline __half2 h2sqrt(__half2 a) { return __halves2half2(hsqrt(a.x), hsqrt(a.y)); }
__host__ __device__ inline __half hrsqrt(__half a) { return __float2half(rsqrtf(__half2float(a))); }
__host__ __device__ inline __half2 h2rsqrt(__half2 a) { return __halves2half2(hrsqrt(a.x), hrsqrt(a.y)); }
__host__ __device__ inline __half hsin(__half a) { return __float2half(sinf(__half2float(a))); }
__host__ __device__ inline __half2 h2sin(__half2 a) { return __halves2half2(hsin(a.x), hsin(a.y)); }
__host__ __device__ inline __half hcos(__half a) { return __float2half(cosf(__half2float(a))); }
__host__ __device__ inline __half2 h2cos(__half2 a) { return __halves2half2(hcos(a.x), hcos(a.y)); }
__host__ __device__ inline __half htanh(__half a) { return __float2half(tanhf(__half2float(a))); }
__host__ __device__ inline __half2 h2tanh(__half2 a) { return __halves2half2(htanh(a.x), htanh(a.y)); }
__host__ __device__ inline __half hexp(__half a) { return __float2half(expf(__half2float(a))); }
__host__ __device__ inline __half2 h2exp(__half2 a) { return __halves2half2(hexp(a.x), hexp(a.y)); }
__host__ __device__ inline __half hexp2(__half a) { return __float2half(exp2f(__half2float(a))); }
__host__ __device__ inline __half2 h2exp2(__half2 a) { return __halves2half2(hexp2(a.x), hexp2(a.y)); }
__host__ __device__ inline __half hexp10(__half a) { return __float2half(exp10f(__half2float(a))); }
__host__ __device__ inline __half2 h2exp10(__half2 a) { return __halves2half2(hexp10(a.x), hexp10(a.y)); }
__host__ __device__ inline __half hlog(__half a) { return __float2half(logf(__half2float(a))); }
__host__ __device__ inline __half2 h2log(__half2 a) { return __halves2half2(hlog(a.x), hlog(a.y)); }
__host__ __device__ inline __half hlog2(__half a) { return __float2half(log2f(__half2float(a))); }
__host__ __device__ inline __half2 h2log2(__half2 a) { return __halves2half2(hlog2(a.x), hlog2(a.y)); }
__host__ __device__ inline __half hlog10(__half a) { return __float2half(log10f(__half2float(a))); }
__host__ __device__ inline __half2 h2log10(__half2 a) { return __halves2half2(hlog10(a.x), hlog10(a.y)); }
__host__ __device__ inline __half hceil(__half a) { return __float2half(ceilf(__half2float(a))); }
__host__ __device__ inline __half2 h2ceil(__half2 a) { return __halves2half2(hceil(a.x), hceil(a.y)); }
__host__ __device__ inline __half hfloor(__half a) { return __float2half(floorf(__half2float(a))); }
__host__ __device__ inline __half2 h2floor(__half2 a) { return __halves2half2(hfloor(a.x), hfloor(a.y)); }
__host__ __device__ inline __half htrunc(__half a) { return __float2half(truncf(__half2float(a))); }
__host__ __device__ inline __half2 h2trunc(__half2 a) { return __halves2half2(htrunc(a.x), htrunc(a.y)); }
__host__ __device__ inline __half hrint(__half a) { return __float2half(rintf(__half2float(a))); }
__host__ __device__ inline __half2 h2rint(__half2 a) { return __halves2half2(hrint(a.x), hrint(a.y)); }

__host__ __device__ inline bool __heq(__half a, __half b) { return __half2float(a) == __half2float(b); }
__host__ __device__ inline __half2 __heq2(__half2 a, __half2 b) { return __floats2half2_rn(__heq(a.x, b.x), __heq(a.y, b.y)); }
__host__ __device__ inline bool __hbeq2(__half2 a, __half2 b) { return __heq(a.x, b.x) && __heq(a.y, b.y); }
__host__ __device__ inline bool __hequ(__half a, __half b) { return __hisnan(a) || __hisnan(b) || __heq(a, b); }
__host__ __device__ inline __half2 __hequ2(__half2 a, __half2 b) { return __floats2half2_rn(__hequ(a.x, b.x), __hequ(a.y, b.y)); }
__host__ __device__ inline bool __hbequ2(__half2 a, __half2 b) { return __hequ(a.x, b.x) && __hequ(a.y, b.y); }
__host__ __device__ inline bool __hne(__half a, __half b) { return __half2float(a) < __half2float(b) || __half2float(a) > __half2float(b); }
__host__ __device__ inline __half2 __hne2(__half2 a, __half2 b) { return __floats2half2_rn(__hne(a.x, b.x), __hne(a.y, b.y)); }
__host__ __device__ inline bool __hbne2(__half2 a, __half2 b) { return __hne(a.x, b.x) && __hne(a.y, b.y); }
__host__ __device__ inline bool __hneu(__half a, __half b) { return __hisnan(a) || __hisnan(b) || __hne(a, b); }
__host__ __device__ inline __half2 __hneu2(__half2 a, __half2 b) { return __floats2half2_rn(__hneu(a.x, b.x), __hneu(a.y, b.y)); }
__host__ __device__ inline bool __hbneu2(__half2 a, __half2 b) { return __hneu(a.x, b.x) && __hneu(a.y, b.y); }
__host__ __device__ inline bool __hlt(__half a, __half b) { return __half2float(a) < __half2float(b); }
__host__ __device__ inline __half2 __hlt2(__half2 a, __half2 b) { return __floats2half2_rn(__hlt(a.x, b.x), __hlt(a.y, b.y)); }
__host__ __device__ inline bool __hblt2(__half2 a, __half2 b) { return __hlt(a.x, b.x) && __hlt(a.y, b.y); }
__host__ __device__ inline bool __hltu(__half a, __half b) { return __hisnan(a) || __hisnan(b) || __hlt(a, b); }
__host__ __device__ inline __half2 __hltu2(__half2 a, __half2 b) { return __floats2half2_rn(__hltu(a.x, b.x), __hltu(a.y, b.y)); }
__host__ __device__ inline bool __hbltu2(__half2 a, __half2 b) { return __hltu(a.x, b.x) && __hltu(a.y, b.y); }
__host__ __device__ inline bool __hle(__half a, __half b) { return __half2float(a) <= __half2float(b); }
__host__ __device__ inline __half2 __hle2(__half2 a, __half2 b) { return __floats2half2_rn(__hle(a.x, b.x), __hle(a.y, b.y)); }
__host__ __device__ inline bool __hble2(__half2 a, __half2 b) { return __hle(a.x, b.x) && __hle(a.y, b.y); }
__host__ __device__ inline bool __hleu(__half a, __half b) { return __hisnan(a) || __hisnan(b) || __hle(a, b); }
__host__ __device__ inline __half2 __hleu2(__half2 a, __half2 b) { return __floats2half2_rn(__hleu(a.x, b.x), __hleu(a.y, b.y)); }
__host__ __device__ inline bool __hbleu2(__half2 a, __half2 b) { return __hleu(a.x, b.x) && __hleu(a.y, b.y); }
__host__ __device__ inline bool __hgt(__half a, __half b) { return __half2float(a) > __half2float(b); }
__host__ __device__ inline __half2 __hgt2(__half2 a, __half2 b) { return __floats2half2_rn(__hgt(a.x, b.x), __hgt(a.y, b.y)); }
__host__ __device__ inline bool __hbgt2(__half2 a, __half2 b) { return __hgt(a.x, b.x) && __hgt(a.y, b.y); }
__host__ __device__ inline bool __hgtu(__half a, __half b) { return __hisnan(a) || __hisnan(b) || __hgt(a, b); }
__host__ __device__ inline __half2 __hgtu2(__half2 a, __half2 b) { return __floats2half2_rn(__hgtu(a.x, b.x), __hgtu(a.y, b.y)); }
__host__ __device__ inline bool __hbgtu2(__half2 a, __half2 b) { return __hgtu(a.x, b.x) && __hgtu(a.y, b.y); }
__host__ __device__ inline bool __hge(__half a, __half b) { return __half2float(a) >= __half2float(b); }
__host__ __device__ inline __half2 __hge2(__half2 a, __half2 b) { return __floats2half2_rn(__hge(a.x, b.x), __hge(a.y, b.y)); }
__host__ __device__ inline bool __hbge2(__half2 a, __half2 b) { return __hge(a.x, b.x) && __hge(a.y, b.y); }
__host__ __device__ inline bool __hgeu(__half a, __half b) { return __hisnan(a) || __hisnan(b) || __hge(a, b); }
__host__ __device__ inline __half2 __hgeu2(__half2 a, __half2 b) { return __floats2half2_rn(__hgeu(a.x, b.x), __hgeu(a.y, b.y)); }
__host__ __device__ inline bool __hbgeu2(__half2 a, __half2 b) { return __hgeu(a.x, b.x) && __hgeu(a.y, b.y); }

__host__ __device__ inline bool operator==(__half a, __half b) { return __heq(a, b); }
__host__ __device__ inline bool operator!=(__half a, __half b) { return __hneu(a, b); }
__host__ __device__ inline bool operator<(__half a, __half b) { return __hlt(a, b); }
__host__ __device__ inline bool operator<=(__half a, __half b) { return __hle(a, b); }
__host__ __device__ inline bool operator>(__half a, __half b) { return __hgt(a, b); }
__host__ __device__ inline bool operator>=(__half a, __half b) { return __hge(a, b); }
__host__ __device__ inline __half operator+(__half a, __half b) { return __hadd(a, b); }
__host__ __device__ inline __half& operator+=(__half& a, __half b) { a = __hadd(a, b); return a; }
__host__ __device__ inline __half operator-(__half a, __half b) { return __hsub(a, b); }
__host__ __device__ inline __half& operator-=(__half& a, __half b) { a = __hsub(a, b); return a; }
__host__ __device__ inline __half operator*(__half a, __half b) { return __hmul(a, b); }
__host__ __device__ inline __half& operator*=(__half& a, __half b) { a = __hmul(a, b); return a; }
__host__ __device__ inline __half operator/(__half a, __half b) { return __hdiv(a, b); }
__host__ __device__ inline __half& operator/=(__half& a, __half b) { a = __hdiv(a, b); return a; }
__host__ __device__ inline __half operator+(__half a) { return a; }
__host__ __device__ inline __half operator-(__half a) { return __hneg(a); }
__host__ __device__ inline __half& operator++(__half& a) { a = __hadd(a, __float2half(1.0f)); return a; }
__host__ __device__ inline __half operator++(__half& a, int) { __half old = a; a = __hadd(a, __float2half(1.0f)); return old; }
__host__ __device__ inline __half& operator--(__half& a) { a = __hsub(a, __float2half(1.0f)); return a; }
__host__ __device__ inline __half operator--(__half& a, int) { __half old = a; a = __hsub(a, __float2half(1.0f)); return old; }

__host__ __device__ inline bool operator==(__half2 a, __half2 b) { return __hbeq2(a, b); }
__host__ __device__ inline bool operator!=(__half2 a, __half2 b) { return __hbneu2(a, b); }
__host__ __device__ inline bool operator<(__half2 a, __half2 b) { return __hblt2(a, b); }
__host__ __device__ inline bool operator<=(__half2 a, __half2 b) { return __hble2(a, b); }
__host__ __device__ inline bool operator>(__half2 a, __half2 b) { return __hbgt2(a, b); }
__host__ __device__ inline bool operator>=(__half2 a, __half2 b) { return __hbge2(a, b); }
__host__ __device__ inline __half2 operator+(__half2 a, __half2 b) { return __hadd2(a, b); }
__host__ __device__ inline __half2& operator+=(__half2& a, __half2 b) { a = __hadd2(a, b); return a; }
__host__ __device__ inline __half2 operator-(__half2 a, __half2 b) { return __hsub2(a, b); }
__host__ __device__ inline __half2& operator-=(__half2& a, __half2 b) { a = __hsub2(a, b); return a; }
__host__ __device__ inline __half2 operator*(__half2 a, __half2 b) { return __hmul2(a, b); }
__host__ __device__ inline __half2& operator*=(__half2& a, __half2 b) { a = __hmul2(a, b); return a; }
__host__ __device__ inline __half2 operator/(__half2 a, __half2 b) { return __h2div(a, b); }
__host__ __device__ inline __half2& operator/=(__half2& a, __half2 b) { a = __h2div(a, b); return a; }
__host__ __device__ inline __half2 operator+(__half2 a) { return a; }
__host__ __device__ inline __half2 operator-(__half2 a) { return __hneg2(a); }
__host__ __device__ inline __half2& operator++(__half2& a) { a = __hadd2(a, __float2half2_rn(1.0f)); return a; }
__host__ __device__ inline __half2 operator++(__half2& a, int) { __half2 old = a; a = __hadd2(a, __float2half2_rn(1.0f)); return old; }
__host__ __device__ inline __half2& operator--(__half2& a) { a = __hsub2(a, __float2half2_rn(1.0f)); return a; }
__host__ __device__ inline __half2 operator--(__half2& a, int) { __half2 old = a; a = __hsub2(a, __float2half2_rn(1.0f)); return old; }

__device__ inline __half atomicAdd(__half* address, __half value) { return __ushort_as_half(__half_atomic_add(&address->bits, value.bits)); }
// As on the GPU, each half of a pair is atomic by itself.
__device__ inline __half2 atomicAdd(__half2* address, __half2 value) { return __halves2half2(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)); }

__device__ inline unsigned __half2_bits(__half2 a) { return (unsigned)a.y.bits << 16 | a.x.bits; }
__device__ inline __half2 __half2_of_bits(unsigned bits) { return __halves2half2(__ushort_as_half(bits), __ushort_as_half(bits >> 16)); }
__device__ inline __half __shfl_sync(unsigned mask, __half value, int lane, int width = 32)
{
    unsigned bits = __shfl_sync(mask, (unsigned)value.bits, lane, width);
    return __ushort_as_half(bits);
}
__device__ inline __half2 __shfl_sync(unsigned mask, __half2 value, int lane, int width = 32)
{
    unsigned bits = __shfl_sync(mask, __half2_bits(value), lane, width);
    return __half2_of_bits(bits);
}
__device__ inline __half __shfl_xor_sync(unsigned mask, __half value, int lane, int width = 32)
{
    unsigned bits = __shfl_xor_sync(mask, (unsigned)value.bits, lane, width);
    return __ushort_as_half(bits);
}
__device__ inline __half2 __shfl_xor_sync(unsigned mask, __half2 value, int lane, int width = 32)
{
    unsigned bits = __shfl_xor_sync(mask, __half2_bits(value), lane, width);
    return __half2_of_bits(bits);
}
__device__ inline __half __shfl_up_sync(unsigned mask, __half value, unsigned lane, int width = 32)
{
    unsigned bits = __shfl_up_sync(mask, (unsigned)value.bits, lane, width);
    return __ushort_as_half(bits);
}
__device__ inline __half2 __shfl_up_sync(unsigned mask, __half2 value, unsigned lane, int width = 32)
{
    unsigned bits = __shfl_up_sync(mask, __half2_bits(value), lane, width);
    return __half2_of_bits(bits);
}
__device__ inline __half __shfl_down_sync(unsigned mask, __half value, unsigned lane, int width = 32)
{
    unsigned bits = __shfl_down_sync(mask, (unsigned)value.bits, lane, width);
    return __ushort_as_half(bits);
}
__device__ inline __half2 __shfl_down_sync(unsigned mask, __half2 value, unsigned lane, int width = 32)
{
    unsigned bits = __shfl_down_sync(mask, __half2_bits(value), lane, width);
    return __half2_of_bits(bits);
}

__device__ inline __half htanh_approx(__half a) { return htanh(a); }
__device__ inline __half2 h2tanh_approx(__half2 a) { return h2tanh(a); }
__device__ inline __half2 __hcmadd(__half2 a, __half2 b, __half2 c)
{
    return __halves2half2(__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y)));
}
#define PORTPROOF_HALF_MASK(test) \
    __device__ inline unsigned __h##test##2_mask(__half2 a, __half2 b) { return (__h##test(a.x, b.x) ? 0xffffu : 0) | (__h##test(a.y, b.y) ? 0xffff0000u : 0); }
#define PORTPROOF_HALF_MASKS(test) PORTPROOF_HALF_MASK(test) PORTPROOF_HALF_MASK(test##u)
PORTPROOF_HALF_MASKS(eq) PORTPROOF_HALF_MASKS(ne) PORTPROOF_HALF_MASKS(lt) PORTPROOF_HALF_MASKS(le) PORTPROOF_HALF_MASKS(gt) PORTPROOF_HALF_MASKS(ge)
