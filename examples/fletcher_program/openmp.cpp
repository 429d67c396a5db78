// main.cu with OpenMP's target directives. With no device to offload to, they run on the host's threads.
#include <omp.h>

#define CELL_FUNCTION inline __attribute__((always_inline))
#pragma omp declare target
#include "cells.h"
#pragma omp end declare target
#include "host.h"

static float* zeros(int count)
{
    float* memory = (float*)omp_target_alloc(count * sizeof(float), omp_get_default_device());
#pragma omp target teams distribute parallel for is_device_ptr(memory)
    for (int i = 0; i < count; i++) memory[i] = 0.0f;
    return memory;
}

static void download(const char* file, float* memory, int count)
{
    std::vector<float> values(count);
    if (omp_target_memcpy(values.data(), memory, count * sizeof(float), 0, 0, omp_get_initial_device(), omp_get_default_device())) {
        fprintf(stderr, "%s could not be copied from the device\n", file);
        exit(1);
    }
    save(file, values.data(), count);
}

static void time_step(Grid g, Medium m, float* p, float* q, float* p_old, float* q_old, float* sample, float amplitude)
{
#pragma omp target is_device_ptr(p, q, sample)
    *sample = inject_and_record(g, p, q, amplitude, Setup::rx, Setup::ry, Setup::rz);

#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(p, q, p_old, q_old) firstprivate(g, m)
    for (int z = 0; z < g.nz; z++)
        for (int y = 0; y < g.ny; y++) {
            const int row = cell_at(g, 0, y, z);
#pragma omp simd
            for (int i = row; i < row + g.nx; i++) propagate(g, Setup::dt2, p, q, p_old, q_old, m, i);
        }
}

int main(int argc, char** argv)
{
    const Setup s(argc, argv);
    const int n = s.cells;
    float *p = zeros(n), *q = zeros(n), *p_old = zeros(n), *q_old = zeros(n), *trace = zeros(s.steps);
    Medium m = {zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n)};
    Grid g = s.grid;
    Model model = s.model;

#pragma omp target teams distribute parallel for collapse(3) firstprivate(g, model, m)
    for (int z = 0; z < g.nz; z++)
        for (int y = 0; y < g.ny; y++)
            for (int x = 0; x < g.nx; x++) set_medium(g, model, m, x, y, z);
    auto advance = [&](int step) {
        time_step(g, m, p, q, p_old, q_old, trace + step, s.source(step));
        std::swap(p, p_old);
        std::swap(q, q_old);
    };
    s.simulate(advance, [] {});
    download("p.raw", p, n);
    download("q.raw", q, n);
    download("trace.raw", trace, s.steps);
}
