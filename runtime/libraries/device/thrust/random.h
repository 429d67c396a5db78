// Thrust's linear congruential and Tausworthe engines, and its uniform and normal distributions.
//
// Engines and uniform distributions give the bits of the real library. Normal ones invert the error function as that
// does, so they agree with it to the accuracy of erfcinv.
#pragma once

#include <cmath>
#include <cstdint>
#include <thrust/tuple.h>

namespace thrust {
namespace random {

// x becomes (a x + c) mod m, where an m of zero stands for the range of the type.
template <class Word, Word a, Word c, Word m> class linear_congruential_engine {
    static_assert(m == 0 || (m - 1ull) >> 32 == 0, "linear_congruential_engine is covered only for a modulus of at most 2^32");

public:
    using result_type = Word;
    static constexpr Word multiplier = a, increment = c, modulus = m, default_seed = 1;
    static constexpr Word min = c == 0 ? 1 : 0, max = m - 1u;

    THRUST_HD explicit linear_congruential_engine(Word start = 1) { seed(start); }
    THRUST_HD void seed(Word start = 1) { state_ = reduced(c) == 0 && reduced(start) == 0 ? 1 : reduced(start); }
    THRUST_HD Word operator()()
    {
        state_ = step(a, state_, c);
        return state_;
    }
    // Two steps are one step with other constants, so this takes a round for each bit of the count.
    THRUST_HD void discard(unsigned long long count)
    {
        Word times = a, add = c;
        for (; count != 0; count >>= 1) {
            if (count & 1) state_ = step(times, state_, add);
            add = step(times, add, add);
            times = step(times, times, 0);
        }
    }
    THRUST_HD bool operator==(const linear_congruential_engine& other) const { return state_ == other.state_; }
    THRUST_HD bool operator!=(const linear_congruential_engine& other) const { return state_ != other.state_; }

private:
    THRUST_HD static Word reduced(unsigned long long value)
    {
        if constexpr (m == 0) return Word(value);
        else return Word(value % m);
    }
    THRUST_HD static Word step(unsigned long long times, Word x, Word add) { return reduced(times * x + add); }
    Word state_;
};

using minstd_rand0 = linear_congruential_engine<std::uint32_t, 16807, 0, 2147483647>;
using minstd_rand = linear_congruential_engine<std::uint32_t, 48271, 0, 2147483647>;
using default_random_engine = minstd_rand;

// L'Ecuyer's combination of three shift registers (Mathematics of Computation 65, 1996).
class taus88 {
public:
    using result_type = std::uint32_t;
    static constexpr result_type min = 0, max = 0xffffffffu;

    THRUST_HD explicit taus88(result_type start = 341) { seed(start); }
    THRUST_HD void seed(result_type start = 341) { first_ = second_ = third_ = start; }
    THRUST_HD result_type operator()()
    {
        first_ = shifted(first_, 31, 13, 12);
        second_ = shifted(second_, 29, 2, 4);
        third_ = shifted(third_, 28, 3, 17);
        return first_ ^ second_ ^ third_;
    }
    THRUST_HD void discard(unsigned long long count)
    {
        for (; count != 0; --count) (*this)();
    }

private:
    THRUST_HD static result_type shifted(result_type x, int k, int q, int s)
    {
        return ((x & (0xffffffffu << (32 - k))) << s) ^ (((x << q) ^ x) >> (k - s));
    }
    result_type first_, second_, third_;
};

template <class Real = double> class uniform_real_distribution {
public:
    using result_type = Real;

    THRUST_HD explicit uniform_real_distribution(Real low = 0, Real high = 1) : low_(low), high_(high) {}
    template <class Engine> THRUST_HD Real operator()(Engine& engine)
    {
        const Real fraction = Real(engine() - Engine::min) / (Real(1) + Real(Engine::max - Engine::min));
        return fraction * (high_ - low_) + low_;
    }
    THRUST_HD Real a() const { return low_; }
    THRUST_HD Real b() const { return high_; }
    THRUST_HD Real min() const { return low_; }
    THRUST_HD Real max() const { return high_; }
    THRUST_HD void reset() {}

private:
    Real low_, high_;
};

template <class Integer = int> class uniform_int_distribution {
public:
    using result_type = Integer;

    THRUST_HD explicit uniform_int_distribution(Integer low = 0, Integer high = kLargest) : low_(low), high_(high) {}
    template <class Engine> THRUST_HD Integer operator()(Engine& engine)
    {
        uniform_real_distribution<double> real(double(low_), double(high_) + 1.0);
        return Integer(real(engine));
    }
    THRUST_HD Integer a() const { return low_; }
    THRUST_HD Integer b() const { return high_; }
    THRUST_HD Integer min() const { return low_; }
    THRUST_HD Integer max() const { return high_; }
    THRUST_HD void reset() {}

private:
    static constexpr Integer kLargest = Integer(~0ull >> (64 - 8 * sizeof(Integer) + std::is_signed_v<Integer>));
    Integer low_, high_;
};

template <class Real = double> class normal_distribution {
#ifndef __CUDACC__
    static_assert(sizeof(Real) == 0, "thrust::normal_distribution is covered only in .cu files; elsewhere it has other numbers");
#endif

public:
    using result_type = Real;

    THRUST_HD explicit normal_distribution(Real mean = 0, Real deviation = 1) : mean_(mean), deviation_(deviation) {}
    // The upper half of the engine's range is mirrored, so that both tails are resolved equally well.
    template <class Engine> THRUST_HD Real operator()(Engine& engine)
    {
        const typename Engine::result_type range = Engine::max - Engine::min, drawn = engine() - Engine::min;
        const bool is_upper = drawn > range / 2;
        const Real width = Real(1.0 / double(range)), root_two = Real(1.4142135623730951);
        const Real tail = (is_upper ? range - drawn : drawn) * width + width / 2;
        return mean_ + deviation_ * (is_upper ? root_two : -root_two) * inverse_erfc(2 * tail);
    }
    THRUST_HD Real mean() const { return mean_; }
    THRUST_HD Real stddev() const { return deviation_; }
    THRUST_HD void reset() {}

private:
    THRUST_HD static Real inverse_erfc(Real y)
    {
#ifdef __CUDA_ARCH__
        return erfcinv(y);
#else
        // The C library has none. Newton's method on log(erfc(x) / y), which is concave, closes in from above.
        long double x = sqrtl(fabsl(logl(y)));
        for (int round = 0; round < 8; ++round) x += logl(erfcl(x) / y) * erfcl(x) * expl(x * x) * 0.886226925452758013649L;
        return Real(x);
#endif
    }
    Real mean_, deviation_;
};

}  // namespace random

using random::default_random_engine;
using random::linear_congruential_engine;
using random::minstd_rand;
using random::minstd_rand0;
using random::normal_distribution;
using random::taus88;
using random::uniform_int_distribution;
using random::uniform_real_distribution;

}  // namespace thrust
