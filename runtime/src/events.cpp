// Events, each the last marker that was recorded for it.
#include "runtime.h"

struct CUevent_st {
    unsigned flags = 0;
    portproof::cl::Event marker;
    // If it was last recorded in a capture: that, and the captured work that comes before it.
    std::weak_ptr<portproof::Capture> capture;
    std::map<const portproof::Stream*, size_t> seen;
};

namespace portproof {
namespace {

using Events = std::set<cudaEvent_t>;

CUevent_st& event_of(cudaEvent_t handle)
{
    require(lasting<Events>().count(handle), cudaErrorInvalidResourceHandle);
    return *handle;
}

cl::Event marker_of(cudaEvent_t handle)
{
    require(event_of(handle).capture.expired(), cudaErrorCapturedEvent);
    return handle->marker;
}

uint64_t end_nanoseconds(cudaEvent_t handle)
{
    const cl::Event marker = marker_of(handle);
    require(marker && !(handle->flags & cudaEventDisableTiming), cudaErrorInvalidResourceHandle);
    require(is_done(marker), cudaErrorNotReady);
    uint64_t time = 0;
    check(cl::GetEventProfilingInfo(marker.get(), cl::kCommandEnd, sizeof time, &time, nullptr), "clGetEventProfilingInfo");
    return time;
}

// A stream that waits for captured work is captured too.
void join(const std::shared_ptr<Stream>& stream, const std::shared_ptr<Capture>& capture, const CUevent_st& event)
{
    require(!stream->capture || stream->capture == capture, cudaErrorStreamCaptureMerge);
    if (!stream->capture) capture->streams.push_back(stream);
    stream->capture = capture;
    for (const auto& [other, work] : event.seen) {
        size_t& seen = capture->seen[stream.get()][other];
        seen = std::max(seen, work);
    }
}

}  // namespace
}  // namespace portproof

using namespace portproof;

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags)
{
    return api([&] {
        require(event && flags <= (cudaEventBlockingSync | cudaEventDisableTiming));
        *event = new CUevent_st();
        (*event)->flags = flags;
        lasting<Events>().insert(*event);
    });
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return api([&] {
        require(lasting<Events>().erase(event), cudaErrorInvalidResourceHandle);
        delete event;
    }, Call::kRelease);
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t in)
{
    return api([&] {
        CUevent_st& event = event_of(handle);
        const std::shared_ptr<Stream> stream = stream_of(in);
        event.capture = stream->capture;
        if (stream->capture) {
            event.seen = stream->capture->seen[stream.get()];
        } else {
            order_after_default_stream(*stream);
            event.marker = stream->end = mark(stream->queue);
        }
    });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t waiting, cudaEvent_t handle, unsigned flags)
{
    return api([&] {
        const CUevent_st& event = event_of(handle);
        const std::shared_ptr<Stream> stream = stream_of(waiting);
        require(flags == 0);
        if (const std::shared_ptr<Capture> capture = event.capture.lock()) {
            require(waiting && waiting != cudaStreamLegacy, cudaErrorStreamCaptureImplicit);
            join(stream, capture, event);
        } else if (event.marker) {
            require(!stream->capture, cudaErrorStreamCaptureIsolation);
            order_after_default_stream(*stream);
            wait_for(*stream, event.marker);
        }
    });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    return flags ? api([] { require(false); }) : cudaEventRecord(event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return api([&] {
        const cl::Event marker = marker_of(event);
        require(!marker || is_done(marker), cudaErrorNotReady);
        print_finished_messages();
        require(!lasting_error(), lasting_error());
    });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return api([&] {
        if (const cl::Event marker = marker_of(event)) wait(marker);
        print_finished_messages();
        require(!lasting_error(), lasting_error());
    });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    return api([&] {
        require(milliseconds);
        const uint64_t from = end_nanoseconds(start), to = end_nanoseconds(end);
        *milliseconds = static_cast<float>(static_cast<double>(static_cast<int64_t>(to - from)) * 1e-6);
    });
}
