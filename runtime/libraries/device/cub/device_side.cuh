// All of CUB that kernels use: the collectives of blocks and warps, and their operators.
#pragma once

#include <cub/thread/thread_operators.cuh>
