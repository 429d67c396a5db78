/* Programs that use only the runtime API often include this. The driver API itself is not here. */
#ifndef CUDA_VERSION
#define CUDA_VERSION 13000
#include <stdint.h>
#include <stdlib.h>
#endif
