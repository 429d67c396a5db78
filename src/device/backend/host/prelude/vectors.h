// Vector types with CUDA's sizes and alignments.
#define PORTPROOF_VECTOR4(name, T, alignment)                      \
    struct alignas(alignment) name { T x, y, z, w; };              \
    PORTPROOF_INLINE name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
#define PORTPROOF_VECTORS(name, T)                                                     \
    struct name##1 { T x; };                                                           \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                 \
    struct name##3 { T x, y, z; };                                                     \
    PORTPROOF_INLINE name##1 make_##name##1(T x) { return {x}; }                       \
    PORTPROOF_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }               \
    PORTPROOF_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }       \
    PORTPROOF_VECTOR4(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)
PORTPROOF_VECTORS(char, signed char) PORTPROOF_VECTORS(uchar, unsigned char)
PORTPROOF_VECTORS(short, short) PORTPROOF_VECTORS(ushort, unsigned short)
PORTPROOF_VECTORS(int, int) PORTPROOF_VECTORS(uint, unsigned)
PORTPROOF_VECTORS(long, long) PORTPROOF_VECTORS(ulong, unsigned long)
PORTPROOF_VECTORS(longlong, long long) PORTPROOF_VECTORS(ulonglong, unsigned long long)
PORTPROOF_VECTORS(float, float) PORTPROOF_VECTORS(double, double)
PORTPROOF_VECTOR4(double4_16a, double, 16) PORTPROOF_VECTOR4(double4_32a, double, 32)

struct cudaExtent { size_t width, height, depth; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
