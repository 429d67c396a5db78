/* Mint's directives on each kind of array. The translation must print what the serial program prints, with any setting. */
#include <stdio.h>
#include <stdlib.h>

#define NX 21
#define NY 11
#define NZ 9
#define TILE 8

static float fixed[NZ][NY][NX], other[NZ][NY][NX];
static const float C[3] = {-2.5f, 4.0f / 3, -1.0f / 12};

static void show(const char *name, const void *data, size_t bytes)
{
    unsigned hash = 2166136261u;
    for (size_t i = 0; i < bytes; i++) hash = (hash ^ ((const unsigned char *)data)[i]) * 16777619u;
    printf("%s %08x\n", name, hash);
}

static double **plane(int nx, int ny)
{
    double **rows = malloc(ny * sizeof *rows), *block = malloc(nx * ny * sizeof *block);
    for (int y = 0; y < ny; y++) rows[y] = block + y * nx;
    for (int i = 0; i < nx * ny; i++) block[i] = rand() % 1000 / 7.0;
    return rows;
}

int main(int argc, char **argv)
{
    int nx = NX + (argc > 2), ny = NY, nz = NZ, x, y, z, steps = 3;
    double **u = plane(nx, ny), **v = plane(nx, ny), **swap, t;
    double *a = plane(nx * ny, nz)[0], *b = plane(nx * ny, nz)[0], *k = plane(nx * ny, nz)[0];
    for (int i = 0; i < NX * NY * NZ; i++) fixed[i / NX / NY][i / NX % NY][i % NX] = rand() % 100 / 3.0f;
    (void)argv;
#pragma mint copy(u, toDevice, nx, ny)
#pragma mint copy(v, toDevice, nx, ny)
#pragma mint copy(a, toDevice, nx, ny, nz)
#pragma mint copy(b, toDevice, nx, ny, nz)
#pragma mint copy(k, toDevice, nx, ny, nz)
#pragma mint copy(fixed, toDevice, NX, NY, NZ)
#pragma mint copy(other, toDevice, NX, NY, NZ)
#pragma mint parallel
    {
        while (steps--) {
#pragma mint for nest(2) tile(TILE, 4) chunksize(1, 4)
            for (y = 1; y < ny - 1; y++)
                for (x = 1; x < nx - 1; x++) {
                    t = u[y - 1][x - 1] + u[y + 1][x + 1] + u[y - 1][x] + u[y + 1][x];
                    v[y][x] = t / 8 + u[y][x + 1] / 2;
                }
#pragma mint for
            for (y = 0; y < ny; y++) v[y][0] = v[y][1];
#pragma mint barrier
#pragma mint single
            { swap = u; u = v; v = swap; }
            if (argc == 2) u[5] = u[6]; /* A mistake: the device has the rows as one block. */
        }
#pragma mint for nest(all) tile(16, 4, 6) chunksize(2, 2, 3)
        for (z = 1; z < nz - 1; z++)
            for (y = 1; y < ny - 1; y++)
                for (x = 1; x < nx - 1; x++) {
                    const int i = (z * ny + y) * nx + x, slab = nx * ny;
                    b[i] = a[i] + (k[i] + k[i + slab]) * (a[i + slab] - a[i - slab]) + k[i - 1] * a[i + nx - 1] - a[i - nx - slab];
                    if (x > 1) b[i] += a[i - 2];
                }
#pragma mint for nest(3)
        for (int z = 2; z < NZ - 2; z++)
            for (int y = 2; y < NY - 2; y++)
                for (int x = 2; x < NX - 2; x++)
                    other[z][y][x] = 3 * C[0] * fixed[z][y][x] + C[1] * (fixed[z - 1][y][x] + fixed[z + 1][y][x] + fixed[z][y + 1][x]) +
                                     C[2] * (fixed[z - 2][y][x] + fixed[z + 2][y][x] + fixed[z][y - 2][x] + fixed[z][y][x + 2]);
#pragma mint for nest(2)
        for (int y = 0; y < NY; y++)
            for (int x = 0; x <= y; x++)
                for (int z = 1; z < NZ; z++) other[z][y][x] += other[z - 1][y][x];
    }
#pragma mint copy(u, fromDevice, nx, ny)
#pragma mint copy(b, fromDevice, nx, ny, nz)
#pragma mint copy(other, fromDevice, NX, NY, NZ)
    show("u", u[0], nx * ny * sizeof(double)), show("b", b, nx * ny * nz * sizeof *b), show("other", other, sizeof other);
    printf("%d %d %d %.17g\n", x, y, z, t);
    return 0;
}
