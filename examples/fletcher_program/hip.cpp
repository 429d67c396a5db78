// main.cu in HIP. The kernels need no change.
#include <hip/hip_runtime.h>

#include "../../reference_cuda/fletcher/fletcher.cu"
#include "host.h"

static void check(hipError_t error)
{
    if (error == hipSuccess) return;
    fprintf(stderr, "%s\n", hipGetErrorString(error));
    exit(1);
}

static float* zeros(int count)
{
    float* memory;
    check(hipMalloc(&memory, count * sizeof(float)));
    check(hipMemset(memory, 0, count * sizeof(float)));
    return memory;
}

static void download(const char* file, const float* memory, int count)
{
    std::vector<float> values(count);
    check(hipMemcpy(values.data(), memory, count * sizeof(float), hipMemcpyDeviceToHost));
    save(file, values.data(), count);
}

int main(int argc, char** argv)
{
    const Setup s(argc, argv);
    const Grid g = s.grid;
    float *p = zeros(s.cells), *q = zeros(s.cells), *p_old = zeros(s.cells), *q_old = zeros(s.cells), *trace = zeros(s.steps);
    float* m[10];
    for (float*& coefficient : m) coefficient = zeros(s.cells);

    set_medium<<<dim3((g.nx + 31) / 32, (g.ny + 7) / 8, g.nz), dim3(32, 8)>>>(
        g, s.model, m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9]);
    auto advance = [&](int step) {
        inject_and_record<<<1, 1>>>(g, p, q, s.source(step), make_int3(s.rx, s.ry, s.rz), trace, step);
        propagate<<<dim3((g.nx + 31) / 32, (g.ny + 15) / 16), dim3(32, 16)>>>(
            g, s.dt2, p, q, p_old, q_old, m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9]);
        std::swap(p, p_old);
        std::swap(q, q_old);
    };
    s.simulate(advance, [] { check(hipGetLastError()), check(hipDeviceSynchronize()); });
    download("p.raw", p, s.cells);
    download("q.raw", q, s.cells);
    download("trace.raw", trace, s.steps);
}
