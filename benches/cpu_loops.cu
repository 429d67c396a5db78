// Times the migrated kernels of RTM, heat3d and Fletcher beside the same work as plain C loops, and compares the results.
// tools/cpu-figures builds and runs it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <vector>

#define ORDER 8
namespace rtm {
#include "../reference_cuda/rtm2d/rtm.cu"
}
namespace heat {
#include "../reference_cuda/heat3d/heat3d.cu"
}
namespace fletcher {
#include "../reference_cuda/fletcher/fletcher.cu"
}
#include "plain_loops.h"

constexpr int kRounds = 9;
bool are_all_right = true;

// Arrays with the same values for the kernels and for the loops. The last is the one that is compared.
struct Arrays {
    std::vector<float*> ours;
    std::vector<std::vector<float>> theirs;

    Arrays(int count, size_t cells) : ours(count), theirs(count, std::vector<float>(cells))
    {
        unsigned seed = 1;
        for (int a = 0; a < count; ++a) {
            for (float& value : theirs[a]) value = ((seed = seed * 1664525u + 1013904223u) >> 8) * 0x1p-24f;
            cudaMalloc(&ours[a], cells * sizeof(float));
            cudaMemcpy(ours[a], theirs[a].data(), cells * sizeof(float), cudaMemcpyHostToDevice);
        }
    }
    ~Arrays() { for (float* array : ours) cudaFree(array); }
    float* host(int a) { return theirs[a].data(); }
};

double median_milliseconds(const std::function<void()>& run)
{
    std::vector<double> times;
    for (int round = 0; round < kRounds; ++round) {
        const auto start = std::chrono::steady_clock::now();
        for (int step = 0; step < 3; ++step) run();
        cudaDeviceSynchronize();
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / 3);
    }
    std::sort(times.begin(), times.end());
    return times[kRounds / 2];
}

void measure(const char* title, Arrays& arrays, const std::function<void()>& kernels, const std::function<void()>& loops)
{
    const double ours = median_milliseconds(kernels), theirs = median_milliseconds(loops);
    const std::vector<float>& expected = arrays.theirs.back();
    std::vector<float> actual(expected.size());
    cudaMemcpy(actual.data(), arrays.ours.back(), actual.size() * sizeof(float), cudaMemcpyDeviceToHost);
    double error = 0, size = 0;
    for (size_t i = 0; i < actual.size(); ++i) error += std::pow(actual[i] - expected[i], 2), size += std::pow(expected[i], 2);
    const bool is_right = cudaGetLastError() == cudaSuccess && std::sqrt(error / size) < 1e-5;
    are_all_right &= is_right;
    std::printf("%-20s migrated %8.2f ms, C loops %8.2f ms: %.2fx%s\n", title, ours, theirs, theirs / ours, is_right ? "" : " WRONG");
}

unsigned blocks(int cells, int threads) { return (cells + threads - 1) / threads; }

void time_rtm(int n)
{
    Arrays a(4, size_t(n) * n);
    rtm::Weights w;
    for (int k = 0; k <= ORDER; ++k) w.z[k] = w.x[k] = 0.1f / (1 + std::abs(k - ORDER / 2));
    const dim3 grid(blocks(n, 64), blocks(n, 4)), block(64, 4);
    measure("RTM", a, [&] {
        rtm::laplacian<<<grid, block>>>(a.ours[0], a.ours[1], w, n, n, n);
        rtm::time_step<<<grid, block>>>(a.ours[0], a.ours[3], a.ours[2], a.ours[1], 0.1f, n, n);
    }, [&] {
        plain_laplacian(a.host(0), a.host(1), w.z, w.x, n, n, n);
        plain_time_step(a.host(0), a.host(3), a.host(2), a.host(1), 0.1f, n, n);
    });
}

void time_heat(int n)
{
    Arrays a(3, size_t(n + 2) * (n + 2) * (n + 2));
    const heat::Grid g = {n, n, n};
    const dim3 grid(blocks(n, 32), blocks(n, 8), blocks(n, 8)), block(32, 8);
    measure("heat3d, 7 points", a, [&] { heat::plain<<<grid, block>>>(heat::Heat{0.4f, 0.1f}, g, 8, a.ours[0], a.ours[2]); },
            [&] { plain_heat(0.4f, 0.1f, n, a.host(0), a.host(2)); });
    measure("heat3d, 19 points", a, [&] { heat::plain<<<grid, block>>>(heat::Poisson{a.ours[1], 0.1f}, g, 8, a.ours[0], a.ours[2]); },
            [&] { plain_poisson(a.host(1), 0.1f, n, a.host(0), a.host(2)); });
    measure("heat3d, varying", a, [&] { heat::plain<<<grid, block>>>(heat::Varying{a.ours[1], 0.1f, 0.2f, 0.3f}, g, 8, a.ours[0], a.ours[2]); },
            [&] { plain_varying(a.host(1), 0.1f, 0.2f, 0.3f, n, a.host(0), a.host(2)); });
}

void time_fletcher(int n)
{
    Arrays a(14, size_t(n + 8) * (n + 8) * (n + 8));
    const fletcher::Grid g = {n, n, n, 0.1f, 0.1f, 0.1f};
    float** const d = a.ours.data();
    measure("Fletcher", a, [&] {
        fletcher::propagate<<<dim3(blocks(n, 32), blocks(n, 16)), dim3(32, 16)>>>(g, 0.5f, d[0], d[1], d[12], d[13], d[2], d[3], d[4],
                                                                                  d[5], d[6], d[7], d[8], d[9], d[10], d[11]);
    }, [&] {
        plain_propagate(n, 0.1f, 0.5f, a.host(0), a.host(1), a.host(12), a.host(13), a.host(2), a.host(3), a.host(4), a.host(5),
                        a.host(6), a.host(7), a.host(8), a.host(9), a.host(10), a.host(11));
    });
}

int main()
{
    time_rtm(4032);
    time_heat(256);
    time_fletcher(256);
    return are_all_right ? 0 : 1;
}
