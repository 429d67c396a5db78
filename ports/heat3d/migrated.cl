// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: a913bcbda58b4759
// Three 3D stencils, each run by three kernels that fetch its neighbours in different ways.
//
// A field is nx by ny by nz points inside one layer of ghost points, which hold the boundary values.
// x is the fast axis. A block owns a tile of columns, one for each thread, and `chunk` planes of them.

// portproof: pointer plain_Poisson stencil_f is at byte 0 of stencil_plain
// portproof: pointer plain_Varying stencil_k is at byte 0 of stencil_plain
// portproof: pointer staged_Poisson stencil_f is at byte 0 of stencil_plain
// portproof: pointer staged_Varying stencil_k is at byte 0 of stencil_plain
// portproof: pointer rotating_Poisson stencil_f is at byte 0 of stencil_plain
// portproof: pointer rotating_Varying stencil_k is at byte 0 of stencil_plain
// portproof: may run in its CPU form

#define blockDim ((uint3)((uint)get_local_size(0), (uint)get_local_size(1), (uint)get_local_size(2)))
#define blockIdx ((uint3)((uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2)))
#define threadIdx ((uint3)((uint)get_local_id(0), (uint)get_local_id(1), (uint)get_local_id(2)))

// AMD's compiler allows a group only 256 work-items, unless it is told of more.
#ifdef __AMDGCN__
#define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, 1024)))
#endif

// Starts a kernel that has barriers. PoCL's search for values that the whole group shares makes mistakes,
// and it gives up at a branch like this one.
void cuda_start(void)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
    volatile int odd;
    volatile short even;
    if (get_local_id(0) & 1) odd = 0; else even = 0;
#endif
}

// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma("clang loop vectorize(disable)") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif

// A stencil gives the next value of point i, whose neighbours are u(dx, dy, dz).

typedef struct Heat {
    float c0, c1;
} Heat;

typedef struct Grid {
    int nx, ny, nz;
} Grid;

int Grid_at(const Grid* self, int x, int y, int z) { return (z * (self->ny + 2) + y) * (self->nx + 2) + x; }

typedef struct lambda {
    char unused;
} lambda;

float call_int(int dx, int dy, int dz, Grid* g, __global const float* restrict* u, int* i) { return (*u)[*i + Grid_at(g, dx, dy, dz)]; }

float Heat_call(const Heat* self, lambda u, Grid g, int i, Grid* g_, __global const float* restrict* u_, int* i_)
{
    return self->c0 * call_int(0, 0, 0, g_, u_, i_) + self->c1 * (call_int(-1, 0, 0, g_, u_, i_) + call_int(1, 0, 0, g_, u_, i_) + call_int(0, -1, 0, g_, u_, i_) + call_int(0, 1, 0, g_, u_, i_) + call_int(0, 0, -1, g_, u_, i_) + call_int(0, 0, 1, g_, u_, i_));
}

// Every neighbour comes from global memory.
__kernel void plain_Heat(Heat stencil, Grid g, int chunk, __global const float* restrict u, __global float* restrict next)
{
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    if (x > g.nx || y > g.ny) return;

    for (int z = first; z <= last; z++) {
        int i = Grid_at(&g, x, y, z);
        next[i] = Heat_call(&stencil, (lambda){0}, g, i, &g, &u, &i);
    }
}

// A Jacobi sweep of the 19-point scheme for -laplacian(u) = f, at a squared spacing of h2.
typedef struct Poisson {
    __global const float* f;
    float h2;
} Poisson;

// Poisson as the host passes it. Each of its pointers is a kernel parameter instead.
typedef struct Poisson_plain {
    ulong f; // Unused.
    float h2;
} Poisson_plain;

typedef struct lambda_2 {
    char unused;
} lambda_2;

float call_int_int_int_int(int dx, int dy, int dz, Grid* g, __global const float* restrict* u, int* i) { return (*u)[*i + Grid_at(g, dx, dy, dz)]; }

float Poisson_call(const Poisson* self, lambda_2 u, Grid g, int i, Grid* g_, __global const float* restrict* u_, int* i_)
{
    float faces = call_int_int_int_int(-1, 0, 0, g_, u_, i_) + call_int_int_int_int(1, 0, 0, g_, u_, i_) + call_int_int_int_int(0, -1, 0, g_, u_, i_) + call_int_int_int_int(0, 1, 0, g_, u_, i_) + call_int_int_int_int(0, 0, -1, g_, u_, i_) + call_int_int_int_int(0, 0, 1, g_, u_, i_);
    float edges = call_int_int_int_int(-1, -1, 0, g_, u_, i_) + call_int_int_int_int(1, -1, 0, g_, u_, i_) + call_int_int_int_int(-1, 1, 0, g_, u_, i_) + call_int_int_int_int(1, 1, 0, g_, u_, i_)
                + call_int_int_int_int(-1, 0, -1, g_, u_, i_) + call_int_int_int_int(1, 0, -1, g_, u_, i_) + call_int_int_int_int(-1, 0, 1, g_, u_, i_) + call_int_int_int_int(1, 0, 1, g_, u_, i_)
                + call_int_int_int_int(0, -1, -1, g_, u_, i_) + call_int_int_int_int(0, 1, -1, g_, u_, i_) + call_int_int_int_int(0, -1, 1, g_, u_, i_) + call_int_int_int_int(0, 1, 1, g_, u_, i_);
    return (2.0f * faces + edges + 6.0f * self->h2 * self->f[i]) * (1.0f / 24.0f);
}

// Every neighbour comes from global memory.
__kernel void plain_Poisson(Poisson_plain stencil_plain, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __global const float* stencil_f)
{
    Poisson stencil;
    stencil.f = stencil_f;
    stencil.h2 = stencil_plain.h2;
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    if (x > g.nx || y > g.ny) return;

    for (int z = first; z <= last; z++) {
        int i = Grid_at(&g, x, y, z);
        next[i] = Poisson_call(&stencil, (lambda_2){0}, g, i, &g, &u, &i);
    }
}

// u_t = div(k grad u), where a face has the mean k of its two points. rx is dt / dx^2, and so on.
typedef struct Varying {
    __global const float* k;
    float rx, ry, rz;
} Varying;

// Varying as the host passes it. Each of its pointers is a kernel parameter instead.
typedef struct Varying_plain {
    ulong k; // Unused.
    float rx;
    float ry;
    float rz;
} Varying_plain;

typedef struct lambda_3 {
    char unused;
} lambda_3;

typedef struct lambda_4 {
    const Varying* this_;
} lambda_4;

float call_int_2(int dx, int dy, int dz, Grid* g, __global const float* restrict* u, int* i) { return (*u)[*i + Grid_at(g, dx, dy, dz)]; }

float lambda_4_call(const lambda_4* self, int dx, int dy, int dz, Grid* g_, __global const float* restrict* u, int* i_, Grid* g, int* i) {
            return 0.5f * (self->this_->k[*i] + self->this_->k[*i + Grid_at(g, dx, dy, dz)]) * (call_int_2(dx, dy, dz, g_, u, i_) - call_int_2(0, 0, 0, g_, u, i_));
        }

float Varying_call(const Varying* self, lambda_3 u, Grid g, int i, Grid* g_, __global const float* restrict* u_, int* i_)
{
    lambda_4 inflow = {self};
    return call_int_2(0, 0, 0, g_, u_, i_) + self->rx * (lambda_4_call(&inflow, -1, 0, 0, g_, u_, i_, &g, &i) + lambda_4_call(&inflow, 1, 0, 0, g_, u_, i_, &g, &i)) + self->ry * (lambda_4_call(&inflow, 0, -1, 0, g_, u_, i_, &g, &i) + lambda_4_call(&inflow, 0, 1, 0, g_, u_, i_, &g, &i))
         + self->rz * (lambda_4_call(&inflow, 0, 0, -1, g_, u_, i_, &g, &i) + lambda_4_call(&inflow, 0, 0, 1, g_, u_, i_, &g, &i));
}

// Every neighbour comes from global memory.
__kernel void plain_Varying(Varying_plain stencil_plain, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __global const float* stencil_k)
{
    Varying stencil;
    stencil.k = stencil_k;
    stencil.rx = stencil_plain.rx;
    stencil.ry = stencil_plain.ry;
    stencil.rz = stencil_plain.rz;
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    if (x > g.nx || y > g.ny) return;

    for (int z = first; z <= last; z++) {
        int i = Grid_at(&g, x, y, z);
        next[i] = Varying_call(&stencil, (lambda_3){0}, g, i, &g, &u, &i);
    }
}

// The block copies its tile of plane z, and the points around it, to shared memory.
void stage(__local float* tile, Grid g, __global const float* restrict u, int z)
{
    int width = blockDim.x + 2, height = blockDim.y + 2;
    int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;
    for (int row = threadIdx.y; row < height && top + row <= g.ny + 1; row += blockDim.y)
        for (int column = threadIdx.x; column < width && left + column <= g.nx + 1; column += blockDim.x)
            tile[row * width + column] = u[Grid_at(&g, left + column, top + row, z)];
}

typedef struct lambda_5 {
    char unused;
} lambda_5;

float call_int_3(int dx, int dy, int dz, int* width, int* area, int* own, int* z, __local uint4* cuda_shared) {
                __local float* ring = (__local float*)cuda_shared;
                return ring[(*z + dz) % 3 * *area + *own + dy * *width + dx];
            }

float Heat_call_lambda_5_Grid_int(const Heat* self, lambda_5 u, Grid g, int i, int* width, int* area, int* own, int* z, __local uint4* cuda_shared)
{
    return self->c0 * call_int_3(0, 0, 0, width, area, own, z, cuda_shared) + self->c1 * (call_int_3(-1, 0, 0, width, area, own, z, cuda_shared) + call_int_3(1, 0, 0, width, area, own, z, cuda_shared) + call_int_3(0, -1, 0, width, area, own, z, cuda_shared) + call_int_3(0, 1, 0, width, area, own, z, cuda_shared) + call_int_3(0, 0, -1, width, area, own, z, cuda_shared) + call_int_3(0, 0, 1, width, area, own, z, cuda_shared));
}

// Every neighbour comes from a ring of three tiles in shared memory.
// The threads of a partial tile that have no point still help to stage, and reach every barrier.
__kernel void staged_Heat(Heat stencil, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __local uint4* cuda_shared)
{
    cuda_start();
    __local float* ring = (__local float*)cuda_shared;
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
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (x <= g.nx && y <= g.ny) {
            int i = Grid_at(&g, x, y, z);
            lambda_5 near = {0};
            next[i] = Heat_call_lambda_5_Grid_int(&stencil, near, g, i, &width, &area, &own, &z, cuda_shared);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

typedef struct lambda_6 {
    char unused;
} lambda_6;

float call_int_4(int dx, int dy, int dz, int* width, int* area, int* own, int* z, __local uint4* cuda_shared) {
                __local float* ring = (__local float*)cuda_shared;
                return ring[(*z + dz) % 3 * *area + *own + dy * *width + dx];
            }

float Poisson_call_lambda_6_Grid_int(const Poisson* self, lambda_6 u, Grid g, int i, int* width, int* area, int* own, int* z, __local uint4* cuda_shared)
{
    float faces = call_int_4(-1, 0, 0, width, area, own, z, cuda_shared) + call_int_4(1, 0, 0, width, area, own, z, cuda_shared) + call_int_4(0, -1, 0, width, area, own, z, cuda_shared) + call_int_4(0, 1, 0, width, area, own, z, cuda_shared) + call_int_4(0, 0, -1, width, area, own, z, cuda_shared) + call_int_4(0, 0, 1, width, area, own, z, cuda_shared);
    float edges = call_int_4(-1, -1, 0, width, area, own, z, cuda_shared) + call_int_4(1, -1, 0, width, area, own, z, cuda_shared) + call_int_4(-1, 1, 0, width, area, own, z, cuda_shared) + call_int_4(1, 1, 0, width, area, own, z, cuda_shared)
                + call_int_4(-1, 0, -1, width, area, own, z, cuda_shared) + call_int_4(1, 0, -1, width, area, own, z, cuda_shared) + call_int_4(-1, 0, 1, width, area, own, z, cuda_shared) + call_int_4(1, 0, 1, width, area, own, z, cuda_shared)
                + call_int_4(0, -1, -1, width, area, own, z, cuda_shared) + call_int_4(0, 1, -1, width, area, own, z, cuda_shared) + call_int_4(0, -1, 1, width, area, own, z, cuda_shared) + call_int_4(0, 1, 1, width, area, own, z, cuda_shared);
    return (2.0f * faces + edges + 6.0f * self->h2 * self->f[i]) * (1.0f / 24.0f);
}

// Every neighbour comes from a ring of three tiles in shared memory.
// The threads of a partial tile that have no point still help to stage, and reach every barrier.
__kernel void staged_Poisson(Poisson_plain stencil_plain, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __local uint4* cuda_shared, __global const float* stencil_f)
{
    Poisson stencil;
    stencil.f = stencil_f;
    stencil.h2 = stencil_plain.h2;
    cuda_start();
    __local float* ring = (__local float*)cuda_shared;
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
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (x <= g.nx && y <= g.ny) {
            int i = Grid_at(&g, x, y, z);
            lambda_6 near = {0};
            next[i] = Poisson_call_lambda_6_Grid_int(&stencil, near, g, i, &width, &area, &own, &z, cuda_shared);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

typedef struct lambda_7 {
    char unused;
} lambda_7;

typedef struct lambda_8 {
    const Varying* this_;
} lambda_8;

float call_int_5(int dx, int dy, int dz, int* width, int* area, int* own, int* z, __local uint4* cuda_shared) {
                __local float* ring = (__local float*)cuda_shared;
                return ring[(*z + dz) % 3 * *area + *own + dy * *width + dx];
            }

float lambda_8_call(const lambda_8* self, int dx, int dy, int dz, int* width, int* area, int* own, int* z, Grid* g, int* i, __local uint4* cuda_shared) {
            return 0.5f * (self->this_->k[*i] + self->this_->k[*i + Grid_at(g, dx, dy, dz)]) * (call_int_5(dx, dy, dz, width, area, own, z, cuda_shared) - call_int_5(0, 0, 0, width, area, own, z, cuda_shared));
        }

float Varying_call_lambda_7_Grid_int(const Varying* self, lambda_7 u, Grid g, int i, int* width, int* area, int* own, int* z, __local uint4* cuda_shared)
{
    lambda_8 inflow = {self};
    return call_int_5(0, 0, 0, width, area, own, z, cuda_shared) + self->rx * (lambda_8_call(&inflow, -1, 0, 0, width, area, own, z, &g, &i, cuda_shared) + lambda_8_call(&inflow, 1, 0, 0, width, area, own, z, &g, &i, cuda_shared)) + self->ry * (lambda_8_call(&inflow, 0, -1, 0, width, area, own, z, &g, &i, cuda_shared) + lambda_8_call(&inflow, 0, 1, 0, width, area, own, z, &g, &i, cuda_shared))
         + self->rz * (lambda_8_call(&inflow, 0, 0, -1, width, area, own, z, &g, &i, cuda_shared) + lambda_8_call(&inflow, 0, 0, 1, width, area, own, z, &g, &i, cuda_shared));
}

// Every neighbour comes from a ring of three tiles in shared memory.
// The threads of a partial tile that have no point still help to stage, and reach every barrier.
__kernel void staged_Varying(Varying_plain stencil_plain, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __local uint4* cuda_shared, __global const float* stencil_k)
{
    Varying stencil;
    stencil.k = stencil_k;
    stencil.rx = stencil_plain.rx;
    stencil.ry = stencil_plain.ry;
    stencil.rz = stencil_plain.rz;
    cuda_start();
    __local float* ring = (__local float*)cuda_shared;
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
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (x <= g.nx && y <= g.ny) {
            int i = Grid_at(&g, x, y, z);
            lambda_7 near = {0};
            next[i] = Varying_call_lambda_7_Grid_int(&stencil, near, g, i, &width, &area, &own, &z, cuda_shared);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

typedef struct lambda_9 {
    char unused;
} lambda_9;

float call_int_6(int dx, int dy, int dz, float(*window)[3][3]) { return window[1 + dz][1 + dy][1 + dx]; }

float Heat_call_lambda_9_Grid_int(const Heat* self, lambda_9 u, Grid g, int i, float(*window)[3][3])
{
    return self->c0 * call_int_6(0, 0, 0, window) + self->c1 * (call_int_6(-1, 0, 0, window) + call_int_6(1, 0, 0, window) + call_int_6(0, -1, 0, window) + call_int_6(0, 1, 0, window) + call_int_6(0, 0, -1, window) + call_int_6(0, 0, 1, window));
}

// Each plane passes through one tile in shared memory. A thread takes its neighbours in that plane, and they rotate
// through registers as those above, beside and below its point. The compiler drops any that the stencil never reads.
__kernel void rotating_Heat(Heat stencil, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __local uint4* cuda_shared)
{
    cuda_start();
    __local float* tile = (__local float*)cuda_shared;
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    int width = blockDim.x + 2;

    float window[3][3][3] = {{{0}}};
    for (int z = first - 2; z <= last; z++) {
        stage(tile, g, u, z + 1);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (x <= g.nx && y <= g.ny) {
#pragma unroll
            for (int n = 0; n < 9; n++) {
                int row = n / 3, column = n % 3;
                window[0][row][column] = window[1][row][column];
                window[1][row][column] = window[2][row][column];
                window[2][row][column] = tile[(threadIdx.y + row) * width + threadIdx.x + column];
            }
            if (z >= first) {
                int i = Grid_at(&g, x, y, z);
                next[i] = Heat_call_lambda_9_Grid_int(&stencil, (lambda_9){0}, g, i, window);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

typedef struct lambda_10 {
    char unused;
} lambda_10;

float call_int_7(int dx, int dy, int dz, float(*window)[3][3]) { return window[1 + dz][1 + dy][1 + dx]; }

float Poisson_call_lambda_10_Grid_int(const Poisson* self, lambda_10 u, Grid g, int i, float(*window)[3][3])
{
    float faces = call_int_7(-1, 0, 0, window) + call_int_7(1, 0, 0, window) + call_int_7(0, -1, 0, window) + call_int_7(0, 1, 0, window) + call_int_7(0, 0, -1, window) + call_int_7(0, 0, 1, window);
    float edges = call_int_7(-1, -1, 0, window) + call_int_7(1, -1, 0, window) + call_int_7(-1, 1, 0, window) + call_int_7(1, 1, 0, window)
                + call_int_7(-1, 0, -1, window) + call_int_7(1, 0, -1, window) + call_int_7(-1, 0, 1, window) + call_int_7(1, 0, 1, window)
                + call_int_7(0, -1, -1, window) + call_int_7(0, 1, -1, window) + call_int_7(0, -1, 1, window) + call_int_7(0, 1, 1, window);
    return (2.0f * faces + edges + 6.0f * self->h2 * self->f[i]) * (1.0f / 24.0f);
}

// Each plane passes through one tile in shared memory. A thread takes its neighbours in that plane, and they rotate
// through registers as those above, beside and below its point. The compiler drops any that the stencil never reads.
__kernel void rotating_Poisson(Poisson_plain stencil_plain, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __local uint4* cuda_shared, __global const float* stencil_f)
{
    Poisson stencil;
    stencil.f = stencil_f;
    stencil.h2 = stencil_plain.h2;
    cuda_start();
    __local float* tile = (__local float*)cuda_shared;
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    int width = blockDim.x + 2;

    float window[3][3][3] = {{{0}}};
    for (int z = first - 2; z <= last; z++) {
        stage(tile, g, u, z + 1);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (x <= g.nx && y <= g.ny) {
#pragma unroll
            for (int n = 0; n < 9; n++) {
                int row = n / 3, column = n % 3;
                window[0][row][column] = window[1][row][column];
                window[1][row][column] = window[2][row][column];
                window[2][row][column] = tile[(threadIdx.y + row) * width + threadIdx.x + column];
            }
            if (z >= first) {
                int i = Grid_at(&g, x, y, z);
                next[i] = Poisson_call_lambda_10_Grid_int(&stencil, (lambda_10){0}, g, i, window);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

typedef struct lambda_11 {
    char unused;
} lambda_11;

typedef struct lambda_12 {
    const Varying* this_;
} lambda_12;

float call_int_8(int dx, int dy, int dz, float(*window)[3][3]) { return window[1 + dz][1 + dy][1 + dx]; }

float lambda_12_call(const lambda_12* self, int dx, int dy, int dz, float(*window)[3][3], Grid* g, int* i) {
            return 0.5f * (self->this_->k[*i] + self->this_->k[*i + Grid_at(g, dx, dy, dz)]) * (call_int_8(dx, dy, dz, window) - call_int_8(0, 0, 0, window));
        }

float Varying_call_lambda_11_Grid_int(const Varying* self, lambda_11 u, Grid g, int i, float(*window)[3][3])
{
    lambda_12 inflow = {self};
    return call_int_8(0, 0, 0, window) + self->rx * (lambda_12_call(&inflow, -1, 0, 0, window, &g, &i) + lambda_12_call(&inflow, 1, 0, 0, window, &g, &i)) + self->ry * (lambda_12_call(&inflow, 0, -1, 0, window, &g, &i) + lambda_12_call(&inflow, 0, 1, 0, window, &g, &i))
         + self->rz * (lambda_12_call(&inflow, 0, 0, -1, window, &g, &i) + lambda_12_call(&inflow, 0, 0, 1, window, &g, &i));
}

// Each plane passes through one tile in shared memory. A thread takes its neighbours in that plane, and they rotate
// through registers as those above, beside and below its point. The compiler drops any that the stencil never reads.
__kernel void rotating_Varying(Varying_plain stencil_plain, Grid g, int chunk, __global const float* restrict u, __global float* restrict next, __local uint4* cuda_shared, __global const float* stencil_k)
{
    Varying stencil;
    stencil.k = stencil_k;
    stencil.rx = stencil_plain.rx;
    stencil.ry = stencil_plain.ry;
    stencil.rz = stencil_plain.rz;
    cuda_start();
    __local float* tile = (__local float*)cuda_shared;
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int first = 1 + blockIdx.z * chunk;
    int last = min(first + chunk - 1, g.nz);
    int width = blockDim.x + 2;

    float window[3][3][3] = {{{0}}};
    for (int z = first - 2; z <= last; z++) {
        stage(tile, g, u, z + 1);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (x <= g.nx && y <= g.ny) {
#pragma unroll
            for (int n = 0; n < 9; n++) {
                int row = n / 3, column = n % 3;
                window[0][row][column] = window[1][row][column];
                window[1][row][column] = window[2][row][column];
                window[2][row][column] = tile[(threadIdx.y + row) * width + threadIdx.x + column];
            }
            if (z >= first) {
                int i = Grid_at(&g, x, y, z);
                next[i] = Varying_call_lambda_11_Grid_int(&stencil, (lambda_11){0}, g, i, window);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}
