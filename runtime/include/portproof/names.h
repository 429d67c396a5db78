// What nvcc declares in every .cu file, as far as host code can name it.
#pragma once

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmath>
#include <cstdlib>
#include <new>
#include <type_traits>

#include "../vector_types.h"

// Only functions that have moved to the port use these, in their initialisers and default arguments.
static const uint3 threadIdx = {0, 0, 0}, blockIdx = {0, 0, 0};
static const dim3 blockDim, gridDim;
static const int warpSize = 32;
void __syncthreads();
void __syncwarp(unsigned mask = ~0u);
template <class T, class U> T atomicAdd(T* address, U value);

#define PORTPROOF_ORDER(Result, A, B)                                               \
    inline Result min(A a, B b) { return (Result)a < (Result)b ? (Result)a : (Result)b; } \
    inline Result max(A a, B b) { return (Result)a > (Result)b ? (Result)a : (Result)b; }
#define PORTPROOF_ORDERS(T) \
    PORTPROOF_ORDER(T, T, T) PORTPROOF_ORDER(unsigned T, unsigned T, unsigned T) \
    PORTPROOF_ORDER(unsigned T, T, unsigned T) PORTPROOF_ORDER(unsigned T, unsigned T, T)
PORTPROOF_ORDERS(int)
PORTPROOF_ORDERS(long)
PORTPROOF_ORDERS(long long)
#undef PORTPROOF_ORDERS
#undef PORTPROOF_ORDER
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }
inline double min(float a, double b) { return fmin((double)a, b); }
inline double max(float a, double b) { return fmax((double)a, b); }
inline double min(double a, float b) { return fmin(a, (double)b); }
inline double max(double a, float b) { return fmax(a, (double)b); }
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }

// The C library has the first of these from glibc 2.42 on, and the second from 2.41.
#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 42
inline double rsqrt(double x) { return 1.0 / sqrt(x); }
inline float rsqrtf(float x) { return (float)rsqrt((double)x); }
#endif
#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 41
inline double sinpi(double x) { return x == rint(x) ? 0.0 * x : (double)sinl(M_PIl * fmod(x, 2.0)); }
inline double cospi(double x) { return fabs(fmod(x, 1.0)) == 0.5 ? 0.0 : (double)cosl(M_PIl * fmod(x, 2.0)); }
inline float sinpif(float x) { return (float)sinpi((double)x); }
inline float cospif(float x) { return (float)cospi((double)x); }
#endif
inline float rsqrt(float x) { return rsqrtf(x); }
inline double rcbrt(double x) { return 1.0 / cbrt(x); }
inline float rcbrtf(float x) { return (float)rcbrt((double)x); }
inline double normcdf(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }
inline float normcdff(float x) { return (float)normcdf((double)x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
