// What every header of Thrust needs: the version, the mark of its functions, swap, min and max.
#pragma once

#include <cstddef>
#include <cuda_runtime.h>
#include <type_traits>
#include <utility>

#define THRUST_VERSION 300001
#define THRUST_MAJOR_VERSION 3
#define THRUST_MINOR_VERSION 0
#define THRUST_SUBMINOR_VERSION 1

#define THRUST_HD __host__ __device__

namespace thrust {

using ::std::swap;

template <class T> THRUST_HD constexpr T min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> THRUST_HD constexpr T max(const T& a, const T& b) { return a < b ? b : a; }
template <class T, class Less> THRUST_HD T min(const T& a, const T& b, Less less) { return less(b, a) ? b : a; }
template <class T, class Less> THRUST_HD T max(const T& a, const T& b, Less less) { return less(a, b) ? b : a; }

namespace detail {

// A template parameter that admits the template only if the condition holds.
template <bool condition> using Require = std::enable_if_t<condition, int>;

template <class T> using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

// A function object may have a call operator that is not const, even where what holds it is.
template <class F> THRUST_HD F& callable(const F& function) { return const_cast<F&>(function); }

template <class T> THRUST_HD void convert_implicitly(T);
template <class From, class To, class = void> struct Converts : std::false_type {};
template <class From, class To>
struct Converts<From, To, decltype(detail::convert_implicitly<To>(std::declval<From>()))> : std::true_type {};

}  // namespace detail
}  // namespace thrust
