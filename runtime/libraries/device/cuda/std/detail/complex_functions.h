// The elementary functions of a complex number, for thrust::complex and cuda::std::complex alike. Like the real functions under
// them, they are accurate but do not have a GPU's last bits. The square root, the hyperbolic tangent and the inverses follow
// Kahan, "Branch cuts for complex elementary functions" (1987), so the sign of a zero chooses the side of a cut.
#pragma once

#include <cmath>
#include <cuda_runtime.h>
#include <limits>

namespace complex_detail {

template <class Z> __host__ __device__ Z times_i(Z z) { return Z(-z.imag(), z.real()); }
template <class Z> __host__ __device__ Z over_i(Z z) { return Z(z.imag(), -z.real()); }
template <class Z> __host__ __device__ bool is_infinite(Z z) { return std::isinf(z.real()) || std::isinf(z.imag()); }

template <class Z, class T = typename Z::value_type> __host__ __device__ Z proj(Z z)
{
    return is_infinite(z) ? Z(std::numeric_limits<T>::infinity(), std::copysign(T(0), z.imag())) : z;
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z sqrt(Z z)
{
    const T x = z.real(), y = z.imag();
    if (std::isinf(y)) return Z(std::fabs(y), y);
    if (x == 0 && y == 0) return Z(0, y);
    // Scaling by four keeps the sum below from overflow and underflow.
    const T larger = std::fmax(std::fabs(x), std::fabs(y));
    using Limits = std::numeric_limits<T>;
    const T scale = larger > Limits::max() / 4 ? T(0.5) : larger <= 2 * Limits::min() ? T(2) : T(1);
    const T a = std::fabs(x) * scale * scale, b = y * scale * scale;
    const T root = std::sqrt((a + std::hypot(a, b)) * T(0.5));
    const T major = root / scale, minor = b / (2 * root) / scale;
    return x >= 0 ? Z(major, minor) : Z(std::fabs(minor), std::copysign(major, y));
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z exp(Z z)
{
    const T x = z.real(), y = z.imag(), size = std::exp(x);
    if (y == 0) return Z(size, y);
    if (std::isinf(x) && !std::isfinite(y)) return x < 0 ? Z(0, 0) : Z(x, y - y);
    if (!std::isinf(size)) return Z(size * std::cos(y), size * std::sin(y));
    const T root = std::exp(x / 2);
    return Z(root * std::cos(y) * root, root * std::sin(y) * root);
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z log(Z z)
{
    const T x = z.real(), y = z.imag(), size = std::hypot(x, y), angle = std::atan2(y, x);
    if (std::isinf(size)) return Z(std::log(std::hypot(x / 2, y / 2)) + T(0.69314718055994531), angle);
    if (!(size > T(0.75) && size < T(1.5))) return Z(std::log(size), angle);
    // Near the unit circle, the rounding of `size` would be most of its logarithm.
    const T larger = std::fmax(std::fabs(x), std::fabs(y)), smaller = std::fmin(std::fabs(x), std::fabs(y));
    return Z(std::log1p(std::fma(smaller, smaller, (larger - 1) * (larger + 1))) / 2, angle);
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z log10(Z z)
{
    return complex_detail::log(z) / T(2.302585092994045684);
}

template <class Z> __host__ __device__ Z sinh(Z z)
{
    const auto x = z.real(), y = z.imag();
    return Z(std::sinh(x) * std::cos(y), y == 0 ? y : std::cosh(x) * std::sin(y));
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z cosh(Z z)
{
    const T x = z.real(), y = z.imag();
    return Z(std::cosh(x) * std::cos(y), y == 0 ? std::copysign(T(1), x) * y : std::sinh(x) * std::sin(y));
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z tanh(Z z)
{
    const T x = z.real(), y = z.imag();
    if (std::fabs(x) > 20) return Z(std::copysign(T(1), x), 4 * std::sin(y) * std::cos(y) * std::exp(-2 * std::fabs(x)));
    const T tangent = std::tan(y), secant_squared = 1 + tangent * tangent, sine = std::sinh(x);
    const T divisor = 1 + secant_squared * sine * sine;
    return Z(secant_squared * std::sqrt(1 + sine * sine) * sine / divisor, tangent / divisor);
}

template <class Z> __host__ __device__ Z asin(Z z)
{
    const Z a = complex_detail::sqrt(Z(1 - z.real(), -z.imag())), b = complex_detail::sqrt(Z(1 + z.real(), z.imag()));
    return Z(std::atan2(z.real(), a.real() * b.real() - a.imag() * b.imag()),
             std::asinh(a.real() * b.imag() - a.imag() * b.real()));
}

template <class Z> __host__ __device__ Z acos(Z z)
{
    const Z a = complex_detail::sqrt(Z(1 - z.real(), -z.imag())), b = complex_detail::sqrt(Z(1 + z.real(), z.imag()));
    return Z(2 * std::atan2(a.real(), b.real()), std::asinh(b.real() * a.imag() - b.imag() * a.real()));
}

template <class Z> __host__ __device__ Z acosh(Z z)
{
    const Z w = complex_detail::acos(z);
    return Z(std::fabs(w.imag()), std::copysign(w.real(), z.imag()));
}

template <class Z, class T = typename Z::value_type> __host__ __device__ Z atanh(Z z)
{
    const T x = std::fabs(z.real()), y = z.imag(), distance = std::hypot(1 - x, y);
    const T real = std::log1p(4 * (x / distance) / distance) / 4;
    return Z(std::copysign(real, z.real()), std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}

template <class Z> __host__ __device__ Z sin(Z z) { return over_i(complex_detail::sinh(times_i(z))); }
template <class Z> __host__ __device__ Z cos(Z z) { return complex_detail::cosh(times_i(z)); }
template <class Z> __host__ __device__ Z tan(Z z) { return over_i(complex_detail::tanh(times_i(z))); }
template <class Z> __host__ __device__ Z asinh(Z z) { return over_i(complex_detail::asin(times_i(z))); }
template <class Z> __host__ __device__ Z atan(Z z) { return over_i(complex_detail::atanh(times_i(z))); }

}  // namespace complex_detail
