// 2D acoustic reverse time migration, one launch a time step.
//
// Every value goes through the same operations in the same order as in rtm.cu, so strict mode gives
// the same bits. What differs is when they happen, and where the values lie:
//
// - The taper of rtm.cu scales both fields before a step. Here the next field is scaled as it is stored,
//   and the previous one as it is loaded. A gain of 1 changes no bit, so most cells skip it.
// - A row has `pitch` cells, a multiple of 64, and a field has MARGIN rows of zeros before and after it,
//   so every load is aligned and in bounds.
// - A work-item owns LANES cells along z: 4 on a GPU, 16 on a CPU.
// - v2dt2 holds v^2 * dt^2, rounded as rtm.cu rounds it.

#define RADIUS (ORDER / 2)
#define MARGIN 4

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
typedef JOIN(float, LANES) Cells;
typedef JOIN(int, LANES) Rows;
#define CELLS(field, i) (*(__global Cells*)((field) + (i)))

#if LANES == 4
#define LANE_NUMBERS (Rows)(0, 1, 2, 3)
#else
#define LANE_NUMBERS (Rows)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#endif

#define INLINE static inline __attribute__((always_inline))

// What stays the same from step to step.
typedef struct Grid {
    float wz[9];  // second-derivative weights from offset -RADIUS upward
    float wx[9];
    int nxe, nze, nxb, nzb, pitch;
    int receiver_row;
    int nt;
} Grid;

// The cells `offset` further along z.
#if LANES == 4
// On a GPU an unaligned vector load is four loads, so shift three aligned ones.
INLINE Cells shifted(__global const float* restrict p, int i, int offset)
{
    Cells above = CELLS(p, i - 4), here = CELLS(p, i), below = CELLS(p, i + 4);
    switch (offset) {
    case -4: return above;
    case -3: return (Cells)(above.yzw, here.x);
    case -2: return (Cells)(above.zw, here.xy);
    case -1: return (Cells)(above.w, here.xyz);
    case 0: return here;
    case 1: return (Cells)(here.yzw, below.x);
    case 2: return (Cells)(here.zw, below.xy);
    case 3: return (Cells)(here.w, below.xyz);
    default: return below;
    }
}
#else
typedef Cells __attribute__((aligned(4))) UnalignedCells;
INLINE Cells shifted(__global const float* restrict p, int i, int offset)
{
    return *(__global const UnalignedCells*)(p + i + offset);
}
#endif

// The next field, from the current one and the cells of the previous one.
INLINE Cells leap(__global const float* restrict p, Cells previous, Cells v2dt2, const Grid* g, int i, int ix,
                  int iz)
{
    Cells along_z = 0.0f;
    Cells along_x = 0.0f;
#pragma unroll
    for (int k = 0; k <= ORDER; k++) {
        along_z += g->wz[k] * shifted(p, i, k - RADIUS);
        along_x += g->wx[k] * CELLS(p, i + (k - RADIUS) * g->pitch);
    }
    Rows row = iz + LANE_NUMBERS;
    int end = ix >= RADIUS && ix < g->nxe - RADIUS ? g->nze - RADIUS : 0;
    Cells lap = row >= RADIUS && row < end ? along_z + along_x : (Cells)0.0f;
    return 2.0f * CELLS(p, i) - previous + v2dt2 * lap;
}

// Damps the first `rows` rows.
INLINE Cells tapered(Cells cells, __global const float* restrict gain_z, __global const float* restrict gain_x,
                     int rows, const Grid* g, int ix, int iz)
{
    bool inside = ix >= g->nxb && ix < g->nxe - g->nxb && iz >= g->nzb && iz + LANES <= g->nze - g->nzb;
    if (iz >= rows || inside) return cells;
    return iz + LANE_NUMBERS < rows ? cells * CELLS(gain_z, iz) * gain_x[ix] : cells;
}

// Adds `value` to the one cell in `row`. Adding zero to the others would turn -0 into +0.
INLINE Cells added(Cells cells, float value, int row, int iz)
{
    return iz + LANE_NUMBERS == row ? cells + value : cells;
}

INLINE bool has_receiver(const Grid* g, int ix, int iz)
{
    return (uint)(g->receiver_row - iz) < LANES && ix >= g->nxb && ix < g->nxe - g->nxb;
}

// One step of the source field. It samples the receivers unless `sample` is negative. The next field
// is tapered in its first `next_rows` rows: none after the last step, which the backward pass starts from.
__kernel void forward(__global const float* restrict p, __global float* restrict q,
                      __global const float* restrict v2dt2, __global const float* restrict gain_z,
                      __global const float* restrict gain_x, __global float* restrict traces, Grid g, int rows,
                      int next_rows, int source_x, int source_z, float amplitude, int sample)
{
    int iz = get_global_id(0) * LANES;
    int ix = get_global_id(1);
    if (ix >= g.nxe || iz >= g.nze) return;
    int i = (ix + MARGIN) * g.pitch + iz;

    Cells previous = tapered(CELLS(q, i), gain_z, gain_x, rows, &g, ix, iz);
    Cells next = leap(p, previous, CELLS(v2dt2, i), &g, i, ix, iz);
    if (ix == source_x) next = added(next, amplitude, source_z, iz);
    CELLS(q, i) = tapered(next, gain_z, gain_x, next_rows, &g, ix, iz);

    if (sample >= 0 && has_receiver(&g, ix, iz))
        traces[(ix - g.nxb) * g.nt + sample] = p[i - iz + g.receiver_row];
}

// One step back in time of both fields, and their product added to the image, which is laid out as
// a field. The first two steps use the source fields that the forward pass left: `rebuild` is 0.
__kernel void backward(__global const float* restrict p, __global float* restrict q,
                       __global const float* restrict pr, __global float* restrict qr,
                       __global float* restrict image, __global const float* restrict v2dt2,
                       __global const float* restrict gain_z, __global const float* restrict gain_x,
                       __global const float* restrict traces, Grid g, int rebuild, int sample)
{
    int iz = get_global_id(0) * LANES;
    int ix = get_global_id(1);
    if (ix >= g.nxe || iz >= g.nze) return;
    int i = (ix + MARGIN) * g.pitch + iz;
    Cells speed = CELLS(v2dt2, i);

    Cells source = CELLS(q, i);
    if (rebuild) {
        source = leap(p, source, speed, &g, i, ix, iz);
        CELLS(q, i) = source;
    }

    Cells previous = tapered(CELLS(qr, i), gain_z, gain_x, g.nzb, &g, ix, iz);
    Cells receiver = leap(pr, previous, speed, &g, i, ix, iz);
    if (has_receiver(&g, ix, iz))
        receiver = added(receiver, traces[(ix - g.nxb) * g.nt + sample], g.receiver_row, iz);
    CELLS(qr, i) = tapered(receiver, gain_z, gain_x, g.nzb, &g, ix, iz);

    CELLS(image, i) += source * receiver;
}

#include "filter_image.h"
