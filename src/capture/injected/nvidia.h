/* The few parts of the CUDA driver API and of CUPTI that inject.c uses, so that it builds with no toolkit.
   The layouts are those of CUDA 12 and 13 on 64-bit Linux. Addresses and handles are all 64-bit words. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t word;

enum { DRIVER_API = 1 };                            /* CUpti_CallbackDomain */
enum { API_ENTER = 0 };                             /* CUpti_ApiCallbackSite */
enum { MEMORY_HOST = 1, MEMORY_ARRAY = 3 };         /* CUmemorytype */
enum { COOPERATIVE = 2, CLUSTER_DIMENSION = 4 };    /* CUlaunchAttributeID */
enum { KERNEL_NODE, COPY_NODE, FILL_NODE, HOST_NODE, EMPTY_NODE = 5 }; /* CUgraphNodeType */
enum { PER_THREAD_STREAM = 2 };                     /* CU_STREAM_PER_THREAD */
enum { PACKED_ARGUMENTS = 1 };                      /* CU_LAUNCH_PARAM_BUFFER_POINTER */
enum { MEMORY_TYPE = 2, BUFFER_ID = 7, IS_MANAGED = 8, RANGE_START = 11, RANGE_SIZE = 12 }; /* CUpointer_attribute */

typedef struct { /* the start of CUpti_CallbackData */
    int site;
    const char *api;
    const void *parameters;
    const int *result;
    const char *kernel;
    word context;
} Call;

typedef struct { /* cuLaunchKernel_params; a cooperative launch has no `extra` */
    word function;
    unsigned geometry[7]; /* grid, block, and dynamic shared bytes */
    word stream;
    void **arguments, **extra;
} Launch;

typedef struct { /* CUlaunchAttribute */
    int id, pad;
    unsigned value[16];
} Attribute;

typedef struct { /* CUlaunchConfig */
    unsigned geometry[7];
    word stream;
    const Attribute *attributes;
    unsigned attribute_count;
} Configuration;

typedef struct { /* cuLaunchKernelEx_params */
    const Configuration *configuration;
    word function;
    void **arguments, **extra;
} LaunchEx;

typedef struct { /* CUDA_KERNEL_NODE_PARAMS_v2; `kernel` counts where there is no `function` */
    word function;
    unsigned geometry[7];
    void **arguments, **extra;
    word kernel, context;
} KernelNode;

typedef struct { /* CUDA_MEMSET_NODE_PARAMS */
    word to, pitch;
    unsigned value, element_bytes;
    word width, height;
} FillNode;

typedef struct { /* CUDA_HOST_NODE_PARAMS */
    void (*function)(void *);
    void *data;
} HostNode;

typedef struct { /* one side of CUDA_MEMCPY3D */
    word x, y, z, level, type, host, device, array, reserved, pitch, height;
} Side;

typedef struct { /* CUDA_MEMCPY3D */
    Side from, to;
    word row_bytes, height, depth;
} Copy3D;

typedef struct { /* CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, CUDA_ARRAY3D_DESCRIPTOR, CUDA_RESOURCE_VIEW_DESC */
    word resource[18], texture[13], array[5], view[14];
} Descriptions;

#define DRIVER_FUNCTIONS(F)                                   \
    F(cuCtxSynchronize, (void))                               \
    F(cuCtxPushCurrent_v2, (word))                            \
    F(cuCtxPopCurrent_v2, (word *))                           \
    F(cuMemcpy, (void *, word, word))                         \
    F(cuMemcpy3D_v2, (const Copy3D *))                        \
    F(cuMemGetAddressRange_v2, (word *, word *, word))        \
    F(cuPointerGetAttributes, (unsigned, int *, void **, word)) \
    F(cuKernelGetFunction, (word *, word))                    \
    F(cuFuncGetModule, (word *, word))                        \
    F(cuFuncGetParamInfo, (word, word, word *, word *))       \
    F(cuModuleGetGlobal_v2, (word *, word *, word, const char *)) \
    F(cuTexObjectGetResourceDesc, (word *, word))             \
    F(cuTexObjectGetTextureDesc, (word *, word))              \
    F(cuTexObjectGetResourceViewDesc, (word *, word))         \
    F(cuSurfObjectGetResourceDesc, (word *, word))            \
    F(cuArray3DGetDescriptor_v2, (word *, word))

#define GRAPH_FUNCTIONS(F)                                    \
    F(cuStreamIsCapturing, (word, int *))                     \
    F(cuFuncGetName, (const char **, word))                   \
    F(cuKernelGetName, (const char **, word))                 \
    F(cuLaunchKernel, (word, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, word, void **, void **)) \
    F(cuMemsetD2D8_v2, (word, word, unsigned char, word, word)) \
    F(cuMemsetD2D16_v2, (word, word, unsigned short, word, word)) \
    F(cuMemsetD2D32_v2, (word, word, unsigned, word, word))   \
    F(cuGraphCreate, (word *, unsigned))                      \
    F(cuGraphClone, (word *, word))                           \
    F(cuGraphDestroy, (word))                                 \
    F(cuGraphInstantiateWithFlags, (word *, word, word))      \
    F(cuGraphExecDestroy, (word))                             \
    F(cuGraphGetNodes, (word, word *, size_t *))              \
    F(cuGraphNodeGetType, (word, int *))                      \
    F(cuGraphNodeGetDependencies, (word, word *, size_t *))   \
    F(cuGraphNodeFindInClone, (word *, word, word))           \
    F(cuGraphKernelNodeGetParams_v2, (word, KernelNode *))    \
    F(cuGraphKernelNodeSetParams_v2, (word, const KernelNode *)) \
    F(cuGraphKernelNodeGetAttribute, (word, int, unsigned *)) \
    F(cuGraphMemcpyNodeGetParams, (word, Copy3D *))           \
    F(cuGraphMemsetNodeGetParams, (word, FillNode *))         \
    F(cuGraphHostNodeGetParams, (word, HostNode *))

typedef void Callback(void *, int domain, unsigned id, const Call *);

#define CUPTI_FUNCTIONS(F)                                    \
    F(cuptiSubscribe, (word *, Callback *, void *))           \
    F(cuptiEnableCallback, (unsigned, word, int, unsigned))   \
    F(cuptiEnableDomain, (unsigned, word, int))               \
    F(cuptiGetCallbackName, (int, unsigned, const char **))   \
    F(cuptiGetResultString, (int, const char **))
