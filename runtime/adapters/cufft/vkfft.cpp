// The calls of VkFFT, version 1.2.26 or newer.
#include <vkFFT.h>

#include <clocale>

#include "transform.h"

namespace portproof::fft {
namespace {

// VkFFT keeps the addresses of what it is given.
struct Application {
    VkFFTApplication plan = {};
    cl_device_id device = nullptr;
    cl_context context = nullptr;
    cl_mem buffer = nullptr;
    uint64_t buffer_bytes = 0;
    bool is_made = false;

    ~Application()
    {
        if (is_made) deleteVkFFT(&plan);
    }
};

void check_vkfft(VkFFTResult result, const char* action, Axes sizes)
{
    if (result == VKFFT_SUCCESS) return;
    give_up(cudaErrorLaunchFailure, std::string("VkFFT failed with the code ") + std::to_string(result) + " to " + action + " " +
            std::to_string(sizes.batch) + " transforms of " + std::to_string(sizes.z) + " x " + std::to_string(sizes.y) + " x " +
            std::to_string(sizes.x));
}

}  // namespace

std::function<void(cl::Queue)> plan_forward(const Shape& shape, Device& device, cl::Buffer buffer)
{
    VkFFTConfiguration settings = {};
    for (const int64_t size : {shape.sizes.x, shape.sizes.y, shape.sizes.z}) {
        if (size > 1) settings.size[settings.FFTdim++] = size;
    }
    // One number is its own transform.
    if (settings.FFTdim == 0) return [](cl::Queue) {};

    const auto made = std::make_shared<Application>();
    made->device = reinterpret_cast<cl_device_id>(device.id);
    made->context = reinterpret_cast<cl_context>(machine().context);
    made->buffer = reinterpret_cast<cl_mem>(buffer);
    made->buffer_bytes = shape.staging_bytes();
    settings.device = &made->device;
    settings.context = &made->context;
    settings.buffer = &made->buffer;
    settings.bufferSize = &made->buffer_bytes;
    settings.numberBatches = shape.sizes.batch;
    settings.doublePrecision = shape.is_double();
    settings.makeForwardPlanOnly = 1;
    // Without tables it uses native_sin, which may be as rough as a device likes.
    settings.useLUT = 1;

    // Version 1.2 changes the locale, and cannot always put it back.
    const std::string locale = std::setlocale(LC_ALL, nullptr);
    const VkFFTResult result = initializeVkFFT(&made->plan, settings);
    std::setlocale(LC_ALL, locale.c_str());
    check_vkfft(result, "plan", shape.sizes);
    made->is_made = true;

    return [made, sizes = shape.sizes](cl::Queue queue) {
        cl_command_queue raw_queue = reinterpret_cast<cl_command_queue>(queue);
        VkFFTLaunchParams launch = {};
        launch.commandQueue = &raw_queue;
        check_vkfft(VkFFTAppend(&made->plan, -1, &launch), "run", sizes);
    };
}

}  // namespace portproof::fft
