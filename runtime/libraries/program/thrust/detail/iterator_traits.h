// What is known of an iterator, and the operators that all of Thrust's own share.
//
// Each of those has the member types of an iterator and `thrust_system`, and three methods: `[i]`, `advanced(n)` and
// `offset_from(other)`. The operators here are made of these.
#pragma once

#include <iterator>
#include <thrust/detail/policies.h>
#include <thrust/tuple.h>

namespace thrust {

struct use_default {};

#ifdef __CUDA_ARCH__
template <class It> struct iterator_traits {
    using value_type = typename It::value_type;
    using reference = typename It::reference;
    using difference_type = typename It::difference_type;
};
template <class T> struct iterator_traits<T*> {
    using value_type = std::remove_cv_t<T>;
    using reference = T&;
    using difference_type = detail::Index;
};
struct random_access_iterator_tag {};
#else
using std::iterator_traits;
using std::random_access_iterator_tag;
#endif

template <class It> struct iterator_value { using type = typename iterator_traits<It>::value_type; };
template <class It> struct iterator_reference { using type = typename iterator_traits<It>::reference; };
template <class It> struct iterator_difference { using type = typename iterator_traits<It>::difference_type; };
template <class It> using iterator_value_t = typename iterator_traits<It>::value_type;
template <class It> using iterator_reference_t = typename iterator_traits<It>::reference;
template <class It> using iterator_difference_t = typename iterator_traits<It>::difference_type;

namespace detail {

template <class It> using Value = typename iterator_traits<It>::value_type;
template <class It> using Reference = typename iterator_traits<It>::reference;
template <class T, class Otherwise> using OrDefault = std::conditional_t<std::is_same_v<T, use_default>, Otherwise, T>;

template <class T, class = void> struct IsOwn : std::false_type {};
template <class T> struct IsOwn<T, std::void_t<typename T::thrust_system>> : std::true_type {};
template <class T, class = void> struct HasCategory : std::false_type {};
template <class T> struct HasCategory<T, std::void_t<typename T::iterator_category>> : std::true_type {};

// Where an argument of an algorithm wants it to run. What is no iterator does not mind.
template <class T, bool = IsOwn<T>::value> struct SystemOf {
    using type = std::conditional_t<HasCategory<T>::value, host_system_tag, any_system_tag>;
};
template <class T> struct SystemOf<T, true> { using type = typename T::thrust_system; };
template <class T> struct SystemOf<T*, false> { using type = host_system_tag; };
template <class R, class... A> struct SystemOf<R (*)(A...), false> { using type = any_system_tag; };

template <class T> constexpr bool is_on_device = std::is_same_v<typename SystemOf<T>::type, device_system_tag>;
template <class T> constexpr bool is_on_host = std::is_same_v<typename SystemOf<T>::type, host_system_tag>;

template <class... T>
using CommonSystem = std::conditional_t<(is_on_device<T> || ...), device_system_tag,
                                        std::conditional_t<(is_on_host<T> || ...), host_system_tag, any_system_tag>>;
template <class... T>
using PolicyFor = std::conditional_t<std::is_same_v<CommonSystem<T...>, host_system_tag>, Sequential, Parallel>;

// The call is made in a function for both sides, where any function object can be named. On the host, a __device__ lambda
// that does not state its result seems to return void.
template <class F, class... A> THRUST_HD auto result_of_call(F& function, A&... arguments) -> decltype((function)(arguments...));
template <class F, class... A> using ResultOf = decltype(detail::result_of_call(std::declval<F&>(), std::declval<A&>()...));

}  // namespace detail

template <class It> struct iterator_system { using type = typename detail::SystemOf<It>::type; };

#define THRUST_ITERATOR_TYPES(System, ValueType, ...) \
    using thrust_system = System;                     \
    using value_type = ValueType;                     \
    using reference = __VA_ARGS__;                    \
    using pointer = void;                             \
    using difference_type = ::thrust::detail::Index;  \
    using iterator_category = ::thrust::random_access_iterator_tag;

#define THRUST_FOR_ITERATORS template <class It, class = typename detail::Plain<It>::thrust_system> THRUST_HD
THRUST_FOR_ITERATORS typename It::reference operator*(const It& it) { return it[0]; }
THRUST_FOR_ITERATORS It operator+(const It& it, detail::Index n) { return it.advanced(n); }
THRUST_FOR_ITERATORS It operator+(detail::Index n, const It& it) { return it.advanced(n); }
THRUST_FOR_ITERATORS It operator-(const It& it, detail::Index n) { return it.advanced(-n); }
THRUST_FOR_ITERATORS It& operator+=(It&& it, detail::Index n) { return it = it.advanced(n); }
THRUST_FOR_ITERATORS It& operator-=(It&& it, detail::Index n) { return it = it.advanced(-n); }
THRUST_FOR_ITERATORS It& operator++(It&& it) { return it += 1; }
THRUST_FOR_ITERATORS It& operator--(It&& it) { return it -= 1; }
THRUST_FOR_ITERATORS It operator++(It& it, int) { return (it += 1).advanced(-1); }
THRUST_FOR_ITERATORS It operator--(It& it, int) { return (it -= 1).advanced(1); }
#undef THRUST_FOR_ITERATORS

#define THRUST_BETWEEN_ITERATORS(Result, symbol)                                                      \
    template <class A, class B, class = typename A::thrust_system, class = typename B::thrust_system> \
    THRUST_HD Result operator symbol(const A& a, const B& b)                                          \
    {                                                                                                 \
        return a.offset_from(b) symbol 0;                                                             \
    }
THRUST_BETWEEN_ITERATORS(detail::Index, -)
THRUST_BETWEEN_ITERATORS(bool, ==)
THRUST_BETWEEN_ITERATORS(bool, !=)
THRUST_BETWEEN_ITERATORS(bool, <)
THRUST_BETWEEN_ITERATORS(bool, >)
THRUST_BETWEEN_ITERATORS(bool, <=)
THRUST_BETWEEN_ITERATORS(bool, >=)
#undef THRUST_BETWEEN_ITERATORS

#ifdef __CUDA_ARCH__
template <class It> THRUST_HD detail::Index distance(It first, It last) { return last - first; }
template <class It> THRUST_HD void advance(It& it, detail::Index n) { it += n; }
template <class It> THRUST_HD It next(It it, detail::Index n = 1) { return it + n; }
template <class It> THRUST_HD It prev(It it, detail::Index n = 1) { return it - n; }
#else
using std::advance;
using std::distance;
using std::next;
using std::prev;
#endif

}  // namespace thrust
