// The 2D heat equation, as a whole program: portproof takes the kernel and leaves the rest.
#include <cuda_runtime.h>

#include <cstdio>
#include <utility>
#include <vector>

__global__ void heat(const float* u, float* next, int nx, int ny, float alpha)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int i = y * nx + x;
    if (x == 0 || y == 0 || x == nx - 1 || y == ny - 1) {
        next[i] = u[i];
        return;
    }
    next[i] = u[i] + alpha * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] - 4.0f * u[i]);
}

int main()
{
    const int nx = 256, ny = 128, steps = 200;
    std::vector<float> plate(nx * ny, 0.0f);
    plate[ny / 2 * nx + nx / 2] = 1.0f;
    const size_t bytes = plate.size() * sizeof(float);

    float *u, *next;
    cudaMalloc(&u, bytes);
    cudaMalloc(&next, bytes);
    cudaMemcpy(u, plate.data(), bytes, cudaMemcpyHostToDevice);
    for (int t = 0; t < steps; t++) {
        heat<<<dim3((nx + 31) / 32, (ny + 7) / 8), dim3(32, 8)>>>(u, next, nx, ny, 0.2f);
        std::swap(u, next);
    }
    cudaMemcpy(plate.data(), u, bytes, cudaMemcpyDeviceToHost);
    std::printf("centre: %g\n", plate[ny / 2 * nx + nx / 2]);
    return cudaGetLastError() != cudaSuccess;
}
