// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: d03303b149e3730f
// Pseudo-acoustic waves in a tilted transversely isotropic medium, leapfrog in time and order 8 in space:
//
//     p_tt = vpx^2 H2 p + vpz^2 H1 q + vsz^2 H1 (p - q)
//     q_tt = vpn^2 H2 p + vpz^2 H1 q - vsz^2 H2 (p - q)
//
// H1 is the second derivative along the symmetry axis, and H2 the rest of the Laplacian.
// x is the fast axis, then y, then z. Around the model lie an absorbing zone, and a rim that stays zero.

// portproof: registers propagate 128
// portproof: may run in its CPU form

#define blockDim ((uint3)((uint)get_local_size(0), (uint)get_local_size(1), (uint)get_local_size(2)))
#define blockIdx ((uint3)((uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2)))
#define threadIdx ((uint3)((uint)get_local_id(0), (uint)get_local_id(1), (uint)get_local_id(2)))
// Threads that differ only along xyz would repeat an update, which a warp that runs in step makes once.
#define cuda_once_along_xyz() if (get_local_id(0) | get_local_id(1) | get_local_id(2)) return
// Threads that differ only along z would repeat an update, which a warp that runs in step makes once.
#define cuda_once_along_z() if (get_local_id(2)) return

// AMD's compiler allows a group only 256 work-items, unless it is told of more.
#ifdef __AMDGCN__
#define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, 1024)))
#endif

// OpenCL's abs is unsigned, and some compilers assume that it is never given the lowest number.
int cuda_abs_int(int x) { return x < 0 ? -(uint)x : (uint)x; }

// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma("clang loop vectorize(disable)") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif

#define RIM 4

typedef struct Grid {
    int nx, ny, nz;  // without the rim
    float per_dx, per_dy, per_dz;
} Grid;

// A dome: the speed grows with depth, and the axis leans outward from its direction at the centre.
typedef struct Model {
    float vpz, gradient;  // the speed along the axis at the top, and the share by which it grows
    float epsilon, delta;
    float shear;  // (vsz / vpz)^2
    float axis_x, axis_y, axis_z, bend;
    int absorb;
} Model;

// The index of a cell that is counted from inside the rim.
int cell_at(Grid g, int x, int y, int z)
{
    return ((z + RIM) * (g.ny + 2 * RIM) + y + RIM) * (g.nx + 2 * RIM) + x + RIM;
}

// A number in [0, 1) that depends only on the cell.
float uniform_(unsigned cell)
{
    unsigned bits = cell * 0x9e3779b9u;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    return (bits >> 8) / 16777216.0f;
}

// Gives each cell the six weights of H1 and four squared speeds.
__kernel void set_medium(Grid g, Model m, __global float* hxx, __global float* hyy, __global float* hzz, __global float* hxy, __global float* hyz, __global float* hxz,
                           __global float* vpz2, __global float* vsz2, __global float* vpx2, __global float* vpn2)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z;
    if (x >= g.nx || y >= g.ny) return;
    int i = cell_at(g, x, y, z);

    // The nearest cell of the model.
    int mx = min(max(x, m.absorb), g.nx - m.absorb - 1);
    int my = min(max(y, m.absorb), g.ny - m.absorb - 1);
    int mz = min(max(z, m.absorb), g.nz - m.absorb - 1);

    float ax = m.axis_x + m.bend * (mx - g.nx / 2) / g.nx;
    float ay = m.axis_y + m.bend * (my - g.ny / 2) / g.ny;
    float az = m.axis_z;
    float length2 = ax * ax + ay * ay + az * az;
    hxx[i] = ax * ax / length2;
    hyy[i] = ay * ay / length2;
    hzz[i] = az * az / length2;
    hxy[i] = 2.0f * ax * ay / length2;
    hyz[i] = 2.0f * ay * az / length2;
    hxz[i] = 2.0f * ax * az / length2;

    // The absorbing zone does not damp. Its speeds grow more random outward, which scatters what comes back.
    float v = m.vpz * (1.0f + m.gradient * (mz - m.absorb + 1) / (g.nz - 2 * m.absorb));
    int outside = max(max(cuda_abs_int(x - mx), cuda_abs_int(y - my)), cuda_abs_int(z - mz));
    if (outside > 0) {
        float share = (float)outside / m.absorb;
        float v_max = m.vpz * (1.0f + m.gradient);
        v = v * (1.0f - share) + v_max * uniform_(i) * share;
    }
    vpz2[i] = v * v;
    vsz2[i] = v * v * m.shear;
    vpx2[i] = v * v * (1.0f + 2.0f * m.epsilon);
    vpn2[i] = v * v * (1.0f + 2.0f * m.delta);
}

typedef struct cuda_int3 {
    int x;
    int y;
    int z;
} cuda_int3;

// Launched as one thread. Adds the source at the centre, and then samples p at the receiver.
__kernel void inject_and_record(Grid g, __global float* p, __global float* q, float amplitude, cuda_int3 offset, __global float* trace, int step_)
{
    cuda_once_along_xyz();
    int x = g.nx / 2, y = g.ny / 2, z = g.nz / 2;
    p[cell_at(g, x, y, z)] += amplitude;
    q[cell_at(g, x, y, z)] += amplitude;
    trace[step_] = p[cell_at(g, x + offset.x, y + offset.y, z + offset.z)];
}

typedef struct Tensor {
    float xx, yy, zz, xy, yz, xz;
} Tensor;

float second(__global const float* u, int s)
{
    return -205.0f / 72.0f * u[0] + 8.0f / 5.0f * (u[s] + u[-s]) - 1.0f / 5.0f * (u[2 * s] + u[-2 * s])
         + 8.0f / 315.0f * (u[3 * s] + u[-3 * s]) - 1.0f / 560.0f * (u[4 * s] + u[-4 * s]);
}

// Differences about *u, along the axes whose strides are s and t.
float first(__global const float* u, int s)
{
    return 4.0f / 5.0f * (u[s] - u[-s]) - 1.0f / 5.0f * (u[2 * s] - u[-2 * s])
         + 4.0f / 105.0f * (u[3 * s] - u[-3 * s]) - 1.0f / 280.0f * (u[4 * s] - u[-4 * s]);
}

float mixed(__global const float* u, int s, int t)
{
    return 4.0f / 5.0f * (first(u + t, s) - first(u - t, s))
         - 1.0f / 5.0f * (first(u + 2 * t, s) - first(u - 2 * t, s))
         + 4.0f / 105.0f * (first(u + 3 * t, s) - first(u - 3 * t, s))
         - 1.0f / 280.0f * (first(u + 4 * t, s) - first(u - 4 * t, s));
}

// H1 and H2 of a field at *u.
void operators(Grid g, Tensor h, __global const float* u, float* h1, float* h2)
{
    int row = g.nx + 2 * RIM;
    int plane = row * (g.ny + 2 * RIM);
    float xx = second(u, 1) * (g.per_dx * g.per_dx);
    float yy = second(u, row) * (g.per_dy * g.per_dy);
    float zz = second(u, plane) * (g.per_dz * g.per_dz);
    float xy = mixed(u, 1, row) * (g.per_dx * g.per_dy);
    float yz = mixed(u, row, plane) * (g.per_dy * g.per_dz);
    float xz = mixed(u, 1, plane) * (g.per_dx * g.per_dz);
    *h1 = h.xx * xx + h.yy * yy + h.zz * zz + h.xy * xy + h.yz * yz + h.xz * xz;
    *h2 = xx + yy + zz - *h1;
}

// One time step. A thread walks a column along z. p_old and q_old receive the next fields.
// The bounds let the compiler spend all the registers of a multiprocessor on one block's many loads.
__kernel void
propagate(Grid g, float dt2, __global const float* restrict p, __global const float* restrict q,
          __global float* restrict p_old, __global float* restrict q_old,
          __global const float* restrict hxx, __global const float* restrict hyy, __global const float* restrict hzz,
          __global const float* restrict hxy, __global const float* restrict hyz, __global const float* restrict hxz,
          __global const float* restrict vpz2, __global const float* restrict vsz2,
          __global const float* restrict vpx2, __global const float* restrict vpn2)
{
    cuda_once_along_z();
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= g.nx || y >= g.ny) return;

    for (int z = 0; z < g.nz; z++) {
        int i = cell_at(g, x, y, z);
        Tensor h = {hxx[i], hyy[i], hzz[i], hxy[i], hyz[i], hxz[i]};
        float h1p, h2p, h1q, h2q;
        operators(g, h, p + i, &h1p, &h2p);
        operators(g, h, q + i, &h1q, &h2q);

        float p_tt = vpx2[i] * h2p + vpz2[i] * h1q + vsz2[i] * (h1p - h1q);
        float q_tt = vpn2[i] * h2p + vpz2[i] * h1q - vsz2[i] * (h2p - h2q);
        p_old[i] = 2.0f * p[i] - p_old[i] + dt2 * p_tt;
        q_old[i] = 2.0f * q[i] - q_old[i] + dt2 * q_tt;
    }
}
