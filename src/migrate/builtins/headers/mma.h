// The names of tensor cores, declared so that a refusal can say what it was.
#pragma once
#include <cuda_fp16.h>

namespace nvcuda::wmma {
struct matrix_a; struct matrix_b; struct accumulator; struct row_major; struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };
template <class Use, int m, int n, int k, class T, class Layout = void> struct fragment {
    static constexpr int num_elements = 8;
    float x[8];
};
template <class... T> __device__ void fill_fragment(const T&...);
template <class... T> __device__ void load_matrix_sync(const T&...);
template <class... T> __device__ void store_matrix_sync(const T&...);
template <class... T> __device__ void mma_sync(const T&...);
}  // namespace nvcuda::wmma
