// cuComplex.h. Division and magnitude scale their operands first, and round as CUDA's do.
typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define PORTPROOF_COMPLEX(C, T, f)                                                                              \
    PORTPROOF_INLINE C make_##C(T re, T im) { return {re, im}; }                                                \
    PORTPROOF_INLINE T cuCreal##f(C a) { return a.x; }                                                          \
    PORTPROOF_INLINE T cuCimag##f(C a) { return a.y; }                                                          \
    PORTPROOF_INLINE C cuConj##f(C a) { return {a.x, -a.y}; }                                                   \
    PORTPROOF_INLINE C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                                   \
    PORTPROOF_INLINE C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                                   \
    PORTPROOF_INLINE C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }           \
    PORTPROOF_INLINE C cuCfma##f(C a, C b, C c) { return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x}; } \
    PORTPROOF_INLINE C cuCdiv##f(C a, C b) {                                                                    \
        const T scale = 1 / (fabs(b.x) + fabs(b.y));                                                            \
        a = {a.x * scale, a.y * scale}, b = {b.x * scale, b.y * scale};                                         \
        const T inverse = 1 / (b.x * b.x + b.y * b.y);                                                          \
        return {(a.x * b.x + a.y * b.y) * inverse, (a.y * b.x - a.x * b.y) * inverse};                          \
    }                                                                                                           \
    PORTPROOF_INLINE T cuCabs##f(C a) {                                                                         \
        T large = fabs(a.x), small = fabs(a.y);                                                                 \
        if (!(large > small)) std::swap(large, small);                                                          \
        if (large == 0 || isinf(large) || isinf(small)) return large + small;                                   \
        return large * sqrt(1 + (small / large) * (small / large));                                             \
    }
PORTPROOF_COMPLEX(cuFloatComplex, float, f)
PORTPROOF_COMPLEX(cuDoubleComplex, double, )
PORTPROOF_INLINE cuComplex make_cuComplex(float re, float im) { return {re, im}; }
PORTPROOF_INLINE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
PORTPROOF_INLINE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
