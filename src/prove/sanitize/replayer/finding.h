// What was found, and its JSON, which is read by `Found` in ../replayer.rs.
#pragma once

#include <array>
#include <vector>

#include "libraries.h"

using Triple = std::array<size_t, 3>;

enum class Operation : uint8_t {
    Read,
    Write,
    Atomic,
    // An atomic that looks at the value before it changes it: compare-and-swap, minimum or maximum.
    ConditionalAtomic,
};

struct Site {
    llvm::Value instruction;
    Operation operation;
    Triple work_item;
};

struct Finding {
    const char* kind;
    oclgrind::AddressSpace space;
    std::vector<Site> sites;
    uint64_t count;
};

inline std::string json(const std::string& text) {
    std::string quoted = "\"";
    for (unsigned char character : text) {
        if (character < ' ' || character == '"' || character == '\\') {
            char escape[8];
            std::snprintf(escape, sizeof escape, "\\u%04x", character);
            quoted += escape;
        } else {
            quoted += character;
        }
    }
    return quoted + '"';
}

inline std::string json(uint64_t number) { return std::to_string(number); }
inline std::string json(const Site& site);

template <class List> std::string json_list(const List& list) {
    std::string text;
    for (const auto& item : list) text += (text.empty() ? "" : ",") + json(item);
    return '[' + text + ']';
}

inline std::string json(const Site& site) {
    unsigned length = 0;
    const char* file = llvm::LLVMGetDebugLocFilename(site.instruction, &length);
    const char* const operations[] = {"read", "write", "atomic", "atomic"};
    return "{\"file\":" + json(length ? std::string(file, length) : "") +
           ",\"line\":" + json(llvm::LLVMGetDebugLocLine(site.instruction)) +
           ",\"access\":" + json(operations[int(site.operation)]) +
           ",\"work_item\":" + json_list(site.work_item) + "}";
}

inline std::string json(const Finding& finding) {
    const char* const spaces[] = {"private", "global", "constant", "local"};
    return "{\"kind\":" + json(finding.kind) + ",\"memory\":" + json(spaces[finding.space]) +
           ",\"sites\":" + json_list(finding.sites) + ",\"count\":" + json(finding.count) + "}";
}
