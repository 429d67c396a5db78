// ../main.cu in SYCL. It takes the same arguments.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels.h"

static float* on_device(const std::vector<float>& values)
{
    float* memory = sycl::malloc_device<float>(values.size(), queue);
    queue.copy(values.data(), memory, values.size()).wait_and_throw();
    return memory;
}

static float* zeros(int count) { return on_device(std::vector<float>(count)); }

// 1 inside the model, and falling towards the edge over `border` cells.
static std::vector<float> gains(int cells, int border, int length)
{
    std::vector<float> gain(length, 1.0f);
    for (int i = 0; i < border; i++) {
        float depth = float(border - i) / border;
        gain[i] = gain[cells - 1 - i] = powf(0.9f, depth * depth);
    }
    return gain;
}

int main(int argc, char** argv)
{
    auto argument = [&](int position, int usual) { return argc > position ? atoi(argv[position]) : usual; };
    const int shots = argument(1, 2), nt = argument(2, 400), nx = argument(3, 96), nz = argument(4, 40);
    const int border = 12, nxe = nx + 2 * border, nze = nz + 2 * border, pitch = (nze + 63) / 64 * 64;
    const int cells = nxe * pitch, first_cell = border * pitch + border;
    const float dx = 10.0f, dt = 0.0015f, peak_hz = 20.0f;

    Weights w;
    const float second_derivative[5] = {-205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};
    for (int k = 0; k <= ORDER; k++) w.z[k] = w.x[k] = second_derivative[abs(k - RADIUS)] / (dx * dx);
    std::vector<float> wavelet(nt), layered(cells);
    for (int it = 0; it < nt; it++) {
        float phase = 3.14159265f * (it * dt * peak_hz - 1.0f);
        wavelet[it] = (1.0f - 2.0f * phase * phase) * expf(-phase * phase);
    }
    for (int i = 0; i < cells; i++) layered[i] = i % pitch > border + nz / 2 + i / pitch / 16 ? 9e6f : 4e6f;

    float *true_v2 = on_device(layered), *smooth_v2 = on_device(std::vector<float>(cells, 4e6f));
    float *gain_z = on_device(gains(nze, border, pitch)), *gain_x = on_device(gains(nxe, border, nxe));
    float *p = zeros(cells), *q = zeros(cells), *rp = zeros(cells), *rq = zeros(cells), *lap = zeros(cells);
    float *traces = zeros(nx * nt), *image = zeros(nx * nz), *filtered = zeros(nx * nz);

    const dim3 block(64, 4), field(pitch / 64, (nxe + 3) / 4), model((nz + 63) / 64, (nx + 3) / 4);
    auto leap = [&](float* now, float* next, const float* v2) {
        launch<laplacian>(field, block, now, lap, w, nxe, nze, pitch);
        launch<time_step>(field, block, now, next, v2, lap, dt * dt, nxe, pitch);
    };
    auto clear = [&](float* a, float* b) {
        queue.memset(a, 0, cells * sizeof(float));
        queue.memset(b, 0, cells * sizeof(float));
    };
    for (int shot = 0; shot < shots; shot++) {
        const int source = first_cell + (shot + 1) * (nx / (shots + 1)) * pitch;
        clear(p, q);
        for (int it = 0; it < nt; it++) {
            launch<taper>(field, block, p, q, gain_z, gain_x, nze, nxe, pitch);
            leap(p, q, true_v2);
            launch<add_source>(1, 1, q, source, wavelet[it]);
            launch<record>((nx + 63) / 64, 64, traces, p, first_cell, it, nx, pitch, nt);
            std::swap(p, q);
        }
        // With no taper, the source field can be run backward.
        clear(p, q);
        for (int it = 0; it < nt; it++) {
            leap(p, q, smooth_v2);
            launch<add_source>(1, 1, q, source, wavelet[it]);
            std::swap(p, q);
        }
        clear(rp, rq);
        for (int it = nt - 1; it >= 0; it--) {
            std::swap(p, q);
            leap(p, q, smooth_v2);
            launch<taper>(field, block, rp, rq, gain_z, gain_x, nze, nxe, pitch);
            leap(rp, rq, smooth_v2);
            launch<inject>((nx + 63) / 64, 64, rq, traces, first_cell, it, nx, pitch, nt);
            launch<correlate>(model, block, image, p, rq, nx, nz, border, border, pitch);
            std::swap(rp, rq);
        }
    }
    launch<filter_image>(model, block, filtered, image, 1 / (dx * dx), 1 / (dx * dx), nx, nz);

    std::vector<float> result(nx * nz);
    queue.copy(filtered, result.data(), result.size()).wait_and_throw();
    double energy = 0;
    for (float value : result) energy += double(value) * value;
    unsigned checksum = 2166136261u;
    for (size_t i = 0; i < result.size() * sizeof(float); i++) checksum = (checksum ^ ((unsigned char*)result.data())[i]) * 16777619u;
    printf("%d shots of %d steps; the image's energy is %.9g, and its checksum %08x\n", shots, nt, energy, checksum);
    if (argc > 5) {
        FILE* file = fopen(argv[5], "wb");
        if (!file || fwrite(result.data(), sizeof(float), result.size(), file) != result.size() || fclose(file)) {
            perror(argv[5]);
            return 1;
        }
    }
}
