// cub::ThreadLoad and cub::ThreadStore. Most modifiers are only hints. Those that pass by a multiprocessor's own cache are how
// blocks see one another's stores, so they are volatile here.
#pragma once

#include <cub/util_type.cuh>

namespace cub {

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };

template <CacheLoadModifier MODIFIER, class T> __device__ T ThreadLoad(const T* address)
{
    if constexpr (MODIFIER == LOAD_CG || MODIFIER == LOAD_CV || MODIFIER == LOAD_VOLATILE) {
        static_assert(::std::is_arithmetic<T>::value, "portproof's cub::ThreadLoad takes only numbers with this modifier");
        return *(const volatile T*)address;
    } else {
        return *address;
    }
}

template <CacheStoreModifier MODIFIER, class T, class Value> __device__ void ThreadStore(T* address, Value value)
{
    if constexpr (MODIFIER == STORE_CG || MODIFIER == STORE_WT || MODIFIER == STORE_VOLATILE) {
        static_assert(::std::is_arithmetic<T>::value, "portproof's cub::ThreadStore takes only numbers with this modifier");
        *(volatile T*)address = value;
    } else {
        *address = value;
    }
}

}  // namespace cub
