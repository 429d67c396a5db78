// Arrays, tuples, bits, function objects and complex numbers from libcu++.
#include <cuda/functional>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/tuple>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cuda::std::array<float, 3> three = {f[i], f[256 + i], f[512 + i]};
    cuda::std::tuple<int, float> both(n[i], cuda::maximum<>()(three[0], three[1]));
    of[i] = cuda::std::get<1>(both);
    on[i] = cuda::std::popcount(cuda::std::bit_cast<unsigned>(three[2])) + 100 * cuda::std::countl_zero((unsigned)n[i]);

    cuda::std::complex<float> a(three[0], three[1]), b(three[2], 0.75f), c = a * b / (b - 2.0f);
    of[256 + i] = c.real();
    of[512 + i] = c.imag();
}
