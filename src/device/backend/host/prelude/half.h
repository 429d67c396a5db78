// The number format of cuda_fp16.h.
namespace portproof {
inline float half_value(unsigned short h) {
    const unsigned sign = unsigned(h >> 15) << 31, rest = h & 0x7fff;
    if (rest >= 0x7c00) return bits<float>(rest == 0x7c00 ? sign | 0x7f800000 : 0x7fffffff);
    return bits<float>(sign | rest << 13) * 0x1p112f;
}

inline unsigned short half_bits(double x, int mode = FE_TONEAREST) {
    if (x != x) return 0x7fff;
    const unsigned sign = __builtin_signbit(x) ? 0x8000 : 0;
    const double size = __builtin_fabs(x);
    const bool nearest = mode == FE_TONEAREST, away = mode == (sign ? FE_DOWNWARD : FE_UPWARD);
    if (size >= 65536) return sign | (nearest || away || __builtin_isinf(size) ? 0x7c00 : 0x7bff);
    const int exponent = max(int(bits<u64>(size) >> 52) - 1023, -14);
    const double steps = size * bits<double>(u64(1023 + 10 - exponent) << 52);
    return sign | (((exponent + 14) << 10) + int(nearest ? rint(steps) : away ? ceil(steps) : floor(steps)));
}

inline double half_fused(double a, double b, double c) { return a * b + c; }
}  // namespace portproof
