// A Fourier transform as cuFFT describes it, and the one kind that VkFFT is asked for.
//
// VkFFT only does forward transforms of packed complex numbers, in place. The kernels that gather and scatter do the rest:
// strides and padding, real numbers, the half of a spectrum that cuFFT leaves out, and the inverse.
#pragma once

#include <cufft.h>
#include <portproof/interop.h>

#include <optional>

namespace portproof::fft {

// The first is the axis whose elements are next to each other, and the last is the batch. An unused axis has the size 1.
struct Axes {
    int64_t x, y, z, batch;
};

struct Shape {
    cufftType type;
    Axes sizes;
    // In elements. Without them, the arrays have cuFFT's basic layout.
    std::optional<Axes> in_steps, out_steps;

    bool is_double() const { return type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D; }
    int64_t elements() const { return sizes.x * sizes.y * sizes.z * sizes.batch; }
    size_t staging_bytes() const { return elements() * (is_double() ? sizeof(cufftDoubleComplex) : sizeof(cufftComplex)); }
};

// vkfft.cpp

// Compiles VkFFT's kernels for this buffer. What it returns puts them on a queue.
std::function<void(cl::Queue)> plan_forward(const Shape& shape, Device& device, cl::Buffer buffer);

// transform.cpp

class Transform {
public:
    Transform(const Shape& shape, Device& device);
    const Shape& shape() const { return shape_; }
    Work work(const void* in, void* out, int direction) const;

private:
    Shape shape_;
    Device* device_;
    std::shared_ptr<Workspace> workspace_ = std::make_shared<Workspace>();
    cl::Buffer staging_;
    std::function<void(cl::Queue)> forward_;
};

}  // namespace portproof::fft
