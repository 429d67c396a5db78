// The replayer: runs work-groups of saved launches on Oclgrind, as ../replayer.rs asks.
//
// It is a program of its own because Oclgrind cannot share a process with another OpenCL runtime.
//
//   replayer check|count CPU_SECONDS SOURCE BUILD_OPTIONS MEMORY
//
// It builds SOURCE. Then it reads lines from its standard input, which is a socket:
//
//   buffer ID START BYTES output|scratch     memory of the next launch, at START in the file MEMORY
//   variable NAME ID                         a buffer that goes to the parameter of this name
//   pointer ID OFFSET, null, value HEX, local BYTES      its other arguments, in order
//   launch KERNEL GRID(3) BLOCK(3)
//   group X Y Z LIMIT                        runs one work-group, and answers with a line of JSON
//   end                                      answers with what was found in the launch
//
// If it cannot go on, it says why on standard error and ends.

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <sstream>
#include <utility>

#include "monitor.h"

using namespace cl;

static Monitor monitor;

extern "C" __attribute__((visibility("default"))) void initializePlugins(oclgrind::Context* context) {
    oclgrind::register_plugin(context, &monitor);
}

static void require(int status, const std::string& doing) {
    if (status != 0) fail("error " + std::to_string(status) + " in " + doing);
}

struct Program {
    Handle device, context, queue, handle;

    Program(const std::string& path, const char* options) {
        Handle platform;
        int status;
        require(clGetPlatformIDs(1, &platform, nullptr), "finding Oclgrind");
        require(clGetDeviceIDs(platform, DEVICE_TYPE_ALL, 1, &device, nullptr), "finding Oclgrind");
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
        require(status, "starting Oclgrind");
        queue = clCreateCommandQueue(context, device, 0, &status);
        require(status, "starting Oclgrind");
        std::ifstream file(path);
        std::string source(std::istreambuf_iterator<char>(file), {});
        const char* text = source.c_str();
        handle = clCreateProgramWithSource(context, 1, &text, nullptr, &status);
        require(status, "reading the source");
        if (clBuildProgram(handle, 1, &device, options, nullptr, nullptr) != 0) fail(first_error());
    }

    std::string first_error() const {
        size_t size = 0;
        clGetProgramBuildInfo(handle, device, PROGRAM_BUILD_LOG, 0, nullptr, &size);
        std::string log(size, '\0'), line;
        clGetProgramBuildInfo(handle, device, PROGRAM_BUILD_LOG, size, log.data(), nullptr);
        for (std::istringstream lines(log); std::getline(lines, line);) {
            if (line.find("error") != line.npos) return line;
        }
        return "the source does not build";
    }
};

class Launch {
public:
    explicit Launch(const Program& program) : program(program) {}

    ~Launch() {
        clReleaseKernel(kernel);
        for (Handle part : sub_buffers) clReleaseMemObject(part);
        for (auto& [id, buffer] : buffers) {
            clReleaseMemObject(buffer.handle);
            munmap(buffer.start, buffer.bytes);
        }
    }

    // The file is mapped, so a large buffer costs only what is touched of it.
    void add_buffer(size_t id, const char* path, size_t offset, size_t bytes, bool is_scratch) {
        int file = open(path, O_RDONLY), status;
        void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, offset);
        if (start == MAP_FAILED) fail("cannot map a saved buffer: " + std::string(std::strerror(errno)));
        close(file);
        Handle handle = clCreateBuffer(program.context, MEM_USE_HOST_PTR, bytes, start, &status);
        require(status, "making a buffer");
        buffers[id] = {handle, static_cast<uint8_t*>(start), bytes, is_scratch};
    }

    void add_variable(const std::string& name, size_t id) { variables[name] = pointer(buffers.at(id).handle); }

    void add_pointer(size_t id, size_t offset) {
        int status;
        size_t region[] = {offset, buffers.at(id).bytes - offset};
        sub_buffers.push_back(
            clCreateSubBuffer(buffers.at(id).handle, 0, BUFFER_CREATE_TYPE_REGION, region, &status));
        require(status, "pointing into a buffer");
        arguments.push_back(pointer(sub_buffers.back()));
    }

    void add_null() { arguments.push_back(pointer(nullptr)); }

    void add_local(size_t bytes) { arguments.push_back({bytes, ""}); }

    void add_value(const std::string& hex) {
        std::string bytes;
        for (size_t at = 0; at < hex.size(); at += 2) bytes += char(std::stoi(hex.substr(at, 2), nullptr, 16));
        arguments.push_back({bytes.size(), bytes});
    }

    void start(const std::string& name, Triple grid, Triple block) {
        int status;
        kernel = clCreateKernel(program.handle, name.c_str(), &status);
        require(status, "preparing the kernel");
        uint32_t count = 0, given = 0;
        clGetKernelInfo(kernel, KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
        for (uint32_t index = 0; index < count; index++) {
            const Argument* argument = variable_for(index);
            if (!argument && given == arguments.size()) fail("the kernel has more parameters there");
            if (!argument) argument = &arguments[given++];
            const char* value = argument->bytes.empty() ? nullptr : argument->bytes.data();
            require(clSetKernelArg(kernel, index, argument->size, value), "setting an argument");
        }
        monitor.launch = {grid, block};
    }

    std::string run_group(Triple group, uint64_t limit, bool looks_for_unwritten) {
        GroupRun first = run({group, limit});
        if (!first.failure.empty()) fail(first.failure);
        uint64_t work = first.work;
        if (looks_for_unwritten && first.unwritten_read && !first.is_stopped && !first.messages) {
            work += run_poisoned(first);
        }
        const char* ending = first.messages > MOST_MESSAGES ? "too_many_reports"
                             : first.is_stopped             ? "too_long"
                                                            : "finished";
        return "{\"work\":" + json(work) + ",\"ending\":" + json(ending) + "}";
    }

    std::string found() {
        add_races(monitor.launch.local_races, oclgrind::Local);
        add_races(monitor.launch.global_races, oclgrind::Global);
        return "{\"findings\":" + json_list(findings) + ",\"messages\":" + json_list(monitor.launch.messages) + "}";
    }

private:
    struct Buffer {
        Handle handle;
        uint8_t* start;
        size_t bytes;
        bool is_scratch;
    };

    struct Argument {
        size_t size;
        // None for local memory.
        std::string bytes;
    };

    const Program& program;
    Handle kernel = nullptr;
    std::map<size_t, Buffer> buffers;
    std::vector<Handle> sub_buffers;
    std::map<std::string, Argument> variables;
    std::vector<Argument> arguments;
    std::vector<Finding> findings;

    static Argument pointer(Handle buffer) {
        return {sizeof buffer, std::string(reinterpret_cast<char*>(&buffer), sizeof buffer)};
    }

    const Argument* variable_for(uint32_t index) const {
        char name[4096] = "";
        uint32_t space = 0;
        clGetKernelArgInfo(kernel, index, KERNEL_ARG_NAME, sizeof name, name, nullptr);
        clGetKernelArgInfo(kernel, index, KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr);
        auto found = variables.find(name);
        return found == variables.end() || space == KERNEL_ARG_ADDRESS_PRIVATE ? nullptr : &found->second;
    }

    GroupRun run(GroupRun wanted) {
        monitor.run = std::move(wanted);
        Triple block = monitor.launch.block, offset;
        for (int axis = 0; axis < 3; axis++) offset[axis] = monitor.run.group[axis] * block[axis];
        require(clEnqueueNDRangeKernel(program.queue, kernel, 3, offset.data(), block.data(), block.data(), 0,
                                       nullptr, nullptr),
                "launching");
        require(clFinish(program.queue), "launching");
        if (!monitor.run.has_begun) fail("Oclgrind did not start it, or did not load the plugin");
        return std::exchange(monitor.run, {});
    }

    // Repeats a run that read unwritten memory, and gives the work that this took.
    uint64_t run_poisoned(const GroupRun& first) {
        auto is_scratch = [&](uint8_t* at) {
            return std::any_of(buffers.begin(), buffers.end(), [&](const auto& entry) {
                const Buffer& buffer = entry.second;
                return buffer.is_scratch && at >= buffer.start && at < buffer.start + buffer.bytes;
            });
        };
        uint64_t work = 0;
        Results expected(first.stores, 0);
        for (uint8_t poison : POISONS) {
            GroupRun again = run({first.group, 4 * first.work + 100000, poison});
            Results results(again.stores, poison);
            work += again.work + expected.bytes.size();
            // The poison may also have been an index, or the end of a loop.
            bool has_derailed = again.is_stopped || again.messages || !again.failure.empty();
            const Store* store = differing(results, expected, is_scratch);
            if (!store) store = differing(expected, results, is_scratch);
            if (!store && !has_derailed) continue;
            UnwrittenRead read = store && store->read ? *store->read : *first.unwritten_read;
            findings.push_back({"uninitialised", read.space, {read.site}, 1});
            if (store) findings.back().sites.push_back(store->site);
            break;
        }
        expected.put_back();
        return work;
    }

    void add_races(const Races& races, oclgrind::AddressSpace space) {
        auto site = [](const Races::Access& access) {
            return Site{access.instruction, access.operation, monitor.launch.global_id(access.group, access.item)};
        };
        for (const Races::Race& race : races.found()) {
            findings.push_back({"race", space, {site(race.earlier), site(race.later)}, race.count});
        }
    }
};

static void answer(const std::string& text) {
    if (dprintf(STDIN_FILENO, "%s\n", text.c_str()) < 0) fail("portproof has gone");
}

template <class T> static T next(std::istream& words) {
    T word;
    if (!(words >> word)) fail("a request is cut short");
    return word;
}

static Triple next_triple(std::istream& words) {
    return {next<size_t>(words), next<size_t>(words), next<size_t>(words)};
}

static void limit_process(rlim_t cpu_seconds) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rlimit no_core = {0, 0}, cpu;
    setrlimit(RLIMIT_CORE, &no_core);
    getrlimit(RLIMIT_CPU, &cpu);
    cpu.rlim_cur = std::min(cpu.rlim_cur, cpu_seconds);
    setrlimit(RLIMIT_CPU, &cpu);
    // Oclgrind starts a thread for each work-group, and would give its memory back each time.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 1 << 28);
    mallopt(M_TOP_PAD, 1 << 22);
}

int main(int count, char** arguments) {
    if (count != 6) fail("portproof runs this program itself");
    bool is_checking = arguments[1] == std::string("check");
    limit_process(std::stoull(arguments[2]));
    // To `dlopen`, the empty name in this list is the program itself.
    setenv("OCLGRIND_PLUGINS", ":", 1);
    Program program(arguments[3], arguments[4]);

    std::optional<Launch> launch(program);
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        auto word = [&] { return next<std::string>(words); };
        auto number = [&] { return next<size_t>(words); };
        std::string request = word();
        if (request == "buffer") {
            size_t id = number();
            size_t start = number();
            size_t bytes = number();
            launch->add_buffer(id, arguments[5], start, bytes, word() == "scratch");
        } else if (request == "variable") {
            std::string name = word();
            launch->add_variable(name, number());
        } else if (request == "pointer") {
            size_t id = number();
            launch->add_pointer(id, number());
        } else if (request == "null") {
            launch->add_null();
        } else if (request == "value") {
            launch->add_value(word());
        } else if (request == "local") {
            launch->add_local(number());
        } else if (request == "launch") {
            std::string kernel = word();
            Triple grid = next_triple(words);
            launch->start(kernel, grid, next_triple(words));
        } else if (request == "group") {
            Triple group = next_triple(words);
            std::string ran = launch->run_group(group, number(), is_checking);
            std::cout.flush();
            answer(ran);
        } else {
            answer(launch->found());
            launch.emplace(program);
        }
    }
    std::_Exit(0);
}
