/* The part of `portproof capture` that runs inside the application. The driver loads it because
   CUDA_INJECTION64_PATH names it.

   It decides nothing. It reports driver calls to portproof over a socket, and answers portproof's questions
   until it is told to go on. ../channel.rs is the other end. While one thread reports a call, and until
   that call returns, no other thread can launch or copy, so portproof sees one order of work. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "nvidia.h"

enum Event { HELLO, NEW_KERNEL, LAUNCHING, LAUNCHED, COPYING, FREEING, OTHER_WORK };
enum Request { GO_ON, READ, READ_ARRAY, LOCATE, ARGUMENT_SIZES, ARGUMENTS, SYMBOL, TEXTURE };
enum Interest { ONLY_LAUNCHES, COPIES, EVERYTHING, NOTHING };
enum Oddity { PLAIN, IS_COOPERATIVE, HAS_CLUSTERS, IN_GRAPH };
enum Kind { IGNORED, LAUNCH, LAUNCH_EX, LAUNCH_COOPERATIVE, COPY, SET8, SET16, SET32, FREE, UNLOAD, BEGIN_GRAPH,
            END_GRAPH, OTHER, LAUNCH_GRAPH, MAKE_GRAPH, UPDATE_GRAPH, CHANGE_KERNEL, FORGET_GRAPH };

/* The first prefix that fits decides. A name that ends in a space must fit whole. */
static const struct { const char *prefix; enum Kind kind; } KINDS[] = {
    {"cuLaunchKernelEx", LAUNCH_EX}, {"cuLaunchKernel", LAUNCH}, {"cuLaunchHostFunc", IGNORED},
    {"cuLaunchCooperativeKernelMulti", OTHER}, {"cuLaunchCooperativeKernel", LAUNCH_COOPERATIVE},
    {"cuMemcpyHtoD_v2", COPY}, {"cuMemcpyDtoH_v2", COPY}, {"cuMemcpyDtoD_v2", COPY}, {"cuMemcpyHtoDAsync_v2", COPY},
    {"cuMemcpyDtoHAsync_v2", COPY}, {"cuMemcpyDtoDAsync_v2", COPY}, {"cuMemcpyAsync", COPY}, {"cuMemcpy_pt", COPY},
    {"cuMemcpy ", COPY}, {"cuMemsetD8", SET8}, {"cuMemsetD16", SET16}, {"cuMemsetD32", SET32},
    {"cuMemFree", FREE}, {"cuMemHostUnregister", FREE}, {"cuStreamBeginCapture", BEGIN_GRAPH},
    {"cuStreamEndCapture", END_GRAPH}, {"cuModuleUnload", UNLOAD}, {"cuLibraryUnload", UNLOAD},
    {"cuCtxDestroy", UNLOAD}, {"cuDevicePrimaryCtxReset", UNLOAD}, {"cuDevicePrimaryCtxRelease", UNLOAD},
    {"cuGraphLaunch", LAUNCH_GRAPH}, {"cuGraphInstantiate", MAKE_GRAPH}, {"cuGraphExecUpdate", UPDATE_GRAPH},
    {"cuGraphExecKernelNodeSetParams_v2", CHANGE_KERNEL}, {"cuGraphExecGet", IGNORED}, {"cuGraphExec", FORGET_GRAPH},
    {"cuGraphNodeSetEnabled", FORGET_GRAPH},
    {"cuLaunch", OTHER}, {"cuMemcpy", OTHER}, {"cuMemset", OTHER}, {"cuMemUnmap", OTHER},
    {"cuMemDiscard", OTHER}, {"cuArrayDestroy", OTHER}, {"cuStreamWriteValue", OTHER}, {"cuStreamBatchMemOp", OTHER},
    {"cuGraphicsUnmap", OTHER}, {"cuIpcClose", OTHER}, {"cuTexRefSetA", OTHER}, {"cuSurfRefSetArray", OTHER},
};

#define DECLARE(name, parameters) static int(*name) parameters;
DRIVER_FUNCTIONS(DECLARE)
GRAPH_FUNCTIONS(DECLARE)
CUPTI_FUNCTIONS(DECLARE)

#include "graphs.h"

enum { CALLBACK_IDS = 2048, KERNEL_SLOTS = 1 << 16, CHUNK_BYTES = 16 << 20, MOST_ARGUMENTS = 4096 };
static unsigned char kinds[CALLBACK_IDS], was_reported[CALLBACK_IDS];
/* By the kernel's handle: portproof's number for it, or 0 if it is not selected. */
static struct Kernel { word function, number; } kernels[KERNEL_SLOTS];
static unsigned kernel_count;

/* Held for reading across a call that is not reported, and for writing across one that is. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static __thread int depth, is_locked, is_recorded;
static _Atomic int interest = NOTHING, graphs_open;
static _Atomic int64_t launches_to_skip;
static int channel = -1;
static pid_t process;
static word subscriber;
static char *chunk;
static Launch launch;

static int transfer(int is_out, const void *data, size_t bytes) {
    for (char *at = (char *)data; bytes > 0 && channel >= 0;) {
        ssize_t moved = is_out ? send(channel, at, bytes, MSG_NOSIGNAL) : recv(channel, at, bytes, 0);
        if (moved > 0) {
            at += moved, bytes -= moved;
        } else if (moved == 0 || errno != EINTR) {
            close(channel);
            channel = -1;
        }
    }
    return channel >= 0;
}
static int put(const void *data, size_t bytes) { return transfer(1, data, bytes); }
static int get(void *data, size_t bytes) { return transfer(0, data, bytes); }

/* An answer is the driver's status, and then its data if that is 0. */
static void answer(word status, const void *data, size_t bytes) {
    if (put(&status, sizeof status) && status == 0) put(data, bytes);
}

/* Reads once all work so far has ended. An array goes by its rows. */
static void read_memory(int is_array, word context, word from, word bytes, word row_bytes, word height) {
    int pushed = cuCtxPushCurrent_v2(context), status = pushed ? pushed : cuCtxSynchronize();
    if (is_array) {
        char *all = malloc(bytes);
        Copy3D copy = {.from = {.type = MEMORY_ARRAY, .array = from},
                       .to = {.type = MEMORY_HOST, .host = (word)all, .pitch = row_bytes, .height = height},
                       .row_bytes = row_bytes, .height = height, .depth = bytes / row_bytes / height};
        answer(status ? status : all ? cuMemcpy3D_v2(&copy) : -1, all, bytes);
        free(all);
    }
    for (word done = 0; !is_array && done < bytes; done += CHUNK_BYTES) {
        word part = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
        if (!status) status = cuMemcpy(chunk, from + done, part);
        answer(status, chunk, part);
        if (status) break;
    }
    if (!pushed) cuCtxPopCurrent_v2(&context);
}

static void locate(word address) {
    word found[5] = {0};
    int attributes[5] = {RANGE_START, RANGE_SIZE, BUFFER_ID, MEMORY_TYPE, IS_MANAGED};
    void *into[5] = {found, found + 1, found + 2, found + 3, found + 4};
    word start, bytes, status = cuPointerGetAttributes(5, attributes, into, address);
    /* For mapped virtual memory, the attributes give all that is reserved. */
    if (!status && found[3] && !cuMemGetAddressRange_v2(&start, &bytes, address)) found[0] = start, found[1] = bytes;
    answer(status, found, sizeof found);
}

/* The runtime launches a CUkernel where the driver's own users launch a CUfunction. */
static word function(void) {
    word module, found = launch.function;
    if (cuFuncGetModule(&module, found) && cuKernelGetFunction) cuKernelGetFunction(&found, launch.function);
    return found;
}

static void send_arguments(word count) {
    static word places[MOST_ARGUMENTS][2]; /* each one's offset and size */
    const char *packed = NULL;
    for (void **extra = launch.extra; extra && extra[0]; extra += 2)
        if (extra[0] == (void *)PACKED_ARGUMENTS) packed = extra[1];
    if (!get(places, count * sizeof places[0])) return;
    if (count > 0 && !packed && !launch.arguments) return answer(-1, NULL, 0);
    char *end = chunk;
    for (word i = 0; i < count; i++)
        end = mempcpy(end, packed ? packed + places[i][0] : (char *)launch.arguments[i], places[i][1]);
    answer(0, chunk, end - chunk);
}

static void describe_texture(word handle, word is_surface) {
    Descriptions d = {0};
    int status = (is_surface ? cuSurfObjectGetResourceDesc : cuTexObjectGetResourceDesc)(d.resource, handle);
    if (!status && !is_surface) {
        status = cuTexObjectGetTextureDesc(d.texture, handle);
        cuTexObjectGetResourceViewDesc(d.view, handle);
    }
    if (!status && (unsigned)d.resource[0] == 0) status = cuArray3DGetDescriptor_v2(d.array, d.resource[1]);
    answer(status, &d, sizeof d);
}

/* Reports an event, and answers until portproof lets the application go on. Gives its reply. */
static word report(enum Event event, const word *values, size_t count, const char *text) {
    word message[12] = {event, strlen(text)}, r[6];
    if (count) memcpy(message + 2, values, count * sizeof(word));
    put(message, sizeof message);
    put(text, message[1]);
    while (get(r, sizeof r) && r[0] != GO_ON) {
        word found[2], module, *sizes = (word *)chunk;
        switch (r[0]) {
        case READ:
        case READ_ARRAY: read_memory(r[0] == READ_ARRAY, r[1], r[2], r[3], r[4], r[5]); break;
        case LOCATE: locate(r[1]); break;
        case ARGUMENTS: send_arguments(r[1]); break;
        case TEXTURE: describe_texture(r[1], r[2]); break;
        case ARGUMENT_SIZES:
            for (sizes[0] = 0; cuFuncGetParamInfo && sizes[0] < MOST_ARGUMENTS; sizes[0]++)
                if (cuFuncGetParamInfo(function(), sizes[0], found, &sizes[sizes[0] + 1])) break;
            answer(cuFuncGetParamInfo ? 0 : -1, sizes, (sizes[0] + 1) * sizeof(word));
            break;
        case SYMBOL:
            if (!get(chunk, r[1])) break;
            answer(cuFuncGetModule(&module, function()) || cuModuleGetGlobal_v2(found, found + 1, module, chunk), found,
                   sizeof found);
        }
    }
    interest = channel < 0 ? NOTHING : r[2];
    return channel < 0 ? 0 : r[1];
}

static struct Kernel *slot_of(word function) {
    unsigned at = function * 0x9e3779b97f4a7c15 >> 48;
    while (kernels[at].function && kernels[at].function != function) at = (at + 1) % KERNEL_SLOTS;
    return &kernels[at];
}

static void forget_kernels(void) {
    if (kernel_count) memset(kernels, 0, sizeof kernels);
    kernel_count = 0;
}

static void take_write_lock(void) {
    pthread_rwlock_unlock(&lock);
    pthread_rwlock_wrlock(&lock);
}

static void at_exit(void) {
    if (getpid() != process || depth > 0 || interest == NOTHING) return;
    depth++;
    pthread_rwlock_wrlock(&lock);
    if (interest == EVERYTHING) report(OTHER_WORK, NULL, 0, "exit");
    pthread_rwlock_unlock(&lock);
    depth--;
}

/* Whether a launch only adds a node to a graph. */
static int is_kept_for_later(enum Kind kind, const Call *call) {
    const LaunchEx *ex = call->parameters;
    word stream = kind == LAUNCH_EX ? ex->configuration->stream : ((const Launch *)call->parameters)->stream;
    int is_capturing = 0;
    if (!stream && strstr(call->api, "_ptsz")) stream = PER_THREAD_STREAM;
    return graphs_open && !cuStreamIsCapturing(stream, &is_capturing) && is_capturing;
}

/* Gives 0 if the launch is not one for portproof to record. */
static int launching(enum Kind kind, const Call *call) {
    const LaunchEx *ex = call->parameters;
    word handle = kind == LAUNCH_EX ? ex->function : ((const Launch *)call->parameters)->function;
    int is_known = slot_of(handle)->function != 0;
    word number = slot_of(handle)->number;
    if (!is_known) {
        take_write_lock();
        if (kernel_count++ > KERNEL_SLOTS / 2) forget_kernels();
        number = report(NEW_KERNEL, NULL, 0, call->kernel ? call->kernel : "");
        *slot_of(handle) = (struct Kernel){handle, number};
    }
    if (!number || (!graphs_open && launches_to_skip > 0 && launches_to_skip-- > 0)) return 0;
    if (is_known) take_write_lock();

    enum Oddity oddity = kind == LAUNCH_COOPERATIVE ? IS_COOPERATIVE : PLAIN;
    memset(&launch, 0, sizeof launch);
    if (kind == LAUNCH_EX) {
        launch = (Launch){.function = handle, .arguments = ex->arguments, .extra = ex->extra};
        memcpy(launch.geometry, ex->configuration->geometry, sizeof launch.geometry);
        for (unsigned i = 0; i < ex->configuration->attribute_count; i++) {
            const Attribute *a = &ex->configuration->attributes[i];
            if (a->id == COOPERATIVE && a->value[0]) oddity = IS_COOPERATIVE;
            if (a->id == CLUSTER_DIMENSION && a->value[0] * a->value[1] * a->value[2] > 1) oddity = HAS_CLUSTERS;
        }
    } else {
        memcpy(&launch, call->parameters, sizeof launch - (kind == LAUNCH ? 0 : sizeof launch.extra));
    }
    word values[10] = {number, call->context, graphs_open ? IN_GRAPH : oddity};
    for (int i = 0; i < 7; i++) values[3 + i] = launch.geometry[i];
    is_recorded = report(LAUNCHING, values, 10, "");
    /* Handlers run in reverse, and this one must run before those of the driver and the runtime. */
    static int has_handler;
    if (is_recorded && !has_handler++) atexit(at_exit);
    return 1;
}

/* Reports work that is about to be done, if portproof wants to know of it. The lock is held. */
static void announce(enum Kind kind, unsigned id, const Call *call) {
    int is_launch = kind <= LAUNCH_COOPERATIVE, is_copy = kind >= COPY && kind <= FREE;
    if (is_launch && (is_kept_for_later(kind, call) || launching(kind, call))) return;
    /* The first call of each kind is reported, so that portproof can name what it does not capture. */
    int is_wanted = interest == EVERYTHING || (is_copy && interest == COPIES) || (kind == OTHER && !was_reported[id]);
    if (!is_wanted && kind != UNLOAD && kind != BEGIN_GRAPH) return;
    take_write_lock();
    was_reported[id] = 1;
    const word *p = call->parameters;
    if (!is_copy || graphs_open) report(OTHER_WORK, NULL, 0, call->api);
    else if (kind == FREE) report(FREEING, p, 1, "");
    else report(COPYING, (word[]){p[0], kind == COPY ? p[1] : 0, kind == COPY ? p[2] : p[2] << (kind - SET8)}, 3, "");
    if (kind == UNLOAD) forget_kernels();
    /* Their handles may go with the context. */
    if (kind == UNLOAD) graphs = NULL;
    if (kind == BEGIN_GRAPH) graphs_open++;
}

static void conclude(word status) {
    if (is_recorded) report(LAUNCHED, (word[]){status, status ? 0 : cuCtxSynchronize()}, 2, "");
    is_recorded = 0;
}

/* Does a node's work as if the application had asked for it, and gives the driver's status. */
static int run_node(word node, word context) {
    int type, status = cuGraphNodeGetType(node, &type);
    if (status || type == EMPTY_NODE) return status;
    if (type != KERNEL_NODE) {
        announce(OTHER, 0, &(Call){.api = "node"});
        return run_other_node(node, type);
    }
    KernelNode kernel = {0};
    if ((status = cuGraphKernelNodeGetParams_v2(node, &kernel))) return status;
    Launch own = {kernel.function ? kernel.function : kernel.kernel, .arguments = kernel.arguments, .extra = kernel.extra};
    const unsigned *g = memcpy(own.geometry, kernel.geometry, sizeof own.geometry);
    Call call = {.api = "node", .parameters = &own, .context = context};
    if (cuFuncGetName(&call.kernel, own.function)) cuKernelGetName(&call.kernel, own.function);
    announce(LAUNCH, 0, &call);
    status = cuLaunchKernel(own.function, g[0], g[1], g[2], g[3], g[4], g[5], g[6], 0, own.arguments, own.extra);
    conclude(status);
    return status;
}

/* Runs a graph node by node, and leaves the driver an empty one. Gives 0 if its launches are not all shown. */
static int run_graph(const Call *call) {
    word *executable = (word *)call->parameters;
    const Graph *graph = graphs_open ? NULL : graph_of(*executable);
    if (!graph || cuCtxSynchronize()) return 0;
    *executable = graph->empty;
    for (size_t i = 0; i < graph->count; i++)
        if (run_node(graph->nodes[i], call->context)) return 0;
    return cuCtxSynchronize() == 0;
}

/* Keeps the copies of graphs up to date, after a call that has succeeded. */
static void follow_graph(enum Kind kind, const Call *call) {
    const word *p = call->parameters;
    take_write_lock();
    if (kind == MAKE_GRAPH) copy_graph(*(const word *)p[0], p[1], call->context);
    if (kind == UPDATE_GRAPH) copy_graph(p[0], p[1], call->context);
    if (kind == CHANGE_KERNEL) change_kernel(p[0], p[1], (const KernelNode *)p[2]);
    if (kind == FORGET_GRAPH) forget_graph(p[0]);
}

static void entering(enum Kind kind, unsigned id, const Call *call) {
    pthread_rwlock_rdlock(&lock);
    is_locked = 1;
    if (kind < LAUNCH_GRAPH) announce(kind, id, call);
    if (kind == LAUNCH_GRAPH && !run_graph(call)) announce(OTHER, id, call);
}

static void leaving(enum Kind kind, const Call *call) {
    if (graphs_open && (kind == END_GRAPH || (kind == BEGIN_GRAPH && *call->result))) graphs_open--;
    if (kind >= MAKE_GRAPH && *call->result == 0) follow_graph(kind, call);
    conclude(*call->result);
    is_locked = 0;
    pthread_rwlock_unlock(&lock);
}

static void on_call(void *unused, int domain, unsigned id, const Call *call) {
    (void)unused, (void)domain;
    int saved = errno;
    if (call->site == API_ENTER) {
        if (depth++ == 0 && interest != NOTHING) entering(kinds[id], id, call);
    } else if (depth > 0) {
        if (depth == 1 && is_locked) leaving(kinds[id], call);
        /* No other thread waits for a callback once it has had the lock with nothing left to report. */
        if (--depth == 0 && interest == NOTHING && pthread_rwlock_trywrlock(&lock) == 0) {
            cuptiEnableDomain(0, subscriber, DRIVER_API);
            pthread_rwlock_unlock(&lock);
        }
    }
    errno = saved;
}

static enum Kind kind_of(const char *name) {
    for (size_t i = 0; i < sizeof KINDS / sizeof KINDS[0]; i++) {
        size_t length = strcspn(KINDS[i].prefix, " ");
        if (!strncmp(name, KINDS[i].prefix, length) && (!KINDS[i].prefix[length] || !name[length])) return KINDS[i].kind;
    }
    return IGNORED;
}

/* Gives what went wrong, or an empty text. */
static const char *subscribe(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *cupti = dlopen(getenv("PORTPROOF_CUPTI"), RTLD_NOW);
    if (!driver || !cupti) return dlerror();
#define FROM_DRIVER(name, parameters) *(void **)&name = dlsym(driver, #name);
#define FROM_CUPTI(name, parameters) if (!(*(void **)&name = dlsym(cupti, #name))) return "it has no " #name;
    DRIVER_FUNCTIONS(FROM_DRIVER)
    GRAPH_FUNCTIONS(FROM_DRIVER)
    CUPTI_FUNCTIONS(FROM_CUPTI)
    if (!(chunk = malloc(CHUNK_BYTES))) return "there is no memory";
    const char *name = "it fails";
    int status = cuptiSubscribe(&subscriber, on_call, NULL);
    for (unsigned id = 1; id < CALLBACK_IDS && !status; id++)
        if (!cuptiGetCallbackName(DRIVER_API, id, &name) && (kinds[id] = kind_of(name)))
            status = cuptiEnableCallback(1, subscriber, DRIVER_API, id);
    if (status) cuptiGetResultString(status, &name);
    return status ? name : "";
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
    const char *path = getenv("PORTPROOF_CHANNEL");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path || process) return 1;
    strcpy(address.sun_path, path);
    process = getpid();
    channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (channel < 0 || connect(channel, (struct sockaddr *)&address, sizeof address)) return 1;
    launches_to_skip = report(HELLO, (word[]){process}, 1, subscribe());
    return 1;
}
