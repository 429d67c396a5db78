// Copies, fences and atomics. A compare-and-swap loop starts from a guess, because a plain read
// beside other work-items' atomics would be a data race.

//: to in private global local
//: from in private global local constant
__${to} void* cuda_memcpy_${to}_${from}(__${to} void* to, __${from} const void* from, ulong bytes)
{
    for (ulong i = 0; i < bytes; ++i) ((__${to} uchar*)to)[i] = ((__${from} const uchar*)from)[i];
    return to;
}

//: to in private global local
__${to} void* cuda_memset_${to}(__${to} void* to, int value, ulong bytes)
{
    for (ulong i = 0; i < bytes; ++i) ((__${to} uchar*)to)[i] = (uchar)value;
    return to;
}

void cuda_threadfence_block(void) { mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// OpenCL 1.2's fence orders memory only within a work-group, so the compiler's own is added. Oclgrind has neither that nor any reordering.
void cuda_threadfence(void)
{
    mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#if PORTPROOF_PTX
    asm volatile("membar.gl;" ::: "memory");
#else
#if !defined(__SPIR__) || defined(cl_intel_subgroups)
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
#endif
}

//: space in private global local constant
// A bit-field of `width` bits that starts at bit `first` of `bytes`.
long cuda_bits_read_${space}(__${space} const uchar* bytes, int first, int width, bool is_signed)
{
    ulong all = bytes[first / 8] >> first % 8;
    for (int i = first / 8 + 1; 8 * i < first + width; ++i) all |= (ulong)bytes[i] << (8 * i - first);
    all <<= 64 - width;
    return is_signed ? (long)all >> (64 - width) : (long)(all >> (64 - width));
}

//: space in private global local
long cuda_bits_write_${space}(__${space} uchar* bytes, int first, int width, bool is_signed, ulong value)
{
    const ulong mask = ~0UL >> (64 - width);
    for (int i = first / 8; 8 * i < first + width; ++i) {
        const int left = max(first - 8 * i, 0), right = max(8 * i - first, 0);
        bytes[i] = (bytes[i] & ~(mask >> right << left)) | (value & mask) >> right << left;
    }
    return cuda_bits_read_${space}(bytes, first, width, is_signed);
}

//: space,state in global,global local,shared
uint cuda_atomicInc_${space}(volatile __${space} uint* address, uint limit)
{
#if PORTPROOF_PTX
    asm volatile("atom.${state}.inc.u32 %0, [%1], %0;" : "+r"(limit) : "l"((ulong)address) : "memory");
    return limit;
#else
    uint old, seen = 0;
    do {
        old = seen;
        seen = atomic_cmpxchg(address, old, old >= limit ? 0 : old + 1);
    } while (seen != old);
    return old;
#endif
}

//: space,state in global,global local,shared
uint cuda_atomicDec_${space}(volatile __${space} uint* address, uint limit)
{
#if PORTPROOF_PTX
    asm volatile("atom.${state}.dec.u32 %0, [%1], %0;" : "+r"(limit) : "l"((ulong)address) : "memory");
    return limit;
#else
    uint old, seen = 0;
    do {
        old = seen;
        seen = atomic_cmpxchg(address, old, old == 0 || old > limit ? limit : old - 1);
    } while (seen != old);
    return old;
#endif
}

float cuda_flush_denormal(float x) { return fabs(x) < FLT_MIN ? copysign(0.0f, x) : x; }

// In global memory, the GPU's atomic adder flushes denormals.
float cuda_atomicAdd_float_global(volatile __global float* address, float value)
{
#if PORTPROOF_PTX
    asm volatile("atom.global.add.f32 %0, [%1], %0;" : "+f"(value) : "l"((ulong)address) : "memory");
    return value;
#else
    uint old, seen = 0;
    do {
        old = seen;
        float sum = cuda_flush_denormal(cuda_flush_denormal(as_float(old)) + cuda_flush_denormal(value));
        seen = atomic_cmpxchg((volatile __global uint*)address, old, as_uint(sum));
    } while (seen != old);
    return as_float(old);
#endif
}

float cuda_atomicAdd_float_local(volatile __local float* address, float value)
{
#if PORTPROOF_PTX
    asm volatile("atom.shared.add.f32 %0, [%1], %0;" : "+f"(value) : "l"((ulong)address) : "memory");
    return value;
#else
    uint old, seen = 0;
    do {
        old = seen;
        seen = atomic_cmpxchg((volatile __local uint*)address, old, as_uint(as_float(old) + value));
    } while (seen != old);
    return as_float(old);
#endif
}

//: space,state in global,global local,shared
double cuda_atomicAdd_double_${space}(volatile __${space} double* address, double value)
{
#if PORTPROOF_PTX
    asm volatile("atom.${state}.add.f64 %0, [%1], %0;" : "+d"(value) : "l"((ulong)address) : "memory");
    return value;
#else
    ulong old, seen = 0;
    do {
        old = seen;
        seen = atom_cmpxchg((volatile __${space} ulong*)address, old, as_ulong(as_double(old) + value));
    } while (seen != old);
    return as_double(old);
#endif
}

//: space in global local
// OpenCL has no 16-bit atomics, so this works on the 32-bit word that holds the value.
ushort cuda_atomicCAS_ushort_${space}(volatile __${space} ushort* address, ushort expected, ushort value)
{
    uint upper = (uint)((size_t)address / 2 % 2), shift = 16 * upper, old, seen = 0;
    do {
        old = seen;
        uint wanted = (ushort)(old >> shift) == expected ? old ^ (uint)(expected ^ value) << shift : old;
        seen = atomic_cmpxchg((volatile __${space} uint*)(address - upper), old, wanted);
    } while (seen != old);
    return (ushort)(old >> shift);
}

//: F in half bfloat16
//: space in global local
ushort cuda_${F}_atomic_add_${space}(volatile __${space} ushort* address, ushort value)
{
    ushort old, seen = 0;
    do {
        old = seen;
        seen = cuda_atomicCAS_ushort_${space}(address, old, cuda_${F}_bits_rn(cuda_${F}_value(old) + cuda_${F}_value(value)));
    } while (seen != old);
    return old;
}
