// All of CUB that is covered: the collectives of blocks and warps, and the device-wide calls.
#pragma once

#include <cub/device/histograms.cuh>
#include <cub/device/reductions.cuh>
#include <cub/device/scans.cuh>
#include <cub/device/sorts.cuh>
#include <cub/device_side.cuh>
