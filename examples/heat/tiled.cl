// A port of heat.cu with its own name, arguments and launch. `tile` holds (TILE + 2)^2 floats.
#define SIDE (TILE + 2)

__kernel __attribute__((reqd_work_group_size(TILE, TILE, 1))) void
heat_tiled(__global const float* u, __global float* next, __local float* tile, int nx, int ny, float alpha)
{
    int left = (int)get_group_id(0) * TILE - 1;
    int top = (int)get_group_id(1) * TILE - 1;
    for (int k = get_local_id(1) * TILE + get_local_id(0); k < SIDE * SIDE; k += TILE * TILE)
        tile[k] = u[clamp(top + k / SIDE, 0, ny - 1) * nx + clamp(left + k % SIDE, 0, nx - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);

    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= nx || y >= ny) return;
    int k = (get_local_id(1) + 1) * SIDE + get_local_id(0) + 1;
    float change = alpha * (tile[k - 1] + tile[k + 1] + tile[k - SIDE] + tile[k + SIDE] - 4.0f * tile[k]);
    bool on_edge = x == 0 || y == 0 || x == nx - 1 || y == ny - 1;
    next[y * nx + x] = on_edge ? tile[k] : tile[k] + change;
}
