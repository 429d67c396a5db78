// The host side that every version shares: the model, the source, the clock and the files.
// With no arguments it has the inputs of the built-in case `fletcher`, whose results on a GPU are in golden/fletcher.
//
// Arguments: the cells along x, y and z, the width of the absorbing zone, and the time steps.
// It writes p.raw and q.raw, as f32 [z][y][x] with their rim, and trace.raw. Include it after `Grid` and `Model`.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>
#include <vector>

struct Setup {
    static constexpr double dt = 0.001;
    static constexpr float dt2 = dt * dt;
    // The receiver, in cells from the source.
    static constexpr int rx = 4, ry = -3, rz = 2;

    Grid grid;
    Model model;
    int steps;
    // With the rim.
    int cells;

    Setup(int argc, char** argv)
    {
        auto argument = [&](int position, int usual) { return argc > position ? atoi(argv[position]) : usual; };
        const int absorb = argument(4, 3);
        const int nx = argument(1, 29) + 2 * absorb, ny = argument(2, 13) + 2 * absorb, nz = argument(3, 7) + 2 * absorb;
        const double theta = M_PI / 4, phi = 1, epsilon = 0.24, delta = 0.1, sigma = 0.75;
        grid = {nx, ny, nz, float(1 / 12.5), float(1 / 14.0), float(1 / 11.0)};
        model = {3000.0f, 0.1f, float(epsilon), float(delta), float((epsilon - delta) / sigma),
                 float(std::sin(theta) * std::cos(phi)), float(std::sin(theta) * std::sin(phi)), float(std::cos(theta)),
                 0.3f, absorb};
        steps = argument(5, 100);
        cells = (nx + 2 * RIM) * (ny + 2 * RIM) * (nz + 2 * RIM);
    }

    // A Ricker wavelet that peaks at 40/3 Hz.
    static float source(int step)
    {
        double phase = M_PI * (40.0 / 3) * (step * dt - 2 * std::sqrt(M_PI) / 40);
        return (1 - 2 * phase * phase) * std::exp(-phase * phase);
    }

    // Calls `advance(step)` for each step, and prints the rate as the published studies count it.
    // The first step is not timed, since it may compile the kernels. `wait` returns once the device is idle.
    template <class Advance, class Wait>
    void simulate(Advance advance, Wait wait) const
    {
        advance(0);
        wait();
        auto start = std::chrono::steady_clock::now();
        std::clock_t start_of_work = std::clock();
        for (int step = 1; step < steps; step++) advance(step);
        wait();
        double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        double work = double(std::clock() - start_of_work) / CLOCKS_PER_SEC;
        double millions = 1e-6 * grid.nx * grid.ny * grid.nz * (steps - 1);
        printf("%d steps on %d x %d x %d cells\n", steps, grid.nx, grid.ny, grid.nz);
        printf("took %.3f s: %.2f MSamples/s, or %.2f for each second of processor time\n", seconds, millions / seconds, millions / work);
    }
};

inline void save(const char* name, const float* values, size_t count)
{
    FILE* file = fopen(name, "wb");
    if (!file || fwrite(values, sizeof(float), count, file) != count || fclose(file)) {
        perror(name);
        exit(1);
    }
}
