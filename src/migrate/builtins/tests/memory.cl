// Runs as 8 groups of 64 work-items on zeros. Each row of the test's table reads one word of `out`.
__kernel void k(__global ulong* out)
{
    __local float local_float;
    __local double local_double;
    __local uint local_count, local_halves;
    if (get_local_id(0) == 0) local_float = local_double = local_count = local_halves = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    cuda_atomicAdd_float_global((__global float*)&out[0], 0.25f);
    cuda_atomicAdd_double_global((__global double*)&out[1], 0.25);
    cuda_atomicInc_global((__global uint*)&out[2], 9);
    cuda_atomicDec_global((__global uint*)&out[3], 9);
    cuda_half_atomic_add_global((__global ushort*)&out[4] + get_global_id(0) % 4, 0x3c00);
    cuda_atomicAdd_float_global((__global float*)&out[5], 0x1p-149f);
    cuda_atomicAdd_float_local(&local_float, 0x1p-149f);
    cuda_atomicAdd_double_local(&local_double, 0.5);
    cuda_atomicInc_local(&local_count, 9);
    cuda_half_atomic_add_local((__local ushort*)&local_halves + 1, 0x3c00);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) != 0) return;

    cuda_memcpy_global_local(&out[6], &local_float, 4);
    cuda_memcpy_global_local(&out[7], &local_double, 8);
    out[8] = upsample(local_halves, local_count);
    cuda_memset_global(&out[9], 0x1ab, 3);
    uint wide = 32 + (uint)out[10];
    out[10] = upsample(cuda_shift_left_uint(1, wide), (uint)cuda_shift_right_int(-8, wide + 1));
    out[11] = cuda_shift_left_long(1, wide) | cuda_shift_right_ulong(ULONG_MAX, 2 * wide);
    out[12] = upsample(cuda_float2uchar_rz(wide * 10.0f), cuda_float2uchar_rz(-(float)wide));
    float sides[3] = {2, 3, 6}, sine, cosine;
    out[13] = rint(1000 * cuda_normf_private(3, sides));
    cuda_sincospif_private_private(0.5f, &sine, &cosine);
    out[14] = 10 * sine + cosine;
    int quotient;
    cuda_remquof_private(45, 1, &quotient);
    out[15] = quotient;
}
