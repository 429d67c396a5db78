// Fletcher's time step for CPUs. A work-item marches along z through CHUNK planes of ROWS rows, 8 cells at a time.
//
// It takes the rows in spans of SPAN vectors, so that the differences along x and y of nine planes stay in cache.

#include "shared.cl"

#if ROWS < 1 || SPAN < 1 || CHUNK < 1
#error "ROWS, SPAN and CHUNK must be at least 1"
#endif

// PoCL 3.1 splits vload8 and vstore8 into pieces.
typedef float8 __attribute__((aligned(4))) Unaligned;
#define LOAD(u) (*(__global const Unaligned*)(u))
#define ALONG_X(u, k) LOAD((u) + (k))
#define ALONG_Y(u, k) LOAD((u) + (k) * row)
#define ALONG_Z(u, k) LOAD((u) + (k) * plane)
#define KEPT_ALONG_Y(kept, k) kept[slots[RIM]][r + RIM + (k)][v][field]
#define KEPT_ALONG_Z(kept, k) kept[slots[RIM + (k)]][r + RIM][v][field]

// Where the vector for the cells from x starts. The last of a row steps back, so that no load leaves the field.
int start_of(Grid g, int x) { return max(min(x, g.nx - 8), -RIM); }

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void sweep(PARAMETERS)
{
    int row = g.nx + 2 * RIM, plane = row * (g.ny + 2 * RIM);
    int y = get_group_id(0) * ROWS, rows = min(ROWS, g.ny - y);
    int bottom = get_group_id(1) * CHUNK, top = min(bottom + CHUNK, g.nz);
    const int8 lanes = (int8)(0, 1, 2, 3, 4, 5, 6, 7);

    // Rings of planes. Rows start RIM before the work-item's own.
    float8 dx[9][ROWS + 2 * RIM][SPAN][2], dy[9][ROWS + RIM][SPAN][2];
    for (int left = 0; left < g.nx; left += 8 * SPAN) {
        int vectors = min(SPAN, (g.nx - left + 7) / 8);
        for (int z = bottom - 2 * RIM; z < top; z++) {
            int slots[9];  // of the planes from z - RIM to z + RIM
            for (int k = 0; k < 9; k++) slots[k] = (z + 2 * RIM + k) % 9;

            for (int r = -RIM; r < rows + RIM; r++) {
                // Other rows serve only the xy derivative, which is of plane z.
                bool is_own = r >= 0 && r < rows;
                for (int v = 0; v < vectors && (is_own || z >= bottom); v++) {
                    int i = cell_at(g, start_of(g, left + 8 * v), y + r, is_own ? z + RIM : z);
#pragma unroll
                    for (int field = 0; field < 2; field++) {
                        __global const float* u = (field ? q : p) + i;
                        dx[slots[is_own ? 2 * RIM : RIM]][r + RIM][v][field] = FIRST(ALONG_X, u);
                        if (is_own) dy[slots[2 * RIM]][r + RIM][v][field] = FIRST(ALONG_Y, u);
                    }
                }
            }

            for (int r = 0; r < rows && z >= bottom; r++) {
                for (int v = 0; v < vectors; v++) {
                    // Lanes that are done already, or lie in the rim, stay as they are.
                    int x = start_of(g, left + 8 * v), i = cell_at(g, x, y + r, z);
                    int8 is_due = x + lanes >= left + 8 * v && x + lanes < g.nx;
                    float8 h1[2], h2[2];
#pragma unroll
                    for (int field = 0; field < 2; field++) {
                        __global const float* u = (field ? q : p) + i;
                        float8 xx = SECOND(ALONG_X, u) * (g.per_dx * g.per_dx);
                        float8 yy = SECOND(ALONG_Y, u) * (g.per_dy * g.per_dy);
                        float8 zz = SECOND(ALONG_Z, u) * (g.per_dz * g.per_dz);
                        float8 xy = FIRST(KEPT_ALONG_Y, dx) * (g.per_dx * g.per_dy);
                        float8 yz = FIRST(KEPT_ALONG_Z, dy) * (g.per_dy * g.per_dz);
                        float8 xz = FIRST(KEPT_ALONG_Z, dx) * (g.per_dx * g.per_dz);
                        h1[field] = LOAD(hxx + i) * xx + LOAD(hyy + i) * yy + LOAD(hzz + i) * zz
                                  + LOAD(hxy + i) * xy + LOAD(hyz + i) * yz + LOAD(hxz + i) * xz;
                        h2[field] = xx + yy + zz - h1[field];
                    }
                    float8 vpz = LOAD(vpz2 + i), vsz = LOAD(vsz2 + i);
                    float8 p_tt = LOAD(vpx2 + i) * h2[0] + vpz * h1[1] + vsz * (h1[0] - h1[1]);
                    float8 q_tt = LOAD(vpn2 + i) * h2[0] + vpz * h1[1] - vsz * (h2[0] - h2[1]);
                    float8 p_before = LOAD(p_old + i), q_before = LOAD(q_old + i);
                    *(__global Unaligned*)(p_old + i) = is_due ? 2.0f * LOAD(p + i) - p_before + dt2 * p_tt : p_before;
                    *(__global Unaligned*)(q_old + i) = is_due ? 2.0f * LOAD(q + i) - q_before + dt2 * q_tt : q_before;
                }
            }
        }
    }
}
