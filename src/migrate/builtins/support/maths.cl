// The elementary functions that OpenCL lacks or defines otherwise.

//: T,f,type,r in float,f,f32,f double,,f64,d
//: order,beats,tested in min,<,a max,>,b
// As on the GPU, a NaN is ignored and -0 is below +0.
${T} cuda_f${order}${f}(${T} a, ${T} b)
{
#if PORTPROOF_PTX
    asm("${order}.${type} %0, %0, %1;" : "+${r}"(a) : "${r}"(b));
    return a;
#else
    return a ${beats} b || isnan(b) || (a == b && signbit(${tested})) ? a : b;
#endif
}

//: name in sqrt cbrt fabs floor ceil trunc round logb sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p erf erfc tgamma lgamma
// C++ computes in double when the argument is an integer.
double cuda_${name}_double(double x) { return ${name}(x); }

//: name in isnan isinf isfinite isnormal signbit
int cuda_${name}_double(double x) { return ${name}(x); }

// One multiplication rounds a square correctly, where a device's `pow` takes a hundred. It is never fused.
double cuda_pow_double(double x, double y)
{
#pragma OPENCL FP_CONTRACT OFF
    return y == 2 ? x * x : pow(x, y);
}

//: name in atan2 hypot fmod remainder fdim nextafter copysign
// C++ computes in double when an argument is an integer or the types are mixed.
double cuda_${name}_double(double x, double y) { return ${name}(x, y); }

// C++ computes in double when an argument is an integer or the types are mixed.
double cuda_fma_double(double x, double y, double z) { return fma(x, y, z); }

double cuda_ldexp_double(double x, int n) { return ldexp(x, n); }

//: T,f in float,f double,
${T} cuda_scalbln${f}(${T} x, long n) { return ldexp(x, (int)clamp(n, -4096L, 4096L)); }

//: T,f in float,f double,
int cuda_ilogb${f}(${T} x) { return x == 0 || isnan(x) ? INT_MIN : isinf(x) ? INT_MAX : ilogb(x); }

//: T,f in float,f double,
//: name,whole in rint,cuda_rint${f} round,round
long cuda_l${name}${f}(${T} x) { return cuda_${T}2ll_rz(${whole}(x)); }

//: T,f in float,f double,
//: space in private global local
// CUDA gives three bits of the quotient, and OpenCL seven.
${T} cuda_remquo${f}_${space}(${T} x, ${T} y, __${space} int* quotient)
{
    int low;
    ${T} rest = remquo(x, y, &low);
    *quotient = low % 8;
    return rest;
}

//: T,f in float,f double,
//: pi in  pi
//: first in private global local
//: second in private global local
void cuda_sincos${pi}${f}_${first}_${second}(${T} x, __${first} ${T}* sine, __${second} ${T}* cosine)
{
    *sine = sin${pi}(x);
    *cosine = cos${pi}(x);
}

//: T,f in float,f double,
${T} cuda_rcbrt${f}(${T} x) { return 1 / cbrt(x); }

//: T,f in float,f double,
// A factor that keeps the length of four numbers from overflowing.
${T} cuda_norm_scale${f}(${T} x, ${T} y, ${T} z, ${T} w) { return fabs(x) + fabs(y) + fabs(z) + fabs(w) < 1 ? 1 : 0.25f; }

//: T,f in float,f double,
${T} cuda_norm4d${f}(${T} x, ${T} y, ${T} z, ${T} w)
{
    ${T} s = cuda_norm_scale${f}(x, y, z, w);
    return hypot(hypot(s * x, s * y), hypot(s * z, s * w)) / s;
}

//: T,f in float,f double,
${T} cuda_rnorm4d${f}(${T} x, ${T} y, ${T} z, ${T} w)
{
    ${T} s = cuda_norm_scale${f}(x, y, z, w);
    return s / hypot(hypot(s * x, s * y), hypot(s * z, s * w));
}

//: T,f in float,f double,
//: r in  r
${T} cuda_${r}norm3d${f}(${T} x, ${T} y, ${T} z) { return cuda_${r}norm4d${f}(x, y, z, 0); }

//: T,f in float,f double,
${T} cuda_rhypot${f}(${T} x, ${T} y) { return cuda_rnorm4d${f}(x, y, 0, 0); }

//: T,f in float,f double,
//: space in private global local constant
// As in CUDA, the error grows with the count.
${T} cuda_norm${f}_${space}(int count, __${space} const ${T}* values)
{
    ${T} norm = 0;
    for (int i = 0; i < count; ++i) norm = hypot(norm, values[i]);
    return norm;
}

//: T,f in float,f double,
//: space in private global local constant
${T} cuda_rnorm${f}_${space}(int count, __${space} const ${T}* values) { return 1 / cuda_norm${f}_${space}(count, values); }

// NaN becomes +0.
float cuda_saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

// The GPU multiplies by a reciprocal, which is zero for the largest divisors.
float cuda_fdividef(float x, float y) { return fabs(y) > 0x1p126f ? x * copysign(0.0f, y) : x / y; }

//: T,f in float,f double,
${T} cuda_inf${f}(void) { return INFINITY; }

float cuda_nanf(__constant char* payload) { return as_float(0x7fc00000); }

double cuda_nan(__constant char* payload) { return as_double(0x7ff8000000000000); }
