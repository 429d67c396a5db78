// For gcc -O3 -march=native -fopenmp. Each inner loop is marked, so that gcc vectorises it.
#include "plain_loops.h"

#define INLINE static inline __attribute__((always_inline))
#define EACH_CELL(n)                                                                                   \
    _Pragma("omp parallel for collapse(2)") for (int z = 0; z < n; z++) for (int y = 0; y < n; y++) \
        _Pragma("omp simd") for (int x = 0; x < n; x++)

void plain_laplacian(In p, Out lap, In wz, In wx, int nxe, int nze, int pitch)
{
#pragma omp parallel for
    for (int ix = 0; ix < nxe; ix++) {
        const long row = (long)ix * pitch;
        const int is_inside = ix >= 4 && ix < nxe - 4;
        for (int iz = 0; iz < (is_inside ? 4 : pitch); iz++) lap[row + iz] = 0;
        if (!is_inside) continue;
#pragma omp simd
        for (int iz = 4; iz < nze - 4; iz++) {
            float along_z = 0, along_x = 0;
#pragma GCC unroll 9
            for (long k = 0; k <= 8; k++) {
                along_z += wz[k] * p[row + iz + k - 4];
                along_x += wx[k] * p[row + iz + (k - 4) * pitch];
            }
            lap[row + iz] = along_z + along_x;
        }
        for (int iz = nze - 4; iz < pitch; iz++) lap[row + iz] = 0;
    }
}

void plain_time_step(In p, Out q, In v2, In lap, float dt2, int nxe, int pitch)
{
#pragma omp parallel for simd
    for (long i = 0; i < (long)nxe * pitch; i++) q[i] = 2.0f * p[i] - q[i] + v2[i] * dt2 * lap[i];
}

#define AT(dx, dy, dz) (((long)(z + 1 + dz) * (n + 2) + y + 1 + dy) * (n + 2) + x + 1 + dx)
#define U(dx, dy, dz) u[AT(dx, dy, dz)]
#define FACES (U(-1, 0, 0) + U(1, 0, 0) + U(0, -1, 0) + U(0, 1, 0) + U(0, 0, -1) + U(0, 0, 1))
#define INFLOW(dx, dy, dz) (0.5f * (k[AT(0, 0, 0)] + k[AT(dx, dy, dz)]) * (U(dx, dy, dz) - U(0, 0, 0)))

void plain_heat(float c0, float c1, int n, In u, Out next)
{
    EACH_CELL(n) next[AT(0, 0, 0)] = c0 * U(0, 0, 0) + c1 * FACES;
}

void plain_poisson(In f, float h2, int n, In u, Out next)
{
    EACH_CELL(n) {
        const float edges = U(-1, -1, 0) + U(1, -1, 0) + U(-1, 1, 0) + U(1, 1, 0) + U(-1, 0, -1) + U(1, 0, -1) + U(-1, 0, 1) +
                            U(1, 0, 1) + U(0, -1, -1) + U(0, 1, -1) + U(0, -1, 1) + U(0, 1, 1);
        next[AT(0, 0, 0)] = (2.0f * FACES + edges + 6.0f * h2 * f[AT(0, 0, 0)]) * (1.0f / 24.0f);
    }
}

void plain_varying(In k, float rx, float ry, float rz, int n, In u, Out next)
{
    EACH_CELL(n) {
        next[AT(0, 0, 0)] = U(0, 0, 0) + rx * (INFLOW(-1, 0, 0) + INFLOW(1, 0, 0)) + ry * (INFLOW(0, -1, 0) + INFLOW(0, 1, 0)) +
                            rz * (INFLOW(0, 0, -1) + INFLOW(0, 0, 1));
    }
}

INLINE float second(const float* u, long s)
{
    return -205.0f / 72.0f * u[0] + 8.0f / 5.0f * (u[s] + u[-s]) - 1.0f / 5.0f * (u[2 * s] + u[-2 * s]) +
           8.0f / 315.0f * (u[3 * s] + u[-3 * s]) - 1.0f / 560.0f * (u[4 * s] + u[-4 * s]);
}

INLINE float first(const float* u, long s)
{
    return 4.0f / 5.0f * (u[s] - u[-s]) - 1.0f / 5.0f * (u[2 * s] - u[-2 * s]) + 4.0f / 105.0f * (u[3 * s] - u[-3 * s]) -
           1.0f / 280.0f * (u[4 * s] - u[-4 * s]);
}

INLINE float mixed(const float* u, long s, long t)
{
    return 4.0f / 5.0f * (first(u + t, s) - first(u - t, s)) - 1.0f / 5.0f * (first(u + 2 * t, s) - first(u - 2 * t, s)) +
           4.0f / 105.0f * (first(u + 3 * t, s) - first(u - 3 * t, s)) - 1.0f / 280.0f * (first(u + 4 * t, s) - first(u - 4 * t, s));
}

#define OPERATORS(u, h1, h2)                                                                                           \
    const float u##xx = second(u + i, 1) * per_d2, u##yy = second(u + i, row) * per_d2, u##zz = second(u + i, plane) * per_d2; \
    const float h1 = hxx[i] * u##xx + hyy[i] * u##yy + hzz[i] * u##zz + hxy[i] * (mixed(u + i, 1, row) * per_d2) +     \
                     hyz[i] * (mixed(u + i, row, plane) * per_d2) + hxz[i] * (mixed(u + i, 1, plane) * per_d2);        \
    const float h2 = u##xx + u##yy + u##zz - h1

void plain_propagate(int n, float per_d, float dt2, In p, In q, Out p_old, Out q_old, In hxx, In hyy, In hzz, In hxy, In hyz,
                     In hxz, In vpz2, In vsz2, In vpx2, In vpn2)
{
    const long row = n + 8, plane = row * row;
    const float per_d2 = per_d * per_d;
    EACH_CELL(n) {
        const long i = (z + 4) * plane + (y + 4) * row + x + 4;
        OPERATORS(p, h1p, h2p);
        OPERATORS(q, h1q, h2q);
        p_old[i] = 2.0f * p[i] - p_old[i] + dt2 * (vpx2[i] * h2p + vpz2[i] * h1q + vsz2[i] * (h1p - h1q));
        q_old[i] = 2.0f * q[i] - q_old[i] + dt2 * (vpn2[i] * h2p + vpz2[i] * h1q - vsz2[i] * (h2p - h2q));
    }
}
