/* CUDA's vectors, with its sizes and alignments, and the functions that make them. */
#ifndef __VECTOR_TYPES_H__
#define __VECTOR_TYPES_H__

#include "host_defines.h"

#define PORTPROOF_VECTORS(name, T)                                                                     \
    typedef struct name##1 { T x; } name##1;                                                           \
    typedef struct __align__(2 * sizeof(T)) name##2 { T x, y; } name##2;                               \
    typedef struct name##3 { T x, y, z; } name##3;                                                     \
    typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; } name##4;    \
    static __inline__ name##1 make_##name##1(T x) { name##1 v = {x}; return v; }                       \
    static __inline__ name##2 make_##name##2(T x, T y) { name##2 v = {x, y}; return v; }               \
    static __inline__ name##3 make_##name##3(T x, T y, T z) { name##3 v = {x, y, z}; return v; }       \
    static __inline__ name##4 make_##name##4(T x, T y, T z, T w) { name##4 v = {x, y, z, w}; return v; }
PORTPROOF_VECTORS(char, signed char)
PORTPROOF_VECTORS(uchar, unsigned char)
PORTPROOF_VECTORS(short, short)
PORTPROOF_VECTORS(ushort, unsigned short)
PORTPROOF_VECTORS(int, int)
PORTPROOF_VECTORS(uint, unsigned)
PORTPROOF_VECTORS(long, long)
PORTPROOF_VECTORS(ulong, unsigned long)
PORTPROOF_VECTORS(longlong, long long)
PORTPROOF_VECTORS(ulonglong, unsigned long long)
PORTPROOF_VECTORS(float, float)
PORTPROOF_VECTORS(double, double)
#undef PORTPROOF_VECTORS

typedef struct dim3 {
    unsigned x, y, z;
#ifdef __cplusplus
    constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1) : x(along_x), y(along_y), z(along_z) {}
    constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;

#endif
