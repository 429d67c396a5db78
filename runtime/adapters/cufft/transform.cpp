// Gathers the input, has VkFFT transform it, and scatters the output.
//
// Swapping real and imaginary parts before and after a forward transform gives the inverse, with no normalisation.
// The spectrum of real numbers has X[-k] = conjugate(X[k]), so cuFFT stores only x = 0 .. n / 2 of it.
#include "transform.h"

namespace portproof::fft {
namespace {

// What an array of the program's holds. The kernels repeat this.
enum Content : int { kComplex, kReal, kHalfSpectrum };

const char* const kSource = R"(
#if IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Real;
typedef double2 Complex;
#else
typedef float Real;
typedef float2 Complex;
#endif

enum { kComplex, kReal, kHalfSpectrum };
typedef struct { long x, y, z, batch; } Axes;

Axes position_of(ulong item, Axes sizes)
{
    const ulong row = item / sizes.x, slice = row / sizes.y, batch = slice / sizes.z;
    const Axes at = {item - row * sizes.x, row - slice * sizes.y, slice - batch * sizes.z, batch};
    return at;
}

// The position of the negative frequency.
Axes mirrored(Axes at, Axes sizes)
{
    const Axes other = {at.x ? sizes.x - at.x : 0, at.y ? sizes.y - at.y : 0, at.z ? sizes.z - at.z : 0, at.batch};
    return other;
}

long index_of(Axes at, Axes steps) { return at.x * steps.x + at.y * steps.y + at.z * steps.z + at.batch * steps.batch; }

__kernel void gather(__global Complex* staged, Axes sizes, __global const Real* in, Axes steps, int content, int is_inverse)
{
    const Axes at = position_of(get_global_id(0), sizes);
    if (at.batch >= sizes.batch) return;
    Complex value;
    if (content == kReal) {
        value = (Complex)(in[index_of(at, steps)], 0);
    } else if (content == kHalfSpectrum && at.x > sizes.x / 2) {
        value = vload2(index_of(mirrored(at, sizes), steps), in) * (Complex)(1, -1);
    } else {
        value = vload2(index_of(at, steps), in);
    }
    staged[get_global_id(0)] = is_inverse ? value.yx : value;
}

__kernel void scatter(__global const Complex* staged, Axes sizes, __global Real* out, Axes steps, int content, int is_inverse)
{
    const Axes at = position_of(get_global_id(0), sizes), other = mirrored(at, sizes);
    if (at.batch >= sizes.batch || (content == kHalfSpectrum && at.x > sizes.x / 2)) return;
    Complex value = staged[get_global_id(0)];
    if (is_inverse) value = value.yx;
    // A frequency that is its own mirror is real, whatever the rounding.
    if (content == kHalfSpectrum && other.x == at.x && other.y == at.y && other.z == at.z) value.y = 0;
    if (content == kReal) {
        out[index_of(at, steps)] = value.x;
    } else {
        vstore2(value, index_of(at, steps), out);
    }
}
)";

std::pair<Content, Content> contents_of(cufftType type)
{
    if (type == CUFFT_R2C || type == CUFFT_D2Z) return {kReal, kHalfSpectrum};
    if (type == CUFFT_C2R || type == CUFFT_Z2D) return {kHalfSpectrum, kReal};
    return {kComplex, kComplex};
}

// In place, each row of real numbers is padded to the length of its spectrum.
Axes basic_steps(Axes sizes, Content content, bool is_in_place)
{
    int64_t row = sizes.x;
    if (content == kHalfSpectrum) row = sizes.x / 2 + 1;
    if (content == kReal && is_in_place) row = 2 * (sizes.x / 2 + 1);
    return {1, row, row * sizes.y, row * sizes.y * sizes.z};
}

}  // namespace

Transform::Transform(const Shape& shape, Device& device)
    : shape_(shape), device_(&device), staging_(workspace_->buffer(0, shape.staging_bytes())),
      forward_(plan_forward(shape, device, staging_))
{
}

// It has a copy of the transform, since a graph may outlive the plan.
Work Transform::work(const void* in, void* out, int direction) const
{
    return Job::work(workspace_, [*this, in, out, direction](Job& job) {
        if (&job.device() != device_) {
            give_up(cudaErrorInvalidDevice, "a plan of cuFFT is used on another device than it was made on");
        }
        require_device_memory(in, "cuFFT");
        require_device_memory(out, "cuFFT");
        const AdapterProgram kernels = {"a kernel of the adapter for cuFFT", kSource,
                                        "-DIS_DOUBLE=" + std::to_string(shape_.is_double())};
        const auto [from, to] = contents_of(shape_.type);
        const Axes in_steps = shape_.in_steps.value_or(basic_steps(shape_.sizes, from, in == out));
        const Axes out_steps = shape_.out_steps.value_or(basic_steps(shape_.sizes, to, in == out));
        const Place staged = {nullptr, staging_};
        const int is_inverse = direction == CUFFT_INVERSE;
        job.launch(kernels, "gather", shape_.elements(), {staged, shape_.sizes, Place{in}, in_steps, from, is_inverse});
        forward_(job.queue());
        job.launch(kernels, "scatter", shape_.elements(), {staged, shape_.sizes, Place{out}, out_steps, to, is_inverse});
    });
}

}  // namespace portproof::fft
