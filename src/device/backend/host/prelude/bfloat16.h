// The number format of cuda_bf16.h. Its types and operations are those of narrow.h, which program.rs renames.
namespace portproof {
inline float bfloat16_value(unsigned short h) { return bits<float>(unsigned(h) << 16); }

inline unsigned short bfloat16_bits(double x, int mode = FE_TONEAREST) {
    if (x != x) return 0x7fff;
    const unsigned sign = __builtin_signbit(x) ? 0x8000 : 0;
    const double size = __builtin_fabs(x);
    const bool nearest = mode == FE_TONEAREST, away = mode == (sign ? FE_DOWNWARD : FE_UPWARD);
    if (size >= 0x1p128) return sign | (nearest || away || __builtin_isinf(size) ? 0x7f80 : 0x7f7f);
    const int exponent = max(int(bits<u64>(size) >> 52) - 1023, -126);
    const double steps = __builtin_ldexp(size, 7 - exponent);
    return sign | (((exponent + 126) << 7) + int(nearest ? rint(steps) : away ? ceil(steps) : floor(steps)));
}

// A double cannot hold every integer. Of a large one's low bits, it matters only whether any is set.
template <class T, class = std::enable_if_t<std::is_integral_v<T>>> inline unsigned short bfloat16_bits(T x, int mode = FE_TONEAREST) {
    u64 size = x < 0 ? -u64(x) : u64(x);
    if (size >> 53 && size & 0xfff) size = (size & ~u64(0xfff)) | 0x800;
    return bfloat16_bits(x < 0 ? -double(size) : double(size), mode);
}

// The product is exact. A sum that is not moves a step towards the truth, which takes it off a tie.
inline double bfloat16_fused(double a, double b, double c) {
    const double product = a * b, sum = product + c, part = sum - product, error = (product - (sum - part)) + (c - part);
    return error == 0 || error != error || bits<u64>(sum) & 1 ? sum : __builtin_nextafter(sum, error * __builtin_inf());
}
}  // namespace portproof
