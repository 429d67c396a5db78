// A sum by shuffles, for tools/cpu-figures.
__global__ void sum(const float* values, float* sums)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = values[i];
    for (int delta = 16; delta > 0; delta /= 2) value += __shfl_down_sync(0xffffffff, value, delta);
    if (threadIdx.x % 32 == 0) sums[i / 32] = value;
}
