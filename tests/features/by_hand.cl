#include "types.h"

typedef struct { float mass; int id; } Body;

__kernel void echo(__global real* out, char a, uchar b, short c, ushort d, int e, uint f, long g, ulong h, uchar i, real j,
                   float3 k, ushort l, Step step, __global const float* nothing, __constant float* table)
{
    real all[] = {a, b, c, d, e, f, g, h, i, j, k.z, vload_half(0, (half*)&l), step.tag, step.dt + step.w[2],
                  table[2] * FACTOR, nothing == 0};
    for (int n = 0; n < 16; n++) out[n] = all[n];
}

__kernel void ops_add_int_10(__global int* values) { values[get_local_id(0)] += 10; }

__kernel void reverse(__global float4* values, __global half* halves, __local float4* held)
{
    size_t t = get_local_id(0);
    held[t] = values[t];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[t] = held[get_local_size(0) - 1 - t];
    vstore_half_rte(held[t].y, t, halves);
}

__kernel void grow(__global Body* bodies, __global float* heaviest, __global uint* calls)
{
    size_t t = get_local_id(0);
    bodies[t].mass += 1.0f;
    bodies[t].id += t;
    if (t == 0) {
        *heaviest = bodies[0].mass;
        *calls += 1;
    }
}
