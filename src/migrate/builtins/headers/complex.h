// Complex numbers. Each operation rounds in the order that CUDA's does.
#pragma once
typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

__host__ __device__ inline cuFloatComplex make_cuFloatComplex(float re, float im) { return make_float2(re, im); }
__host__ __device__ inline float cuCrealf(cuFloatComplex a) { return a.x; }
__host__ __device__ inline float cuCimagf(cuFloatComplex a) { return a.y; }
__host__ __device__ inline cuFloatComplex cuConjf(cuFloatComplex a) { return make_float2(a.x, -a.y); }
__host__ __device__ inline cuFloatComplex cuCaddf(cuFloatComplex a, cuFloatComplex b) { return make_float2(a.x + b.x, a.y + b.y); }
__host__ __device__ inline cuFloatComplex cuCsubf(cuFloatComplex a, cuFloatComplex b) { return make_float2(a.x - b.x, a.y - b.y); }
__host__ __device__ inline cuFloatComplex cuCmulf(cuFloatComplex a, cuFloatComplex b) { return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
__host__ __device__ inline cuFloatComplex cuCfmaf(cuFloatComplex a, cuFloatComplex b, cuFloatComplex c)
{
    return make_float2(a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x);
}
__host__ __device__ inline cuFloatComplex cuCdivf(cuFloatComplex a, cuFloatComplex b)
{
    float scale = 1.0f / (fabsf(b.x) + fabsf(b.y));
    float ax = a.x * scale, ay = a.y * scale, bx = b.x * scale, by = b.y * scale;
    float inverse = 1.0f / (bx * bx + by * by);
    return make_float2((ax * bx + ay * by) * inverse, (ay * bx - ax * by) * inverse);
}
__host__ __device__ inline float cuCabsf(cuFloatComplex a)
{
    float x = fabsf(a.x), y = fabsf(a.y);
    float large = x > y ? x : y, small = x > y ? y : x;
    if (large == 0 || isinf(large) || isinf(small)) return large + small;
    float ratio = small / large;
    return large * sqrtf(1.0f + ratio * ratio);
}

__host__ __device__ inline cuDoubleComplex make_cuDoubleComplex(double re, double im) { return make_double2(re, im); }
__host__ __device__ inline double cuCreal(cuDoubleComplex a) { return a.x; }
__host__ __device__ inline double cuCimag(cuDoubleComplex a) { return a.y; }
__host__ __device__ inline cuDoubleComplex cuConj(cuDoubleComplex a) { return make_double2(a.x, -a.y); }
__host__ __device__ inline cuDoubleComplex cuCadd(cuDoubleComplex a, cuDoubleComplex b) { return make_double2(a.x + b.x, a.y + b.y); }
__host__ __device__ inline cuDoubleComplex cuCsub(cuDoubleComplex a, cuDoubleComplex b) { return make_double2(a.x - b.x, a.y - b.y); }
__host__ __device__ inline cuDoubleComplex cuCmul(cuDoubleComplex a, cuDoubleComplex b) { return make_double2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
__host__ __device__ inline cuDoubleComplex cuCfma(cuDoubleComplex a, cuDoubleComplex b, cuDoubleComplex c)
{
    return make_double2(a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x);
}
__host__ __device__ inline cuDoubleComplex cuCdiv(cuDoubleComplex a, cuDoubleComplex b)
{
    double scale = 1.0 / (fabs(b.x) + fabs(b.y));
    double ax = a.x * scale, ay = a.y * scale, bx = b.x * scale, by = b.y * scale;
    double inverse = 1.0 / (bx * bx + by * by);
    return make_double2((ax * bx + ay * by) * inverse, (ay * bx - ax * by) * inverse);
}
__host__ __device__ inline double cuCabs(cuDoubleComplex a)
{
    double x = fabs(a.x), y = fabs(a.y);
    double large = x > y ? x : y, small = x > y ? y : x;
    if (large == 0 || isinf(large) || isinf(small)) return large + small;
    double ratio = small / large;
    return large * sqrt(1.0 + ratio * ratio);
}

__host__ __device__ inline cuComplex make_cuComplex(float re, float im) { return make_float2(re, im); }
__host__ __device__ inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return make_double2(a.x, a.y); }
__host__ __device__ inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return make_float2((float)a.x, (float)a.y); }
