// Streams, each an OpenCL queue that runs in order, and the host functions in them.
#include <algorithm>
#include <deque>
#include <thread>

#include "runtime.h"

namespace portproof {

// The host functions of a stream. A thread runs them while there are any.
struct Callbacks {
    struct Entry {
        cl::Event ready, done;
        std::function<void()> function;
    };
    std::mutex lock;
    std::deque<Entry> waiting;
    bool has_thread = false;
};

namespace {

struct Streams {
    std::map<cudaStream_t, std::shared_ptr<Stream>> created;
    std::map<int, std::shared_ptr<Stream>> defaults;
    // Those that the program has destroyed while they had work.
    std::vector<std::pair<std::shared_ptr<Stream>, cl::Event>> ending;
    uintptr_t last_handle = 16;
    bool has_host_calls = false;
};

std::shared_ptr<Stream> new_stream(Device& device, unsigned flags)
{
    auto stream = std::make_shared<Stream>();
    cl::Status status = 0;
    stream->queue = cl::CreateCommandQueue(machine().context, device.id, cl::kProfiling, &status);
    check(status, "clCreateCommandQueue");
    stream->device = &device;
    stream->flags = flags;
    return stream;
}

cudaStream_t create(unsigned flags)
{
    Streams& all = lasting<Streams>();
    const auto handle = reinterpret_cast<cudaStream_t>(all.last_handle += 16);
    all.created[handle] = new_stream(current_device(), flags);
    return handle;
}

const std::shared_ptr<Stream>& default_stream(Device& device)
{
    std::shared_ptr<Stream>& stream = lasting<Streams>().defaults[device.number];
    if (!stream) stream = new_stream(device, 0);
    return stream;
}

template <class Visit> void each_stream(const Visit& visit)
{
    Streams& all = lasting<Streams>();
    for (auto& entry : all.defaults) visit(entry.second);
    for (auto& entry : all.created) visit(entry.second);
    for (auto& entry : all.ending) visit(entry.first);
}

void run_callbacks(const std::shared_ptr<Callbacks>& callbacks)
{
    std::unique_lock<std::mutex> held(callbacks->lock);
    while (!callbacks->waiting.empty()) {
        const Callbacks::Entry entry = std::move(callbacks->waiting.front());
        callbacks->waiting.pop_front();
        held.unlock();
        const cl::RawEvent ready = entry.ready.get();
        if (cl::WaitForEvents(1, &ready) == 0) entry.function();
        cl::SetUserEventStatus(entry.done.get(), 0);
        held.lock();
    }
    callbacks->has_thread = false;
}

}  // namespace

cl::Event owned(cl::RawEvent event)
{
    return cl::Event(event, [](cl::RawEvent raw) { cl::ReleaseEvent(raw); });
}

bool is_done(const cl::Event& event)
{
    cl::Status status = 0;
    check(cl::GetEventInfo(event.get(), cl::kExecutionStatus, sizeof status, &status, nullptr), "clGetEventInfo");
    if (status < 0) check(status, "a kernel or a copy");
    return status == 0;
}

Stream::~Stream()
{
    if (queue) cl::ReleaseCommandQueue(queue);
}

std::shared_ptr<Stream> stream_of(cudaStream_t handle)
{
    if (!handle || handle == cudaStreamLegacy) return default_stream(current_device());
    auto& created = lasting<Streams>().created;
    if (handle == cudaStreamPerThread) {
        thread_local std::map<int, cudaStream_t> own_streams;
        cudaStream_t& own = own_streams[current_device().number];
        if (!created.count(own)) own = create(0);
        handle = own;
    }
    const auto found = created.find(handle);
    require(found != created.end(), cudaErrorInvalidResourceHandle);
    return found->second;
}

cl::Event mark(cl::Queue queue)
{
    cl::RawEvent event = nullptr;
    check(cl::EnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "clEnqueueMarkerWithWaitList");
    check(cl::Flush(queue), "clFlush");
    return owned(event);
}

void wait_for(Stream& stream, const cl::Event& event)
{
    const cl::RawEvent raw = event.get();
    check(cl::EnqueueBarrierWithWaitList(stream.queue, 1, &raw, nullptr), "clEnqueueBarrierWithWaitList");
}

// The default stream waits for all others of its device, and they for it, unless they were made non-blocking.
void order_after_default_stream(Stream& stream)
{
    stream.is_idle = false;
    ++stream.commands;
    stream.end = nullptr;
    if (stream.flags & cudaStreamNonBlocking) return;
    Stream& first = *default_stream(*stream.device);
    if (&stream != &first) {
        if (stream.default_work != first.default_work) wait_for(stream, mark(first.queue));
        stream.default_work = first.default_work;
        stream.is_ahead = true;
        return;
    }
    each_stream([&](const std::shared_ptr<Stream>& other) {
        if (other->device != first.device || other->flags & cudaStreamNonBlocking) return;
        if (other->capture) other->capture->is_spoilt = true;
        require(!other->capture, cudaErrorStreamCaptureImplicit);
        if (other->is_ahead) wait_for(first, mark(other->queue));
        other->is_ahead = false;
    });
    ++first.default_work;
}

void submit(cudaStream_t handle, const Work& work)
{
    const std::shared_ptr<Stream> stream = stream_of(handle);
    if (Capture* capture = stream->capture.get()) {
        require(!capture->is_spoilt, cudaErrorStreamCaptureInvalidated);
        capture->nodes.push_back(std::make_shared<Work>(work));
        capture->seen[stream.get()][stream.get()] = capture->nodes.size();
        return;
    }
    order_after_default_stream(*stream);
    work(*stream);
}

std::shared_ptr<Stream> live_stream(cudaStream_t handle)
{
    std::shared_ptr<Stream> stream = stream_of(handle);
    if (stream->capture) stream->capture->is_spoilt = true;
    require(!stream->capture, cudaErrorStreamCaptureUnsupported);
    return stream;
}

void finish(Stream& stream)
{
    if (!stream.is_idle && !lasting<Streams>().has_host_calls) {
        // This is quicker than an event. But a driver may hold up other threads meanwhile, which a host function could wait for.
        const uint64_t commands = stream.commands;
        big_lock().unlock();
        const cl::Status status = cl::Finish(stream.queue);
        big_lock().lock();
        check(status, "a kernel or a copy");
        stream.is_idle = stream.commands == commands;
    } else if (!stream.is_idle) {
        if (!stream.end) stream.end = mark(stream.queue);
        const cl::Event end = stream.end;
        wait(end);
        // Another thread may have added work meanwhile.
        stream.is_idle = stream.end == end;
    }
    print_finished_messages();
    release_finished();
    auto& ending = lasting<Streams>().ending;
    ending.erase(std::remove_if(ending.begin(), ending.end(), [](const auto& entry) { return is_done(entry.second); }), ending.end());
}

void finish(Device& device)
{
    std::vector<std::shared_ptr<Stream>> own;
    each_stream([&](const std::shared_ptr<Stream>& stream) {
        if (stream->device == &device) own.push_back(stream);
    });
    for (const auto& stream : own) finish(*stream);
    print_finished_messages();
}

cl::Status drain_streams()
{
    cl::Status status = 0;
    each_stream([&](const std::shared_ptr<Stream>& stream) { status |= cl::Finish(stream->queue); });
    return status;
}

void require_no_capture(const Device& device)
{
    each_stream([&](const std::shared_ptr<Stream>& stream) {
        if (stream->device != &device || !stream->capture || stream->capture->thread != std::this_thread::get_id()) return;
        stream->capture->is_spoilt = true;
        throw cudaErrorStreamCaptureUnsupported;
    });
}

void drop_streams(Device& device)
{
    drop_messages(device);
    Streams& all = lasting<Streams>();
    all.defaults.erase(device.number);
    for (auto entry = all.created.begin(); entry != all.created.end();) {
        entry = entry->second->device == &device ? all.created.erase(entry) : std::next(entry);
    }
}

Work host_call(std::function<void()> function)
{
    return [function = std::move(function)](Stream& stream) {
        lasting<Streams>().has_host_calls = true;
        if (!stream.callbacks) stream.callbacks = std::make_shared<Callbacks>();
        cl::Status status = 0;
        const cl::RawEvent done = cl::CreateUserEvent(machine().context, &status);
        check(status, "clCreateUserEvent");
        Callbacks::Entry entry{mark(stream.queue), owned(done), function};
        wait_for(stream, entry.done);
        const std::lock_guard<std::mutex> held(stream.callbacks->lock);
        stream.callbacks->waiting.push_back(std::move(entry));
        if (!stream.callbacks->has_thread) std::thread(run_callbacks, stream.callbacks).detach();
        stream.callbacks->has_thread = true;
    };
}

}  // namespace portproof

using namespace portproof;

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags)
{
    return api([&] {
        require(stream && flags <= cudaStreamNonBlocking);
        *stream = create(flags);
    });
}

// There is one priority, and CUDA clamps others to the range.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) { return cudaStreamCreateWithFlags(stream, flags); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest)
{
    return api([&] {
        if (least) *least = 0;
        if (greatest) *greatest = 0;
    });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority)
{
    return api([&] {
        require(stream_of(stream) && priority);
        *priority = 0;
    });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags)
{
    return api([&] {
        require(flags);
        *flags = stream_of(stream)->flags;
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle)
{
    return api([&] {
        Streams& all = lasting<Streams>();
        require(all.created.count(handle), cudaErrorInvalidResourceHandle);
        const std::shared_ptr<Stream> stream = stream_of(handle);
        all.ending.emplace_back(stream, mark(stream->queue));
        all.created.erase(handle);
    }, Call::kRelease);
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle)
{
    return api([&] {
        const std::shared_ptr<Stream> stream = live_stream(handle);
        // With `--default-stream per-thread`, the program means the default stream by a thread's own.
        if (handle == cudaStreamPerThread || stream == default_stream(*stream->device)) order_after_default_stream(*stream);
        finish(*stream);
        require(!lasting_error(), lasting_error());
    });
}

cudaError_t cudaStreamQuery(cudaStream_t handle)
{
    return api([&] {
        const std::shared_ptr<Stream> stream = live_stream(handle);
        if (stream == default_stream(*stream->device)) {
            bool is_behind = false;
            each_stream([&](const std::shared_ptr<Stream>& other) { is_behind |= other->is_ahead && other->device == stream->device; });
            if (is_behind) order_after_default_stream(*stream);
        }
        if (handle == cudaStreamPerThread && stream->default_work != default_stream(*stream->device)->default_work) {
            order_after_default_stream(*stream);
        }
        if (!stream->is_idle && !stream->end) stream->end = mark(stream->queue);
        require(stream->is_idle || is_done(stream->end), cudaErrorNotReady);
        print_finished_messages();
        require(!lasting_error(), lasting_error());
    });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data)
{
    return api([&] {
        require(function);
        submit(stream, host_call([=] { function(data); }));
    });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data, unsigned flags)
{
    return api([&] {
        require(function && flags == 0 && live_stream(stream));
        submit(stream, host_call([=] { function(stream, cudaSuccess, data); }));
    });
}
