// Graphs, from a capture or node by node.
#include <algorithm>
#include <utility>

#include "runtime.h"

struct CUgraph_st {
    std::vector<std::shared_ptr<portproof::Work>> nodes;
};

struct CUgraphExec_st {
    std::vector<std::shared_ptr<portproof::Work>> nodes;
    // What replaces some of them.
    std::map<const portproof::Work*, portproof::Work> changes;
    // Its launches run one after the other, in whatever streams.
    portproof::cl::Event last_end;
};

namespace portproof {
namespace {

template <class T> T* remember(T&& made)
{
    T* const handle = new T(std::forward<T>(made));
    lasting<std::set<T*>>().insert(handle);
    return handle;
}

template <class T> T& known(T* handle)
{
    require(lasting<std::set<T*>>().count(handle));
    return *handle;
}

template <class T> cudaError_t forget(T* handle)
{
    return api([&] {
        require(lasting<std::set<T*>>().erase(handle));
        delete handle;
    }, Call::kRelease);
}

cudaGraphNode_t handle_of(const std::shared_ptr<Work>& node) { return reinterpret_cast<cudaGraphNode_t>(node.get()); }

bool has_node(const std::vector<std::shared_ptr<Work>>& nodes, cudaGraphNode_t wanted)
{
    return std::any_of(nodes.rbegin(), nodes.rend(), [&](const auto& node) { return handle_of(node) == wanted; });
}

template <class Make>
cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, const Make& make)
{
    return api([&] {
        auto& nodes = known(graph).nodes;
        require(node && (after || count == 0));
        for (size_t number = 0; number < count; ++number) require(has_node(nodes, after[number]));
        nodes.push_back(std::make_shared<Work>(make()));
        *node = handle_of(nodes.back());
    });
}

template <class T> const T& given(const T* parameters)
{
    require(parameters);
    return *parameters;
}

}  // namespace
}  // namespace portproof

using namespace portproof;

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode)
{
    return api([&] {
        require(handle && handle != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
        const std::shared_ptr<Stream> stream = stream_of(handle);
        require(!stream->capture, cudaErrorIllegalState);
        stream->capture = std::make_shared<Capture>();
        stream->capture->origin = stream.get();
        stream->capture->streams.push_back(stream);
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph)
{
    return api([&] {
        const std::shared_ptr<Capture> capture = stream_of(handle)->capture;
        require(graph);
        require(capture != nullptr, cudaErrorIllegalState);
        require(capture->origin == stream_of(handle).get(), cudaErrorStreamCaptureUnmatched);
        *graph = nullptr;
        bool is_joined = true;
        for (const auto& stream : std::exchange(capture->streams, {})) {
            is_joined &= capture->seen[stream.get()][stream.get()] == capture->seen[capture->origin][stream.get()];
            stream->capture = nullptr;
        }
        require(!capture->is_spoilt, cudaErrorStreamCaptureInvalidated);
        require(is_joined, cudaErrorStreamCaptureUnjoined);
        *graph = remember(CUgraph_st{capture->nodes});
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status)
{
    return api([&] {
        require(status);
        const std::shared_ptr<Capture> capture = stream_of(stream)->capture;
        *status = cudaStreamCaptureStatusNone;
        if (capture) *status = capture->is_spoilt ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    });
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags)
{
    return api([&] {
        require(graph && flags == 0);
        *graph = remember(CUgraph_st{});
    });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph)
{
    return api([&] {
        require(clone);
        *clone = remember(CUgraph_st{known(graph)});
    });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count)
{
    return api([&] {
        const auto& all = known(graph).nodes;
        require(count);
        for (size_t number = 0; nodes && number < *count; ++number) nodes[number] = number < all.size() ? handle_of(all[number]) : nullptr;
        *count = nodes ? std::min(*count, all.size()) : all.size();
    });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count)
{
    return add_node(node, graph, after, count, [] { return Work([](Stream&) {}); });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, const cudaKernelNodeParams* launch)
{
    return add_node(node, graph, after, count, [&] { return launch_of(given(launch)); });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, const cudaMemcpy3DParms* parameters)
{
    return add_node(node, graph, after, count, [&] { return copy(given(parameters)); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, void* to, const void* from, size_t bytes, cudaMemcpyKind kind)
{
    return add_node(node, graph, after, count, [&] { return copy(to, from, bytes, kind); });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, const cudaMemsetParams* parameters)
{
    return add_node(node, graph, after, count, [&] {
        const cudaMemsetParams& p = given(parameters);
        require(p.elementSize == 1 || p.elementSize == 2 || p.elementSize == 4);
        return fill({static_cast<char*>(p.dst), p.pitch, 0}, p.value, p.elementSize, {p.width * p.elementSize, p.height, 1});
    });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, const cudaHostNodeParams* call)
{
    return add_node(node, graph, after, count, [&] { return host_call([p = given(call)] { p.fn(p.userData); }); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags)
{
    return api([&] {
        require(executable && flags == 0);
        *executable = remember(CUgraphExec_st{known(graph).nodes, {}, nullptr});
    });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags)
{
    return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node, const cudaKernelNodeParams* launch)
{
    return api([&] {
        require(has_node(known(executable).nodes, node));
        executable->changes[reinterpret_cast<const Work*>(node)] = launch_of(given(launch));
    });
}

// Here any graph can take the place of any other.
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* outcome)
{
    return api([&] {
        require(outcome);
        known(executable) = {known(graph).nodes, {}, known(executable).last_end};
        *outcome = {cudaGraphExecUpdateSuccess, nullptr, nullptr};
    });
}

// A graph needs nothing on the device before it runs.
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream)
{
    return api([&] {
        known(executable);
        stream_of(stream);
    });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    return api([&] {
        const CUgraphExec_st graph = known(executable);
        const std::shared_ptr<Stream> own = stream_of(stream);
        if (graph.last_end && !own->capture) submit(stream, [&](Stream& next) { wait_for(next, graph.last_end); });
        for (const auto& node : graph.nodes) {
            const auto change = graph.changes.find(node.get());
            submit(stream, change == graph.changes.end() ? *node : change->second);
        }
        if (!own->capture) known(executable).last_end = mark(own->queue);
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return forget(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return forget(executable); }
