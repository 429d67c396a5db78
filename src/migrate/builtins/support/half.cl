// Halves, held as their bits, so that no device needs cl_khr_fp16.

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
