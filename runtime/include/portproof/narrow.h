// Floats of 16 bits on the host. Arithmetic is done in float, and rounded when it is stored.
#pragma once

#include <cmath>

#include "../vector_types.h"

namespace portproof {

// With `Fraction` bits after the point, laid out as IEEE 754 has it.
template <int Fraction> struct Narrow {
    static constexpr int kBias = (1 << (14 - Fraction)) - 1, kInfinity = 0x7fff >> Fraction << Fraction;
    struct Raw { unsigned short x; };
    unsigned short bits;

    Narrow() = default;
    Narrow(Raw raw) : bits(raw.x) {}
    Narrow(double x)
    {
        const double size = std::fmin(std::fabs(x), 1e39);
        const int exponent = size == 0 || std::ilogb(size) < 1 - kBias ? 1 - kBias : std::ilogb(size);
        const int code = ((exponent + kBias - 1) << Fraction) + (int)std::rint(std::ldexp(size, Fraction - exponent));
        bits = std::isnan(x) ? 0x7fff : (code < kInfinity ? code : kInfinity) | (std::signbit(x) ? 0x8000 : 0);
    }
    operator Raw() const { return {bits}; }
    operator float() const
    {
        const int code = bits & 0x7fff, exponent = code >> Fraction, digits = code % (1 << Fraction);
        const double finite = exponent ? std::ldexp(digits + (1 << Fraction), exponent - 1) : digits;
        const double size = code < kInfinity ? std::ldexp(finite, 1 - kBias - Fraction) : code == kInfinity ? INFINITY : NAN;
        return (float)(bits >> 15 ? -size : size);
    }
    friend Narrow operator+(Narrow a, Narrow b) { return (float)a + (float)b; }
    friend Narrow operator-(Narrow a, Narrow b) { return (float)a - (float)b; }
    friend Narrow operator*(Narrow a, Narrow b) { return (float)a * (float)b; }
    friend Narrow operator/(Narrow a, Narrow b) { return (float)a / (float)b; }
    Narrow operator-() const { return -(float)*this; }
    Narrow& operator+=(Narrow other) { return *this = *this + other; }
    Narrow& operator-=(Narrow other) { return *this = *this - other; }
    Narrow& operator*=(Narrow other) { return *this = *this * other; }
    Narrow& operator/=(Narrow other) { return *this = *this / other; }
};

}  // namespace portproof

#define PORTPROOF_NARROW(T, name, fraction)                                                            \
    typedef portproof::Narrow<fraction> T;                                                             \
    typedef T::Raw T##_raw;                                                                            \
    struct __align__(4) T##2 { T x, y; };                                                              \
    inline T __float2##name(float x) { return x; }                                                     \
    inline T __float2##name##_rn(float x) { return x; }                                                \
    inline T __double2##name(double x) { return x; }                                                   \
    inline T __int2##name##_rn(int x) { return x; }                                                    \
    inline T __ushort_as_##name(unsigned short bits) { return T::Raw{bits}; }                          \
    inline unsigned short __##name##_as_ushort(T x) { return x.bits; }                                 \
    inline float __##name##2float(T x) { return x; }                                                   \
    inline T##2 make_##name##2(T x, T y) { return {x, y}; }                                            \
    inline T##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                             \
    inline T##2 __float2##name##2_rn(float x) { return {x, x}; }                                       \
    inline T##2 __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }                        \
    inline float2 __##name##22float2(T##2 pair) { return {pair.x, pair.y}; }                           \
    inline T __hadd(T a, T b) { return a + b; }                                                        \
    inline T __hsub(T a, T b) { return a - b; }                                                        \
    inline T __hmul(T a, T b) { return a * b; }                                                        \
    inline T __hdiv(T a, T b) { return a / b; }                                                        \
    inline T __hneg(T a) { return -a; }                                                                \
    inline T __habs(T a) { return std::fabs((float)a); }                                               \
    inline T __hmin(T a, T b) { return std::fmin((float)a, (float)b); }                                \
    inline T __hmax(T a, T b) { return std::fmax((float)a, (float)b); }                                \
    inline bool __heq(T a, T b) { return (float)a == (float)b; }                                       \
    inline bool __hlt(T a, T b) { return (float)a < (float)b; }                                        \
    inline bool __hle(T a, T b) { return (float)a <= (float)b; }                                       \
    inline bool __hgt(T a, T b) { return (float)a > (float)b; }                                        \
    inline bool __hge(T a, T b) { return (float)a >= (float)b; }                                       \
    inline bool __hisnan(T a) { return std::isnan((float)a); }                                         \
    inline T##2 __halves2##name##2(T x, T y) { return {x, y}; }                                        \
    inline T##2 __##name##2##name##2(T x) { return {x, x}; }                                           \
    inline T __low2##name(T##2 pair) { return pair.x; }                                                \
    inline T __high2##name(T##2 pair) { return pair.y; }                                               \
    inline T##2 operator+(T##2 a, T##2 b) { return {a.x + b.x, a.y + b.y}; }                           \
    inline T##2 operator-(T##2 a, T##2 b) { return {a.x - b.x, a.y - b.y}; }                           \
    inline T##2 operator*(T##2 a, T##2 b) { return {a.x * b.x, a.y * b.y}; }                           \
    inline T##2 __hadd2(T##2 a, T##2 b) { return a + b; }                                              \
    inline T##2 __hsub2(T##2 a, T##2 b) { return a - b; }                                              \
    inline T##2 __hmul2(T##2 a, T##2 b) { return a * b; }                                              \
    inline float __low2float(T##2 pair) { return pair.x; }                                             \
    inline float __high2float(T##2 pair) { return pair.y; }
