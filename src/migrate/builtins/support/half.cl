// Halves and bfloat16s, held as their bits, so that no device needs cl_khr_fp16.

float cuda_half_value(ushort bits) { return vload_half(0, (const half*)&bits); }

//: mode,suffix in rn,rte rz,rtz ru,rtp rd,rtn
ushort cuda_half_bits_${mode}(float x)
{
    ushort bits;
    vstore_half_${suffix}(x, 0, (half*)&bits);
    return isnan(x) ? 0x7fff : bits;
}

// It goes by way of a float whose last bit records any loss, so it rounds only once.
ushort cuda_half_bits_of_double(double x)
{
    float near = cuda_double2float_rz(x);
    return cuda_half_bits_rn(as_float(as_uint(near) | (near != x)));
}

// A float holds the product of two halves exactly.
ushort cuda_half_fma(ushort a, ushort b, ushort c)
{
    return cuda_half_bits_rn(cuda_fadd_odd(cuda_half_value(a) * cuda_half_value(b), cuda_half_value(c)));
}

float cuda_bfloat16_value(ushort bits) { return as_float((uint)bits << 16); }

//: mode,carry in rn,0x7fff+(bits>>16&1) rz,0 ru,(x>0)*0xffff rd,(x<0)*0xffff
ushort cuda_bfloat16_bits_${mode}(float x)
{
    uint bits = as_uint(x);
    return isnan(x) ? 0x7fff : (bits + ${carry}) >> 16;
}

// It goes by way of a float whose last bit records any loss, so it rounds only once.
ushort cuda_bfloat16_bits_of_double(double x)
{
    float near = cuda_double2float_rz(x);
    return cuda_bfloat16_bits_rn(as_float(as_uint(near) | (near != x)));
}

// The product can be too large or too small for a float.
ushort cuda_bfloat16_fma(ushort a, ushort b, ushort c)
{
    return cuda_bfloat16_bits_of_double(cuda_dadd_odd((double)cuda_bfloat16_value(a) * cuda_bfloat16_value(b), cuda_bfloat16_value(c)));
}
