// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: 09dfb8b2080846c0
// Scattering by a dielectric body: the time-domain volume integral equation eps E = E0 + curl curl A, marched on in time.
// A is the retarded potential of (eps - 1) E. The cell size, the time step and the speed of light are 1.

// portproof: may run in its CPU form

#ifndef cl_khr_fp64
#error "this port needs double precision"
#endif
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define blockDim ((uint3)((uint)get_local_size(0), (uint)get_local_size(1), (uint)get_local_size(2)))
#define blockIdx ((uint3)((uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2)))
#define threadIdx ((uint3)((uint)get_local_id(0), (uint)get_local_id(1), (uint)get_local_id(2)))
// Threads that differ only along yz would repeat an update, which a warp that runs in step makes once.
#define cuda_once_along_yz() if (get_local_id(1) | get_local_id(2)) return

// AMD's compiler allows a group only 256 work-items, unless it is told of more.
#ifdef __AMDGCN__
#define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, 1024)))
#endif

// NVIDIA's compiler takes PTX, which is faster and means the same. Cards before Pascal need -DPORTPROOF_PTX=0.
#if defined(__NV_CL_C_VERSION) && !defined(PORTPROOF_PTX)
#define PORTPROOF_PTX 1
#endif

// The GPU's conversion, which clamps and has a fixed answer for NaN.
int cuda_double2int_rz(double x)
{
#if PORTPROOF_PTX
    int whole;
    asm("cvt.rzi.s32.f64 %0, %1;" : "=r"(whole) : "d"(x));
    return whole;
#else
    return isnan(x) ? INT_MIN : x <= (double)INT_MIN ? INT_MIN : x >= (double)INT_MAX ? INT_MAX : (int)x;
#endif
}

// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma("clang loop vectorize(disable)") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif

// A unit cube's potential at its own centre: (3 ln(2 + sqrt 3) - pi / 2) / (4 pi).
#define SELF_TERM 0.18940053870923704
#define FOUR_PI 12.566370614359172

// The first `sources` cells are the body. The other observers are their face and edge neighbours.
typedef struct Mesh {
    int sources;
    int observers;
    int side;  // of the cubic grid that holds A; cells are given by their place in it
    int depth; // the past steps that each source keeps
    double eps;
} Mesh;

typedef struct cuda_int3 {
    int x;
    int y;
    int z;
} cuda_int3;

typedef struct cuda_double3 {
    double x;
    double y;
    double z;
} cuda_double3;

// Where a source keeps its field of `ago` steps before the present one, whose slot is `head`.
int Mesh_slot(const Mesh* self, int source, int head, int ago)
{
    return source * self->depth + (ago > head ? head - ago + self->depth : head - ago);
}

cuda_double3 multiply_double(double s, cuda_double3 a) { return (cuda_double3){s * a.x, s * a.y, s * a.z}; }

cuda_double3 add_double3(cuda_double3 a, cuda_double3 b) { return (cuda_double3){a.x + b.x, a.y + b.y, a.z + b.z}; }

// The potential at each observer from every other source. No two cells are nearer than 1, so it needs only the past.
__kernel void retarded_sum(Mesh mesh, __global const cuda_int3* restrict cells, __global const cuda_double3* restrict past,
                             __global cuda_double3* retarded, int head)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.observers) return;
    const cuda_int3 here = cells[i];

    cuda_double3 sum = (cuda_double3){0.0, 0.0, 0.0};
    for (int j = 0; j < mesh.sources; ++j) {
        if (j == i) continue;
        int dx = here.x - cells[j].x, dy = here.y - cells[j].y, dz = here.z - cells[j].z;
        double distance_ = sqrt((double)(dx * dx + dy * dy + dz * dz));
        int delay = cuda_double2int_rz(distance_);
        double fraction = distance_ - delay;
        cuda_double3 later = past[Mesh_slot(&mesh, j, head, delay)], earlier = past[Mesh_slot(&mesh, j, head, delay + 1)];
        sum = add_double3(sum, multiply_double(1.0 / distance_, (add_double3(multiply_double((1.0 - fraction), later), multiply_double(fraction, earlier)))));
    }
    retarded[i] = multiply_double((mesh.eps - 1.0) / FOUR_PI, sum);
}

cuda_double3 subtract_double3(cuda_double3 a, cuda_double3 b) { return (cuda_double3){a.x - b.x, a.y - b.y, a.z - b.z}; }

__kernel void predict(Mesh mesh, __global const cuda_double3* past, __global cuda_double3* field, int head)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < mesh.sources) field[i] = subtract_double3(multiply_double(2.0, past[Mesh_slot(&mesh, i, head, 1)]), past[Mesh_slot(&mesh, i, head, 2)]);
}

int Mesh_index(const Mesh* self, cuda_int3 cell) { return (cell.z * self->side + cell.y) * self->side + cell.x; }

// Puts A on the grid: the retarded sum, and each source's own present field.
__kernel void add_self_term(Mesh mesh, __global const cuda_int3* cells, __global const cuda_double3* retarded, __global const cuda_double3* field,
                              __global cuda_double3* potential)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.observers) return;
    cuda_double3 a = retarded[i];
    if (i < mesh.sources) a = add_double3(a, multiply_double(SELF_TERM * (mesh.eps - 1.0), field[i]));
    potential[Mesh_index(&mesh, cells[i])] = a;
}

// Central differences about `a`, along axes with the strides `s` and `t`.
cuda_double3 second_difference(__global const cuda_double3* a, int s) { return add_double3(subtract_double3(a[s], multiply_double(2.0, a[0])), a[-s]); }

cuda_double3 mixed_difference(__global const cuda_double3* a, int s, int t) { return multiply_double(0.25, (add_double3(subtract_double3(subtract_double3(a[s + t], a[s - t]), a[t - s]), a[-s - t]))); }

// The incident wave is polarised along x and travels along z. `pulse[z]` is its present value in plane z.
__kernel void update_field(Mesh mesh, __global const cuda_int3* cells, __global const cuda_double3* potential, __global const double* pulse, __global cuda_double3* field)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.sources) return;
    __global const cuda_double3* a = potential + Mesh_index(&mesh, cells[i]);
    const int row = mesh.side, plane = mesh.side * mesh.side;

    cuda_double3 xx = second_difference(a, 1), yy = second_difference(a, row), zz = second_difference(a, plane);
    cuda_double3 xy = mixed_difference(a, 1, row), xz = mixed_difference(a, 1, plane), yz = mixed_difference(a, row, plane);
    cuda_double3 curl_curl = (cuda_double3){xy.y + xz.z - yy.x - zz.x, xy.x + yz.z - xx.y - zz.y, xz.x + yz.y - xx.z - yy.z};
    field[i] = multiply_double(1.0 / mesh.eps, (add_double3((cuda_double3){pulse[cells[i].z], 0.0, 0.0}, curl_curl)));
}

// Stores the new field, and smooths the step before it. `*trace` gets that step's E_x at the source `probe`.
__kernel void correct(Mesh mesh, __global const cuda_double3* field, __global cuda_double3* past, int head, int probe, __global double* trace)
{
    cuda_once_along_yz();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.sources) return;
    __global cuda_double3* previous = &past[Mesh_slot(&mesh, i, head, 1)];
    *previous = add_double3(multiply_double(0.5, (*previous)), multiply_double(0.25, (add_double3(field[i], past[Mesh_slot(&mesh, i, head, 2)]))));
    past[Mesh_slot(&mesh, i, head, 0)] = field[i];
    if (i == probe) *trace = previous->x;
}
