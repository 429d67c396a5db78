// The 8-bit floats of cuda_fp8.h. It needs cuda_fp16.h before it.
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

// Rounds to nearest even. `digits` has the number's leading one at bit 52, and `exponent` has no bias.
PORTPROOF_DEVICE inline unsigned char __fp8_round(bool is_negative, int exponent, unsigned long long digits, bool saturates, bool is_e4m3)
{
    const int fraction = is_e4m3 ? 3 : 2, lowest = is_e4m3 ? -6 : -14, largest = is_e4m3 ? 0x7e : 0x7b;
    const int shift = min(52 - fraction + max(lowest - exponent, 0), 60);
    const int code = (max(exponent - lowest, 0) << fraction) + (int)((digits + (1ull << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift);
    return is_negative << 7 | min(code, saturates ? largest : largest + 1);
}
PORTPROOF_DEVICE inline unsigned char __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
    const unsigned long long bits = __double_as_longlong(x), one = 1ull << 52;
    if (x != x) return format == __NV_E4M3 ? 0x7f : 0x7e | (bits >> 50 & 1);
    return __fp8_round(bits >> 63, (int)(bits >> 52 & 2047) - 1023, bits % one + one, saturation == __NV_SATFINITE, format == __NV_E4M3);
}
PORTPROOF_DEVICE inline unsigned char __nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
    if (x != x) return 0x7f;
    const unsigned long long bits = __float_as_uint(x), one = 1 << 23;
    return __fp8_round(bits >> 31, (int)(bits >> 23 & 255) - 127, (bits % one + one) << 29, saturation == __NV_SATFINITE, format == __NV_E4M3);
}
PORTPROOF_DEVICE inline unsigned char __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
    return __nv_cvt_float_to_fp8(__half2float(x), saturation, format);
}
PORTPROOF_DEVICE inline unsigned short __nv_cvt_float2_to_fp8x2(float2 pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
    return __nv_cvt_float_to_fp8(pair.y, saturation, format) << 8 | __nv_cvt_float_to_fp8(pair.x, saturation, format);
}
PORTPROOF_DEVICE inline unsigned short __nv_cvt_double2_to_fp8x2(double2 pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
    return __nv_cvt_double_to_fp8(pair.y, saturation, format) << 8 | __nv_cvt_double_to_fp8(pair.x, saturation, format);
}
PORTPROOF_DEVICE inline unsigned short __nv_cvt_halfraw2_to_fp8x2(__half2_raw pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
    return __nv_cvt_float2_to_fp8x2(__half22float2(pair), saturation, format);
}
// Both formats fit a half exactly.
PORTPROOF_DEVICE inline __half_raw __nv_cvt_fp8_to_halfraw(unsigned char x, __nv_fp8_interpretation_t format)
{
    if ((x & 0x7f) > (format == __NV_E4M3 ? 0x7e : 0x7c)) return __ushort_as_half(0x7fff);
    if (format == __NV_E5M2) return __ushort_as_half(x << 8);
    return __float2half(256 * __half2float(__ushort_as_half((x & 0x80) << 8 | (x & 0x7f) << 7)));
}
PORTPROOF_DEVICE inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(unsigned short pair, __nv_fp8_interpretation_t format)
{
    return __halves2half2(__nv_cvt_fp8_to_halfraw(pair, format), __nv_cvt_fp8_to_halfraw(pair >> 8, format));
}

template <__nv_fp8_interpretation_t format> struct __fp8 {
    unsigned char __x;
    __fp8() = default;
    template <class T> PORTPROOF_DEVICE explicit __fp8(T value)
    {
        if constexpr (std::is_same_v<T, double>) __x = __nv_cvt_double_to_fp8(value, __NV_SATFINITE, format);
        else __x = __nv_cvt_float_to_fp8((float)value, __NV_SATFINITE, format);
    }
    PORTPROOF_DEVICE explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, format); }
    PORTPROOF_DEVICE explicit operator float() const { return __half2float(__nv_cvt_fp8_to_halfraw(__x, format)); }
    PORTPROOF_DEVICE explicit operator double() const { return operator float(); }
    PORTPROOF_DEVICE explicit operator int() const { return __float2int_rz(operator float()); }
    PORTPROOF_DEVICE explicit operator unsigned() const { return __float2uint_rz(operator float()); }
    PORTPROOF_DEVICE explicit operator bool() const { return (__x & 0x7f) != 0; }
};
template <__nv_fp8_interpretation_t format> struct __fp8x2 {
    unsigned short __x;
    __fp8x2() = default;
    PORTPROOF_DEVICE explicit __fp8x2(float2 pair) { __x = __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, format); }
    PORTPROOF_DEVICE explicit __fp8x2(double2 pair) { __x = __nv_cvt_double2_to_fp8x2(pair, __NV_SATFINITE, format); }
    PORTPROOF_DEVICE explicit __fp8x2(__half2 pair) { __x = __nv_cvt_halfraw2_to_fp8x2(pair, __NV_SATFINITE, format); }
    PORTPROOF_DEVICE explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }
    PORTPROOF_DEVICE explicit operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); }
};
template <__nv_fp8_interpretation_t format> struct __fp8x4 {
    unsigned __x;
    __fp8x4() = default;
    PORTPROOF_DEVICE explicit __fp8x4(float4 all)
    {
        const unsigned high = __nv_cvt_float2_to_fp8x2(make_float2(all.z, all.w), __NV_SATFINITE, format);
        __x = high << 16 | __nv_cvt_float2_to_fp8x2(make_float2(all.x, all.y), __NV_SATFINITE, format);
    }
    PORTPROOF_DEVICE explicit operator float4() const
    {
        const float2 low = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)), high = __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x >> 16, format));
        return make_float4(low.x, low.y, high.x, high.y);
    }
};
typedef __fp8<__NV_E4M3> __nv_fp8_e4m3;
typedef __fp8<__NV_E5M2> __nv_fp8_e5m2;
typedef __fp8x2<__NV_E4M3> __nv_fp8x2_e4m3;
typedef __fp8x2<__NV_E5M2> __nv_fp8x2_e5m2;
typedef __fp8x4<__NV_E4M3> __nv_fp8x4_e4m3;
typedef __fp8x4<__NV_E5M2> __nv_fp8x4_e5m2;
