/* Launch functions for ${file}, written by `portproof migrate --header`. It is C99 and C++.
 *
 * Build ${file} with PORTPROOF_BUILD_OPTIONS, call ${prefix}_create once, then launch. Each function returns
 * an OpenCL error code. A launch is queued, as in CUDA. One thread at a time may use a module.
 * The pointers inside a struct parameter are ignored; give their buffers after the other parameters. */
#ifndef PORTPROOF_HEADER_${prefix}
#define PORTPROOF_HEADER_${prefix}

#include <stddef.h>
#include <string.h>
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#ifndef PORTPROOF_COMMON
#define PORTPROOF_COMMON
/* With these, divisions and square roots are rounded correctly, as they are by nvcc. */
#define PORTPROOF_BUILD_OPTIONS "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt"

/* As CUDA's dim3: a grid counts blocks, and a block counts threads. */
typedef struct { cl_uint x, y, z; } portproof_dim3;

static inline portproof_dim3 portproof_dim(cl_uint x, cl_uint y, cl_uint z)
{
    portproof_dim3 size = {x, y, z};
    return size;
}

static inline cl_int portproof_enqueue(cl_command_queue queue, cl_kernel kernel, portproof_dim3 grid, portproof_dim3 block)
{
    size_t local[3] = {block.x, block.y, block.z};
    size_t global[3] = {local[0] * grid.x, local[1] * grid.y, local[2] * grid.z};
    if (!global[0] || !global[1] || !global[2]) return CL_INVALID_GLOBAL_WORK_SIZE;
    return clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, local, 0, NULL, NULL);
}
#endif

#ifndef PORTPROOF_VARIABLES
#define PORTPROOF_VARIABLES
static inline cl_int portproof_zeros(cl_command_queue queue, size_t bytes, cl_mem* buffer)
{
    const cl_uchar zero = 0;
    cl_context context;
    cl_int error = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    if (!error) *buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    if (!error) error = clEnqueueFillBuffer(queue, *buffer, &zero, 1, 0, bytes, 0, NULL, NULL);
    return error ? error : clFinish(queue);
}
#endif

#ifndef PORTPROOF_POINTERS
#define PORTPROOF_POINTERS
#if CL_TARGET_OPENCL_VERSION >= 200
/* A launch function with `launch_at` in its name takes addresses in memory from clSVMAlloc, at any offset. */
static inline cl_int portproof_set_address(cl_kernel kernel, cl_uint index, const void* address)
{
    return address ? clSetKernelArgSVMPointer(kernel, index, address) : clSetKernelArg(kernel, index, sizeof(cl_mem), NULL);
}
#endif /* OpenCL 2.0 */
#endif

#ifndef PORTPROOF_TEXTURES
#define PORTPROOF_TEXTURES
/* A texture or surface: a buffer of texels, and what CUDA's descriptors say of them. */
typedef struct {
    cl_mem texels;
    cl_int width, height, depth, pitch;          /* In texels. `depth` also counts layers. 0 is 1, or the width for `pitch`. */
    cl_uchar kind, channel_bytes, channels;      /* `kind` is a cudaChannelFormatKind: 0 signed, 1 unsigned, 2 float. */
    cl_uchar address_modes[3];                   /* Each is a cudaTextureAddressMode: 0 wrap, 1 clamp, 2 mirror, 3 border. */
    cl_uchar filters, normalized_coords, normalized_reads;
} portproof_texture;

/* All of a texture but its texels, as a kernel takes it. */
static inline void portproof_describe(portproof_texture texture, cl_uchar bytes[40])
{
    const cl_int extents[4] = {texture.width, texture.height ? texture.height : 1, texture.depth ? texture.depth : 1,
                               texture.pitch ? texture.pitch : texture.width};
    const cl_uchar modes[9] = {texture.kind, texture.channel_bytes, texture.channels,
                               texture.address_modes[0], texture.address_modes[1], texture.address_modes[2],
                               texture.filters, texture.normalized_coords, texture.normalized_reads};
    memset(bytes, 0, 40);
    memcpy(bytes + 8, extents, sizeof extents);
    memcpy(bytes + 24, modes, sizeof modes);
}

static inline cl_int portproof_set_texture(cl_kernel kernel, cl_uint index, portproof_texture texture)
{
    cl_uchar bytes[40];
    portproof_describe(texture, bytes);
    return clSetKernelArg(kernel, index, sizeof bytes, bytes);
}
#endif

/* Read or write a `variable_` buffer where CUDA has cudaMemcpyFromSymbol or cudaMemcpyToSymbol.
 * Where CUDA copies a pointer to a variable, set its `pointer_` field to a buffer, which stays yours to release. */
typedef struct {
${fields}} ${prefix}_module;

static inline void ${prefix}_release(${prefix}_module* module)
{
${releases}    memset(module, 0, sizeof *module);
}

/* Makes the kernels and the variables, with their first values. After an error nothing is left to release. */
static inline cl_int ${prefix}_create(${prefix}_module* module, cl_command_queue queue, cl_program program)
{
    cl_int error = CL_SUCCESS;
    memset(module, 0, sizeof *module);
${creations}    if (!error) error = clFinish(queue);
    if (error) ${prefix}_release(module);
    return error;
}
${launchers}
#endif
