/* An application of the two ports. It is both C99 and C++11. */
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <stdio.h>
#include <stdlib.h>

#include "2d-fill.h"
#include "wave.h"

#define CHECK(condition) \
    if (!(condition)) { printf("line %d: %s\n", __LINE__, #condition); exit(1); }
#define OK(call) CHECK((call) == CL_SUCCESS)

struct Medium { int cells; double gain; };
struct Trace { short step; const float* samples[2]; };
struct Taper { const float* gains; int shift; };

static cl_program build(cl_context context, const char* path)
{
    static char text[1 << 16];
    const char* source = text;
    FILE* file = fopen(path, "r");
    CHECK(file);
    size_t length = fread(text, 1, sizeof text, file);
    fclose(file);
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
    OK(clBuildProgram(program, 0, NULL, PORTPROOF_BUILD_OPTIONS, NULL, NULL));
    return program;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, 48 * 4, NULL, NULL);
    cl_program wave_program = build(context, "wave.cl"), fill_program = build(context, "2d-fill.cl");

    wave_module wave;
    CHECK(wave_create(&wave, queue, fill_program) == CL_INVALID_KERNEL_NAME);
    OK(wave_create(&wave, queue, wave_program));
    const float weights[2] = {2, 1};
    OK(clEnqueueWriteBuffer(queue, wave.variable_weights, CL_TRUE, 0, sizeof weights, weights, 0, NULL, NULL));
    const struct Medium medium = {24, 0.5};
    const cl_float2 shift = {{0, 0.25f}};
    const portproof_dim3 one = portproof_dim(1, 1, 1), grid = portproof_dim(3, 1, 1), block = portproof_dim(8, 1, 1);
    for (int negate = 0; negate < 2; ++negate) {
        float values[24];
        OK(wave_launch_step(&wave, queue, grid, block, 8 * sizeof(float), out, &medium, shift, negate, (cl_long)5 << 32, -3));
        OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
        for (int i = 0; i < 24; ++i) CHECK(values[i] == (negate ? -1 : 1) * ((i ^ 7) + 2.75f));
    }
    int launches;
    OK(clEnqueueReadBuffer(queue, wave.variable_launches, CL_TRUE, 0, sizeof launches, &launches, 0, NULL, NULL));
    CHECK(launches == 42);
    const cl_uint2 pair = {{1, 2}};
    OK(wave_launch_idle(&wave, queue, one, one, 0, 1, 2, pair));
    CHECK(wave_launch_idle(&wave, queue, portproof_dim(0, 1, 1), one, 0, 1, 2, pair) == CL_INVALID_GLOBAL_WORK_SIZE);
    CHECK(wave_launch_idle(&wave, queue, one, portproof_dim(1 << 20, 1, 1), 0, 1, 2, pair) != CL_SUCCESS);

    float ramp[8] = {0, 1, 2, 3, 4, 5, 6, 7}, sums[4];
    cl_mem samples = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ramp, ramp, NULL);
    const struct Trace trace = {2, {NULL, NULL}};
    const struct Taper taper = {NULL, 3};
    OK(clEnqueueWriteBuffer(queue, wave.variable_taper, CL_TRUE, 0, sizeof taper, &taper, 0, NULL, NULL));
    wave.pointer_taper_gains = samples;
    wave.pointer_stacked = out;
    OK(wave_launch_stack(&wave, queue, one, portproof_dim(4, 1, 1), 0, &trace, samples, NULL));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    for (int i = 0; i < 4; ++i) CHECK(sums[i] == 3 * i + 3);

    const portproof_texture image = {samples, 4, 2, 0, 0, 2, 4, 1, {1, 1, 1}, 1, 0, 0};
    const portproof_texture profile = {samples, 8, 0, 0, 0, 2, 4, 1, {1, 1, 1}, 0, 0, 0};
    OK(wave_bind_profile(&wave, queue, profile));
    OK(wave_launch_sample(&wave, queue, one, portproof_dim(4, 1, 1), 0, out, image));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    CHECK(sums[0] == 4.5f && sums[2] == 206.5f && sums[3] == 307);

    port_2d_fill_module fill;
    int cells[2][4][6];
    OK(port_2d_fill_create(&fill, queue, fill_program));
    OK(port_2d_fill_launch_mesh_fill_int(&fill, queue, portproof_dim(2, 2, 2), portproof_dim(3, 2, 1), 0, out, 1000));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL));
    CHECK(cells[0][0][0] == 1000 && cells[0][2][1] == 1021 && cells[1][3][5] == 1135);

    int* shared = (int*)clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof cells, 0);
    OK(port_2d_fill_launch_at_mesh_fill_int(&fill, queue, one, portproof_dim(4, 1, 1), 0, shared, 10));
    OK(port_2d_fill_launch_at_mesh_fill_int(&fill, queue, one, portproof_dim(4, 1, 1), 0, shared + 3, 50));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, cells, shared, 6 * sizeof(int), 0, NULL, NULL));
    CHECK(cells[0][0][2] == 12 && cells[0][0][3] == 50 && cells[0][0][5] == 52);

    wave_release(&wave);
    port_2d_fill_release(&fill);
    puts("all results are right");
    return 0;
}
