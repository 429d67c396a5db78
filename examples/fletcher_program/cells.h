// What the kernels of reference_cuda/fletcher/fletcher.cu do for one cell, in plain C++ and with the same order of operations.
// Kokkos and OpenMP bring the loops, and say with CELL_FUNCTION how a function is marked for their device.

#define RIM 4

struct Grid {
    int nx, ny, nz;  // without the rim
    float per_dx, per_dy, per_dz;
};

struct Model {
    float vpz, gradient, epsilon, delta, shear, axis_x, axis_y, axis_z, bend;
    int absorb;
};

// The six weights of H1, and four squared speeds.
struct Medium {
    float *hxx, *hyy, *hzz, *hxy, *hyz, *hxz, *vpz2, *vsz2, *vpx2, *vpn2;
};

CELL_FUNCTION int cell_at(Grid g, int x, int y, int z) { return ((z + RIM) * (g.ny + 2 * RIM) + y + RIM) * (g.nx + 2 * RIM) + x + RIM; }
CELL_FUNCTION int clamped(int i, int low, int high) { return i < low ? low : i > high ? high : i; }
CELL_FUNCTION int apart(int a, int b) { return a > b ? a - b : b - a; }
CELL_FUNCTION int larger(int a, int b) { return a > b ? a : b; }

CELL_FUNCTION float uniform(unsigned cell)
{
    unsigned bits = cell * 0x9e3779b9u;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    return (bits >> 8) / 16777216.0f;
}

CELL_FUNCTION void set_medium(Grid g, Model m, Medium to, int x, int y, int z)
{
    int i = cell_at(g, x, y, z);
    int mx = clamped(x, m.absorb, g.nx - m.absorb - 1);
    int my = clamped(y, m.absorb, g.ny - m.absorb - 1);
    int mz = clamped(z, m.absorb, g.nz - m.absorb - 1);

    float ax = m.axis_x + m.bend * (mx - g.nx / 2) / g.nx;
    float ay = m.axis_y + m.bend * (my - g.ny / 2) / g.ny;
    float az = m.axis_z;
    float length2 = ax * ax + ay * ay + az * az;
    to.hxx[i] = ax * ax / length2;
    to.hyy[i] = ay * ay / length2;
    to.hzz[i] = az * az / length2;
    to.hxy[i] = 2.0f * ax * ay / length2;
    to.hyz[i] = 2.0f * ay * az / length2;
    to.hxz[i] = 2.0f * ax * az / length2;

    float v = m.vpz * (1.0f + m.gradient * (mz - m.absorb + 1) / (g.nz - 2 * m.absorb));
    int outside = larger(larger(apart(x, mx), apart(y, my)), apart(z, mz));
    if (outside > 0) {
        float share = (float)outside / m.absorb;
        float v_max = m.vpz * (1.0f + m.gradient);
        v = v * (1.0f - share) + v_max * uniform(i) * share;
    }
    to.vpz2[i] = v * v;
    to.vsz2[i] = v * v * m.shear;
    to.vpx2[i] = v * v * (1.0f + 2.0f * m.epsilon);
    to.vpn2[i] = v * v * (1.0f + 2.0f * m.delta);
}

// Adds the source at the centre, and gives p at the receiver.
CELL_FUNCTION float inject_and_record(Grid g, float* p, float* q, float amplitude, int rx, int ry, int rz)
{
    int x = g.nx / 2, y = g.ny / 2, z = g.nz / 2;
    p[cell_at(g, x, y, z)] += amplitude;
    q[cell_at(g, x, y, z)] += amplitude;
    return p[cell_at(g, x + rx, y + ry, z + rz)];
}

CELL_FUNCTION float first(const float* u, int s)
{
    return 4.0f / 5.0f * (u[s] - u[-s]) - 1.0f / 5.0f * (u[2 * s] - u[-2 * s])
         + 4.0f / 105.0f * (u[3 * s] - u[-3 * s]) - 1.0f / 280.0f * (u[4 * s] - u[-4 * s]);
}

CELL_FUNCTION float second(const float* u, int s)
{
    return -205.0f / 72.0f * u[0] + 8.0f / 5.0f * (u[s] + u[-s]) - 1.0f / 5.0f * (u[2 * s] + u[-2 * s])
         + 8.0f / 315.0f * (u[3 * s] + u[-3 * s]) - 1.0f / 560.0f * (u[4 * s] + u[-4 * s]);
}

CELL_FUNCTION float mixed(const float* u, int s, int t)
{
    return 4.0f / 5.0f * (first(u + t, s) - first(u - t, s))
         - 1.0f / 5.0f * (first(u + 2 * t, s) - first(u - 2 * t, s))
         + 4.0f / 105.0f * (first(u + 3 * t, s) - first(u - 3 * t, s))
         - 1.0f / 280.0f * (first(u + 4 * t, s) - first(u - 4 * t, s));
}

// H1 and H2 of the field u in cell i.
CELL_FUNCTION void operators(Grid g, Medium m, const float* u, int i, float& h1, float& h2)
{
    int row = g.nx + 2 * RIM;
    int plane = row * (g.ny + 2 * RIM);
    float xx = second(u + i, 1) * (g.per_dx * g.per_dx);
    float yy = second(u + i, row) * (g.per_dy * g.per_dy);
    float zz = second(u + i, plane) * (g.per_dz * g.per_dz);
    float xy = mixed(u + i, 1, row) * (g.per_dx * g.per_dy);
    float yz = mixed(u + i, row, plane) * (g.per_dy * g.per_dz);
    float xz = mixed(u + i, 1, plane) * (g.per_dx * g.per_dz);
    h1 = m.hxx[i] * xx + m.hyy[i] * yy + m.hzz[i] * zz + m.hxy[i] * xy + m.hyz[i] * yz + m.hxz[i] * xz;
    h2 = xx + yy + zz - h1;
}

// p_old and q_old receive the next fields.
CELL_FUNCTION void propagate(Grid g, float dt2, const float* p, const float* q, float* p_old, float* q_old, Medium m, int i)
{
    float h1p, h2p, h1q, h2q;
    operators(g, m, p, i, h1p, h2p);
    operators(g, m, q, i, h1q, h2q);
    float p_tt = m.vpx2[i] * h2p + m.vpz2[i] * h1q + m.vsz2[i] * (h1p - h1q);
    float q_tt = m.vpn2[i] * h2p + m.vpz2[i] * h1q - m.vsz2[i] * (h2p - h2q);
    p_old[i] = 2.0f * p[i] - p_old[i] + dt2 * p_tt;
    q_old[i] = 2.0f * q[i] - q_old[i] + dt2 * q_tt;
}
