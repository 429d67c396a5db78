// The part of OpenCL 2.0 that the runtime calls. The loader is opened at run time, so a program starts without one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace portproof::cl {

using Status = int32_t;
using Bits = uint64_t;
using Platform = struct PlatformTag*;
using DeviceId = struct DeviceTag*;
using Context = struct ContextTag*;
using Queue = struct QueueTag*;
using Program = struct ProgramTag*;
using Kernel = struct KernelTag*;
using Buffer = struct BufferTag*;
using RawEvent = struct EventTag*;
using Event = std::shared_ptr<EventTag>;

// Queries.
constexpr uint32_t kPlatformName = 0x902, kDeviceType = 0x1000, kComputeUnits = 0x1002, kMaxGroupSize = 0x1004, kMaxAmdGroupSize = 0x4031,
                   kClockMegahertz = 0x100c, kSingleConfig = 0x101b, kCacheBytes = 0x101e, kGlobalBytes = 0x101f,
                   kLocalBytes = 0x1023, kDeviceName = 0x102b, kDriverVersion = 0x102d, kSvmCapabilities = 0x1053,
                   kIntelSubGroupSizes = 0x4108,
                   kBinarySizes = 0x1165, kBinaries = 0x1166, kBuildLog = 0x1183, kKernelGroupSize = 0x11b0,
                   kKernelRequiredSize = 0x11b1, kKernelLocalBytes = 0x11b2, kKernelPrivateBytes = 0x11b4, kSvmPointers = 0x11b6,
                   kExecutionStatus = 0x11d3, kCommandEnd = 0x1283;
// Flags.
constexpr Bits kCpu = 2, kGpu = 4, kAnyDevice = 0xffffffff, kDenormals = 1, kExactDivision = 128, kCoarseSvm = 1,
               kFineSvm = 2, kProfiling = 2, kReadWrite = 1, kHostAccessible = 16, kCopyOfHost = 32, kFineGrained = 1024, kMapBoth = 3;
// Errors.
constexpr Status kAllocationFailed = -4, kOutOfResources = -5, kOutOfHostMemory = -6, kInvalidGroupSize = -54;

#define PORTPROOF_WAITS uint32_t, const RawEvent*, RawEvent*
#define PORTPROOF_OPENCL(F)                                                                                        \
    F(Status, GetPlatformIDs, uint32_t, Platform*, uint32_t*)                                                      \
    F(Status, GetPlatformInfo, Platform, uint32_t, size_t, void*, size_t*)                                         \
    F(Status, GetDeviceIDs, Platform, Bits, uint32_t, DeviceId*, uint32_t*)                                        \
    F(Status, GetDeviceInfo, DeviceId, uint32_t, size_t, void*, size_t*)                                           \
    F(Context, CreateContext, const intptr_t*, uint32_t, const DeviceId*, void*, void*, Status*)                   \
    F(Queue, CreateCommandQueue, Context, DeviceId, Bits, Status*)                                                 \
    F(Status, ReleaseCommandQueue, Queue)                                                                          \
    F(Status, Flush, Queue)                                                                                        \
    F(Status, Finish, Queue)                                                                                       \
    F(Program, CreateProgramWithSource, Context, uint32_t, const char**, const size_t*, Status*)                   \
    F(Program, CreateProgramWithBinary, Context, uint32_t, const DeviceId*, const size_t*, const char**, Status*, Status*) \
    F(Status, BuildProgram, Program, uint32_t, const DeviceId*, const char*, void*, void*)                         \
    F(Status, GetProgramInfo, Program, uint32_t, size_t, void*, size_t*)                                           \
    F(Status, GetProgramBuildInfo, Program, DeviceId, uint32_t, size_t, void*, size_t*)                            \
    F(Status, ReleaseProgram, Program)                                                                             \
    F(Kernel, CreateKernel, Program, const char*, Status*)                                                         \
    F(Status, GetKernelWorkGroupInfo, Kernel, DeviceId, uint32_t, size_t, void*, size_t*)                          \
    F(Status, SetKernelArg, Kernel, uint32_t, size_t, const void*)                                                 \
    F(Status, SetKernelArgSVMPointer, Kernel, uint32_t, const void*)                                               \
    F(Status, SetKernelExecInfo, Kernel, uint32_t, size_t, const void*)                                            \
    F(Status, EnqueueNDRangeKernel, Queue, Kernel, uint32_t, const size_t*, const size_t*, const size_t*, PORTPROOF_WAITS) \
    F(void*, SVMAlloc, Context, Bits, size_t, uint32_t)                                                            \
    F(void, SVMFree, Context, void*)                                                                               \
    F(Status, EnqueueSVMMemcpy, Queue, uint32_t, void*, const void*, size_t, PORTPROOF_WAITS)                      \
    F(Status, EnqueueSVMMemFill, Queue, void*, const void*, size_t, size_t, PORTPROOF_WAITS)                       \
    F(Status, EnqueueSVMMap, Queue, uint32_t, Bits, void*, size_t, PORTPROOF_WAITS)                                \
    F(Status, EnqueueSVMUnmap, Queue, void*, PORTPROOF_WAITS)                                                      \
    F(Buffer, CreateBuffer, Context, Bits, size_t, void*, Status*)                                                 \
    F(Status, EnqueueReadBuffer, Queue, Buffer, uint32_t, size_t, size_t, void*, PORTPROOF_WAITS)                  \
    F(void*, EnqueueMapBuffer, Queue, Buffer, uint32_t, Bits, size_t, size_t, PORTPROOF_WAITS, Status*)            \
    F(Status, EnqueueUnmapMemObject, Queue, Buffer, void*, PORTPROOF_WAITS)                                        \
    F(Status, ReleaseMemObject, Buffer)                                                                            \
    F(Status, EnqueueMarkerWithWaitList, Queue, PORTPROOF_WAITS)                                                   \
    F(Status, EnqueueBarrierWithWaitList, Queue, PORTPROOF_WAITS)                                                  \
    F(RawEvent, CreateUserEvent, Context, Status*)                                                                 \
    F(Status, SetUserEventStatus, RawEvent, Status)                                                                \
    F(Status, WaitForEvents, uint32_t, const RawEvent*)                                                            \
    F(Status, GetEventInfo, RawEvent, uint32_t, size_t, void*, size_t*)                                            \
    F(Status, GetEventProfilingInfo, RawEvent, uint32_t, size_t, void*, size_t*)                                   \
    F(Status, ReleaseEvent, RawEvent)

#define PORTPROOF_DECLARE(Result, name, ...) inline Result (*name)(__VA_ARGS__);
PORTPROOF_OPENCL(PORTPROOF_DECLARE)
#undef PORTPROOF_DECLARE

}  // namespace portproof::cl
