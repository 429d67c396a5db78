// A layer for OpenCL's loader that makes PoCL report, and keep to, the limits of a GPU of AMD's or Intel's.
// STAND_IN is `amd` or `intel`. With STAND_IN_WATCHDOG, waiting for a launch fails as Intel's driver ends a long one.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct _cl_icd_dispatch own;
static const struct _cl_icd_dispatch* next;
static int has_launched;

static int is_amd(void) { return strcmp(getenv("STAND_IN"), "amd") == 0; }
static size_t parameter_bytes(void) { return is_amd() ? 1024 : 2048; }

static cl_int answer(const void* value, size_t bytes, void* to, size_t* size)
{
    if (to) memcpy(to, value, bytes);
    if (size) *size = bytes;
    return CL_SUCCESS;
}
#define ANSWER(Type, value) answer(&(Type){value}, sizeof(Type), to, size)

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void* to, size_t* size)
{
    if (name == CL_PLATFORM_NAME) return answer("Stand-in", sizeof "Stand-in", to, size);
    return next->clGetPlatformInfo(platform, name, room, to, size);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void* to, size_t* size)
{
    if (name == CL_DEVICE_TYPE) return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) return ANSWER(size_t, 256);
    if (name == CL_DEVICE_MAX_PARAMETER_SIZE) return ANSWER(size_t, parameter_bytes());
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && !is_amd()) return ANSWER(cl_device_fp_config, CL_FP_DENORM | CL_FP_INF_NAN);
    return next->clGetDeviceInfo(device, name, room, to, size);
}

// AMD's driver allows more than the device's figure to a kernel that asks for it.
static size_t most_threads(cl_kernel kernel)
{
    static char source[1 << 20];
    cl_program program;
    next->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    return is_amd() && (strstr(source, "amdgpu_flat_work_group_size(1, 1024)") || strstr(source, "reqd_work_group_size")) ? 1024 : 256;
}

static cl_int kernel_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room, void* to, size_t* size)
{
    if (name == CL_KERNEL_WORK_GROUP_SIZE) return ANSWER(size_t, most_threads(kernel));
    return next->clGetKernelWorkGroupInfo(kernel, device, name, room, to, size);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void* value)
{
    return value && bytes > parameter_bytes() ? CL_INVALID_ARG_SIZE : next->clSetKernelArg(kernel, index, bytes, value);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset, const size_t* global,
                     const size_t* local, cl_uint waits, const cl_event* events, cl_event* event)
{
    if (is_amd() && global[0] > CL_UINT_MAX) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (local && axes == 3 && local[0] * local[1] * local[2] > most_threads(kernel)) return CL_INVALID_WORK_GROUP_SIZE;
    has_launched = 1;
    return next->clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, events, event);
}

static cl_int finish(cl_command_queue queue)
{
    if (!getenv("STAND_IN_WATCHDOG") || !has_launched) return next->clFinish(queue);
    has_launched = 0;
    usleep(2100000);
    return CL_OUT_OF_RESOURCES;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* to, size_t* size)
{
    return name == CL_LAYER_API_VERSION ? ANSWER(cl_layer_api_version, CL_LAYER_API_VERSION_100) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const struct _cl_icd_dispatch* target, cl_uint* own_entries, const struct _cl_icd_dispatch** table)
{
    next = target;
    own.clGetPlatformInfo = platform_info;
    own.clGetDeviceInfo = device_info;
    own.clGetKernelWorkGroupInfo = kernel_info;
    own.clSetKernelArg = set_argument;
    own.clEnqueueNDRangeKernel = launch;
    own.clFinish = finish;
    *table = &own;
    *own_entries = sizeof own / sizeof(void*);
    return CL_SUCCESS;
}
