// Extended lambdas, with each way to capture.
#include <cstdio>
#include <vector>

#include "each.cuh"

__device__ int offset = 1000;
struct Affine { float scale, shift; };
constexpr float hidden = -1, labelled = -1, seen = 0.5f;

#define ON_DEVICE [=] __device__
#define FOR_ALL(i, n, statement) for_each(n, [=] __device__ (int i) { statement; })

class Solver {
    using Real = float;
    static constexpr int kOrder = 3;
    Real *cells, gain;
    __device__ Real twice(Real v) const { return 2 * v; }

public:
    Solver(Real* given) : cells(given), gain(4) {}
    void with_a_copy() { for_each(8, [=, *this] __device__ (int i) { cells[i] = twice(gain) + kOrder * this->gain + i; }); }
    void with_locals();
};

void Solver::with_locals()
{
    Real* const x = cells;
    for_each(8, [=] __device__ (int i) { Real terms[kOrder] = {1, 2, 3}; x[i] += terms[i % kOrder]; });
}

struct Backend {
    std::vector<float> history;
    virtual ~Backend() = default;
    virtual void step(float* x) { for_each(8, [=] __device__ (int i) { x[i] = -x[i]; }); }
};

template <class F> __global__ void map(float* x, F f) { x[threadIdx.x] = f(x[threadIdx.x]); }

template <class T, int N> void add_up(T* x, T step)
{
    using Wide = double;
    constexpr int kTerms = 3;
    for_each(N, [=] __device__ (int i) {
        Wide terms[kTerms] = {x[i], step, N};
        x[i] = T(terms[0] + terms[1] + terms[2]);
    });
}

int main()
{
    const int n = 40;
    float *x, unused = 0, bias = 0.25f;
    cudaMallocManaged(&x, n * sizeof *x);
    const auto show = [&](const char* what) {
        cudaDeviceSynchronize();
        printf("%s: %g %g %g\n", what, x[0], x[7], x[n - 1] + unused);
    };
    {
        int offset = 5;
        for_each(n, [=] __device__ (int i) { x[i] = i + offset + bias; });
    }
    show("a local that hides a variable");
    for_each(n, [x] __device__ (int i) { x[i] += offset; });
    show("the variable");
    Affine affine = {2, -1};
    for (int round = 1; round <= 2; ++round) map<<<1, 8>>>(x, [=] __device__ (float v) -> float { return affine.scale * v + affine.shift * round; });
    show("a struct and a counter");
    auto square = [] __host__ __device__ (float v) { return v * v; };
    for_each(n, [=] __device__ (int i) { x[i] = square(i); });
    show("a lambda in a lambda");
    add_up<float, n>(x, square(3));
    show("a template");

    float weights[3] = {1, 2, 3};
    const auto weigh = [=] __device__ (int i) { x[i] = weights[i % 3] + sizeof weights; };
    weights[0] = 100;
    for_each(n, weigh);
    show("an array");
    [[maybe_unused]] float hidden = bias;
    std::vector<int> own(1);
    switch (own.size()) {
    case 1:
        float labelled = 3 * bias;
        for_each(n, [=] __device__ (int i) { const float own = seen; x[i] = hidden + labelled + own; });
    }
    show("locals that hide constants");
    for_each(n, ON_DEVICE (int i) { x[i] = i; });
    FOR_ALL(j, n, x[j] *= 3);
    FOR_ALL(j, n, x[j] += bias);
    show("macros");
    Solver solver(x);
    solver.with_a_copy();
    solver.with_locals();
    Backend().step(x);
    show("methods");
    const float one = 1;
    cudaMemcpyToSymbol(per_file, &one, sizeof one);
    add_per_file<<<1, 8>>>(x);
    in_another_file(x);
    show("two files");
}
