// 2D acoustic reverse time migration for CPUs: several time steps on each block while it is in cache.
//
// A work-group is one work-item, which is one core's task. The fields are updated in place, and no cell
// is computed twice. A cell's next value replaces its previous one, which only the current values of its
// stencil needed, so any order that has those ready is right. A pass of several steps is two launches:
//
// 1. Each chunk of columns takes every step, but loses RADIUS columns on either side with each.
// 2. The wedges that this leaves at the seams between chunks are filled in.
//
// Inside either, a front of a few columns marches along x through a strip of rows. Each step trails the
// one before it by RADIUS columns and by one vector of rows.
//
// Every value goes through the operations of rtm.cu in the same order, so strict mode gives the same bits:
//
// - The taper of rtm.cu scales both fields before a step. Here the previous field is scaled just before
//   the step, and the next one just after it. A gain of 1 changes no bit, so the model's cells skip it.
// - The outer RADIUS cells, where rtm.cu zeroes the Laplacian, stay zero. Those columns are left alone.
//   In those rows, and in the padding up to `pitch`, v2dt2 holds zero in place of v^2 * dt^2.
//
// Ahead of a wave the cells are at rest, and are left alone. Between the two lies a band of denormals, on which Intel's
// cores stall for over a hundred cycles a product. There the values are scaled up, and rounded as denormals would be.
//
// LANES  floats in one of the device's vectors: 4, 8 or 16
// STEPS  the most time steps in a pass
// ROWS   the most rows in a strip
// FRONT  the columns that one step takes before the next step has its turn

#if STEPS < 1 || STEPS > 1024 || ROWS < 16 || ROWS > 1048576 || FRONT < 1 || FRONT > 1024
#error "STEPS and FRONT must be from 1 to 1024, and ROWS from 16 to 1048576"
#endif

#define RADIUS (ORDER / 2)

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
typedef JOIN(float, LANES) Cells;
typedef Cells __attribute__((aligned(4))) UnalignedCells;
typedef JOIN(int, LANES) Bits;
#define CELLS(at) (*(__global Cells*)(at))
#define UNALIGNED(at) (*(__global const UnalignedCells*)(at))
#define BITS JOIN(as_int, LANES)
#define FROM_BITS JOIN(as_float, LANES)

// The hint keeps Intel's runtime from vectorising across work-items.
#define KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float16)))
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

__constant int LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// What the host says of a launch.
typedef struct Pass {
    float wz[9];  // second-derivative weights from offset -RADIUS upward; they are symmetric
    float wx[9];
    int nxe, nze, nxb, nzb, pitch, nt;
    int source_x, source_z, receiver_z;
    int is_modelling;  // taper all four sides and record, or else taper the top alone
    int first, steps;  // the time steps; no chunk is narrower than 2 * RADIUS * steps
    int at_seams;      // which of the pass's two launches this is
    int starts[4];     // where p, q, pr and qr start in their buffers
} Pass;

typedef struct Memory {
    // Each is the current field and the previous one, as the pass finds them.
    __global float* source[2];
    __global float* receiver[2];
    __global float* image;  // laid out as a field
    __global const float* v2dt2;
    __global const float* gain_z;
    __global const float* gain_x;
    __global const float* wavelet;
    __global float* traces;
} Memory;

// Columns from `left` up to `right`, and whole vectors of rows from `top` up to `bottom`.
typedef struct Block {
    int left, right, top, bottom;
} Block;

static int whole_vectors(int rows) { return (rows + LANES - 1) / LANES * LANES; }

static long cell(const Pass* g, int x, int z) { return (long)x * g->pitch + z; }

static bool has_row(const Block* b, int z) { return z >= b->top && z < b->bottom; }

#define SCALE_BITS (64 << 23)  // times 2^64
#define SMALLEST 0x1p-62f      // the smallest normal float, scaled

static Bits magnitude(Cells x) { return BITS(x) & 0x7fffffff; }

// Whether any is so small, or zero, that the cells around it may be denormals.
static bool is_faint(Bits magnitudes) { return any(magnitudes < as_int(0x1p-64f)); }

// What is too large to scale becomes an infinity.
static Cells scaled(Cells x)
{
    Bits size = magnitude(x), denormal = BITS(JOIN(convert_float, LANES)(size) * 0x1p-85f);
    return FROM_BITS((size < as_int(FLT_MIN) ? denormal : min(size, as_int(0x1p64f)) + SCALE_BITS) | (BITS(x) ^ size));
}

static Cells unscaled(Cells x)
{
    Bits size = magnitude(x), denormal = JOIN(convert_int, LANES)(FROM_BITS(min(size, as_int(SMALLEST))) * 0x1p85f);
    return FROM_BITS((size < as_int(SMALLEST) ? denormal : size - SCALE_BITS) | (BITS(x) ^ size));
}

// A scaled value times a plain one. Sums need no such care, since one that gives a denormal is exact.
static Cells times(Cells x, Cells factor)
{
    Cells product = x * factor, smallest = copysign((Cells)SMALLEST, product);
    return magnitude(product) < as_int(SMALLEST) ? copysign(fma(x, factor, smallest) - smallest, product) : product;
}

// Stores what was computed scaled, unless it overflowed. Fast mode flushes denormals, and would reorder `times`.
static bool store_scaled(__global float* at, Cells x)
{
#ifdef __FAST_RELAXED_MATH__
    return false;
#else
    if (any(magnitude(x) >= as_int(INFINITY))) return false;
    CELLS(at) = unscaled(x);
    return true;
#endif
}

// One time step of one vector of faint cells. Says whether it could take it.
static __attribute__((noinline)) bool leap_faintly(__global const float* p, __global float* q,
                                                   __global const float* v2dt2, const Pass* g)
{
    Cells along_z = 0.0f, along_x = 0.0f;
    EACH(k, ORDER + 1) {
        along_z += times(scaled(UNALIGNED(p + k - RADIUS)), g->wz[k]);
        along_x += times(scaled(CELLS(p + (long)(k - RADIUS) * g->pitch)), g->wx[k]);
    }
    return store_scaled(q, 2.0f * scaled(CELLS(p)) - scaled(CELLS(q)) + times(along_z + along_x, CELLS(v2dt2)));
}

// One time step down `count` columns at once. They share their loads along x, and their sums, which must
// each be taken in order, fill one another's latency. More than two would not fit 16 registers.
#define LEAP_COLUMNS(name, count)                                                                       \
    static __attribute__((noinline)) void name(__global const float* restrict p,                        \
                                               __global float* restrict q,                              \
                                               __global const float* restrict v2dt2, const Pass* g,     \
                                               int rows)                                                \
    {                                                                                                   \
        long pitch = g->pitch;                                                                          \
        float wz[RADIUS + 1], wx[RADIUS + 1];                                                           \
        EACH(k, RADIUS + 1) wz[k] = g->wz[k], wx[k] = g->wx[k];                                         \
        _Pragma("unroll 1") for (long z = 0; z < rows; z += LANES) {                                    \
            Bits least = magnitude(CELLS(p + z));                                                       \
            EACH(c, count) least = min(least, magnitude(CELLS(p + c * pitch + z)));                     \
            int done = 0;                                                                               \
            if (is_faint(least)) {                                                                      \
                Bits near = 0;                                                                          \
                EACH(c, count + ORDER) near |= BITS(CELLS(p + (c - RADIUS) * pitch + z));               \
                EACH(c, count) {                                                                        \
                    long i = c * pitch + z;                                                             \
                    near |= BITS(UNALIGNED(p + i - RADIUS)) | BITS(UNALIGNED(p + i + RADIUS)) | BITS(CELLS(q + i)); \
                }                                                                                       \
                if (!any(near != 0)) continue;                                                          \
                EACH(c, count) done |= leap_faintly(p + c * pitch + z, q + c * pitch + z, v2dt2 + c * pitch + z, g) << c; \
                if (done == (1 << count) - 1) continue;                                                 \
            }                                                                                           \
            Cells along_z[count], along_x[count], next[count];                                          \
            EACH(c, count) along_z[c] = along_x[c] = 0.0f;                                              \
            EACH(k, ORDER + 1) EACH(c, count) {                                                         \
                int w = k <= RADIUS ? k : ORDER - k;                                                    \
                along_z[c] += wz[w] * UNALIGNED(p + c * pitch + z + k - RADIUS);                        \
                along_x[c] += wx[w] * CELLS(p + (c + k - RADIUS) * pitch + z);                          \
            }                                                                                           \
            EACH(c, count) {                                                                            \
                long i = c * pitch + z;                                                                 \
                Cells lap = along_z[c] + along_x[c];                                                    \
                next[c] = 2.0f * CELLS(p + i) - CELLS(q + i) + CELLS(v2dt2 + i) * lap;                  \
            }                                                                                           \
            EACH(c, count) if (!(done >> c & 1)) CELLS(q + c * pitch + z) = next[c];                    \
        }                                                                                               \
    }
LEAP_COLUMNS(leap_two_columns, 2)
LEAP_COLUMNS(leap_one_column, 1)

// Puts the next field in place of the previous one, q.
static void leap(__global const float* p, __global float* q, const Memory* m, const Pass* g, const Block* b)
{
    for (int x = b->left; x < b->right; x += 2) {
        long i = cell(g, x, b->top);
        if (x + 1 < b->right)
            leap_two_columns(p + i, q + i, m->v2dt2 + i, g, b->bottom - b->top);
        else
            leap_one_column(p + i, q + i, m->v2dt2 + i, g, b->bottom - b->top);
    }
}

// Damps the rows of a column from `top`, which starts a vector, up to `end`.
static void taper_rows(__global float* column, __global const float* gain_z, float gain_x, int top, int end)
{
    for (int z = top; z < end; z += LANES) {
        Cells cells = CELLS(column + z);
        Bits is_damped = z + JOIN(vload, LANES)(0, LANE_NUMBERS) < end;
        if (is_faint(magnitude(cells))) {
            if (!any(magnitude(cells) != 0)) continue;
            Cells large = scaled(cells);
            if (store_scaled(column + z, is_damped ? times(times(large, CELLS(gain_z + z)), gain_x) : large)) continue;
        }
        CELLS(column + z) = is_damped ? cells * CELLS(gain_z + z) * gain_x : cells;
    }
}

static void taper(__global float* field, const Memory* m, const Pass* g, const Block* b)
{
    int end = min(b->bottom, g->is_modelling ? g->nze : g->nzb);
    if (b->top >= end) return;
    int model_top = whole_vectors(g->nzb), model_bottom = max(model_top, (g->nze - g->nzb) / LANES * LANES);
    for (int x = b->left; x < b->right; x++) {
        int below = x >= g->nxb && x < g->nxe - g->nxb ? model_bottom : model_top;
        taper_rows(field + cell(g, x, 0), m->gain_z, m->gain_x[x], b->top, min(end, model_top));
        taper_rows(field + cell(g, x, 0), m->gain_z, m->gain_x[x], max(b->top, below), end);
    }
}

static void step_forward(const Memory* m, const Pass* g, const Block* b, int step)
{
    __global float *p = m->source[step & 1], *q = m->source[~step & 1];
    int it = g->first + step;
    taper(q, m, g, b);
    leap(p, q, m, g, b);
    if (has_row(b, g->source_z) && g->source_x >= b->left && g->source_x < b->right)
        q[cell(g, g->source_x, g->source_z)] += m->wavelet[it];
    // The backward pass starts from the last field as it is.
    if (it + 1 < g->nt) taper(q, m, g, b);

    if (!g->is_modelling || !has_row(b, g->receiver_z)) return;
    for (int x = max(b->left, g->nxb); x < min(b->right, g->nxe - g->nxb); x++)
        m->traces[(x - g->nxb) * g->nt + it] = p[cell(g, x, g->receiver_z)];
}

// The image is read only inside the model, where the taper changes nothing.
static void step_backward(const Memory* m, const Pass* g, const Block* b, int step)
{
    __global float *q = m->source[~step & 1], *qr = m->receiver[~step & 1], *image = m->image;
    int it = g->first + step;
    // The forward pass left the first two source fields.
    if (it >= 2) leap(m->source[step & 1], q, m, g, b);
    taper(qr, m, g, b);
    leap(m->receiver[step & 1], qr, m, g, b);
    taper(qr, m, g, b);

    int top = max(b->top, g->nzb / LANES * LANES), end = min(b->bottom, g->nze - g->nzb);
    for (int x = max(b->left, g->nxb); x < min(b->right, g->nxe - g->nxb); x++) {
        if (has_row(b, g->receiver_z))
            qr[cell(g, x, g->receiver_z)] += m->traces[(x - g->nxb) * g->nt + g->nt - 1 - it];
        for (long i = cell(g, x, top), last = cell(g, x, end); i < last; i += LANES)
            CELLS(image + i) += CELLS(q + i) * CELLS(qr + i);
    }
}

// Every step of the columns from `left` up to `right`, which gain `growth` on either side with each step.
static void march(const Memory* m, const Pass* g, int left, int right, int growth)
{
    int rows = whole_vectors(g->nze), strips = (rows + ROWS - 1) / ROWS;
    int height = whole_vectors((rows + strips - 1) / strips);
    for (int top = 0; top < rows; top += height)
        for (int front = left; front < right + (growth + RADIUS) * (g->steps - 1); front += FRONT)
            for (int step = 0; step < g->steps; step++) {
                Block b = {max(max(front - RADIUS * step, left - growth * step), RADIUS),
                           min(min(front + FRONT - RADIUS * step, right + growth * step), g->nxe - RADIUS),
                           max(top - LANES * step, 0),
                           top + height < rows ? top + height - LANES * step : rows};
                if (b.left >= b.right || b.top >= b.bottom) continue;
                if (m->image)
                    step_backward(m, g, &b, step);
                else
                    step_forward(m, g, &b, step);
            }
}

// The column where a chunk starts. The inner ones are even, so that columns pair up.
static int seam(const Pass* g, int chunk)
{
    int chunks = get_num_groups(0), width = g->nxe - 2 * RADIUS;
    return RADIUS + (chunk == chunks ? width : (int)((long)(width / 2) * chunk / chunks) * 2);
}

static void take_part(const Memory* m, const Pass* g)
{
    int chunk = get_group_id(0), chunks = get_num_groups(0);
    if (!g->at_seams) {
        march(m, g, seam(g, chunk), seam(g, chunk + 1), -RADIUS);
        return;
    }
    // The grid's two edges have half a wedge each. One group takes both, so that all have the same work.
    for (int at = chunk; at <= chunks; at += chunks) march(m, g, seam(g, at), seam(g, at), RADIUS);
}

KERNEL void forward(__global float* p, __global float* q, __global const float* wavelet,
                    __global const float* v2dt2, __global const float* gain_z, __global const float* gain_x,
                    __global float* traces, Pass g)
{
    Memory m = {{p + g.starts[0], q + g.starts[1]}, {0, 0}, 0, v2dt2, gain_z, gain_x, wavelet, traces};
    take_part(&m, &g);
}

KERNEL void backward(__global float* p, __global float* q, __global float* pr, __global float* qr,
                     __global float* image, __global const float* v2dt2, __global const float* gain_z,
                     __global const float* gain_x, __global float* traces, Pass g)
{
    Memory m = {{p + g.starts[0], q + g.starts[1]}, {pr + g.starts[2], qr + g.starts[3]},
                image, v2dt2, gain_z, gain_x, 0, traces};
    take_part(&m, &g);
}

// Tells the host what this file was built with.
__kernel void tiling(__global int* steps) { *steps = STEPS; }

#include "filter_image.h"
