#include <cuda_fp16.h>
#include <stdint.h>

#include "types.h"

__constant__ float table[3];

__global__ void echo(real* out, int8_t a, uint8_t b, short c, unsigned short d, int e, unsigned f, long long g, size_t h,
                     bool i, real j, float3 k, __half l, Step step, const float* nothing)
{
    real all[] = {real(a), real(b), real(c), real(d), real(e), real(f), real(g), real(h), real(i), j, k.z, __half2float(l),
                  real(step.tag), step.dt + step.w[2], table[2] * FACTOR, real(nothing == 0)};
    for (int n = 0; n < 16; n++) out[n] = all[n];
}
