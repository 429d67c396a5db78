/* The driver shows a graph's launch, and not its kernels. So each executable graph has a copy here, whose nodes
   inject.c can run one by one in its place. A graph that cannot be run so has no copy, and is launched as it is. */
#include <stdlib.h>

enum { MOST_NODES = 1 << 14 };

typedef struct Graph {
    word executable;
    word copy, *nodes; /* The nodes of the copy, each after those that it depends on. */
    size_t count;
    word empty; /* An executable graph with no nodes, for the driver to launch. */
    struct Graph *next;
} Graph;

static Graph *graphs;

static Graph *graph_of(word executable) {
    Graph *graph = graphs;
    while (graph && graph->executable != executable) graph = graph->next;
    return graph;
}

static void forget_graph(word executable) {
    Graph **link = &graphs;
    while (*link && (*link)->executable != executable) link = &(*link)->next;
    Graph *graph = *link;
    if (!graph) return;
    *link = graph->next;
    if (graph->copy) cuGraphDestroy(graph->copy);
    if (graph->empty) cuGraphExecDestroy(graph->empty);
    free(graph->nodes);
    free(graph);
}

static int can_run(word node, word context) {
    int type;
    if (cuGraphNodeGetType(node, &type)) return 0;
    if (type != KERNEL_NODE) return type == COPY_NODE || type == FILL_NODE || type == HOST_NODE || type == EMPTY_NODE;
    KernelNode kernel = {0};
    unsigned cooperative[16] = {0}, cluster[16] = {0};
    if (cuGraphKernelNodeGetParams_v2(node, &kernel) || cuGraphKernelNodeGetAttribute(node, COOPERATIVE, cooperative) ||
        cuGraphKernelNodeGetAttribute(node, CLUSTER_DIMENSION, cluster))
        return 0;
    return (!kernel.context || kernel.context == context) && !cooperative[0] && cluster[0] * cluster[1] * cluster[2] <= 1;
}

/* Whether all that a node depends on is among the first `placed` nodes. */
static int is_ready(const Graph *graph, word node, size_t placed) {
    static word needed[MOST_NODES];
    size_t count = MOST_NODES;
    if (cuGraphNodeGetDependencies(node, needed, &count)) return 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = placed;
        while (at > 0 && graph->nodes[at - 1] != needed[i]) at--;
        if (at == 0) return 0;
    }
    return 1;
}

static int put_in_order(Graph *graph, word context) {
    if (cuGraphGetNodes(graph->copy, NULL, &graph->count) || graph->count == 0 || graph->count > MOST_NODES) return 0;
    graph->nodes = malloc(graph->count * sizeof(word));
    if (!graph->nodes || cuGraphGetNodes(graph->copy, graph->nodes, &graph->count)) return 0;
    for (size_t placed = 0; placed < graph->count; placed++) {
        size_t at = placed;
        while (at < graph->count && !is_ready(graph, graph->nodes[at], placed)) at++;
        if (at == graph->count || !can_run(graph->nodes[at], context)) return 0;
        word node = graph->nodes[at];
        graph->nodes[at] = graph->nodes[placed];
        graph->nodes[placed] = node;
    }
    return 1;
}

static int make_empty(word *executable) {
    word empty;
    if (cuGraphCreate(&empty, 0)) return 0;
    int status = cuGraphInstantiateWithFlags(executable, empty, 0);
    cuGraphDestroy(empty);
    return status == 0;
}

/* Call when an executable graph has been made from `source`, or updated from it. */
static void copy_graph(word executable, word source, word context) {
    forget_graph(executable);
    /* Before CUDA 12.3 the driver does not name a node's kernel. */
    Graph *graph = cuFuncGetName ? calloc(1, sizeof *graph) : NULL;
    if (!graph) return;
    graph->executable = executable;
    graph->next = graphs;
    graphs = graph;
    if (cuGraphClone(&graph->copy, source) || !put_in_order(graph, context) || !make_empty(&graph->empty))
        forget_graph(executable);
}

/* Call when a kernel of an executable graph has been given other parameters. */
static void change_kernel(word executable, word source_node, const KernelNode *parameters) {
    const Graph *graph = graph_of(executable);
    word node;
    if (graph && (cuGraphNodeFindInClone(&node, source_node, graph->copy) || cuGraphKernelNodeSetParams_v2(node, parameters)))
        forget_graph(executable);
}

/* Does the work of a node that is no kernel, and gives the driver's status. */
static int run_other_node(word node, int type) {
    Copy3D copy;
    FillNode fill;
    HostNode host;
    switch (type) {
    case COPY_NODE: return cuGraphMemcpyNodeGetParams(node, &copy) || cuMemcpy3D_v2(&copy);
    case FILL_NODE:
        if (cuGraphMemsetNodeGetParams(node, &fill)) return 1;
        if (fill.height == 1) fill.pitch = fill.width * fill.element_bytes;
        if (fill.element_bytes == 1) return cuMemsetD2D8_v2(fill.to, fill.pitch, fill.value, fill.width, fill.height);
        if (fill.element_bytes == 2) return cuMemsetD2D16_v2(fill.to, fill.pitch, fill.value, fill.width, fill.height);
        return cuMemsetD2D32_v2(fill.to, fill.pitch, fill.value, fill.width, fill.height);
    case HOST_NODE:
        if (cuGraphHostNodeGetParams(node, &host) || cuCtxSynchronize()) return 1;
        host.function(host.data);
    }
    return 0;
}
