// What the replayer uses of Oclgrind, of LLVM's C interface and of OpenCL.
//
// The `oclgrind` command preloads all three, so they are looked up by name when the replayer starts, and
// portproof builds without their headers. The two classes are as in Oclgrind 21.10 to 26.03.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

[[noreturn]] inline void fail(const std::string& why) {
    std::fprintf(stderr, "%s\n", why.c_str());
    std::_Exit(1);
}

template <class Function> Function* lookup(const char* name) {
    void* address = dlsym(RTLD_DEFAULT, name);
    if (!address) fail(std::string("this build of Oclgrind has no ") + name);
    return reinterpret_cast<Function*>(address);
}

#define IMPORT(name, ...) inline const auto name = lookup<__VA_ARGS__>(#name)

namespace llvm {
using Value = const struct OpaqueValue*;
using Type = const struct OpaqueType*;
using Handle = const void*;
enum TypeKind { StructKind = 10, ArrayKind = 11, VectorKind = 13 };

IMPORT(LLVMIsAAllocaInst, Value(Value));
IMPORT(LLVMIsABitCastInst, Value(Value));
IMPORT(LLVMIsACallInst, Value(Value));
IMPORT(LLVMIsAMemCpyInst, Value(Value));
IMPORT(LLVMIsAShuffleVectorInst, Value(Value));
IMPORT(LLVMIsAStoreInst, Value(Value));
IMPORT(LLVMGetCalledValue, Value(Value));
IMPORT(LLVMGetOperand, Value(Value, unsigned));
IMPORT(LLVMGetFirstUse, Handle(Value));
IMPORT(LLVMGetValueName2, const char*(Value, size_t*));
IMPORT(LLVMGetDebugLocFilename, const char*(Value, unsigned*));
IMPORT(LLVMGetDebugLocLine, unsigned(Value));
IMPORT(LLVMGetInstructionParent, Handle(Value));
IMPORT(LLVMGetBasicBlockParent, Value(Handle));
IMPORT(LLVMGetGlobalParent, Handle(Value));
IMPORT(LLVMGetModuleDataLayout, Handle(Handle));
IMPORT(LLVMTypeOf, Type(Value));
IMPORT(LLVMGetAllocatedType, Type(Value));
IMPORT(LLVMGetTypeKind, TypeKind(Type));
IMPORT(LLVMGetElementType, Type(Type));
IMPORT(LLVMGetVectorSize, unsigned(Type));
IMPORT(LLVMStructGetTypeAtIndex, Type(Type, unsigned));
IMPORT(LLVMABISizeOfType, unsigned long long(Handle, Type));
IMPORT(LLVMElementAtOffset, unsigned(Handle, Type, unsigned long long));
IMPORT(LLVMOffsetOfElement, unsigned long long(Handle, Type, unsigned));
}  // namespace llvm

namespace cl {
using Handle = void*;
constexpr uint64_t DEVICE_TYPE_ALL = 0xFFFFFFFF, MEM_USE_HOST_PTR = 8;
constexpr uint32_t PROGRAM_BUILD_LOG = 0x1183, KERNEL_NUM_ARGS = 0x1191, KERNEL_ARG_NAME = 0x119A;
constexpr uint32_t KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196, KERNEL_ARG_ADDRESS_PRIVATE = 0x119E;
constexpr uint32_t BUFFER_CREATE_TYPE_REGION = 0x1220;

IMPORT(clGetPlatformIDs, int(uint32_t, Handle*, uint32_t*));
IMPORT(clGetDeviceIDs, int(Handle, uint64_t, uint32_t, Handle*, uint32_t*));
IMPORT(clCreateContext, Handle(void*, uint32_t, Handle*, void*, void*, int*));
IMPORT(clCreateCommandQueue, Handle(Handle, Handle, uint64_t, int*));
IMPORT(clCreateProgramWithSource, Handle(Handle, uint32_t, const char**, const size_t*, int*));
IMPORT(clBuildProgram, int(Handle, uint32_t, Handle*, const char*, void*, void*));
IMPORT(clGetProgramBuildInfo, int(Handle, Handle, uint32_t, size_t, void*, size_t*));
IMPORT(clCreateKernel, Handle(Handle, const char*, int*));
IMPORT(clGetKernelInfo, int(Handle, uint32_t, size_t, void*, size_t*));
IMPORT(clGetKernelArgInfo, int(Handle, uint32_t, uint32_t, size_t, void*, size_t*));
IMPORT(clSetKernelArg, int(Handle, uint32_t, size_t, const void*));
IMPORT(clCreateBuffer, Handle(Handle, uint64_t, size_t, void*, int*));
IMPORT(clCreateSubBuffer, Handle(Handle, uint64_t, uint32_t, const void*, int*));
IMPORT(clEnqueueNDRangeKernel,
       int(Handle, Handle, uint32_t, const size_t*, const size_t*, const size_t*, uint32_t, void*, void*));
IMPORT(clFinish, int(Handle));
IMPORT(clReleaseKernel, int(Handle));
IMPORT(clReleaseMemObject, int(Handle));
}  // namespace cl

namespace oclgrind {
struct Context;
struct KernelInvocation;
struct Memory;
struct WorkGroup;
struct WorkItem;

enum AddressSpace : unsigned { Private, Global, Constant, Local };
enum AtomicOp { AtomicCmpXchg = 2, AtomicMax = 5, AtomicMin = 6 };
enum MessageType { Debug, Info, Warning, Error };
enum Fence : uint32_t { LocalFence = 1, GlobalFence = 2 };

struct Size3 {
    size_t x, y, z;
};

struct TypedValue {
    unsigned size, count;
    unsigned char* data;
};

// Oclgrind calls these by their position, so none may be left out or moved.
class Plugin {
public:
    virtual ~Plugin() = default;
    virtual void hostMemoryLoad(const Memory*, size_t, size_t) {}
    virtual void hostMemoryStore(const Memory*, size_t, size_t, const uint8_t*) {}
    virtual void instructionExecuted(const WorkItem*, llvm::Value, const TypedValue&) {}
    virtual void kernelBegin(const KernelInvocation*) {}
    virtual void kernelEnd(const KernelInvocation*) {}
    virtual void log(MessageType, const char*) {}
    virtual void memoryAllocated(const Memory*, size_t, size_t, uint64_t, const uint8_t*) {}
    virtual void memoryAtomicLoad(const Memory*, const WorkItem*, AtomicOp, size_t, size_t) {}
    virtual void memoryAtomicStore(const Memory*, const WorkItem*, AtomicOp, size_t, size_t) {}
    virtual void memoryDeallocated(const Memory*, size_t) {}
    virtual void memoryLoad(const Memory*, const WorkItem*, size_t, size_t) {}
    virtual void memoryLoad(const Memory*, const WorkGroup*, size_t, size_t) {}
    virtual void memoryMap(const Memory*, size_t, size_t, size_t, uint64_t) {}
    virtual void memoryStore(const Memory*, const WorkItem*, size_t, size_t, const uint8_t*) {}
    virtual void memoryStore(const Memory*, const WorkGroup*, size_t, size_t, const uint8_t*) {}
    virtual void memoryUnmap(const Memory*, size_t, const void*) {}
    virtual void workGroupBarrier(const WorkGroup*, uint32_t) {}
    virtual void workGroupBegin(const WorkGroup*) {}
    virtual void workGroupComplete(const WorkGroup*) {}
    virtual void workItemBegin(const WorkItem*) {}
    virtual void workItemComplete(const WorkItem*) {}
    virtual bool isThreadSafe() const { return false; }
};

// Oclgrind catches this, logs it and drops the work-group that is running.
class FatalError : std::runtime_error {
public:
    explicit FatalError(const char* why) : std::runtime_error(why) {}
    virtual const std::string& getFile() const { return file; }
    virtual size_t getLine() const { return line; }

private:
    std::string file;
    size_t line = 0;
};

// Member functions, which take their object first.
inline const auto register_plugin =
    lookup<void(Context*, Plugin*)>("_ZN8oclgrind7Context14registerPluginEPNS_6PluginE");
inline const auto space_of = lookup<AddressSpace(const Memory*)>("_ZNK8oclgrind6Memory15getAddressSpaceEv");
inline const auto is_valid =
    lookup<bool(const Memory*, size_t, size_t)>("_ZNK8oclgrind6Memory14isAddressValidEmm");
inline const auto pointer_to = lookup<uint8_t*(const Memory*, size_t)>("_ZNK8oclgrind6Memory10getPointerEm");
inline const auto buffer_of = lookup<size_t(const Memory*, size_t)>("_ZNK8oclgrind6Memory13extractBufferEm");
inline const auto offset_of = lookup<size_t(const Memory*, size_t)>("_ZNK8oclgrind6Memory13extractOffsetEm");
inline const auto local_id = lookup<Size3(const WorkItem*)>("_ZNK8oclgrind8WorkItem10getLocalIDEv");
inline const auto current_instruction =
    lookup<llvm::Value(const WorkItem*)>("_ZNK8oclgrind8WorkItem21getCurrentInstructionEv");
inline const auto operand =
    lookup<TypedValue(const WorkItem*, llvm::Value)>("_ZNK8oclgrind8WorkItem10getOperandEPKN4llvm5ValueE");
}  // namespace oclgrind
