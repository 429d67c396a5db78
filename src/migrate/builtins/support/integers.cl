// Integer and bit operations.

//: I,U,bits in int,uint,32 uint,uint,32 long,ulong,64 ulong,ulong,64
// The GPU clamps a shift's count, where OpenCL wraps it.
${I} cuda_shift_left_${I}(${I} x, uint count) { return count < ${bits} ? (${U})x << count : 0; }

//: I,top in int,31u long,63u
// The GPU clamps a shift's count, where OpenCL wraps it.
${I} cuda_shift_right_${I}(${I} x, uint count) { return x >> min(count, ${top}); }

//: U,bits in uint,32 ulong,64
// The GPU clamps a shift's count, where OpenCL wraps it.
${U} cuda_shift_right_${U}(${U} x, uint count) { return count < ${bits} ? x >> count : 0; }

//: U in uint ulong
//: order in min max
// A signed argument beside an unsigned one counts as unsigned.
${U} cuda_${order}_${U}(${U} a, ${U} b) { return ${order}(a, b); }

//: I,U in int,uint long,ulong
// OpenCL's abs is unsigned, and some compilers assume that it is never given the lowest number.
${I} cuda_abs_${I}(${I} x) { return x < 0 ? -(${U})x : (${U})x; }

//: ll,U,bits in ,uint,32 ll,ulong,64
int cuda_ffs${ll}(${U} x) { return ${bits} - (int)clz(x & -x); }

uint cuda_brev(uint x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    x = (x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff);
    return x << 16 | x >> 16;
}

ulong cuda_brevll(ulong x) { return upsample(cuda_brev((uint)x), cuda_brev((uint)(x >> 32))); }

// Each of the selector's four low nibbles picks one of the eight bytes of x and y.
uint cuda_byte_perm(uint x, uint y, uint selector)
{
    uint result = 0;
    for (int i = 0; i < 4; ++i)
        result |= (uint)(upsample(y, x) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
    return result;
}

uint cuda_funnelshift_l(uint low, uint high, uint by) { return (uint)(upsample(high, low) << (by & 31) >> 32); }

uint cuda_funnelshift_lc(uint low, uint high, uint by) { return (uint)(upsample(high, low) << min(by, 32u) >> 32); }

uint cuda_funnelshift_r(uint low, uint high, uint by) { return (uint)(upsample(high, low) >> (by & 31)); }

uint cuda_funnelshift_rc(uint low, uint high, uint by) { return (uint)(upsample(high, low) >> min(by, 32u)); }

// CUDA ignores the top 8 bits, which OpenCL's mul24 need not do.
int cuda_mul24(int x, int y) { return (uint)((int)((uint)x << 8) >> 8) * (uint)((int)((uint)y << 8) >> 8); }

// CUDA ignores the top 8 bits, which OpenCL's mul24 need not do.
uint cuda_umul24(uint x, uint y) { return (x & 0xffffff) * (y & 0xffffff); }

//: u,I in ,int u,uint
uint cuda_${u}sad(${I} x, ${I} y, uint sum) { return sum + (uint)max(x, y) - (uint)min(x, y); }

//: I,bytes in int,char4 uint,uchar4
${I} cuda_dp4a_${I}(${I} a, ${I} b, ${I} sum)
{
    int4 products = convert_int4(as_${bytes}(a)) * convert_int4(as_${bytes}(b));
    return (uint)sum + (uint)(products.x + products.y + products.z + products.w);
}

long cuda_expect(long value, long likely) { return value; }

void cuda_assume(bool condition) {}

void cuda_nanosleep(uint nanoseconds) {}
