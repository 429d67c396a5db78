// The kernels and device variables of each .cu file. A port is built when one of its kernels is first needed.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <unordered_map>

#include "runtime.h"

namespace portproof {
namespace {

struct Modules {
    std::vector<std::unique_ptr<Module>> all;
    std::unordered_map<const void*, Kernel> kernels;
    std::map<const void*, Variable> variables;
    // Those that the host cannot name, such as the static variables of device functions.
    std::vector<std::unique_ptr<Variable>> unnamed;
};

Variable* find_named(const Module& module, const char* name)
{
    const auto has_name = [&](const Variable* variable) { return std::strcmp(variable->host.cuda_name, name) == 0; };
    const auto found = std::find_if(module.own.begin(), module.own.end(), has_name);
    return found == module.own.end() ? nullptr : *found;
}

// Finds the storage of each of the port's variables: in its own file, or else in the one that it was linked with.
void bind_variables(Module& module)
{
    Modules& modules = lasting<Modules>();
    for (const PortVariable& wanted : module.port().variables) {
        Variable* found = nullptr;
        if (wanted.cuda_name) found = find_named(module, wanted.cuda_name);
        for (const auto& other : modules.all) {
            if (!found && wanted.cuda_name && wanted.unit && std::strcmp(other->port().unit, wanted.unit) == 0) found = find_named(*other, wanted.cuda_name);
        }
        if (wanted.cuda_name && (!found || found->host.bytes != wanted.bytes)) {
            give_up(cudaErrorInvalidSymbol, std::string("host and device code disagree about the variable `") + wanted.cuda_name + "`");
        } else if (!found) {
            found = modules.unnamed.emplace_back(std::make_unique<Variable>()).get();
            found->host = {nullptr, nullptr, wanted.bytes, Storage::kDevice};
        }
        module.bound.push_back(found);
    }
}

std::string register_limit(int most) { return most ? " -cl-nv-maxrregcount=" + std::to_string(most) : ""; }

cl::Program program_for(Module& module, Device& device, const std::string& more_options)
{
    cl::Program& program = module.programs[{device.number, more_options}];
    if (program) return program;
    const Port& port = module.port();
    const std::string options = arithmetic_options(device, port.arithmetic) + more_options;
    std::string prefix = port.arithmetic & kNoContraction ? "#pragma OPENCL FP_CONTRACT OFF\n" : "";
    
    if (!device.is_nvidia()) prefix += "#define PORTPROOF_LARGE_IN_BUFFERS\n";
    return program = build(device, port.file, prefix + "#line 1\n" + port.source, options, device.takes_cpu_form ? port.cpu_form : "");
}

// Intel's CPU runtime takes up to 20 s to compile a larger port for sub-groups of 32, and such ports gained nothing.
bool takes_sub_groups(const Port& port, const Device& device)
{
    return device.has_warps && std::strstr(port.source, "PORTPROOF_WHOLE_WARPS") && (!device.is_cpu || std::strlen(port.source) <= 12000);
}

// A twin whose arrays are too large asks for a group of more than one work-item.
Launcher twin_of(cl::Program program, const char* kernel, const Device& device)
{
    const std::string name = std::string("cpu__twin_") + kernel;
    cl::Status status = 0;
    size_t group[3] = {};
    const cl::Kernel twin = cl::CreateKernel(program, name.c_str(), &status);
    if (status == 0) cl::GetKernelWorkGroupInfo(twin, device.id, cl::kKernelRequiredSize, sizeof group, group, nullptr);
    return group[0] == 1 ? Launcher(program, name) : Launcher();
}

// The host's variables bring their own first values. The port's kernel gives the others theirs.
void initialise(Module& module, Device& device, cl::Program program)
{
    const auto& numbers = module.port().initialised;
    if (std::all_of(numbers.begin(), numbers.end(), [&](size_t number) { return module.bound[number]->host.address; })) return;
    const cl::Kernel kernel = create_kernel(program, "portproof_initialise");
    std::vector<char*> scratch;
    uint32_t position = 0;
    for (const size_t number : numbers) {
        Variable& variable = *module.bound[number];
        if (variable.host.address) scratch.push_back(allocate(variable.host.bytes, Memory::kVariable, device));
        check(cl::SetKernelArgSVMPointer(kernel, position++, variable.host.address ? scratch.back() : address_on(variable, device)), "clSetKernelArgSVMPointer");
    }
    const size_t one = 1;
    check(cl::EnqueueNDRangeKernel(device.service_queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr), "clEnqueueNDRangeKernel");
    check(cl::Finish(device.service_queue), "portproof_initialise");
    for (char* start : scratch) release(start);
}

Variable& variable_at(const void* symbol)
{
    const auto found = lasting<Modules>().variables.find(symbol);
    require(found != lasting<Modules>().variables.end(), cudaErrorInvalidSymbol);
    return found->second;
}

char* part_of(const void* symbol, size_t offset, size_t bytes, Device& device)
{
    Variable& variable = variable_at(symbol);
    require(offset <= variable.host.bytes && bytes <= variable.host.bytes - offset);
    return address_on(variable, device) + offset;
}

Work copy_to_symbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind)
{
    require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, cudaErrorInvalidMemcpyDirection);
    const HostVariable& host = variable_at(symbol).host;
    if (host.storage == Storage::kFixed) {
        give_up(cudaErrorInvalidSymbol, std::string("`") + host.cuda_name + "` is const, so the port has its first value built in; drop `const` to set it");
    }
    return copy(part_of(symbol, offset, bytes, current_device()), from, bytes, kind);
}

Work copy_from_symbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind)
{
    require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, cudaErrorInvalidMemcpyDirection);
    return copy(to, part_of(symbol, offset, bytes, current_device()), bytes, kind);
}

}  // namespace

Registration::Registration(const Port& (*port)(), std::initializer_list<HostKernel> kernels, std::initializer_list<HostVariable> variables)
{
    const std::lock_guard<std::mutex> held(big_lock());
    Modules& modules = lasting<Modules>();
    Module& module = *modules.all.emplace_back(std::make_unique<Module>());
    module.port = port;
    for (const HostKernel& host : kernels) {
        // Where several files have the same instance of a template, one serves all.
        Kernel& kernel = modules.kernels[host.stub];
        const PortKernel* described = port().kernels.begin();
        while (described != port().kernels.end() && std::strcmp(described->cuda_name, host.cuda_name) != 0) ++described;
        if (!kernel.module && described != port().kernels.end()) kernel = {&module, described, {}, 0};
    }
    for (const HostVariable& host : variables) {
        Variable& variable = modules.variables[host.address];
        module.own.push_back(&variable);
        if (variable.host.address) continue;
        variable.host = host;
        const char* const bytes = static_cast<const char*>(host.address);
        if (host.storage == Storage::kManaged) {
            register_host_memory(host.address, host.bytes, Memory::kManaged);
        } else if (std::any_of(bytes, bytes + host.bytes, [](char byte) { return byte != 0; })) {
            variable.first_value.assign(bytes, bytes + host.bytes);
        }
    }
}

Kernel& kernel_at(const void* stub)
{
    const auto found = lasting<Modules>().kernels.find(stub);
    if (found == lasting<Modules>().kernels.end() || !found->second.module) {
        give_up(cudaErrorInvalidDeviceFunction, "a kernel, or an instance of a kernel template, has no port; an explicit instantiation makes sure of one");
    }
    return found->second;
}

BuiltKernel& built_for(Kernel& kernel, Device& device, int most_registers)
{
    BuiltKernel& built = kernel.built[device.number];
    Module& module = *kernel.module;
    if (!built.launcher || most_registers) {
        const cl::Program program = program_for(module, device, register_limit(most_registers));
        built = {Launcher(program, kernel.description->name), twin_of(program, kernel.description->name, device), 0, most_registers, {}};
        if (takes_sub_groups(module.port(), device)) {
            built.with_sub_groups = Launcher(program_for(module, device, " -DPORTPROOF_WHOLE_WARPS"), kernel.description->name);
        }
        check(cl::GetKernelWorkGroupInfo(built.launcher.for_queries(), device.id, cl::kKernelLocalBytes, sizeof built.local_bytes, &built.local_bytes, nullptr), "clGetKernelWorkGroupInfo");
    }
    if (module.initialised.insert(device.number).second) {
        if (module.bound.empty()) bind_variables(module);
        initialise(module, device, program_for(module, device, register_limit(built.most_registers)));
    }
    return built;
}

char* address_on(Variable& variable, Device& device)
{
    if (variable.host.storage == Storage::kManaged) return static_cast<char*>(variable.host.address);
    char*& start = variable.on_device[device.number].start;
    if (start) return start;
    start = allocate(variable.host.bytes, Memory::kVariable, device);
    if (!variable.first_value.empty()) {
        check(cl::EnqueueSVMMemcpy(device.service_queue, 1, start, variable.first_value.data(), variable.host.bytes, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
    }
    return start;
}

void* pointer_in(Variable& variable, size_t offset, Stream& stream)
{
    const char* value = address_on(variable, *stream.device);
    if (variable.host.storage != Storage::kManaged) {
        Variable::OnDevice& copy = variable.on_device[stream.device->number];
        const uint64_t writes = allocation_at(value)->writes;
        if (copy.known_value.empty() || copy.known_writes != writes) {
            copy.known_value.resize(variable.host.bytes);
            copy.known_writes = writes;
            check(cl::EnqueueSVMMemcpy(stream.queue, 1, copy.known_value.data(), value, variable.host.bytes, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
        }
        value = copy.known_value.data();
    }
    void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), value + offset, sizeof pointer);
    return pointer;
}

void reset_variables(Device& device)
{
    Modules& modules = lasting<Modules>();
    for (auto& entry : modules.variables) entry.second.on_device.erase(device.number);
    for (auto& variable : modules.unnamed) variable->on_device.erase(device.number);
    for (auto& module : modules.all) module->initialised.erase(device.number);
}

}  // namespace portproof

using namespace portproof;

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind)
{
    return api([&] { run_now(copy_to_symbol(symbol, from, bytes, offset, kind)); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t stream)
{
    return api([&] { submit(stream, copy_to_symbol(symbol, from, bytes, offset, kind)); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind)
{
    return api([&] { run_now(copy_from_symbol(to, symbol, bytes, offset, kind)); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t stream)
{
    return api([&] { submit(stream, copy_from_symbol(to, symbol, bytes, offset, kind)); });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol)
{
    return api([&] {
        require(pointer);
        *pointer = address_on(variable_at(symbol), current_device());
    });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol)
{
    return api([&] {
        require(bytes);
        *bytes = variable_at(symbol).host.bytes;
    });
}
