// Arithmetic with a stated rounding. OpenCL only rounds to nearest, so a directed result is the
// nearest one, moved a step if the sign of its exactly computed error says so.

//: T,p in float,f double,d
//: name,operator in add,+ sub,- mul,*
// Never fused with a neighbouring operation.
${T} cuda_${p}${name}_rn(${T} x, ${T} y)
{
#pragma OPENCL FP_CONTRACT OFF
    return x ${operator} y;
}

//: T,p in float,f double,d
${T} cuda_${p}div_rn(${T} x, ${T} y) { return x / y; }

//: T,p in float,f double,d
${T} cuda_${p}rcp_rn(${T} x) { return 1 / x; }

//: T,p in float,f double,d
${T} cuda_${p}sqrt_rn(${T} x) { return sqrt(x); }

float cuda_frsqrt_rn(float x) { return (float)(1 / sqrt((double)x)); }

//: T,p in float,f double,d
// `error` has the sign of the exact result less the nearest one.
${T} cuda_${p}step_ru(${T} nearest, ${T} error) { return error > 0 ? nextafter(nearest, (${T})INFINITY) : nearest; }

//: T,p in float,f double,d
// `error` has the sign of the exact result less the nearest one.
${T} cuda_${p}step_rd(${T} nearest, ${T} error) { return error < 0 ? nextafter(nearest, -(${T})INFINITY) : nearest; }

//: T,p in float,f double,d
${T} cuda_${p}step_rz(${T} nearest, ${T} error)
{
    return signbit(nearest) ? cuda_${p}step_ru(nearest, error) : cuda_${p}step_rd(nearest, error);
}

//: T,p in float,f double,d
// x + y less its rounded value. It is NaN if either is not finite.
${T} cuda_${p}add_error(${T} x, ${T} y)
{
    ${T} sum = cuda_${p}add_rn(x, y);
    return fabs(x) > fabs(y) ? y - (sum - x) : x - (sum - y);
}

//: T,p in float,f double,d
//: mode in rz ru
${T} cuda_${p}add_${mode}(${T} x, ${T} y) { return cuda_${p}step_${mode}(cuda_${p}add_rn(x, y), cuda_${p}add_error(x, y)); }

//: T,p in float,f double,d
// Rounded down, x - x is -0.
${T} cuda_${p}add_rd(${T} x, ${T} y)
{
    ${T} sum = cuda_${p}add_rn(x, y);
    return sum == 0 ? copysign(sum, signbit(x) ? x : y) : cuda_${p}step_rd(sum, cuda_${p}add_error(x, y));
}

//: T,p in float,f double,d
//: mode in rz ru rd
${T} cuda_${p}sub_${mode}(${T} x, ${T} y) { return cuda_${p}add_${mode}(x, -y); }

//: T,p in float,f double,d
//: mode in rz ru rd
// The error is taken at a scale where it cannot underflow.
${T} cuda_${p}mul_${mode}(${T} x, ${T} y)
{
    int m, n;
    ${T} a = frexp(x, &m), b = frexp(y, &n), nearest = cuda_${p}mul_rn(x, y);
    return cuda_${p}step_${mode}(nearest, fma(a, b, -ldexp(nearest, -m - n)));
}

//: T,p in float,f double,d
//: mode in rz ru rd
// The error is taken at a scale where it cannot underflow.
${T} cuda_${p}div_${mode}(${T} x, ${T} y)
{
    int m, n;
    ${T} a = frexp(x, &m), b = frexp(y, &n), nearest = x / y;
    return cuda_${p}step_${mode}(nearest, fma(-ldexp(nearest, n - m), b, a) * b);
}

//: T,p in float,f double,d
//: mode in rz ru rd
${T} cuda_${p}rcp_${mode}(${T} x) { return cuda_${p}div_${mode}(1, x); }

//: T,p in float,f double,d
//: mode in rz ru rd
// The error is taken at a scale where it cannot underflow.
${T} cuda_${p}sqrt_${mode}(${T} x)
{
    ${T} scale = x < 1 ? 0x1p60f : 1, nearest = sqrt(x);
    return cuda_${p}step_${mode}(nearest, fma(-nearest * scale, nearest * scale, x * scale * scale));
}

//: T,p,I in float,f,int double,d,long
// Rounds to the neighbour whose last bit is set, so that rounding again to fewer bits is still right.
${T} cuda_${p}add_odd(${T} x, ${T} y)
{
    ${T} sum = cuda_${p}add_rn(x, y), error = cuda_${p}add_error(x, y);
    if (error == 0 || !isfinite(sum)) return sum;
    return as_${T}((as_${I}(sum) - ((error < 0) != (sum < 0))) | 1);
}

//: mode in rz ru
float cuda_fmaf_${mode}(float x, float y, float z) { return cuda_double2float_${mode}(cuda_dadd_odd((double)x * y, z)); }

float cuda_fmaf_rd(float x, float y, float z)
{
    double product = (double)x * y;
    return cuda_double2float_rd(product == -z ? cuda_dadd_rd(product, z) : cuda_dadd_odd(product, z));
}
