// Fletcher's time step for GPUs. A work-group marches along z through CHUNK planes of a WIDTH by HEIGHT tile.
//
// Each plane of (p, q) pairs passes through local memory once, and gives its differences along x and y.
// They wait in registers until the four planes above have come, which completes the differences along z.

#include "shared.cl"

#if WIDTH < 1 || HEIGHT < 1 || CHUNK < 1
#error "WIDTH, HEIGHT and CHUNK must be at least 1"
#endif

#define ITEMS (WIDTH * HEIGHT)
#define PITCH (WIDTH + 2 * RIM)
#define AREA (PITCH * (HEIGHT + 2 * RIM))
#define LOADS ((AREA + ITEMS - 1) / ITEMS)

// Arrays stay in registers only if every index is known.
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#define PUSH(queue, length, value)                   \
    EACH(k, (length) - 1) queue[k] = queue[k + 1];   \
    queue[(length) - 1] = (value)

#define ALONG_X(u, k) (u)[k]
#define ALONG_Y(u, k) (u)[(k) * PITCH]
#define ALONG_Z(queue, k) queue[RIM + (k)]

__kernel __attribute__((reqd_work_group_size(WIDTH, HEIGHT, 1))) void march(PARAMETERS)
{
    __local float2 tile[AREA], tile_dx[AREA];
    int row = g.nx + 2 * RIM, rows = g.ny + 2 * RIM, plane = row * rows;

    // Tiles start in the rim along x, so that they are aligned whenever rows are.
    int tx = get_local_id(0), x = get_group_id(0) * WIDTH + tx - RIM;
    int ty = get_local_id(1), y = get_group_id(1) * HEIGHT + ty;
    int bottom = get_group_id(2) * CHUNK, top = min(bottom + CHUNK, g.nz);
    int item = ty * WIDTH + tx, own = (ty + RIM) * PITCH + tx + RIM;
    bool has_cell = x >= 0 && x < g.nx && y < g.ny;

    // The points of each plane that this work-item loads. One outside the grid reaches no cell, and is clamped.
    int source[LOADS];
    float2 loaded[LOADS];
    EACH(k, LOADS) {
        int n = min(item + k * ITEMS, AREA - 1);
        source[k] = min(y - ty + n / PITCH, rows - 1) * row + clamp(x - tx + n % PITCH, 0, row - 1);
        loaded[k] = (float2)(p[bottom * plane + source[k]], q[bottom * plane + source[k]]);
    }

    // Element RIM of the long queues and element 0 of the short ones belong to plane z.
    float2 u[9] = {0}, dx[9] = {0}, dy[9] = {0}, xx[5] = {0}, yy[5] = {0}, xy[5] = {0};
#pragma unroll 1
    for (int z = bottom - 2 * RIM; z < top; z++) {
        EACH(k, LOADS) if (item + k * ITEMS < AREA) tile[item + k * ITEMS] = loaded[k];

        // Everything is asked of global memory well before it is used.
        int ahead = (min(z + 1, top - 1) + 2 * RIM) * plane;
        EACH(k, LOADS) loaded[k] = (float2)(p[ahead + source[k]], q[ahead + source[k]]);
        bool is_due = has_cell && z >= bottom;
        int i = is_due ? cell_at(g, x, y, z) : 0;
        Tensor h = {hxx[i], hyy[i], hzz[i], hxy[i], hyz[i], hxz[i]};
        float vpz = vpz2[i], vsz = vsz2[i], vpx = vpx2[i], vpn = vpn2[i], p_before = p_old[i], q_before = q_old[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        PUSH(u, 9, tile[own]);
        PUSH(dx, 9, FIRST(ALONG_X, tile + own));
        PUSH(xx, 5, SECOND(ALONG_X, tile + own) * (g.per_dx * g.per_dx));
        PUSH(dy, 9, FIRST(ALONG_Y, tile + own));
        PUSH(yy, 5, SECOND(ALONG_Y, tile + own) * (g.per_dy * g.per_dy));
        tile_dx[own] = dx[8];
        EACH(k, (2 * RIM + HEIGHT - 1) / HEIGHT) {
            int extra = ty + k * HEIGHT;
            int n = (extra < RIM ? extra : extra + HEIGHT) * PITCH + tx + RIM;
            if (extra < 2 * RIM) tile_dx[n] = FIRST(ALONG_X, tile + n);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        PUSH(xy, 5, FIRST(ALONG_Y, tile_dx + own) * (g.per_dx * g.per_dy));
        float2 zz = SECOND(ALONG_Z, u) * (g.per_dz * g.per_dz);
        float2 yz = FIRST(ALONG_Z, dy) * (g.per_dy * g.per_dz);
        float2 xz = FIRST(ALONG_Z, dx) * (g.per_dx * g.per_dz);
        float2 h1 = h.xx * xx[0] + h.yy * yy[0] + h.zz * zz + h.xy * xy[0] + h.yz * yz + h.xz * xz;
        float2 h2 = xx[0] + yy[0] + zz - h1;
        float p_tt = vpx * h2.x + vpz * h1.y + vsz * (h1.x - h1.y);
        float q_tt = vpn * h2.x + vpz * h1.y - vsz * (h2.x - h2.y);
        if (is_due) {
            p_old[i] = 2.0f * u[RIM].x - p_before + dt2 * p_tt;
            q_old[i] = 2.0f * u[RIM].y - q_before + dt2 * q_tt;
        }
    }
}
