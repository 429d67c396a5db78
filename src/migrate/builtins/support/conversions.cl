// Conversions between numbers. CUDA's names end in the rounding: to nearest, to zero, up or down.

//: T,nan,type,r in float,0,f32,f double,INT_MIN,f64,d
// The GPU's conversion, which clamps and has a fixed answer for NaN.
int cuda_${T}2int_rz(${T} x)
{
#if PORTPROOF_PTX
    int whole;
    asm("cvt.rzi.s32.${type} %0, %1;" : "=r"(whole) : "${r}"(x));
    return whole;
#else
    return isnan(x) ? ${nan} : x <= (${T})INT_MIN ? INT_MIN : x >= (${T})INT_MAX ? INT_MAX : (int)x;
#endif
}

//: T,nan,type,r in float,0,f32,f double,0x80000000,f64,d
// The GPU's conversion, which clamps and has a fixed answer for NaN.
uint cuda_${T}2uint_rz(${T} x)
{
#if PORTPROOF_PTX
    uint whole;
    asm("cvt.rzi.u32.${type} %0, %1;" : "=r"(whole) : "${r}"(x));
    return whole;
#else
    return isnan(x) ? ${nan} : x <= (${T})0 ? 0 : x >= (${T})UINT_MAX ? UINT_MAX : (uint)x;
#endif
}

//: T,nan,type,r in float,LONG_MIN,f32,f double,LONG_MIN,f64,d
// The GPU's conversion, which clamps and has a fixed answer for NaN.
long cuda_${T}2ll_rz(${T} x)
{
#if PORTPROOF_PTX
    long whole;
    asm("cvt.rzi.s64.${type} %0, %1;" : "=l"(whole) : "${r}"(x));
    return whole;
#else
    return isnan(x) ? ${nan} : x <= (${T})LONG_MIN ? LONG_MIN : x >= (${T})LONG_MAX ? LONG_MAX : (long)x;
#endif
}

//: T,nan,type,r in float,0x8000000000000000,f32,f double,0x8000000000000000,f64,d
// The GPU's conversion, which clamps and has a fixed answer for NaN.
ulong cuda_${T}2ull_rz(${T} x)
{
#if PORTPROOF_PTX
    ulong whole;
    asm("cvt.rzi.u64.${type} %0, %1;" : "=l"(whole) : "${r}"(x));
    return whole;
#else
    return isnan(x) ? ${nan} : x <= (${T})0 ? 0 : x >= (${T})ULONG_MAX ? ULONG_MAX : (ulong)x;
#endif
}

//: T,f,whole in float,f,0x1p23f double,,0x1p52
// PoCL's rint is undefined for a constant that does not fit an int.
${T} cuda_rint${f}(${T} x) { return fabs(x) < ${whole} ? rint(x) : x; }

//: T,f in float,f double,
//: name,I in int,int uint,uint ll,long ull,ulong
//: mode,whole in rn,cuda_rint${f} ru,ceil rd,floor
${I} cuda_${T}2${name}_${mode}(${T} x) { return cuda_${T}2${name}_rz(${whole}(x)); }

//: T in float double
//: I,wide in char,int uchar,uint short,int ushort,uint
// The GPU clamps to 32 bits, and keeps the low ones.
${I} cuda_${T}2${I}_rz(${T} x) { return (${I})cuda_${T}2${wide}_rz(x); }

//: name,I in int,int uint,uint ll,long ull,ulong double,double
float cuda_${name}2float_rn(${I} x) { return (float)x; }

//: name,I in int,int uint,uint ll,long ull,ulong
double cuda_${name}2double_rn(${I} x) { return (double)x; }

//: name,I in int,int uint,uint
//: mode in rz ru rd
double cuda_${name}2double_${mode}(${I} x) { return (double)x; }

//: mode,suffix in rz,rtz ru,rtp rd,rtn
float cuda_double2float_${mode}(double x) { return convert_float_${suffix}(x); }

//: T,name,I in float,int,int float,uint,uint float,ll,long float,ull,ulong double,ll,long double,ull,ulong
//: mode,suffix in rz,rtz ru,rtp rd,rtn
${T} cuda_${name}2${T}_${mode}(${I} x) { return convert_${T}_${suffix}(x); }

int cuda_double2hiint(double x) { return (int)(as_long(x) >> 32); }

int cuda_double2loint(double x) { return (int)as_long(x); }

double cuda_hiloint2double(int high, int low) { return as_double(upsample(high, (uint)low)); }
