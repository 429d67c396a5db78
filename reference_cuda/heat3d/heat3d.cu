// Three 3D stencils, each run by three kernels that fetch its neighbours in different ways.
//
// A field is nx by ny by nz points inside one layer of ghost points, which hold the boundary values.
// x is the fast axis. A block owns a tile of columns, one for each thread, and `chunk` planes of them.

struct Grid {
    int nx, ny, nz;

    __device__ int at(int x, int y, int z) const { return (z * (ny + 2) + y) * (nx + 2) + x; }
};

// A stencil gives the next value of point i, whose neighbours are u(dx, dy, dz).

struct Heat {
    float c0, c1;

    template <class Near> __device__ float operator()(Near u, Grid g, int i) const
    {
        return c0 * u(0, 0, 0) + c1 * (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1));
    }
};

// A Jacobi sweep of the 19-point scheme for -laplacian(u) = f, at a squared spacing of h2.
struct Poisson {
    const float* f;
    float h2;

    template <class Near> __device__ float operator()(Near u, Grid g, int i) const
    {
        float faces = u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1);
        float edges = u(-1, -1, 0) + u(1, -1, 0) + u(-1, 1, 0) + u(1, 1, 0)
                    + u(-1, 0, -1) + u(1, 0, -1) + u(-1, 0, 1) + u(1, 0, 1)
                    + u(0, -1, -1) + u(0, 1, -1) + u(0, -1, 1) + u(0, 1, 1);
        return (2.0f * faces + edges + 6.0f * h2 * f[i]) * (1.0f / 24.0f);
    }
};

// u_t = div(k grad u), where a face has the mean k of its two points. rx is dt / dx^2, and so on.
struct Varying {
    const float* k;
    float rx, ry, rz;

    template <class Near> __device__ float operator()(Near u, Grid g, int i) const
    {
        auto inflow = [&](int dx, int dy, int dz) {
            return 0.5f * (k[i] + k[i + g.at(dx, dy, dz)]) * (u(dx, dy, dz) - u(0, 0, 0));
        };
        return u(0, 0, 0) + rx * (inflow(-1, 0, 0) + inflow(1, 0, 0)) + ry * (inflow(0, -1, 0) + inflow(0, 1, 0))
             + rz * (inflow(0, 0, -1) + inflow(0, 0, 1));
    }
};

// Every neighbour comes from global memory.
template <class Stencil>
__global__ void plain(Stencil stencil, Grid g, int chunk, const float* __restrict__ u, float* __restrict__ next)
{
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    if (x > g.nx || y > g.ny) return;

    for (int z = first; z <= last; z++) {
        int i = g.at(x, y, z);
        next[i] = stencil([&](int dx, int dy, int dz) { return u[i + g.at(dx, dy, dz)]; }, g, i);
    }
}

// The block copies its tile of plane z, and the points around it, to shared memory.
__device__ void stage(float* tile, Grid g, const float* __restrict__ u, int z)
{
    int width = blockDim.x + 2, height = blockDim.y + 2;
    int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;
    for (int row = threadIdx.y; row < height && top + row <= g.ny + 1; row += blockDim.y)
        for (int column = threadIdx.x; column < width && left + column <= g.nx + 1; column += blockDim.x)
            tile[row * width + column] = u[g.at(left + column, top + row, z)];
}

// Every neighbour comes from a ring of three tiles in shared memory.
// The threads of a partial tile that have no point still help to stage, and reach every barrier.
template <class Stencil>
__global__ void staged(Stencil stencil, Grid g, int chunk, const float* __restrict__ u, float* __restrict__ next)
{
    extern __shared__ float ring[];
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    int width = blockDim.x + 2, area = width * (blockDim.y + 2);
    int own = (threadIdx.y + 1) * width + threadIdx.x + 1;

    stage(ring + (first - 1) % 3 * area, g, u, first - 1);
    stage(ring + first % 3 * area, g, u, first);
    for (int z = first; z <= last; z++) {
        stage(ring + (z + 1) % 3 * area, g, u, z + 1);
        __syncthreads();
        if (x <= g.nx && y <= g.ny) {
            int i = g.at(x, y, z);
            auto near = [&](int dx, int dy, int dz) { return ring[(z + dz) % 3 * area + own + dy * width + dx]; };
            next[i] = stencil(near, g, i);
        }
        __syncthreads();
    }
}

// Each plane passes through one tile in shared memory. A thread takes its neighbours in that plane, and they rotate
// through registers as those above, beside and below its point. The compiler drops any that the stencil never reads.
template <class Stencil>
__global__ void rotating(Stencil stencil, Grid g, int chunk, const float* __restrict__ u, float* __restrict__ next)
{
    extern __shared__ float tile[];
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    int width = blockDim.x + 2;

    float window[3][3][3] = {};
    for (int z = first - 2; z <= last; z++) {
        stage(tile, g, u, z + 1);
        __syncthreads();
        if (x <= g.nx && y <= g.ny) {
#pragma unroll
            for (int n = 0; n < 9; n++) {
                int row = n / 3, column = n % 3;
                window[0][row][column] = window[1][row][column];
                window[1][row][column] = window[2][row][column];
                window[2][row][column] = tile[(threadIdx.y + row) * width + threadIdx.x + column];
            }
            if (z >= first) {
                int i = g.at(x, y, z);
                next[i] = stencil([&](int dx, int dy, int dz) { return window[1 + dz][1 + dy][1 + dx]; }, g, i);
            }
        }
        __syncthreads();
    }
}

#define INSTANTIATE(Stencil)                                                     \
    template __global__ void plain(Stencil, Grid, int, const float*, float*);    \
    template __global__ void staged(Stencil, Grid, int, const float*, float*);   \
    template __global__ void rotating(Stencil, Grid, int, const float*, float*);

INSTANTIATE(Heat)
INSTANTIATE(Poisson)
INSTANTIATE(Varying)
