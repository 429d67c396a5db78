// A whole program, with the host libraries that such programs have.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <iostream>
#include <mpi.h>
#include <thrust/device_vector.h>
#include "helper_cuda.h"
#include "survey_io.h"
#include <grid.h>
#include "include/grid.h"

using namespace std;
using namespace survey;
using std::cout;

MPI_Comm world;
const char* in = "shots.su";
vector<real> out(16);
const int kTile = 2 * RADIUS + 8;
constexpr int padded(int n) { return n + 2 * RADIUS; }

__constant__ real coefficients[RADIUS + 1];
__device__ unsigned clipped = 0, visits;

void Grid::load(const std::string& path) { cout << R"(__global__ void not_a_kernel() { ")" << path; }
int Grid::at(int x, int y) const { return y * padded(nx) + x; }
ostream& operator<<(ostream& stream, const Grid& grid) { return stream << grid.nx; }

namespace wave {
__device__ int row() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void __launch_bounds__(256) step(const real* __restrict__ in, real* out, Grid grid) {
    int i = grid.at(blockIdx.x * kTile + threadIdx.x, row());
#pragma unroll
    for (int k = 0; k <= RADIUS; k++) out[i] += coefficients[k] * in[i + k];
}

template <class T, int Block = 128> __global__ void sum(const T* in, T*) {
    extern __shared__ char scratch[];
    scratch[threadIdx.x] = in[0];
}

template <class T> void sum_all(const T* in, T* total) { sum<T, 32><<<1, 32, 32>>>(in, total); }
}  // namespace wave

struct Unlaunched { double a, b; };

int main(int argc, char** argv) try {
    MPI_Init(&argc, &argv);
    thrust::device_vector<real> u(100);
    Grid grid(argv[1]);
    dim3 blocks(argc, argc), threads(kTile, 8);
#ifdef SURVEY_VERBOSE
    cout << grid << '}';
#endif
    wave::step<<<blocks, threads>>>(u.data().get(), u.data().get(), grid);
    wave::sum<real, 4 * kTile><<<1, 4 * kTile, 64>>>(nullptr, nullptr);
    checkCudaErrors(cudaDeviceSynchronize());
} catch (const std::exception& error) {
    return 1;
}
