// ../koslov.cu in SYCL.
#include <vector>

#include "kernels.h"

#define LAUNCH(kernel, ...) launch<kernel>(__VA_ARGS__)

static float* allocate(int count) { return sycl::malloc_device<float>(count, queue); }

static void upload(float* memory, const std::vector<float>& values)
{
    queue.copy(values.data(), memory, values.size()).wait_and_throw();
}

static std::vector<float> download(const float* memory, int count)
{
    std::vector<float> values(count);
    queue.copy(memory, values.data(), count).wait_and_throw();
    return values;
}

#include "../koslov.h"
