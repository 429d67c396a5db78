// The 5-point Laplacian of the stacked image, which is [nx][nz]. The edge is zero.
__kernel void filter_image(__global float* restrict filtered, __global const float* restrict image,
                           float per_dx2, float per_dz2, int nx, int nz)
{
    int iz = get_global_id(0);
    int ix = get_global_id(1);
    if (ix >= nx || iz >= nz) return;
    int i = ix * nz + iz;

    float value = 0.0f;
    if (ix > 0 && ix < nx - 1 && iz > 0 && iz < nz - 1) {
        float along_z = image[i - 1] - 2.0f * image[i] + image[i + 1];
        float along_x = image[i - nz] - 2.0f * image[i] + image[i + nz];
        value = along_z * per_dz2 + along_x * per_dx2;
    }
    filtered[i] = value;
}
