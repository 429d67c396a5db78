// Every SIMD intrinsic, and the rarer integer ones. Each has one element of the output, a weighted sum over the threads.
#define NOTE(value) atomicAdd((unsigned*)on + cell++, (unsigned)(value) * (2 * i + 1))

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, edges[4] = {0x80008080, 0x7fff7f7f, 0xffff0001, 0x80000000};
    const unsigned a = i < 16 ? edges[i % 4] : n[i] * 2654435761u, b = i < 16 ? edges[i / 4] : i < 48 ? a ^ 255 : n[256 + i] * 2246822519u;
    const unsigned c = n[512 + i] * 3266489917u;
    bool p = false, q = false;
    int cell = 0;
    NOTE(__vabs2(a)); NOTE(__vabs4(a)); NOTE(__vabsdiffs2(a, b)); NOTE(__vabsdiffs4(a, b));
    NOTE(__vabsdiffu2(a, b)); NOTE(__vabsdiffu4(a, b)); NOTE(__vabsss2(a)); NOTE(__vabsss4(a)); NOTE(__vadd2(a, b));
    NOTE(__vadd4(a, b)); NOTE(__vaddss2(a, b)); NOTE(__vaddss4(a, b)); NOTE(__vaddus2(a, b)); NOTE(__vaddus4(a, b));
    NOTE(__vavgs2(a, b)); NOTE(__vavgs4(a, b)); NOTE(__vavgu2(a, b)); NOTE(__vavgu4(a, b)); NOTE(__vcmpeq2(a, b));
    NOTE(__vcmpeq4(a, b)); NOTE(__vcmpges2(a, b)); NOTE(__vcmpges4(a, b)); NOTE(__vcmpgeu2(a, b));
    NOTE(__vcmpgeu4(a, b)); NOTE(__vcmpgts2(a, b)); NOTE(__vcmpgts4(a, b)); NOTE(__vcmpgtu2(a, b));
    NOTE(__vcmpgtu4(a, b)); NOTE(__vcmples2(a, b)); NOTE(__vcmples4(a, b)); NOTE(__vcmpleu2(a, b));
    NOTE(__vcmpleu4(a, b)); NOTE(__vcmplts2(a, b)); NOTE(__vcmplts4(a, b)); NOTE(__vcmpltu2(a, b));
    NOTE(__vcmpltu4(a, b)); NOTE(__vcmpne2(a, b)); NOTE(__vcmpne4(a, b)); NOTE(__vhaddu2(a, b));
    NOTE(__vhaddu4(a, b)); NOTE(__viaddmax_s16x2(a, b, c)); NOTE(__viaddmax_s16x2_relu(a, b, c));
    NOTE(__viaddmax_s32(a, b, c)); NOTE(__viaddmax_s32_relu(a, b, c)); NOTE(__viaddmax_u16x2(a, b, c));
    NOTE(__viaddmax_u32(a, b, c)); NOTE(__viaddmin_s16x2(a, b, c)); NOTE(__viaddmin_s16x2_relu(a, b, c));
    NOTE(__viaddmin_s32(a, b, c)); NOTE(__viaddmin_s32_relu(a, b, c)); NOTE(__viaddmin_u16x2(a, b, c));
    NOTE(__viaddmin_u32(a, b, c)); NOTE(__vibmax_s16x2(a, b, &p, &q)); NOTE(p + 2 * q);
    NOTE(__vibmax_s32(a, b, &p)); NOTE(p + 2 * q); NOTE(__vibmax_u16x2(a, b, &p, &q)); NOTE(p + 2 * q);
    NOTE(__vibmax_u32(a, b, &p)); NOTE(p + 2 * q); NOTE(__vibmin_s16x2(a, b, &p, &q)); NOTE(p + 2 * q);
    NOTE(__vibmin_s32(a, b, &p)); NOTE(p + 2 * q); NOTE(__vibmin_u16x2(a, b, &p, &q)); NOTE(p + 2 * q);
    NOTE(__vibmin_u32(a, b, &p)); NOTE(p + 2 * q); NOTE(__vimax3_s16x2(a, b, c));
    NOTE(__vimax3_s16x2_relu(a, b, c)); NOTE(__vimax3_s32(a, b, c)); NOTE(__vimax3_s32_relu(a, b, c));
    NOTE(__vimax3_u16x2(a, b, c)); NOTE(__vimax3_u32(a, b, c)); NOTE(__vimax_s16x2_relu(a, b));
    NOTE(__vimax_s32_relu(a, b)); NOTE(__vimin3_s16x2(a, b, c)); NOTE(__vimin3_s16x2_relu(a, b, c));
    NOTE(__vimin3_s32(a, b, c)); NOTE(__vimin3_s32_relu(a, b, c)); NOTE(__vimin3_u16x2(a, b, c));
    NOTE(__vimin3_u32(a, b, c)); NOTE(__vimin_s16x2_relu(a, b)); NOTE(__vimin_s32_relu(a, b)); NOTE(__vmaxs2(a, b));
    NOTE(__vmaxs4(a, b)); NOTE(__vmaxu2(a, b)); NOTE(__vmaxu4(a, b)); NOTE(__vmins2(a, b)); NOTE(__vmins4(a, b));
    NOTE(__vminu2(a, b)); NOTE(__vminu4(a, b)); NOTE(__vneg2(a)); NOTE(__vneg4(a)); NOTE(__vnegss2(a));
    NOTE(__vnegss4(a)); NOTE(__vsads2(a, b)); NOTE(__vsads4(a, b)); NOTE(__vsadu2(a, b)); NOTE(__vsadu4(a, b));
    NOTE(__vseteq2(a, b)); NOTE(__vseteq4(a, b)); NOTE(__vsetges2(a, b)); NOTE(__vsetges4(a, b));
    NOTE(__vsetgeu2(a, b)); NOTE(__vsetgeu4(a, b)); NOTE(__vsetgts2(a, b)); NOTE(__vsetgts4(a, b));
    NOTE(__vsetgtu2(a, b)); NOTE(__vsetgtu4(a, b)); NOTE(__vsetles2(a, b)); NOTE(__vsetles4(a, b));
    NOTE(__vsetleu2(a, b)); NOTE(__vsetleu4(a, b)); NOTE(__vsetlts2(a, b)); NOTE(__vsetlts4(a, b));
    NOTE(__vsetltu2(a, b)); NOTE(__vsetltu4(a, b)); NOTE(__vsetne2(a, b)); NOTE(__vsetne4(a, b));
    NOTE(__vsub2(a, b)); NOTE(__vsub4(a, b)); NOTE(__vsubss2(a, b)); NOTE(__vsubss4(a, b)); NOTE(__vsubus2(a, b));
    NOTE(__vsubus4(a, b));
    NOTE(__dp2a_lo(a, b, c)); NOTE(__dp2a_hi(a, b, c));
    NOTE(__dp2a_lo(make_short2(a, c), make_char4(b, b >> 8, 3, -4), 5)); NOTE(__dp2a_hi(make_ushort2(a, c), make_uchar4(3, 4, b, b >> 8), 5u));
    NOTE(__fns(a, i % 32, (int)(i / 32) - 4));
    NOTE(__nv_bswap16(a)); NOTE(__nv_bswap32(a)); NOTE(__nv_bswap64((unsigned long long)a << 32 | b) >> 16);
}
