// Algorithms are written once, in `detail::algorithms`, with a policy as their first parameter. THRUST_PUBLISH gives one
// its two public forms: with a policy, and without, when the iterators choose it.
#pragma once

#include <thrust/detail/pointers.h>

namespace thrust {
namespace detail {
template <class T> constexpr bool is_iterator = IsOwn<T>::value || is_on_host<T>;
}
}  // namespace thrust

// With this a form is passed over if its arguments do not fit, and cannot hide a function of the program's with its name.
// Device code may not look at the type of a name that the program also gives to a host function.
#ifdef __CUDA_ARCH__
#define THRUST_IF_VALID(...)
#else
#define THRUST_IF_VALID(...) -> decltype(__VA_ARGS__)
#endif

#define THRUST_PUBLISH(name)                                                                                          \
    template <class System, class... A>                                                                               \
    THRUST_HD auto name(detail::Policy<System> policy, A... arguments)                                                \
        THRUST_IF_VALID(detail::algorithms::name(policy, detail::loaded(arguments)...))                               \
    {                                                                                                                 \
        return detail::algorithms::name(policy, detail::loaded(arguments)...);                                        \
    }                                                                                                                 \
    template <class It, class... A, detail::Require<detail::is_iterator<It>> = 0>                                     \
    THRUST_HD auto name(It first, A... arguments)                                                                     \
        THRUST_IF_VALID(detail::algorithms::name(detail::PolicyFor<It, A...>(), first, detail::loaded(arguments)...)) \
    {                                                                                                                 \
        return detail::algorithms::name(detail::PolicyFor<It, A...>(), first, detail::loaded(arguments)...);          \
    }
