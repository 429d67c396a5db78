#include "each.cuh"

void in_another_file(float* x)
{
    for_each(8, [=] __device__ (int i) { x[i] *= 2; });
    const float thousand = 1000;
    cudaMemcpyToSymbol(per_file, &thousand, sizeof thousand);
    add_per_file<<<1, 8>>>(x);
}
