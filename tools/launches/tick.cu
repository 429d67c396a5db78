// A kernel that does next to nothing, so that its time is that of launching it.
__global__ void tick(const float* from, float* to, float gain, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = gain * from[i] + 1.0f;
}
