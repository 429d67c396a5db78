// Plays the driver, CUPTI and an application, so that `capture` runs with no GPU. It is built as libcuda.so.1.
// The application does random work. Arguments: a seed, the number of steps, and `abort` to end by crashing.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "../../../src/capture/injected/nvidia.h"

#define __global__
#define __device__
#define __constant__
static struct { int x; } threadIdx;
#include "kernels.cu"

static const std::vector<std::string> CALLS = {"", "cuLaunchKernel", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2",
    "cuMemcpyDtoD_v2", "cuMemsetD8_v2", "cuMemFree_v2", "cuGraphLaunch", "cuMemcpy2D_v2", "cuGraphInstantiateWithFlags"};
struct Block { word bytes, id, is_managed; };
struct Kernel { const char* name; std::vector<word> sizes; };
static Kernel MIX = {"_Z3mixPKj4Spanj", {8, 16, 4}}, BUMP = {"_Z4bumpILi3EEvPt", {8}}, LIBRARY = {"gemm_32x32", {}};
static std::map<word, Block> blocks;
// A graph is its own copy, and its own executable.
struct Node { KernelNode kernel; Node* needs; };
using Graph = std::vector<Node*>;
static Callback* callback;
static bool is_enabled[16];

static const std::pair<const word, Block>* block_at(word address) {
    auto after = blocks.upper_bound(address);
    return after != blocks.begin() && (--after, address < after->first + after->second.bytes) ? &*after : nullptr;
}

extern "C" {
int cuptiSubscribe(word*, Callback* given, void*) { return callback = given, 0; }
int cuptiEnableCallback(unsigned on, word, int, unsigned id) { return is_enabled[id] = on, 0; }
int cuptiEnableDomain(unsigned on, word, int) { return memset(is_enabled, on, sizeof is_enabled), 0; }
int cuptiGetCallbackName(int, unsigned id, const char** name) { return id < CALLS.size() ? *name = CALLS[id].c_str(), 0 : 1; }
int cuptiGetResultString(int, const char**) { return 0; }
int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int) { return *device = 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "mock"), 0; }
int cuDeviceGetAttribute(int* value, int, int) { return *value = 1, 0; }
int cuDeviceTotalMem_v2(word* bytes, int) { return *bytes = 1 << 30, 0; }
int cuCtxSynchronize() { return 0; }
int cuCtxPushCurrent_v2(word) { return 0; }
int cuCtxPopCurrent_v2(word*) { return 0; }
int cuFuncGetModule(word*, word) { return 0; }
int cuMemGetAddressRange_v2(word*, word*, word) { return 1; }
int cuMemcpy(void* to, word from, word bytes) {
    return from - (word)keys < sizeof keys || block_at(from) ? memcpy(to, (void*)from, bytes), 0 : 1;
}
int cuPointerGetAttributes(unsigned, int*, word** into, word address) {
    if (auto found = block_at(address))
        *into[0] = found->first, *into[1] = found->second.bytes, *into[2] = found->second.id, *into[3] = 2,
        *into[4] = found->second.is_managed;
    return 0;
}
int cuFuncGetParamInfo(Kernel* kernel, word index, word*, word* size) {
    return index < kernel->sizes.size() ? *size = kernel->sizes[index], 0 : 1;
}
int cuModuleGetGlobal_v2(word* address, word* bytes, word, const char* name) {
    return *address = (word)keys, *bytes = sizeof keys, strcmp(name, "keys");
}
int cuFuncGetName(const char** name, Kernel* kernel) { return *name = kernel->name, 0; }
int cuLaunchKernel(word, unsigned, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned, word, void** arguments, void**) {
    for (threadIdx.x = 0; threadIdx.x < (int)threads; threadIdx.x++) bump<3>(*(unsigned short**)arguments[0]);
    return 0;
}
int cuGraphCreate(Graph** graph, unsigned) { return *graph = new Graph, 0; }
int cuGraphClone(Graph** copy, Graph* graph) { return *copy = graph, 0; }
int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, word) { return *executable = graph, 0; }
int cuGraphDestroy(Graph*) { return 0; }
int cuGraphGetNodes(Graph* graph, Node** nodes, size_t* count) {
    if (nodes) std::copy(graph->begin(), graph->end(), nodes);
    return *count = graph->size(), 0;
}
int cuGraphNodeGetType(Node*, int* type) { return *type = KERNEL_NODE, 0; }
int cuGraphNodeGetDependencies(Node* node, Node** needs, size_t* count) { return *needs = node->needs, *count = node->needs != nullptr, 0; }
int cuGraphKernelNodeGetParams_v2(Node* node, KernelNode* kernel) { return *kernel = node->kernel, 0; }
int cuGraphKernelNodeGetAttribute(Node*, int, unsigned*) { return 0; }
}

static void call(unsigned id, const void* parameters, std::function<void()> work, const char* kernel = nullptr) {
    int result = 0;
    Call data = {0, CALLS[id].c_str(), parameters, &result, kernel, 1};
    if (is_enabled[id]) callback(nullptr, DRIVER_API, id, &data);
    work();
    data.site = 1;
    if (is_enabled[id]) callback(nullptr, DRIVER_API, id, &data);
}

static void launch(Kernel& kernel, unsigned threads, std::vector<void*> arguments, std::function<void()> thread) {
    Launch parameters = {(word)&kernel, {1, 1, 1, threads, 1, 1, 0}, 0, arguments.data(), nullptr};
    call(1, &parameters, [&] { for (threadIdx.x = 0; threadIdx.x < (int)threads; threadIdx.x++) thread(); }, kernel.name);
}

static void copy(unsigned id, void* to, const void* from, word bytes) {
    word parameters[] = {(word)to, (word)from, bytes};
    call(id, parameters, [&] { memmove(to, from, bytes); });
}

// Its second node, of 5 threads, comes before its first, of 7.
static void launch_graph(unsigned* memory) {
    void* arguments[] = {&memory};
    Node early = {{(word)&BUMP, {1, 1, 1, 5, 1, 1, 0}, arguments}}, late = {{(word)&BUMP, {1, 1, 1, 7, 1, 1, 0}, arguments}, &early};
    Graph graph = {&late, &early}, *executable;
    word making[] = {(word)&executable, (word)&graph};
    call(9, making, [&] { executable = &graph; });
    call(7, &executable, [&] {
        for (Node* node : *executable) cuLaunchKernel(0, 1, 1, 1, node->kernel.geometry[3], 1, 1, 0, 0, arguments, nullptr);
    });
}

int main(int count, char** arguments) {
    if (const char* path = getenv("CUDA_INJECTION64_PATH")) ((int (*)())dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
    std::mt19937 random(atoi(arguments[1]));
    const int N = 64, BUFFERS = 4;
    static unsigned memory[BUFFERS][N + 8], host[N];
    word ids = 0;
    auto allocate = [&](int at) {
        for (unsigned& value : memory[at]) value = random();
        blocks[(word)memory[at]] = {4 * N, ++ids, at == 3};
    };
    for (int at = 0; at < BUFFERS; at++) allocate(at);
    launch_graph(memory[0]);
    for (int step = atoi(arguments[2]); step > 0; step--) {
        int target = random() % BUFFERS, start = random() % 2 * (random() % N), length = random() % 2 ? N - start : 1;
        unsigned *to = memory[target] + start, *from = memory[(target + 1 + random() % 3) % BUFFERS], salt = random();
        unsigned short* halves = (unsigned short*)to;
        Span span(memory[target], length);
        for (unsigned& value : host) value = random();
        word fill[] = {(word)to + 1, salt, 4u * length - 2};
        switch (step < 3 ? 15 : random() % 24) {
        case 0: copy(2, to, host, 4 * length); break;
        case 1: copy(3, host, to, 4 * length); break;
        case 2: case 3: copy(4, to, from, 4 * length); break;
        case 4: call(5, fill, [&] { memset((void*)fill[0], salt, fill[2]); }); break;
        case 5: copy(2, keys + salt % 2, host, 4); break;
        case 6: launch(LIBRARY, length, {}, [&] { to[threadIdx.x] += from[threadIdx.x]; }); break;
        case 7: call(7 + salt % 2, fill, [&] { *to = salt; }); break;
        case 8: memory[3][start] = salt; break;
        case 9: call(6, &from, [&] { allocate((from - memory[0]) / (N + 8)); }); break;
        case 10: launch(BUMP, length, {&halves}, [&] { bump<3>(halves); }); break;
        default: launch(MIX, N, {&from, &span, &salt}, [&] { mix(from, span, salt); });
        }
    }
    puts("the mock has ended");
    fflush(stdout);
    if (count > 3) abort();
}
