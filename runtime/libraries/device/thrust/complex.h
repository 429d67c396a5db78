// thrust::complex. Its arithmetic is in Thrust's order of operations, and so has the GPU's bits.
#pragma once

#include <cfloat>
#include <complex>
#include <cuda/std/detail/complex_functions.h>
#include <type_traits>

namespace thrust {

template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;

    complex() = default;
    __host__ __device__ constexpr complex(T real, T imaginary = T()) : re(real), im(imaginary) {}
    template <class U> __host__ __device__ constexpr complex(const complex<U>& z) : re(T(z.real())), im(T(z.imag())) {}
#ifndef __CUDA_ARCH__
    template <class U> complex(const ::std::complex<U>& z) : re(T(z.real())), im(T(z.imag())) {}
    operator ::std::complex<T>() const { return ::std::complex<T>(re, im); }
#endif

    __host__ __device__ constexpr T real() const { return re; }
    __host__ __device__ constexpr T imag() const { return im; }
    __host__ __device__ T real() const volatile { return re; }
    __host__ __device__ T imag() const volatile { return im; }
    __host__ __device__ constexpr void real(T value) { re = value; }
    __host__ __device__ constexpr void imag(T value) { im = value; }
    __host__ __device__ void real(T value) volatile { re = value; }
    __host__ __device__ void imag(T value) volatile { im = value; }

    template <class U> __host__ __device__ complex& operator+=(U other) { return *this = *this + other; }
    template <class U> __host__ __device__ complex& operator-=(U other) { return *this = *this - other; }
    template <class U> __host__ __device__ complex& operator*=(U other) { return *this = *this * other; }
    template <class U> __host__ __device__ complex& operator/=(U other) { return *this = *this / other; }

private:
    T re, im;
};

namespace detail {

// The result of an operation on mixed types. Only numbers have one.
template <class T, class U>
using Complex =
    complex<::std::enable_if_t<::std::is_arithmetic<T>::value && ::std::is_arithmetic<U>::value, ::std::common_type_t<T, U>>>;

}  // namespace detail

template <class T, class U> __host__ __device__ detail::Complex<T, U> operator+(complex<T> a, complex<U> b)
{
    return detail::Complex<T, U>(a.real() + b.real(), a.imag() + b.imag());
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator+(complex<T> a, U b)
{
    return detail::Complex<T, U>(a.real() + b, a.imag());
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator+(T a, complex<U> b)
{
    return detail::Complex<T, U>(a + b.real(), b.imag());
}

template <class T, class U> __host__ __device__ detail::Complex<T, U> operator-(complex<T> a, complex<U> b)
{
    return detail::Complex<T, U>(a.real() - b.real(), a.imag() - b.imag());
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator-(complex<T> a, U b)
{
    return detail::Complex<T, U>(a.real() - b, a.imag());
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator-(T a, complex<U> b)
{
    return detail::Complex<T, U>(a - b.real(), -b.imag());
}

template <class T, class U> __host__ __device__ detail::Complex<T, U> operator*(complex<T> a, complex<U> b)
{
    return detail::Complex<T, U>(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator*(complex<T> a, U b)
{
    return detail::Complex<T, U>(a.real() * b, a.imag() * b);
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator*(T a, complex<U> b)
{
    return detail::Complex<T, U>(a * b.real(), a * b.imag());
}

// Both operands are first scaled, so that the square of the divisor stays in range.
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator/(complex<T> a, complex<U> b)
{
    using R = ::std::common_type_t<T, U>;
    const R scale = R(1) / R(::std::abs(b.real()) + ::std::abs(b.imag()));
    const complex<R> x = a * scale, y = b * scale;
    const R reciprocal = R(1) / (y.real() * y.real() + y.imag() * y.imag());
    return complex<R>(x.real() * y.real() + x.imag() * y.imag(), x.imag() * y.real() - x.real() * y.imag()) * reciprocal;
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator/(complex<T> a, U b)
{
    return detail::Complex<T, U>(a.real() / b, a.imag() / b);
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> operator/(T a, complex<U> b)
{
    return detail::Complex<T, U>(a) / b;
}

template <class T> __host__ __device__ complex<T> operator+(complex<T> z) { return z; }
template <class T> __host__ __device__ complex<T> operator-(complex<T> z) { return complex<T>(-z.real(), -z.imag()); }

template <class T, class U> __host__ __device__ bool operator==(complex<T> a, complex<U> b)
{
    return a.real() == b.real() && a.imag() == b.imag();
}
template <class T, class U> __host__ __device__ bool operator==(complex<T> a, U b) { return a.real() == b && a.imag() == 0; }
template <class T, class U> __host__ __device__ bool operator==(T a, complex<U> b) { return b == a; }
template <class T, class U> __host__ __device__ bool operator!=(complex<T> a, complex<U> b) { return !(a == b); }
template <class T, class U> __host__ __device__ bool operator!=(complex<T> a, U b) { return !(a == b); }
template <class T, class U> __host__ __device__ bool operator!=(T a, complex<U> b) { return !(b == a); }

template <class T> __host__ __device__ T abs(complex<T> z) { return ::std::hypot(z.real(), z.imag()); }
template <class T> __host__ __device__ T arg(complex<T> z) { return ::std::atan2(z.imag(), z.real()); }
template <class T> __host__ __device__ complex<T> conj(complex<T> z) { return complex<T>(z.real(), -z.imag()); }

template <class T> __host__ __device__ T norm(complex<T> z)
{
    if constexpr (::std::is_floating_point<T>::value) {
        // Squares that would be subnormal keep four more bits until the end.
        const T tiny = sizeof(T) == 4 ? T(0x1p-63) : T(0x1p-511), x = 4 * z.real(), y = 4 * z.imag();
        if (::std::fabs(z.real()) < tiny && ::std::fabs(z.imag()) < tiny) return (x * x + y * y) / 16;
    }
    return z.real() * z.real() + z.imag() * z.imag();
}

template <class T, class U = T> __host__ __device__ detail::Complex<T, U> polar(T size, U angle = U())
{
    return detail::Complex<T, U>(size * ::std::cos(angle), size * ::std::sin(angle));
}

template <class T> __host__ __device__ complex<T> sqrt(complex<T> z) { return complex_detail::sqrt(z); }
template <class T> __host__ __device__ complex<T> proj(complex<T> z) { return complex_detail::proj(z); }
template <class T> __host__ __device__ complex<T> exp(complex<T> z) { return complex_detail::exp(z); }
template <class T> __host__ __device__ complex<T> log(complex<T> z) { return complex_detail::log(z); }
template <class T> __host__ __device__ complex<T> log10(complex<T> z) { return complex_detail::log10(z); }
template <class T> __host__ __device__ complex<T> sin(complex<T> z) { return complex_detail::sin(z); }
template <class T> __host__ __device__ complex<T> cos(complex<T> z) { return complex_detail::cos(z); }
template <class T> __host__ __device__ complex<T> tan(complex<T> z) { return complex_detail::tan(z); }
template <class T> __host__ __device__ complex<T> sinh(complex<T> z) { return complex_detail::sinh(z); }
template <class T> __host__ __device__ complex<T> cosh(complex<T> z) { return complex_detail::cosh(z); }
template <class T> __host__ __device__ complex<T> tanh(complex<T> z) { return complex_detail::tanh(z); }
template <class T> __host__ __device__ complex<T> asin(complex<T> z) { return complex_detail::asin(z); }
template <class T> __host__ __device__ complex<T> acos(complex<T> z) { return complex_detail::acos(z); }
template <class T> __host__ __device__ complex<T> atan(complex<T> z) { return complex_detail::atan(z); }
template <class T> __host__ __device__ complex<T> asinh(complex<T> z) { return complex_detail::asinh(z); }
template <class T> __host__ __device__ complex<T> acosh(complex<T> z) { return complex_detail::acosh(z); }
template <class T> __host__ __device__ complex<T> atanh(complex<T> z) { return complex_detail::atanh(z); }

template <class T, class U> __host__ __device__ detail::Complex<T, U> pow(complex<T> a, complex<U> b)
{
    return exp(log(detail::Complex<T, U>(a)) * detail::Complex<T, U>(b));
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> pow(complex<T> a, U b)
{
    return exp(log(detail::Complex<T, U>(a)) * ::std::common_type_t<T, U>(b));
}
template <class T, class U> __host__ __device__ detail::Complex<T, U> pow(T a, complex<U> b)
{
    return exp(::std::log(::std::common_type_t<T, U>(a)) * detail::Complex<T, U>(b));
}

#ifndef __CUDA_ARCH__
template <class T, class Char, class Traits>
::std::basic_ostream<Char, Traits>& operator<<(::std::basic_ostream<Char, Traits>& stream, const complex<T>& z)
{
    return stream << '(' << z.real() << ',' << z.imag() << ')';
}

template <class T, class Char, class Traits>
::std::basic_istream<Char, Traits>& operator>>(::std::basic_istream<Char, Traits>& stream, complex<T>& z)
{
    ::std::complex<T> read;
    if (stream >> read) z = read;
    return stream;
}

template <class T, class U> bool operator==(complex<T> a, ::std::complex<U> b) { return a == complex<U>(b); }
template <class T, class U> bool operator==(::std::complex<T> a, complex<U> b) { return b == a; }
#endif

}  // namespace thrust
