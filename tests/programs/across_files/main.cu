// Device functions and variables that another file defines.
#include <cstdio>
#include "shared.cuh"

template <int Shift> __global__ void step(float* x)
{
    Cell cell = {blend(x[threadIdx.x], Shift)};
    cell.grow();
    x[threadIdx.x] = cell.value;
}

int main()
{
    float *x, host[4];
    cudaMalloc(&x, sizeof host);
    for (float last : {2.0f, 8.0f}) {
        cudaMemcpyToSymbol(weights, &last, sizeof last, 2 * sizeof last);
        reset<<<1, 4>>>(x);
        step<3><<<1, 4>>>(x);
        cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
        printf("%g %g after %d visits\n", host[0], host[3], visits_so_far());
    }
}
