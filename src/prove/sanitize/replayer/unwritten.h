// Finds results that depend on local or private memory that was never written.
//
// Reading such memory is no fault in itself: right code copies padding, unused lanes and the idle cells of a
// tile. So a work-group that read some is run again from the same global memory, with other bytes in what it
// has not written. It is at fault if it then leaves other results.
//
//   __local int sum;  atomic_add(&sum, x);  y[g] = sum;    leaves x from bytes 0x00, and x - 1 from 0xFF
//
// Oclgrind's own tracking reports such copies, loses sight of local atomics, and gives up on some code.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <unordered_map>

#include "finding.h"

// As floats: NaN, very large, and very large and negative. The first run has zeros.
constexpr uint8_t POISONS[] = {0xFF, 0x7F, 0xFE};

// Which bytes of local and private memory have not been written.
class Unwritten {
public:
    void allocate(const oclgrind::Memory* memory, size_t address, size_t size) {
        auto& buffers = memories[memory];
        size_t buffer = oclgrind::buffer_of(memory, address);
        if (buffers.size() <= buffer) buffers.resize(buffer + 1);
        buffers[buffer].assign(size, 1);
    }

    void write(const oclgrind::Memory* memory, size_t address, size_t size) {
        if (char* marks = find(memory, address, size)) std::memset(marks, 0, size);
    }

    bool overlaps(const oclgrind::Memory* memory, size_t address, size_t size) {
        char* marks = find(memory, address, size);
        return marks && std::memchr(marks, 1, size);
    }

private:
    // By memory and buffer, 1 for each such byte.
    std::unordered_map<const oclgrind::Memory*, std::vector<std::string>> memories;

    char* find(const oclgrind::Memory* memory, size_t address, size_t size) {
        auto& buffers = memories[memory];
        size_t buffer = oclgrind::buffer_of(memory, address), offset = oclgrind::offset_of(memory, address);
        if (buffer >= buffers.size() || offset + size > buffers[buffer].size()) return nullptr;
        return &buffers[buffer][offset];
    }
};

struct UnwrittenRead {
    Site site;
    oclgrind::AddressSpace space;
};

// A store to global memory.
struct Store {
    uint8_t* start;
    std::string replaced;
    Site site;
    // The latest before it.
    std::optional<UnwrittenRead> read;
};

// What one run of a work-group left in global memory.
struct Results {
    struct Byte {
        uint8_t value;
        const Store* store;
    };
    std::map<uint8_t*, Byte> bytes;
    // What unwritten memory held in that run.
    uint8_t poison;

    // Takes the results out of memory, which is then as it was before the run.
    Results(const std::vector<Store>& stores, uint8_t poison) : poison(poison) {
        for (auto store = stores.rbegin(); store != stores.rend(); store++) {
            for (uint8_t* at = store->start; at < store->start + store->replaced.size(); at++) {
                bytes.try_emplace(at, Byte{*at, &*store});
            }
            std::memcpy(store->start, store->replaced.data(), store->replaced.size());
        }
    }

    void put_back() const {
        for (const auto& [at, byte] : bytes) *at = byte.value;
    }

    uint8_t value(uint8_t* at) const {
        auto found = bytes.find(at);
        return found == bytes.end() ? *at : found->second.value;
    }
};

inline bool is_padding(llvm::Handle layout, llvm::Type type, size_t offset) {
    using namespace llvm;
    auto size = [&](Type type) { return LLVMABISizeOfType(layout, type); };
    if (offset >= size(type)) return true;
    switch (LLVMGetTypeKind(type)) {
        case VectorKind:
            return offset >= LLVMGetVectorSize(type) * size(LLVMGetElementType(type));
        case ArrayKind:
            return is_padding(layout, LLVMGetElementType(type), offset % size(LLVMGetElementType(type)));
        case StructKind: {
            unsigned index = LLVMElementAtOffset(layout, type, offset);
            Type field = LLVMStructGetTypeAtIndex(type, index);
            // Clang spells out the padding of an aligned struct as an array of bytes.
            bool is_bytes = LLVMGetTypeKind(field) == ArrayKind && size(LLVMGetElementType(field)) == 1;
            if (is_bytes && index > 0) return true;
            return is_padding(layout, field, offset - LLVMOffsetOfElement(layout, type, index));
        }
        default:
            return false;
    }
}

// The type of what an instruction stores, where that may have padding.
inline llvm::Type stored_type(llvm::Value instruction) {
    using namespace llvm;
    if (LLVMIsAStoreInst(instruction)) {
        // Three lanes are widened to four to be stored.
        Value value = LLVMGetOperand(instruction, 0);
        Type narrow = LLVMIsAShuffleVectorInst(value) ? LLVMTypeOf(LLVMGetOperand(value, 0)) : nullptr;
        return narrow && LLVMGetVectorSize(narrow) == 3 ? narrow : LLVMTypeOf(value);
    }
    if (LLVMIsAMemCpyInst(instruction)) {
        Value from = LLVMGetOperand(instruction, 1);
        if (LLVMIsAAllocaInst(from)) return LLVMGetAllocatedType(from);
        Value to = LLVMGetOperand(instruction, 0);
        if (LLVMIsABitCastInst(to)) return LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(to, 0)));
    }
    return nullptr;
}

inline bool is_padding(const Store& store, uint8_t* at) {
    using namespace llvm;
    Type type = stored_type(store.site.instruction);
    Value function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(store.site.instruction));
    Handle layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
    return type && is_padding(layout, type, (at - store.start) % LLVMABISizeOfType(layout, type));
}

// Whether the byte is in a lane that was never set, of a vector of which another lane was.
inline bool is_unused_lane(const Store& store, uint8_t* at, const Results& a, const Results& b) {
    llvm::Type type = stored_type(store.site.instruction);
    if (!type || llvm::LLVMGetTypeKind(type) != llvm::VectorKind) return false;
    bool has_set_lane = false;
    size_t lane_bytes = store.replaced.size() / llvm::LLVMGetVectorSize(type);
    for (uint8_t* lane = store.start; lane < store.start + store.replaced.size(); lane += lane_bytes) {
        bool is_same = true, is_untouched = true;
        for (uint8_t* byte = lane; byte < lane + lane_bytes; byte++) {
            is_same &= a.value(byte) == b.value(byte);
            is_untouched &= a.value(byte) == a.poison && b.value(byte) == b.poison;
        }
        if (at >= lane && at < lane + lane_bytes && !is_untouched) return false;
        has_set_lane |= is_same;
    }
    return has_set_lane;
}

// A store of `a` that `b` did not repeat. Scratch buffers, which are not observed, may hold unused lanes.
template <class IsScratch> const Store* differing(const Results& a, const Results& b, IsScratch is_scratch) {
    for (const auto& [at, byte] : a.bytes) {
        if (byte.value == b.value(at) || is_padding(*byte.store, at)) continue;
        if (!is_scratch(at) || !is_unused_lane(*byte.store, at, a, b)) return byte.store;
    }
    return nullptr;
}
