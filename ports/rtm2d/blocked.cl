// 2D acoustic reverse time migration for GPUs: several time steps in each pass through memory.
//
// A work-group owns a strip of rows (z, the fast axis) and marches along x through a chunk of columns.
// Each time step is a stage, which trails the one before it by RADIUS columns. A stage keeps the columns
// of its stencil in registers, and takes its neighbours along z from local memory. Strips and chunks
// overlap by what the stages spoil at their edges, so a pass reads one pair of fields and writes another.
//
// Every value goes through the operations of rtm.cu in the same order, so strict mode gives the same
// bits. Branches cost more than arithmetic here, so the exceptions are operations that change no bit:
//
// - A cell that is not tapered is multiplied by 1, and one with no source or receiver has -0 added.
// - v2dt2 holds v^2 * dt^2, but zero in the outer RADIUS cells, where rtm.cu zeroes the Laplacian.
//   Those cells stay zero whatever finite values lie beyond them, so an index outside the field is clamped.
//
// WIDTH       work-items in a group
// STEPS       time steps in a forward pass
// BACK_STEPS  time steps in a backward pass
// BATCH       columns that are loaded together, while the batch before them is worked on
// UNITS       the compute units for which the host sizes the chunks, or 0 for all that the device has

#if STEPS < 1 || BACK_STEPS < 1 || BACK_STEPS > 3
#error "STEPS must be at least 1, and BACK_STEPS from 1 to 3"
#endif
#define STAGES (STEPS > BACK_STEPS ? STEPS : BACK_STEPS)
#if WIDTH < 8 * STAGES || BATCH < 1 || BATCH > 8 || UNITS < 0
#error "WIDTH must be at least 8 for each step of a pass, BATCH from 1 to 8, and UNITS at least 0"
#endif

// blocked.cu has its own spelling of these three.
#ifndef KERNEL
#define KERNEL __kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
#define SHARED __local
#if defined(__SPIR__) && !defined(__OPTIMIZE__)
#define INLINE static  // Oclgrind cannot run what Clang leaves when it inlines a function that returns a struct.
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#endif

#define RADIUS (ORDER / 2)

// Arrays stay in registers only if every index is known, so a count must be a constant before inlining.
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// What a work-item holds of one column. Going forward that is four rows of the source field. Going
// backward it is two rows of the source field, and then the same two of the receiver field.
typedef struct Cells {
    float at[4];
} Cells;

// What the host says of a pass.
typedef struct Pass {
    float wz[9];  // second-derivative weights from offset -RADIUS upward; they are symmetric
    float wx[9];
    int nxe, nze, nxb, pitch, nt;
    int chunk;  // the columns that a work-group owns
    int tapered_rows;
    int feed_x, feed_columns, feed_z;  // where samples are added: the source, or the receivers
    int sample;                        // of the first step
    int recorded_row;                  // negative if nothing is recorded
    int rebuilds;                      // 0 in the first two backward steps, whose source fields exist
} Pass;

// A work-item's part in a pass.
typedef struct Part {
    int steps;
    bool is_backward;
    int lanes;        // the rows in its Cells
    int z;            // the first of them
    int first, end;   // the group's own columns
    int top, bottom;  // the group's own rows
    int origin;       // the row of the group's first work-item
    bool owns;
    Cells gain_z;
    Cells least_gain_x;  // 1 where the taper does not apply, which is more than any gain
    int fed_cell;
} Part;

// Three successive time levels of one column.
typedef struct Levels {
    Cells previous, current, next;
} Levels;

// What is loaded for one column of the march. Each is of the column where it is first needed.
typedef struct Loaded {
    Cells current, previous, v2dt2, image;
} Loaded;

typedef struct Memory {
    // The source field, and then the receiver field of a backward pass.
    __global const float* current[2];
    __global const float* previous[2];
    __global float* current_out[2];
    __global float* previous_out[2];
    __global float* image;
    __global const float* v2dt2;
    __global const float* gain_z;
    __global const float* gain_x;
    __global const float* feed;  // the wavelet, or the traces to inject
    __global float* traces;      // to record
} Memory;

typedef struct Scratch {
    // Each stage's middle column. There are two sets, so that one barrier a column is enough.
    float4 lines[2][STAGES][WIDTH];
    // Each work-item's v2dt2, on its way from the first stage to the last.
    float4 speeds[STAGES > 1 ? RADIUS * (STAGES - 1) : 1][WIDTH];
    // gain_x and the sample to add, for the next WIDTH columns that enter and that each stage makes.
    float2 columns[STAGES + 1][WIDTH];
} Scratch;

INLINE Cells unpacked(float4 v)
{
    Cells cells = {{v.x, v.y, v.z, v.w}};
    return cells;
}

INLINE float4 packed(Cells cells)
{
    float4 v = {cells.at[0], cells.at[1], cells.at[2], cells.at[3]};
    return v;
}

INLINE int clamped(int i, int count) { return max(min(i, count - 1), 0); }

// Whether a cell is of the field that is tapered and fed. The rebuilt source field is neither.
INLINE bool is_driven(const Part* me, int cell) { return !me->is_backward || cell >= 2; }

INLINE Part part(const Pass* g, __global const float* gain_z, int steps, bool is_backward)
{
    Part me;
    me.steps = steps;
    me.is_backward = is_backward;
    me.lanes = is_backward ? 2 : 4;
    int rows = WIDTH * me.lanes, halo = (RADIUS * steps + me.lanes - 1) / me.lanes * me.lanes;
    me.origin = (int)get_group_id(0) * (rows - 2 * halo);
    me.top = me.origin == 0 ? 0 : me.origin + halo;
    me.bottom = me.origin + rows >= g->nze ? g->nze : me.origin + rows - halo;
    me.first = (int)get_group_id(1) * g->chunk;
    me.end = min(me.first + g->chunk, g->nxe);

    int z = me.origin + (int)get_local_id(0) * me.lanes;
    me.owns = z >= me.top && z < me.bottom;
    me.z = min(z, g->pitch - me.lanes);
    EACH(j, 4) {
        int row = me.z + j % me.lanes;
        me.gain_z.at[j] = row < g->tapered_rows ? gain_z[row] : 1.0f;
        me.least_gain_x.at[j] = row < g->tapered_rows ? 0.0f : 1.0f;
    }
    me.fed_cell = g->feed_z - me.z + 4 - me.lanes;
    return me;
}

INLINE Cells load(__global const float* source, __global const float* receiver, const Pass* g, const Part* me, int x)
{
    int i = clamped(x, g->nxe) * g->pitch + me->z;
    if (!me->is_backward) return unpacked(*(__global const float4*)(source + i));
    float2 a = *(__global const float2*)(source + i), b = *(__global const float2*)(receiver + i);
    Cells cells = {{a.x, a.y, b.x, b.y}};
    return cells;
}

INLINE void store_pair(__global float* to, float first, float second)
{
    float2 pair = {first, second};
    *(__global float2*)to = pair;
}

INLINE void store(__global float* source, __global float* receiver, const Part* me, int i, Cells cells)
{
    if (me->is_backward) {
        store_pair(source + i, cells.at[0], cells.at[1]);
        store_pair(receiver + i, cells.at[2], cells.at[3]);
    } else {
        *(__global float4*)(source + i) = packed(cells);
    }
}

INLINE bool writes(const Part* me, int x) { return me->owns && x >= me->first && x < me->end; }

INLINE Loaded load_column(const Memory* m, const Pass* g, const Part* me, int x)
{
    Loaded column = {load(m->current[0], m->current[1], g, me, x),
                     load(m->previous[0], m->previous[1], g, me, x - RADIUS),
                     load(m->v2dt2, m->v2dt2, g, me, x - RADIUS),
                     {{0}}};
    int last = x - RADIUS * me->steps;
    if (me->is_backward && writes(me, last)) column.image = load(m->image, m->image, g, me, last);
    return column;
}

// Fills `columns`, for the march from column x onward.
INLINE void look_up_columns(__local Scratch* scratch, const Memory* m, const Pass* g, const Part* me, int x)
{
    int item = get_local_id(0);
    EACH(s, STAGES + 1) if (s <= me->steps) {
        int column = x + item - RADIUS * s, trace = column - g->feed_x;
        int sample = me->is_backward ? g->sample - (s - 1) : g->sample + (s - 1);
        bool is_fed = s > 0 && trace >= 0 && trace < g->feed_columns;
        float2 entry = {m->gain_x[clamped(column, g->nxe)], is_fed ? m->feed[trace * g->nt + sample] : -0.0f};
        scratch->columns[s][item] = entry;
    }
}

INLINE Cells tapered(Cells cells, const Part* me, float gain_x)
{
    EACH(j, 4) if (is_driven(me, j))
        cells.at[j] = cells.at[j] * me->gain_z.at[j] * fmax(gain_x, me->least_gain_x.at[j]);
    return cells;
}

// Of the middle column of the ORDER in `window` and the one `entering` after them.
INLINE Cells laplacian(const Cells* window, Cells entering, __local const float4* line, const Pass* g, const Part* me)
{
    // Two work-items either way hold every neighbour. The compiler drops the loads that are not needed.
    Cells near[5], lap;
    EACH(n, 5) near[n] = n == 2 ? window[RADIUS] : unpacked(line[clamped((int)get_local_id(0) + n - 2, WIDTH)]);
    EACH(j, 4) {
        float along_z = 0.0f;
        float along_x = 0.0f;
        EACH(k, ORDER + 1) {
            // Naming equal weights alike lets strict mode share their products.
            int weight = k > RADIUS ? ORDER - k : k;
            int lane = j % me->lanes, row = 2 * me->lanes + lane + k - RADIUS;
            along_z += g->wz[weight] * near[row / me->lanes].at[j - lane + row % me->lanes];
            along_x += g->wx[weight] * (k < ORDER ? window[k].at[j] : entering.at[j]);
        }
        lap.at[j] = along_z + along_x;
    }
    return lap;
}

// One time step of one column. `column` is its gain_x and its sample.
INLINE Levels leap(Cells previous, Cells current, Cells v2dt2, Cells lap, float2 column, const Pass* g, const Part* me)
{
    Levels levels = {tapered(previous, me, column.x), current, current};
    EACH(j, 4) {
        float next = 2.0f * current.at[j] - levels.previous.at[j] + v2dt2.at[j] * lap.at[j];
        if (is_driven(me, j))
            next += j == me->fed_cell ? column.y : -0.0f;
        else if (me->steps == 1 && !g->rebuilds)
            next = previous.at[j];
        levels.next.at[j] = next;
    }
    return levels;
}

// Takes the n-th column of the march through every stage. Gives the last stage's levels.
INLINE Levels advance(Cells (*windows)[ORDER], const Loaded* loaded, __local Scratch* scratch, int set, int entry,
                      int n, const Pass* g, const Part* me)
{
    int item = get_local_id(0);
    Cells v2dt2[STAGES] = {loaded->v2dt2};
    if (me->steps > 1) {
        unsigned slots = RADIUS * (me->steps - 1);
        EACH(s, STAGES) if (s > 0 && s < me->steps)
            v2dt2[s] = unpacked(scratch->speeds[(n + slots - RADIUS * s) % slots][item]);
        scratch->speeds[n % slots][item] = packed(loaded->v2dt2);
    }

    Levels levels;
    Cells entering = tapered(loaded->current, me, scratch->columns[0][entry].x), previous = loaded->previous;
    EACH(s, STAGES) if (s < me->steps) {
        float2 column = scratch->columns[s + 1][entry];
        Cells lap = laplacian(windows[s], entering, scratch->lines[set][s], g, me);
        levels = leap(previous, windows[s][RADIUS], v2dt2[s], lap, column, g, me);
        previous = windows[s][0];
        EACH(k, ORDER - 1) windows[s][k] = windows[s][k + 1];
        windows[s][ORDER - 1] = entering;
        entering = tapered(levels.next, me, column.x);
    }
    return levels;
}

// Each step's product, in order. The last stage has three levels at hand, hence the limit on BACK_STEPS.
// Some are tapered, but not inside the model, which is all of the image that is read.
INLINE void correlate(__global float* to, Cells image, const Levels* levels, const Part* me)
{
    EACH(j, 2) {
        if (me->steps > 2) image.at[j] += levels->previous.at[j] * levels->previous.at[j + 2];
        if (me->steps > 1) image.at[j] += levels->current.at[j] * levels->current.at[j + 2];
        image.at[j] += levels->next.at[j] * levels->next.at[j + 2];
    }
    store_pair(to, image.at[0], image.at[1]);
}

// Work-item s takes the sample of stage s, from that stage's middle column.
INLINE void record(const Memory* m, __local const Scratch* scratch, int set, int x, const Pass* g, const Part* me)
{
    int s = get_local_id(0), column = x - RADIUS * (s + 1);
    if (s >= me->steps || g->recorded_row < me->top || g->recorded_row >= me->bottom) return;
    if (column < max(me->first, g->nxb) || column >= min(me->end, g->nxe - g->nxb)) return;
    __local const float* line = (__local const float*)scratch->lines[set][s];
    m->traces[(column - g->nxb) * g->nt + g->sample + s] = line[g->recorded_row - me->origin];
}

INLINE void march(const Memory* m, __local Scratch* scratch, const Pass* g, int steps, bool is_backward)
{
    Part me = part(g, m->gain_z, steps, is_backward);
    int item = get_local_id(0), start = me.first - RADIUS * steps, stop = me.end + RADIUS * steps;
    Cells zero = {{0}}, windows[STAGES][ORDER];
    EACH(s, STAGES) EACH(k, ORDER) windows[s][k] = zero;
    EACH(slot, RADIUS * (STAGES - 1)) if (slot < RADIUS * (steps - 1)) scratch->speeds[slot][item] = packed(zero);
    Loaded coming[BATCH];
    EACH(b, BATCH) coming[b] = load_column(m, g, &me, start + b);

    const int lookups = WIDTH / BATCH * BATCH;
    for (int looked_up = start; looked_up < stop; looked_up += lookups) {
        barrier(CLK_LOCAL_MEM_FENCE);
        look_up_columns(scratch, m, g, &me, looked_up);

        // A wait for one load is a wait for all that are under way. So they all start in one place, this loop
        // stays rolled, and no pointer is `restrict`, which would let the compiler move them past a barrier.
#pragma unroll 1
        for (int batch = looked_up; batch < min(looked_up + lookups, stop); batch += BATCH) {
            Loaded loaded[BATCH];
            EACH(b, BATCH) {
                loaded[b] = coming[b];
                coming[b] = load_column(m, g, &me, batch + BATCH + b);
            }
            EACH(b, BATCH) {
                int x = batch + b, set = (BATCH % 2 ? x : b) & 1;
                EACH(s, STAGES) if (s < steps) scratch->lines[set][s][item] = packed(windows[s][RADIUS]);
                barrier(CLK_LOCAL_MEM_FENCE);
                Levels levels = advance(windows, &loaded[b], scratch, set, x - looked_up, x - start, g, &me);
                if (writes(&me, x - RADIUS * steps)) {
                    int i = (x - RADIUS * steps) * g->pitch + me.z;
                    store(m->current_out[0], m->current_out[1], &me, i, levels.next);
                    store(m->previous_out[0], m->previous_out[1], &me, i, levels.current);
                    if (is_backward) correlate(m->image + i, loaded[b].image, &levels, &me);
                }
                if (!is_backward) record(m, scratch, set, x, g, &me);
            }
        }
    }
}

// p is the current field and q the previous one. As after a step of rtm.cu, the newest is not yet tapered.
#define FORWARD(name, steps)                                                                                   \
    KERNEL void name(__global const float* p, __global const float* q, __global float* p_out,                  \
                     __global float* q_out, __global const float* wavelet, __global const float* v2dt2,        \
                     __global const float* gain_z, __global const float* gain_x, __global float* traces,       \
                     Pass g)                                                                                   \
    {                                                                                                          \
        SHARED Scratch scratch;                                                                                \
        Memory m = {{p, 0}, {q, 0}, {p_out, 0}, {q_out, 0}, 0, v2dt2, gain_z, gain_x, wavelet, traces};        \
        march(&m, &scratch, &g, steps, false);                                                                 \
    }

// The image is laid out as a field.
#define BACKWARD(name, steps)                                                                                  \
    KERNEL void name(__global const float* p, __global const float* q, __global float* p_out,                  \
                     __global float* q_out, __global const float* pr, __global const float* qr,                \
                     __global float* pr_out, __global float* qr_out, __global float* image,                    \
                     __global const float* v2dt2, __global const float* gain_z, __global const float* gain_x,  \
                     __global const float* traces, Pass g)                                                     \
    {                                                                                                          \
        SHARED Scratch scratch;                                                                                \
        Memory m = {{p, pr}, {q, qr}, {p_out, pr_out}, {q_out, qr_out}, image, v2dt2, gain_z, gain_x, traces}; \
        march(&m, &scratch, &g, steps, true);                                                                  \
    }

FORWARD(forward, STEPS)
FORWARD(forward_once, 1)
BACKWARD(backward, BACK_STEPS)
BACKWARD(backward_once, 1)

// Tells the host what this file was built with, so that the two cannot disagree.
__kernel void tiling(__global int* sizes)
{
    sizes[0] = WIDTH;
    sizes[1] = STEPS;
    sizes[2] = BACK_STEPS;
    sizes[3] = UNITS;
}

#include "filter_image.h"
