// The Oclgrind plugin. It makes a launch of one work-group stand for any group of the real launch, counts its
// work, stops it at a limit, and passes its accesses on to the detectors.
#pragma once

#include <string_view>

#include "races.h"
#include "unwritten.h"

// Work is counted in instructions, and other costs as the instructions that take as long.
constexpr uint64_t GROUP_WORK = 1000, WORK_ITEM_WORK = 30, NEW_WORD_WORK = 4, MESSAGE_WORK = 1000;
// A work-group is stopped once Oclgrind has logged this many for it.
constexpr uint64_t MOST_MESSAGES = 1000;

// One of Oclgrind's own reports, and those like it at the same instruction.
struct Message {
    std::string text;
    uint64_t count;
};

inline std::string json(const Message& message) {
    return "{\"text\":" + json(message.text) + ",\"count\":" + json(message.count) + "}";
}

// One run of one work-group.
struct GroupRun {
    Triple group;
    uint64_t limit;
    // What new memory holds, in a run that only repeats an earlier one.
    std::optional<uint8_t> poison;

    uint64_t work = 0, messages = 0;
    bool has_begun = false, is_stopped = false;
    // Why Oclgrind gave up.
    std::string failure;
    Unwritten unwritten;
    std::optional<UnwrittenRead> unwritten_read;
    std::vector<Store> stores;
};

// What is known of one launch.
struct LaunchState {
    Triple grid, block;
    // In the order in which they ran.
    std::vector<Triple> groups;
    Races global_races, local_races;
    std::vector<Message> messages;
    std::map<std::pair<llvm::Value, std::string>, size_t> message_positions;

    Triple global_id(uint32_t group, uint32_t item) const {
        Triple local = {item % block[0], item / block[0] % block[1], item / block[0] / block[1] % block[2]};
        for (int axis = 0; axis < 3; axis++) local[axis] += groups[group][axis] * block[axis];
        return local;
    }
};

class Monitor : public oclgrind::Plugin {
    using Memory = oclgrind::Memory;
    using WorkGroup = oclgrind::WorkGroup;
    using WorkItem = oclgrind::WorkItem;

public:
    LaunchState launch;
    GroupRun run;

    void workGroupBegin(const WorkGroup*) override {
        run.has_begun = true;
        run.work += GROUP_WORK + WORK_ITEM_WORK * items();
        if (run.poison) return;
        launch.groups.push_back(run.group);
        launch.global_races.begin_group();
        launch.local_races.begin_group();
        launch.local_races.forget_accesses();
    }

    void workGroupBarrier(const WorkGroup*, uint32_t flags) override {
        if (run.poison) return;
        if (flags & oclgrind::GlobalFence) launch.global_races.barrier();
        if (flags & oclgrind::LocalFence) launch.local_races.barrier();
        launch.global_races.rendezvous();
        launch.local_races.rendezvous();
    }

    void instructionExecuted(const WorkItem* item, llvm::Value instruction,
                             const oclgrind::TypedValue& result) override {
        latest_instruction = instruction;
        if (llvm::LLVMIsACallInst(instruction)) after_call(item, instruction, result);
        if (++run.work > run.limit || run.messages > MOST_MESSAGES) {
            run.is_stopped = true;
            throw oclgrind::FatalError("stopped");
        }
    }

    void log(oclgrind::MessageType type, const char* text) override {
        if (type < oclgrind::Warning || run.is_stopped) return;
        std::string_view headline(text, std::strcspn(text, "\n"));
        if (headline.find("OCLGRIND FATAL ERROR") == 0) {
            std::string_view rest = text + std::min(headline.size() + 1, std::strlen(text));
            run.failure = rest.substr(0, rest.find('\n'));
            return;
        }
        run.messages++;
        run.work += MESSAGE_WORK;
        if (run.poison) return;
        // The instruction before the one at fault tells the places apart just as well.
        std::pair key(latest_instruction, std::string(text, std::strcspn(text, "0123456789\n")));
        auto [position, is_new] = launch.message_positions.try_emplace(key, launch.messages.size());
        if (is_new) launch.messages.push_back({text, 0});
        launch.messages[position->second].count++;
    }

    void memoryAllocated(const Memory* memory, size_t address, size_t size, uint64_t,
                         const uint8_t* contents) override {
        // Before the group begins, private memory is for the kernel's arguments.
        oclgrind::AddressSpace space = oclgrind::space_of(memory);
        if (space != oclgrind::Local && !(space == oclgrind::Private && run.has_begun)) return;
        // A struct that is passed by value comes with contents, but they may be a copy of unwritten ones.
        run.unwritten.allocate(memory, address, size);
        if (run.poison && !contents && size) std::memset(oclgrind::pointer_to(memory, address), *run.poison, size);
        run.work += size / 64;
    }

    void memoryLoad(const Memory* memory, const WorkItem* item, size_t address, size_t size) override {
        access(memory, item, Operation::Read, address, size, nullptr);
    }

    void memoryStore(const Memory* memory, const WorkItem* item, size_t address, size_t size,
                     const uint8_t* data) override {
        access(memory, item, Operation::Write, address, size, data);
    }

    // These two are for `async_work_group_copy`.
    void memoryLoad(const Memory* memory, const WorkGroup*, size_t address, size_t size) override {
        access(memory, nullptr, Operation::Read, address, size, nullptr);
    }

    void memoryStore(const Memory* memory, const WorkGroup*, size_t address, size_t size,
                     const uint8_t* data) override {
        access(memory, nullptr, Operation::Write, address, size, data);
    }

    // Every atomic comes here first.
    void memoryAtomicLoad(const Memory* memory, const WorkItem* item, oclgrind::AtomicOp op, size_t address,
                          size_t size) override {
        // A compare-and-swap whose answer is ignored is never tried again.
        bool may_retry = op == oclgrind::AtomicCmpXchg && llvm::LLVMGetFirstUse(oclgrind::current_instruction(item));
        // In local memory, a read before one of these is more likely to have lost its barrier.
        bool is_bound = op == oclgrind::AtomicMin || op == oclgrind::AtomicMax;
        bool is_conditional = may_retry || (is_bound && oclgrind::space_of(memory) == oclgrind::Global);
        access(memory, item, is_conditional ? Operation::ConditionalAtomic : Operation::Atomic, address, size,
               nullptr);
    }

private:
    enum class Builtin { Other, Fence, GroupId, GroupCount, GlobalSize, GlobalOffset, GlobalLinearId };

    std::unordered_map<llvm::Value, Builtin> builtins;
    llvm::Value latest_instruction = nullptr;

    size_t items() const { return launch.block[0] * launch.block[1] * launch.block[2]; }

    // The group as a whole counts as one more work-item.
    uint32_t index_of(const WorkItem* item) const {
        if (!item) return items();
        oclgrind::Size3 id = oclgrind::local_id(item);
        return id.x + launch.block[0] * (id.y + launch.block[1] * id.z);
    }

    llvm::Value instruction_of(const WorkItem* item) const {
        return item ? oclgrind::current_instruction(item) : latest_instruction;
    }

    Site site(const WorkItem* item, Operation operation) const {
        return {instruction_of(item), operation, launch.global_id(launch.groups.size() - 1, index_of(item))};
    }

    void access(const Memory* memory, const WorkItem* item, Operation operation, size_t address, size_t size,
                const uint8_t* data) {
        oclgrind::AddressSpace space = oclgrind::space_of(memory);
        run.work += size / 64;
        if (space != oclgrind::Global) {
            if (operation == Operation::Write) {
                run.unwritten.write(memory, address, size);
            } else if (run.unwritten.overlaps(memory, address, size)) {
                run.unwritten_read = {site(item, operation), space};
            }
        }
        if (space == oclgrind::Private || !oclgrind::is_valid(memory, address, size)) return;
        if (space == oclgrind::Global && operation != Operation::Read) {
            uint8_t* start = oclgrind::pointer_to(memory, address);
            run.stores.push_back({start, {start, start + size}, site(item, operation), run.unwritten_read});
            run.work += NEW_WORD_WORK;
        }
        if (run.poison) return;
        Races& races = space == oclgrind::Local ? launch.local_races : launch.global_races;
        size_t known_words = races.word_count();
        races.add({instruction_of(item), uint32_t(launch.groups.size() - 1), index_of(item), operation}, address,
                  size, data);
        run.work += NEW_WORD_WORK * (races.word_count() - known_words);
    }

    Builtin builtin(llvm::Value function) {
        static const std::map<std::string_view, Builtin> by_name = {
            {"_Z9mem_fencej", Builtin::Fence},
            {"_Z15write_mem_fencej", Builtin::Fence},
            {"_Z12get_group_idj", Builtin::GroupId},
            {"_Z14get_num_groupsj", Builtin::GroupCount},
            {"_Z15get_global_sizej", Builtin::GlobalSize},
            {"_Z17get_global_offsetj", Builtin::GlobalOffset},
            {"_Z20get_global_linear_idv", Builtin::GlobalLinearId},
        };
        auto [known, is_new] = builtins.try_emplace(function, Builtin::Other);
        if (is_new) {
            size_t length = 0;
            const char* name = llvm::LLVMGetValueName2(function, &length);
            if (auto found = by_name.find({name, length}); found != by_name.end()) known->second = found->second;
        }
        return known->second;
    }

    // The launch's offset gives the real global ids. The other answers about the grid are replaced here.
    void after_call(const WorkItem* item, llvm::Value call, const oclgrind::TypedValue& result) {
        Builtin called = builtin(llvm::LLVMGetCalledValue(call));
        if (called == Builtin::Other) return;
        auto answer = [&](uint64_t value) { std::memcpy(result.data, &value, sizeof value); };
        auto extent = [&](size_t axis) { return launch.grid[axis] * launch.block[axis]; };
        if (called == Builtin::GlobalLinearId) {
            Triple id = site(item, Operation::Read).work_item;
            return answer(id[0] + extent(0) * (id[1] + extent(1) * id[2]));
        }
        uint32_t argument;
        std::memcpy(&argument, oclgrind::operand(item, llvm::LLVMGetOperand(call, 0)).data, sizeof argument);
        bool is_axis = argument < 3;
        switch (called) {
            case Builtin::GroupId:
                return answer(is_axis ? run.group[argument] : 0);
            case Builtin::GroupCount:
                return answer(is_axis ? launch.grid[argument] : 1);
            case Builtin::GlobalSize:
                return answer(is_axis ? extent(argument) : 1);
            case Builtin::GlobalOffset:
                return answer(0);
            default:
                if (run.poison) return;
                if (argument & oclgrind::GlobalFence) launch.global_races.fence();
                if (argument & oclgrind::LocalFence) launch.local_races.fence();
        }
    }
};
