/* The 7-point heat solver with Mint's directives. The lowest sine mode decays by a known factor at each step.
 * Usage: heat [POINTS [STEPS]] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double ***alloc3(int side)
{
    double *block = calloc((size_t)side * side * side, sizeof *block);
    double **rows = malloc((size_t)side * side * sizeof *rows);
    double ***planes = malloc(side * sizeof *planes);
    if (!block || !rows || !planes) exit(1);
    for (size_t row = 0; row < (size_t)side * side; row++) rows[row] = block + row * side;
    for (int z = 0; z < side; z++) planes[z] = rows + (size_t)z * side;
    return planes;
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? atoi(argv[1]) : 32, steps = argc > 2 ? atoi(argv[2]) : 100;
    const double c0 = 0.4, c1 = 0.1, angle = acos(-1.0) / (n + 1);
    double ***u = alloc3(n + 2), ***next = alloc3(n + 2);
    for (int z = 1; z <= n; z++)
        for (int y = 1; y <= n; y++)
            for (int x = 1; x <= n; x++) u[z][y][x] = sin(angle * x) * sin(angle * y) * sin(angle * z);
    const double start = u[n / 2][n / 2][n / 2];

#pragma mint copy(u, toDevice, n + 2, n + 2, n + 2)
#pragma mint copy(next, toDevice, n + 2, n + 2, n + 2)
#pragma mint parallel
    for (int step = 0; step < steps; step++) {
#pragma mint for nest(all) tile(32, 8, 16) chunksize(1, 1, 16)
        for (int z = 1; z <= n; z++)
            for (int y = 1; y <= n; y++)
                for (int x = 1; x <= n; x++)
                    next[z][y][x] = c0 * u[z][y][x] + c1 * (u[z][y][x - 1] + u[z][y][x + 1] + u[z][y - 1][x] +
                                                            u[z][y + 1][x] + u[z - 1][y][x] + u[z + 1][y][x]);
#pragma mint single
        {
            double ***older = u;
            u = next;
            next = older;
        }
    }
#pragma mint copy(u, fromDevice, n + 2, n + 2, n + 2)

    printf("decayed to %.13f, and in theory to %.13f\n", u[n / 2][n / 2][n / 2] / start, pow(c0 + 6 * c1 * cos(angle), steps));
    FILE *file = fopen("field.bin", "wb");
    const size_t count = (size_t)(n + 2) * (n + 2) * (n + 2);
    return !file || fwrite(u[0][0], sizeof(double), count, file) != count || fclose(file) != 0;
}
