/* The three stencils of reference_cuda/heat3d with Mint's directives. Usage: stencils POINTS STEPS
 * It prints a sum of each field, and on standard error the time of a step. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static float ***field(int side, float low, float high)
{
    static unsigned state = 1;
    const size_t rows = (size_t)side * side;
    float *block = malloc(rows * side * sizeof *block), **starts = malloc(rows * sizeof *starts), ***planes = malloc(side * sizeof *planes);
    if (!block || !starts || !planes) exit(1);
    for (size_t i = 0; i < rows * side; i++) block[i] = low + (high - low) * ((state = state * 1664525u + 1013904223u) >> 8) / 16777216.0f;
    for (size_t row = 0; row < rows; row++) starts[row] = block + row * side;
    for (int z = 0; z < side; z++) planes[z] = starts + (size_t)z * side;
    return planes;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define INFLOW(dx, dy, dz) (0.5f * (k[z][y][x] + k[z + dz][y + dy][x + dx]) * (u[z + dz][y + dy][x + dx] - u[z][y][x]))

int main(int argc, char **argv)
{
    if (argc != 3) return 2;
    const int n = atoi(argv[1]), steps = atoi(argv[2]), side = n + 2;
    float c0 = 0.4f, c1 = 0.1f, h2 = 0.0121f, rx = 0.107f, ry = 0.077f, rz = 0.045f;
    float ***u = field(side, 1, 2), ***next = field(side, 1, 2), ***f = field(side, 0, 50), ***k = field(side, 0.5f, 1.5f);
#pragma mint copy(u, toDevice, side, side, side)
#pragma mint copy(next, toDevice, side, side, side)
#pragma mint copy(f, toDevice, side, side, side)
#pragma mint copy(k, toDevice, side, side, side)
    /* The first pass of each stencil is one step, which warms it up. */
    for (int pass = 0; pass < 6; pass++) {
        const int stencil = pass / 2;
        const double start = now();
#pragma mint parallel
        for (int step = 0; step < (pass % 2 ? steps : 1); step++) {
            if (stencil == 0) {
#pragma mint for nest(all) tile(16, 16, 64) chunksize(1, 1, 64)
                for (int z = 1; z <= n; z++)
                    for (int y = 1; y <= n; y++)
                        for (int x = 1; x <= n; x++)
                            next[z][y][x] = c0 * u[z][y][x] + c1 * (u[z][y][x - 1] + u[z][y][x + 1] + u[z][y - 1][x] +
                                                                    u[z][y + 1][x] + u[z - 1][y][x] + u[z + 1][y][x]);
            } else if (stencil == 1) {
#pragma mint for nest(all) tile(16, 16, 64) chunksize(1, 1, 64)
                for (int z = 1; z <= n; z++)
                    for (int y = 1; y <= n; y++)
                        for (int x = 1; x <= n; x++) {
                            float faces = u[z][y][x - 1] + u[z][y][x + 1] + u[z][y - 1][x] + u[z][y + 1][x] + u[z - 1][y][x] + u[z + 1][y][x];
                            float edges = u[z][y - 1][x - 1] + u[z][y - 1][x + 1] + u[z][y + 1][x - 1] + u[z][y + 1][x + 1] +
                                          u[z - 1][y][x - 1] + u[z - 1][y][x + 1] + u[z + 1][y][x - 1] + u[z + 1][y][x + 1] +
                                          u[z - 1][y - 1][x] + u[z - 1][y + 1][x] + u[z + 1][y - 1][x] + u[z + 1][y + 1][x];
                            next[z][y][x] = (2.0f * faces + edges + 6.0f * h2 * f[z][y][x]) * (1.0f / 24.0f);
                        }
            } else {
#pragma mint for nest(all) tile(16, 16, 64) chunksize(1, 1, 64)
                for (int z = 1; z <= n; z++)
                    for (int y = 1; y <= n; y++)
                        for (int x = 1; x <= n; x++)
                            next[z][y][x] = u[z][y][x] + rx * (INFLOW(-1, 0, 0) + INFLOW(1, 0, 0)) +
                                            ry * (INFLOW(0, -1, 0) + INFLOW(0, 1, 0)) + rz * (INFLOW(0, 0, -1) + INFLOW(0, 0, 1));
            }
#pragma mint single
            {
                float ***older = u;
                u = next;
                next = older;
            }
        }
        if (pass % 2 == 0) continue;
        const char *name = stencil == 0 ? "Heat" : stencil == 1 ? "Poisson" : "Varying";
        if (steps > 0) fprintf(stderr, "%s: %.4f ms a step\n", name, (now() - start) * 1e3 / steps);
#pragma mint copy(u, fromDevice, side, side, side)
        double sum = 0;
        for (size_t i = 0; i < (size_t)side * side * side; i++) sum += u[0][0][i] * (double)(i % 7 + 1);
        printf("%s %.17g\n", name, sum);
    }
    return 0;
}
