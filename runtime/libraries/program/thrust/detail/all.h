// All of Thrust's containers, iterators and algorithms. Every public header of theirs stands for this one, since programs
// count on what the real headers include of one another.
#pragma once

#include <cfloat>
#include <chrono>
#include <climits>
#include <limits>
#include <thrust/detail/prefix_sums.h>
#include <thrust/detail/reductions.h>
#include <thrust/detail/selections.h>
#include <thrust/detail/sorted_ranges.h>
#include <thrust/detail/sorts.h>
#include <thrust/detail/transformations.h>
#include <thrust/detail/vectors.h>
