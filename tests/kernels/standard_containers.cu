// std::array, std::pair and std::tuple in device code. nvcc needs --expt-relaxed-constexpr.
#include <array>
#include <limits>
#include <tuple>
#include <utility>

__device__ std::pair<int, float> split(float x) { return std::make_pair((int)x, x - (int)x); }
__device__ std::tuple<int, float, short> three(int x) { return std::make_tuple(x, 0.5f * x, (short)7); }
template <class T, size_t N> __device__ T total(const std::array<T, N>& all)
{
    T sum = 0;
    for (T one : all) sum += one;
    return sum;
}

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    std::array<int, 3> values = {n[i], 2, 3};
    values[i % 3] += 10;
    std::array<std::array<int, 2>, 2> square{};
    square[1][i & 1] = values.back();
    on[i] = total(values) + values.size() + std::get<1>(values) + square[1].front() + *values.data();
    auto [whole, rest] = split(n[i] / 8.0f);
    std::pair<int, int> pair{whole, 1};
    on[256 + i] = pair.first + pair.second + (pair < std::pair<int, int>(0, 2));
    auto made = three(n[i]);
    std::get<0>(made) += std::tuple_size<decltype(made)>::value;
    auto [x, y, z] = made;
    on[512 + i] = std::get<2>(three(i));
    of[i] = rest + x + y + z + std::numeric_limits<float>::max_exponent + std::numeric_limits<int>::digits10;
}
