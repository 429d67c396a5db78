// The part of Thrust that kernels use. It stands for every header of Thrust when only kernels are migrated.
#pragma once

#include <thrust/functional.h>
#include <thrust/tuple.h>
