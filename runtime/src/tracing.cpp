// The program's end of `portproof capture`, which names a socket in PORTPROOF_CHANNEL. Without that, nothing here runs.
//
// It decides nothing. It reports launches and copies, and answers portproof's questions until it is told to go on.
// The runtime's lock is held throughout, so portproof sees one order of work.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "runtime.h"

namespace portproof {
namespace {

using Word = uint64_t;

// These numbers are shared with portproof's capture/channel.rs.
enum Report : Word { kHello, kNewKernel, kLaunching, kLaunched, kCopying, kFreeing, kOtherWork };
enum Request : Word { kGoOn, kRead, kReadArray, kLocate, kArgumentSizes, kArguments, kSymbol, kTexture, kPort };
enum Interest : Word { kOnlyLaunches, kCopies, kEverything, kNothing };
constexpr Word kFound = 0, kNotFound = 1;
constexpr Word kReporterIsRuntime = 1;
constexpr Word kChunkBytes = 16 << 20;

struct Tracing {
    int channel = -1;
    pid_t process = 0;
    Word interest = kNothing, launches_to_skip = 0;
    // portproof's number for each kernel, or 0 if it is not selected.
    std::map<const Kernel*, Word> numbers;
    // The launch that is being reported.
    const TracedLaunch* launch = nullptr;
};

template <class Byte, class Move> bool transfer(Byte* at, size_t bytes, const Move& move)
{
    int& channel = lasting<Tracing>().channel;
    while (bytes > 0 && channel >= 0) {
        const ssize_t moved = move(channel, at, bytes);
        if (moved > 0) {
            at += moved;
            bytes -= moved;
        } else if (moved == 0 || errno != EINTR) {
            close(channel);
            channel = -1;
        }
    }
    return channel >= 0;
}

void put(const void* data, size_t bytes)
{
    transfer(static_cast<const char*>(data), bytes, [](int to, const char* at, size_t count) { return send(to, at, count, MSG_NOSIGNAL); });
}

bool get(void* data, size_t bytes)
{
    return transfer(static_cast<char*>(data), bytes, [](int from, char* at, size_t count) { return recv(from, at, count, 0); });
}

void put_words(std::initializer_list<Word> words) { put(words.begin(), words.size() * sizeof(Word)); }

void put_text(const char* text)
{
    put_words({std::strlen(text)});
    put(text, std::strlen(text));
}

Word word_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
const char* pointer_of(Word word) { return reinterpret_cast<const char*>(word); }

// Each part follows a status, and the first that fails is the last.
void send_memory(const char* from, Word bytes, Word part_bytes)
{
    const Allocation* const found = allocation_at(from);
    if (!found || !found->holds(from, bytes) || drain_streams() != 0) return put_words({kNotFound});
    std::vector<char> part(std::min(bytes, part_bytes));
    for (Word done = 0; done < bytes; done += part_bytes) {
        const size_t count = std::min(bytes - done, part_bytes);
        const cl::Queue queue = machine().devices[found->device].service_queue;
        if (found->is_on_host()) {
            std::memcpy(part.data(), from + done, count);
        } else if (cl::EnqueueSVMMemcpy(queue, 1, part.data(), from + done, count, 0, nullptr, nullptr) != 0) {
            return put_words({kNotFound});
        }
        put_words({kFound});
        put(part.data(), count);
    }
}

void send_allocation(const void* pointer)
{
    const Allocation* const found = allocation_at(pointer);
    if (!found) return put_words({kNotFound});
    put_words({kFound, word_of(found->start), found->bytes, found->id, 0, found->is_on_host()});
}

std::vector<Parameter> arguments_of(const Kernel& kernel)
{
    std::vector<Parameter> all = kernel.description->parameters;
    all.erase(std::remove_if(all.begin(), all.end(), [](const Parameter& one) { return !one.is_argument(); }), all.end());
    return all;
}

void send_argument_sizes(const TracedLaunch& launch)
{
    const std::vector<Parameter> all = arguments_of(launch.kernel);
    put_words({kFound, all.size()});
    for (const Parameter& one : all) put_words({one.bytes});
}

// portproof has compared their sizes with the source's, and so asks for just these.
void send_arguments(const TracedLaunch& launch, Word count)
{
    std::vector<Word> places(2 * count);
    get(places.data(), places.size() * sizeof(Word));
    put_words({kFound});
    for (const Parameter& one : arguments_of(launch.kernel)) put(launch.arguments[one.number], one.bytes);
}

void send_symbol(const TracedLaunch& launch, Word name_bytes)
{
    std::vector<char> name(name_bytes + 1);
    get(name.data(), name_bytes);
    const Module& module = *launch.kernel.module;
    for (const auto* variables : {&module.bound, &module.own}) {
        for (Variable* variable : *variables) {
            if (!variable->host.cuda_name || std::strcmp(variable->host.cuda_name, name.data()) != 0) continue;
            return put_words({kFound, word_of(address_on(*variable, launch.device)), variable->host.bytes});
        }
    }
    put_words({kNotFound});
}

// In the words of NVIDIA's driver, which portproof reads for a GPU too.
void send_texture(cudaTextureObject_t handle)
{
    const TextureOrigin* const origin = origin_of(handle);
    if (!origin) return put_words({kNotFound});
    const Texture& texture = texture_of(handle);
    const Word channel_bytes = texture.channel_bytes, texel = channel_bytes * texture.channels;
    const Word width = texture.width, height = texture.height, pitch = texture.pitch;
    Word format = (texture.kind == cudaChannelFormatKindSigned ? 8 : 1) + channel_bytes / 2;
    if (texture.kind == cudaChannelFormatKindFloat) format = 8 * channel_bytes;
    format |= Word{texture.channels} << 32;
    const bool is_linear = origin->type == cudaResourceTypeLinear;
    const Word resource[18] = {origin->type, word_of(texture.texels), format, is_linear ? width * texel : width, height, pitch * texel};
    const uint32_t flags = (texture.normalized_reads ? 0 : 1) | (texture.normalized_coords ? 2 : 0);
    const uint32_t sampling[26] = {texture.address_modes[0], texture.address_modes[1], texture.address_modes[2], texture.filters, flags};
    const uint32_t view[28] = {};
    put_words({kFound});
    put(resource, sizeof resource);
    put(sampling, sizeof sampling);
    put_words({origin->extent.width, origin->extent.height, origin->extent.depth, format, origin->flags});
    put(view, sizeof view);
}

void send_port(const TracedLaunch& launch)
{
    const Port& port = launch.kernel.module->port();
    put_words({port.arithmetic, launch.kernel.prints()});
    put_text(port.origin);
    put_text(port.source);
}

// Answers until portproof lets the program go on, and gives its reply.
Word report(Report what, std::initializer_list<Word> values, const char* text = "")
{
    Tracing& tracing = lasting<Tracing>();
    Word message[12] = {what, std::strlen(text)}, request[6] = {};
    std::copy(values.begin(), values.end(), message + 2);
    put(message, sizeof message);
    put(text, message[1]);
    while (get(request, sizeof request) && request[0] != kGoOn) {
        switch (request[0]) {
        case kRead: send_memory(pointer_of(request[2]), request[3], kChunkBytes); break;
        case kReadArray: send_memory(pointer_of(request[2]), request[3], request[3]); break;
        case kLocate: send_allocation(pointer_of(request[1])); break;
        case kTexture: send_texture(request[1]); break;
        case kArgumentSizes: send_argument_sizes(*tracing.launch); break;
        case kArguments: send_arguments(*tracing.launch, request[1]); break;
        case kSymbol: send_symbol(*tracing.launch, request[1]); break;
        default: send_port(*tracing.launch);
        }
    }
    tracing.interest = tracing.channel < 0 ? kNothing : request[2];
    return tracing.channel < 0 ? 0 : request[1];
}

bool wants_copies() { return lasting<Tracing>().interest == kCopies || lasting<Tracing>().interest == kEverything; }

bool is_array(const void* pointer)
{
    const Allocation* const found = allocation_at(pointer);
    return found && found->is_array;
}

}  // namespace

void start_tracing()
{
    const char* const path = std::getenv("PORTPROOF_CHANNEL");
    sockaddr_un address = {};
    if (!path || std::strlen(path) >= sizeof address.sun_path) return;
    address.sun_family = AF_UNIX;
    std::memcpy(address.sun_path, path, std::strlen(path));
    Tracing& tracing = lasting<Tracing>();
    tracing.process = getpid();
    tracing.channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (tracing.channel < 0 || connect(tracing.channel, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return;
    tracing.launches_to_skip = report(kHello, {static_cast<Word>(tracing.process), kReporterIsRuntime});
}

void end_tracing()
{
    if (lasting<Tracing>().process == getpid()) trace_other_work();
    lasting<Tracing>().interest = kNothing;
}

bool is_tracing() { return lasting<Tracing>().interest != kNothing; }

void trace_other_work()
{
    if (lasting<Tracing>().interest == kEverything) report(kOtherWork, {});
}

void trace_library_call()
{
    if (is_tracing()) report(kOtherWork, {}, "library");
}

void trace_copy(const void* to, const void* from, size_t bytes)
{
    if (is_array(to) || is_array(from)) return trace_other_work();
    if (wants_copies()) report(kCopying, {word_of(to), word_of(from), bytes});
}

void trace_release(const void* start)
{
    if (is_array(start)) return trace_other_work();
    if (wants_copies()) report(kFreeing, {word_of(start)});
}

void trace_launch(const TracedLaunch& launch, const std::function<void()>& run)
{
    Tracing& tracing = lasting<Tracing>();
    const auto [known, is_new] = tracing.numbers.try_emplace(&launch.kernel);
    if (is_new) known->second = report(kNewKernel, {}, launch.kernel.description->case_name);
    const bool is_skipped = known->second && tracing.launches_to_skip > 0;
    if (is_skipped) --tracing.launches_to_skip;
    if (!known->second || is_skipped) {
        trace_other_work();
        return run();
    }
    const dim3 grid = launch.grid, block = launch.block;
    const Word context = launch.device.number;
    tracing.launch = &launch;
    const bool is_recorded = report(kLaunching, {known->second, context, 0, grid.x, grid.y, grid.z, block.x, block.y, block.z, launch.shared_bytes});
    tracing.launch = nullptr;
    if (!is_recorded) return run();
    try {
        run();
    } catch (cudaError_t error) {
        report(kLaunched, {0, error});
        throw;
    }
    report(kLaunched, {0, drain_streams() == 0 ? cudaSuccess : cudaErrorLaunchFailure});
}

}  // namespace portproof
