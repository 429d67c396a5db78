// What the tuned ports have in common. They take the set-up and source kernels from the migrated port.
//
// A mixed derivative is a first difference of first differences. Where fletcher.cu reads 64 points for each,
// the tuned ports keep the inner differences and use each many times. Every value still goes through the
// same operations in the same order, so strict mode gives the same bits.

#include "migrated.cl"

#define PARAMETERS                                                                                               \
    Grid g, float dt2, __global const float* restrict p, __global const float* restrict q,                       \
        __global float* restrict p_old, __global float* restrict q_old, __global const float* restrict hxx,      \
        __global const float* restrict hyy, __global const float* restrict hzz,                                  \
        __global const float* restrict hxy, __global const float* restrict hyz,                                  \
        __global const float* restrict hxz, __global const float* restrict vpz2,                                 \
        __global const float* restrict vsz2, __global const float* restrict vpx2,                                \
        __global const float* restrict vpn2

// Differences of the values at(u, -4) to at(u, 4), which may be vectors.
#define FIRST(at, u)                                                                 \
    (4.0f / 5.0f * (at(u, 1) - at(u, -1)) - 1.0f / 5.0f * (at(u, 2) - at(u, -2)) +   \
     4.0f / 105.0f * (at(u, 3) - at(u, -3)) - 1.0f / 280.0f * (at(u, 4) - at(u, -4)))

#define SECOND(at, u)                                                                                          \
    (-205.0f / 72.0f * at(u, 0) + 8.0f / 5.0f * (at(u, 1) + at(u, -1)) - 1.0f / 5.0f * (at(u, 2) + at(u, -2)) + \
     8.0f / 315.0f * (at(u, 3) + at(u, -3)) - 1.0f / 560.0f * (at(u, 4) + at(u, -4)))
