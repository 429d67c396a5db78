// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: 4f8fbbca9a9eae6c
// 2D acoustic reverse time migration: u_tt = v^2 (u_xx + u_zz), leapfrog in time.
//
// A field is the model with its border, nxe by nze cells. z is the fast axis, and thread x walks it.
// Each run along z is padded with zeros to `pitch`, a multiple of the block's width, so that a warp's
// loads are coalesced and aligned, and no thread falls off its end. p is the current field; q holds the
// previous one and receives the next. ORDER is 2, 4, 6 or 8.

// portproof: may run in its CPU form

#define blockDim ((uint3)((uint)get_local_size(0), (uint)get_local_size(1), (uint)get_local_size(2)))
#define blockIdx ((uint3)((uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2)))
#define threadIdx ((uint3)((uint)get_local_id(0), (uint)get_local_id(1), (uint)get_local_id(2)))
// Threads that differ only along yz would repeat an update, which a warp that runs in step makes once.
#define cuda_once_along_yz() if (get_local_id(1) | get_local_id(2)) return
// Threads that differ only along z would repeat an update, which a warp that runs in step makes once.
#define cuda_once_along_z() if (get_local_id(2)) return

// AMD's compiler allows a group only 256 work-items, unless it is told of more.
#ifdef __AMDGCN__
#define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, 1024)))
#endif

// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma("clang loop vectorize(disable)") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif

#ifndef ORDER
#define ORDER 8
#endif
#define RADIUS (ORDER / 2)

// Second-derivative weights from offset -RADIUS upward, already divided by the squared spacing.
typedef struct Weights {
    float z[9];
    float x[9];
} Weights;

__kernel void laplacian(__global const float* restrict p, __global float* restrict lap, Weights w, int nxe, int nze,
                          int pitch)
{
    int iz = blockIdx.x * blockDim.x + threadIdx.x;
    int ix = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= nxe) return;
    int i = ix * pitch + iz;

    float along_z = 0.0f;
    float along_x = 0.0f;
    if (ix >= RADIUS && ix < nxe - RADIUS) {
#pragma unroll
        for (int k = 0; k <= ORDER; k++) {
            along_z += w.z[k] * p[i + k - RADIUS];
            along_x += w.x[k] * p[i + (k - RADIUS) * pitch];
        }
    }
    // Near either end of z the sum has strayed into the next run of cells, and is dropped.
    lap[i] = iz >= RADIUS && iz < nze - RADIUS ? along_z + along_x : 0.0f;
}

// v2 is the squared velocity, and dt2 the squared time step.
__kernel void time_step(__global const float* restrict p, __global float* restrict q, __global const float* restrict v2,
                          __global const float* restrict lap, float dt2, int nxe, int pitch)
{
    cuda_once_along_z();
    int iz = blockIdx.x * blockDim.x + threadIdx.x;
    int ix = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= nxe) return;
    int i = ix * pitch + iz;

    q[i] = 2.0f * p[i] - q[i] + v2[i] * dt2 * lap[i];
}

// Damps the first `rows` rows of both fields: the top strip when migrating, all of them when modelling.
// The gains are 1 inside the model.
__kernel void taper(__global float* restrict p, __global float* restrict q, __global const float* restrict gain_z,
                      __global const float* restrict gain_x, int rows, int nxe, int pitch)
{
    cuda_once_along_z();
    int iz = blockIdx.x * blockDim.x + threadIdx.x;
    int ix = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= nxe) return;
    int i = ix * pitch + iz;

    float gz = gain_z[iz];
    float gx = gain_x[ix];
    p[i] = iz < rows ? p[i] * gz * gx : p[i];
    q[i] = iz < rows ? q[i] * gz * gx : q[i];
}

// Launched as one block.
__kernel void add_source(__global float* q, int cell, float amplitude)
{
    cuda_once_along_z();
    if (threadIdx.x == 0 && threadIdx.y == 0) q[cell] += amplitude;
}

// Traces are [nx][nt]. The receivers lie along one row, from `first_cell`.
__kernel void inject(__global float* restrict q, __global const float* restrict traces, int first_cell, int sample,
                       int nx, int pitch, int nt)
{
    cuda_once_along_yz();
    int ix = blockIdx.x * blockDim.x + threadIdx.x;
    if (ix >= nx) return;

    q[first_cell + ix * pitch] += traces[ix * nt + sample];
}

// Zero-lag cross-correlation over the model without its border. The image is [nx][nz].
__kernel void correlate(__global float* restrict image, __global const float* restrict source,
                          __global const float* restrict receiver, int nx, int nz, int nxb, int nzb, int pitch)
{
    cuda_once_along_z();
    int iz = blockIdx.x * blockDim.x + threadIdx.x;
    int ix = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= nx || iz >= nz) return;
    int i = (ix + nxb) * pitch + iz + nzb;

    image[ix * nz + iz] += source[i] * receiver[i];
}

// Forward modelling: the receivers take one sample of the current field.
__kernel void record(__global float* restrict traces, __global const float* restrict p, int first_cell, int sample,
                       int nx, int pitch, int nt)
{
    int ix = blockIdx.x * blockDim.x + threadIdx.x;
    if (ix >= nx) return;

    traces[ix * nt + sample] = p[first_cell + ix * pitch];
}

// The 5-point Laplacian of the image, which removes its long wavelengths. The edge is zero.
__kernel void filter_image(__global float* restrict filtered, __global const float* restrict image, float per_dx2,
                             float per_dz2, int nx, int nz)
{
    int iz = blockIdx.x * blockDim.x + threadIdx.x;
    int ix = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= nx || iz >= nz) return;
    int i = ix * nz + iz;

    float value = 0.0f;
    if (ix > 0 && ix < nx - 1 && iz > 0 && iz < nz - 1) {
        float along_z = image[i - 1] - 2.0f * image[i] + image[i + 1];
        float along_x = image[i - nz] - 2.0f * image[i] + image[i + nz];
        value = along_z * per_dz2 + along_x * per_dx2;
    }
    filtered[i] = value;
}
