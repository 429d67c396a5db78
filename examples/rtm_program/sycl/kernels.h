// The kernels of reference_cuda/rtm2d/rtm.cu in SYCL, with the same order of operations, and the queue that runs them.
// SYCL's last dimension is the fast one, so CUDA's x is dimension 1 here.
#include <sycl/sycl.hpp>

constexpr int ORDER = 8, RADIUS = ORDER / 2;

struct Weights {
    float z[9];
    float x[9];
};

using Item = sycl::nd_item<2>;

inline void laplacian(Item item, const float* p, float* lap, Weights w, int nxe, int nze, int pitch)
{
    int iz = item.get_global_id(1), ix = item.get_global_id(0);
    if (ix >= nxe) return;
    int i = ix * pitch + iz;

    float along_z = 0.0f;
    float along_x = 0.0f;
    if (ix >= RADIUS && ix < nxe - RADIUS) {
#pragma unroll
        for (int k = 0; k <= ORDER; k++) {
            along_z += w.z[k] * p[i + k - RADIUS];
            along_x += w.x[k] * p[i + (k - RADIUS) * pitch];
        }
    }
    lap[i] = iz >= RADIUS && iz < nze - RADIUS ? along_z + along_x : 0.0f;
}

inline void time_step(Item item, const float* p, float* q, const float* v2, const float* lap, float dt2, int nxe, int pitch)
{
    int iz = item.get_global_id(1), ix = item.get_global_id(0);
    if (ix >= nxe) return;
    int i = ix * pitch + iz;

    q[i] = 2.0f * p[i] - q[i] + v2[i] * dt2 * lap[i];
}

inline void taper(Item item, float* p, float* q, const float* gain_z, const float* gain_x, int rows, int nxe, int pitch)
{
    int iz = item.get_global_id(1), ix = item.get_global_id(0);
    if (ix >= nxe || iz >= rows) return;
    int i = ix * pitch + iz;

    p[i] = p[i] * gain_z[iz] * gain_x[ix];
    q[i] = q[i] * gain_z[iz] * gain_x[ix];
}

inline void add_source(Item item, float* q, int cell, float amplitude)
{
    if (item.get_local_linear_id() == 0) q[cell] += amplitude;
}

inline void inject(Item item, float* q, const float* traces, int first_cell, int sample, int nx, int pitch, int nt)
{
    int ix = item.get_global_id(1);
    if (ix < nx) q[first_cell + ix * pitch] += traces[ix * nt + sample];
}

inline void correlate(Item item, float* image, const float* source, const float* receiver, int nx, int nz, int nxb, int nzb,
                      int pitch)
{
    int iz = item.get_global_id(1), ix = item.get_global_id(0);
    if (ix >= nx || iz >= nz) return;
    int i = (ix + nxb) * pitch + iz + nzb;

    image[ix * nz + iz] += source[i] * receiver[i];
}

inline void record(Item item, float* traces, const float* p, int first_cell, int sample, int nx, int pitch, int nt)
{
    int ix = item.get_global_id(1);
    if (ix < nx) traces[ix * nt + sample] = p[first_cell + ix * pitch];
}

inline void filter_image(Item item, float* filtered, const float* image, float per_dx2, float per_dz2, int nx, int nz)
{
    int iz = item.get_global_id(1), ix = item.get_global_id(0);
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

// In order, as CUDA's default stream is. It is never destroyed, since the runtime may be unloaded first.
inline sycl::queue& queue = *new sycl::queue(sycl::property::queue::in_order());

struct dim3 {
    size_t x, y;
    dim3(int x, int y = 1) : x(x), y(y) {}
};

// kernel<<<grid, block>>>(arguments...)
template <auto kernel, class... Arguments>
void launch(dim3 grid, dim3 block, Arguments... arguments)
{
    sycl::nd_range<2> range({grid.y * block.y, grid.x * block.x}, {block.y, block.x});
    queue.parallel_for(range, [=](Item item) { kernel(item, arguments...); });
}
