// Inline PTX: carries, wide products, bit searches, and loads and stores with hints.
__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, *out = on + 8 * i;
    unsigned a = n[i] * 2654435761u, b = n[256 + i] * 40503999u, low, high, r, s;
    asm("add.cc.u32 %0, %2, %3;\n\t"
        "addc.u32 %1, %2, 0;" : "=r"(low), "=r"(high) : "r"(a), "r"(b));
    out[0] = low ^ high << 1;
    asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(low) : "r"(b * 3));
    asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(high) : "r"(a));
    asm volatile("subc.u32 %0, 0, 0;" : "=r"(r));
    out[1] = low + high * 3 + r;
    asm("{ mad.lo.cc.u32 %0, %2, %3, %2; madc.hi.u32 %1, %2, %3, 7; }" : "=r"(low), "=r"(high) : "r"(a), "r"(b));
    out[2] = low ^ high;
    unsigned long long wide;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(wide) : "r"(a), "r"(b));
    asm("bfe.u64 %0, %0, %1, %2;" : "+l"(wide) : "r"(i & 31), "r"(i >> 2));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(wide));
    out[3] = low + 3 * high;
    asm("bfind.u32 %0, %1;" : "=r"(r) : "r"(a >> i % 32));
    asm("bfe.u32 %0, %1, %2, %3;" : "=r"(s) : "r"(b), "r"(i % 40), "r"(i / 7));
    out[4] = r + 64 * s;
    asm("shf.l.wrap.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(i));
    asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(s) : "r"(a), "r"(b), "r"(i % 40), "r"(i / 7));
    out[5] = r ^ s;
    asm("mov.u32 %0, %%lanemask_ge;" : "=r"(r));
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(s) : "r"(a), "r"(b), "r"(a >> 9));
    out[6] = r ^ s;
    int value;
    asm volatile("ld.global.cg.s32 %0, [%1+4];" : "=r"(value) : "l"(n + i));
    asm volatile("st.global.cs.s32 [%0], %1;" :: "l"(out + 7), "r"(value) : "memory");
    float2 pair;
    asm("ld.global.nc.v2.f32 {%0, %1}, [%2];" : "=f"(pair.x), "=f"(pair.y) : "l"(f + 256 + 2 * i));
    asm("fma.rn.f32 %0, %1, %2, 0f3F800000;" : "=f"(of[i]) : "f"(pair.x), "f"(pair.y));
}
