// Times the hand-written CUDA that the directive loops are measured against. Build it with nvcc -O2 -arch=native.
// For each stencil of heat3d it gives the fastest form and tile, and for tdvie a step's retarded sum.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "../../reference_cuda/heat3d/heat3d.cu"
#include "../../reference_cuda/tdvie/tdvie.cu"

template <class T> T* on_device(const std::vector<T>& values)
{
    T* copy = nullptr;
    cudaMalloc(&copy, values.size() * sizeof(T));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
}

// Of one launch in a row of them, in milliseconds, after one to warm up.
template <class F> float time_of(int launches, F launch)
{
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    launch();
    cudaEventRecord(start);
    for (int i = 0; i < launches; i++) launch();
    cudaEventRecord(end);
    float total = 0;
    if (cudaEventSynchronize(end) || cudaGetLastError() || cudaEventElapsedTime(&total, start, end)) exit(1);
    return total / launches;
}

template <class Stencil> void sweep(const char* name, Stencil stencil, int n, float* u, float* next)
{
    const char* const forms[] = {"plain", "staged", "rotating"};
    decltype(&plain<Stencil>) const kernels[] = {plain<Stencil>, staged<Stencil>, rotating<Stencil>};
    for (int form = 0; form < 3; form++) {
        float best = 1e9f;
        int tile[3] = {};
        for (int width : {32, 64, 128}) for (int height : {1, 2, 4, 8}) for (int depth : {1, 4, 8, 16, 32, 64}) {
            const dim3 grid((n + width - 1) / width, (n + height - 1) / height, (n + depth - 1) / depth);
            const size_t bytes = (form == 1 ? 3 : form / 2) * (width + 2) * (height + 2) * sizeof(float);
            if (width * height > 512) continue;
            const float time = time_of(10, [&] {
                kernels[form]<<<grid, dim3(width, height), bytes>>>(stencil, Grid{n, n, n}, depth, u, next);
                std::swap(u, next);
            });
            if (time < best) best = time, tile[0] = width, tile[1] = height, tile[2] = depth;
        }
        printf("%s %s: %.4f ms a step, with tiles of %dx%dx%d\n", name, forms[form], best, tile[0], tile[1], tile[2]);
    }
}

void retarded(int radius)
{
    const int middle = radius + 1, side = 2 * middle + 1, depth = 2 * radius + 2;
    std::vector<int3> cells, shell;
    for (int i = 0; i < side * side * side; i++) {
        const int3 cell = {i % side, i / side % side, i / side / side};
        int nearest = 3;
        for (int k = 0; k < 27; k++) {
            const int dx = k % 3 - 1, dy = k / 3 % 3 - 1, dz = k / 9 - 1, x = cell.x - middle + dx, y = cell.y - middle + dy, z = cell.z - middle + dz;
            if (x * x + y * y + z * z <= radius * radius) nearest = std::min(nearest, abs(dx) + abs(dy) + abs(dz));
        }
        if (nearest < 3) (nearest == 0 ? cells : shell).push_back(cell);
    }
    const Mesh mesh = {int(cells.size()), int(cells.size() + shell.size()), side, depth, 2.0};
    cells.insert(cells.end(), shell.begin(), shell.end());
    const int3* const places = on_device(cells);
    double3 *const past = on_device(std::vector<double3>(size_t(mesh.sources) * depth)), *const sums = on_device(std::vector<double3>(mesh.observers));
    int head = 0;
    const float time = time_of(3, [&] { retarded_sum<<<(mesh.observers + 127) / 128, 128>>>(mesh, places, past, sums, head++); });
    printf("tdvie with %d sources and %d observers: %.3f ms a step\n", mesh.sources, mesh.observers, time);
}

int main()
{
    const int n = 384;
    std::vector<float> values(size_t(n + 2) * (n + 2) * (n + 2));
    for (float& value : values) value = 0.5f + rand() / float(RAND_MAX);
    float *const u = on_device(values), *const next = on_device(values), *const other = on_device(values);
    sweep("Heat", Heat{0.4f, 0.1f}, n, u, next);
    sweep("Poisson", Poisson{other, 0.0121f}, n, u, next);
    sweep("Varying", Varying{other, 0.107f, 0.077f, 0.045f}, n, u, next);
    retarded(32);
}
