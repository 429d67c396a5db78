__kernel void tick(__global const float* from, __global float* to, float gain, int n)
{
    int i = get_global_id(0);
    if (i < n) to[i] = gain * from[i] + 1.0f;
}
