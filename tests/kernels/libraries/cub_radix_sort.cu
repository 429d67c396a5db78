// cub::BlockRadixSort of floats with values, between a transposed load and a store.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    using Load = cub::BlockLoad<float, 64, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<float, 64, 3, int>;
    using Store = cub::BlockStore<int, 64, 3, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Store::TempStorage store;
    } storage;
    float keys[3];
    int places[3] = {3 * i, 3 * i + 1, 3 * i + 2};

    Load(storage.load).Load(f + 192 * blockIdx.x, keys, 185, -0.0f);
    __syncthreads();
    Sort(storage.sort).SortDescending(keys, places);
    __syncthreads();
    cub::StoreDirectBlocked(threadIdx.x, of + 192 * blockIdx.x, keys);
    Store(storage.store).Store(on + 192 * blockIdx.x, places);
}
