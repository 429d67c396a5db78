// Every assertion here holds under nvcc, and has to hold under NVRTC after the prelude.
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifndef M_PI
#define M_PI 3
#endif
#undef NAN
#define NAN 0
#define HAS_TYPE(expression, type) static_assert(std::is_same<decltype(expression), type>::value, #expression)

typedef unsigned int uint;
const float third = 1.0f / 3;
const float negated = -third;
constexpr int twice(int n) { return 2 * n; }
struct Pair { char a; double b; };

__global__ void k(float* p, uint n) {
    HAS_TYPE(pow(p[0], 2), double);
    HAS_TYPE(std::pow(p[0], 2.0f), float);
    HAS_TYPE(std::sqrt(p[0]), float);
    HAS_TYPE(sqrt(2), double);
    HAS_TYPE(fmax(p[0], 1.0), double);
    HAS_TYPE(std::fma(p[0], p[0], 1), double);
    HAS_TYPE(std::abs(p[0]), float);
    HAS_TYPE(std::lround(p[0]), long);
    HAS_TYPE(isnan(p[0]), bool);
    HAS_TYPE(std::int64_t(), long);
    HAS_TYPE(UINT64_MAX, uint64_t);
    HAS_TYPE(std::decay_t<const int (&)[2]>(), const int*);
    static_assert(M_PI > 3.14 && INFINITY > FLT_MAX && offsetof(Pair, b) == 8, "macros");
    static_assert(1.0f + FLT_EPSILON > 1.0f && 1.0f + FLT_EPSILON / 2 == 1.0f, "epsilon");
    static_assert(std::numeric_limits<float>::lowest() == -3.40282347e38f && DBL_MIN == 2.2250738585072014e-308, "floats");
    static_assert(std::numeric_limits<int>::digits == 31 && std::numeric_limits<uint8_t>::max() == 255, "integers");
    static_assert(std::is_signed<float>::value && std::is_integral_v<const bool> && !std::is_pointer_v<int>, "traits");
    static_assert(std::max(1, twice(2)) == 4 && std::clamp(5, 0, 3) == 3, "algorithms");
    assert(p != NULL);
    register float x = negated * twice(n);
    p[0] = std::min(x, std::exp(p[1])) + NAN;
}
