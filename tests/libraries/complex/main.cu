// thrust::complex and cuda::std::complex. Arithmetic is hashed, with zeros, infinities and extreme sizes among the operands.
// The elementary functions are compared with std::complex<double>.
#include <cuda/std/complex>
#include <thrust/complex.h>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstring>
#include <iostream>

constexpr int COUNT = 512, OPERATIONS = 12, FUNCTIONS = 20;

template <class Z> __global__ void arithmetic(const Z* input, Z* output)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const Z a = input[i], b = input[(i * 7 + 3) % COUNT];
    const typename Z::value_type x = b.real();
    Z c = a;
    c *= b;
    c += x;
    c /= a;
    c -= b;
    c.imag(-c.imag());
    const Z inverse = decltype(x)(1.5) / Z(i + 1, 0.75);
    const Z all[OPERATIONS] = {a + b, a - b, a * b, a / b, x - a, inverse, a * x, a / x, -conj(a),
                               Z(norm(a), a == b), c, x + a};
    for (int k = 0; k < OPERATIONS; ++k) output[i * OPERATIONS + k] = all[k];
}

#define FUNCTIONS_OF(z, Z) \
    {Z(abs(z)), Z(arg(z)), sqrt(z), exp(z), log(z), log10(z), sin(z), cos(z), tan(z), sinh(z), cosh(z), tanh(z), asin(z), \
     acos(z), atan(z), asinh(z), acosh(z), atanh(z), pow(z, z.real()), pow(z, conj(z))}

template <class Z> __global__ void functions(const Z* input, Z* output)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const Z z = input[i];
    const Z all[FUNCTIONS] = FUNCTIONS_OF(z, Z);
    for (int k = 0; k < FUNCTIONS; ++k) output[i * FUNCTIONS + k] = all[k];
}

unsigned seed;
unsigned next() { return (seed = seed * 1664525u + 1013904223u) >> 8; }
float ordinary() { return next() / 3355443.0f - 2.5f; }

template <class Z> void try_arithmetic(const char* name, Z* input, Z* output)
{
    using T = typename Z::value_type;
    using Limits = std::numeric_limits<T>;
    const T special[] = {0, -T(0), Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), Limits::max() / 3,
                         Limits::min() * 3, std::sqrt(Limits::min()) / 7};
    const auto part = [&] { return next() % 3 == 0 ? special[next() % 8] : ordinary() / T(3); };
    seed = 18;
    for (int i = 0; i < COUNT; ++i) input[i] = Z{part(), part()};
    arithmetic<<<COUNT / 64, 64>>>(input, output);
    if (cudaDeviceSynchronize() != cudaSuccess) printf("a launch failed\n");
    printf("%s, aligned to %zu:", name, alignof(Z));
    for (int k = 0; k < OPERATIONS; ++k) {
        unsigned hash = 2166136261u;
        for (int i = 0; i < COUNT; ++i) {
            for (T value : {output[i * OPERATIONS + k].real(), output[i * OPERATIONS + k].imag()}) {
                unsigned char bytes[sizeof(T)] = {1};
                if (value == value) memcpy(bytes, &value, sizeof(T));
                for (unsigned char byte : bytes) hash = (hash ^ byte) * 16777619u;
            }
        }
        printf(" %04x", hash >> 16);
    }
    printf("\n");
}

template <class Z> void try_functions(const char* name, Z* input, Z* output, double tolerance)
{
    seed = 19;
    for (int i = 0; i < COUNT; ++i) input[i] = Z{ordinary(), ordinary()};
    functions<<<COUNT / 64, 64>>>(input, output);
    if (cudaDeviceSynchronize() != cudaSuccess) printf("a launch failed\n");
    int mismatches = 0;
    for (int i = 0; i < COUNT; ++i) {
        const std::complex<double> z(input[i].real(), input[i].imag());
        const std::complex<double> expected[FUNCTIONS] = FUNCTIONS_OF(z, std::complex<double>);
        for (int k = 0; k < FUNCTIONS; ++k) {
            const std::complex<double> result(output[i * FUNCTIONS + k].real(), output[i * FUNCTIONS + k].imag());
            mismatches += !(abs(result - expected[k]) <= tolerance * (1 + abs(expected[k])));
        }
    }
    printf("%s: %d functions of %d numbers, %d mismatches\n", name, FUNCTIONS, COUNT, mismatches);
}

int main()
{
    using ThrustFloat = thrust::complex<float>;
    using ThrustDouble = thrust::complex<double>;
    using StdFloat = cuda::std::complex<float>;
    using StdDouble = cuda::std::complex<double>;
    void *input, *output;
    cudaMallocManaged(&input, COUNT * sizeof(StdDouble));
    cudaMallocManaged(&output, COUNT * FUNCTIONS * sizeof(StdDouble));
    try_arithmetic("thrust::complex<float>", (ThrustFloat*)input, (ThrustFloat*)output);
    try_arithmetic("thrust::complex<double>", (ThrustDouble*)input, (ThrustDouble*)output);
    try_arithmetic("cuda::std::complex<float>", (StdFloat*)input, (StdFloat*)output);
    try_arithmetic("cuda::std::complex<double>", (StdDouble*)input, (StdDouble*)output);
    try_functions("thrust::complex<float>", (ThrustFloat*)input, (ThrustFloat*)output, 1e-5);
    try_functions("cuda::std::complex<double>", (StdDouble*)input, (StdDouble*)output, 1e-13);

    const ThrustFloat mixed = std::complex<float>(1, 2);
    const std::complex<double> back = mixed * 0.5 + ThrustDouble(2);
    std::cout << mixed << ' ' << back << ' ' << thrust::polar(2.0, 0.5) << ' ' << cuda::std::sqrt(StdDouble(3, 4)) << '\n';
}
