// All of CUB that kernels use: the collectives of blocks and warps, and their operators.
//
// A collective of a block ends with a barrier, and so leaves its TempStorage free. Reductions and scans of a warp use none.
// So code that has no race with NVIDIA's CUB has none with this one.
#pragma once

#include <cub/collectives/block_reduce.cuh>
#include <cub/collectives/block_scan.cuh>
#include <cub/collectives/discontinuity.cuh>
#include <cub/collectives/histogram.cuh>
#include <cub/collectives/load_store.cuh>
#include <cub/collectives/radix_sort.cuh>
#include <cub/collectives/warp_reduce.cuh>
#include <cub/collectives/warp_scan.cuh>
#include <cub/thread/thread_load.cuh>
#include <cuda/std/utility>
