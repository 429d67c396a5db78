// What kernels print, and their failed assertions. They write records into a buffer of their stream's, and the host
// prints these where CUDA does: when it next waits for the device.
//
// The buffer is an array of 64-bit words. See support/messages.cl of the migrator for the other side.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <list>

#include "runtime.h"

namespace portproof {
namespace {

struct BufferHeader {
    uint32_t used_words, capacity_words, error, unused;
};
constexpr uint32_t kHeaderWords = 2, kRecordWords = 2;
constexpr size_t kMostBuffers = 16;

enum RecordKind : uint16_t { kText, kPrint, kFailure };

// Two words, and then its values. Those of a print are its format and its arguments; a string is the place of a text.
struct Record {
    uint32_t value_words;
    uint16_t kind, thread;
    uint64_t block;
    const uint64_t* values;
};

class Messages {
public:
    explicit Messages(std::vector<uint64_t> words) : words_(std::move(words)) { words_.push_back(0); }

    std::vector<Record> records() const
    {
        std::vector<Record> found;
        for (size_t at = kHeaderWords; at + kRecordWords < words_.size();) {
            Record record = {};
            std::memcpy(&record, &words_[at], kRecordWords * sizeof(uint64_t));
            record.values = &words_[at + kRecordWords];
            at += kRecordWords + record.value_words;
            if (!record.value_words || at >= words_.size()) break;
            if (record.kind != kText && record.values[0]) found.push_back(record);
        }
        return found;
    }

    const char* text(uint64_t place) const { return place && place < words_.size() ? reinterpret_cast<const char*>(&words_[place]) : "(null)"; }

    void print(const Record& record) const
    {
        uint32_t next = 1;
        const auto take = [&] { return next < record.value_words ? record.values[next++] : 0; };
        for (const char* at = text(record.values[0]); *at; ++at) {
            if (*at != '%') {
                std::putchar(*at);
                continue;
            }
            std::string form = "%", length;
            for (++at; *at && std::strchr("-+ #0123456789.*", *at); ++at) form += *at == '*' ? std::to_string(static_cast<int>(take())) : std::string(1, *at);
            for (; *at && std::strchr("hlzjtL", *at); ++at) length += *at;
            if (!*at) break;
            print_one(form, length, *at, *at == '%' ? 0 : take());
        }
    }

private:
    void print_one(const std::string& form, const std::string& length, char conversion, uint64_t value) const
    {
        double real = 0;
        std::memcpy(&real, &value, sizeof real);
        const bool is_integer = std::strchr("diouxX", conversion);
        if (std::strchr("fFeEgGaA", conversion)) {
            std::printf((form + conversion).c_str(), real);
        } else if (conversion == 's') {
            std::printf((form + conversion).c_str(), text(value));
        } else if (conversion == 'p' || (is_integer && !length.empty() && length[0] != 'h')) {
            std::printf((form + (is_integer ? "l" : "") + conversion).c_str(), value);
        } else if (is_integer || conversion == 'c') {
            std::printf((form + (is_integer ? length : "") + conversion).c_str(), static_cast<int>(value));
        } else {
            std::putchar(conversion);
        }
    }

    std::vector<uint64_t> words_;
};

// A CPU runs one thread through all its prints, where a warp does each print for all its lanes. So where rising threads
// of a warp have printed the same formats, their records are put print by print:
//
//   0:a 0:b 1:a 1:b   becomes   0:a 1:a 0:b 1:b
void put_in_step(const Messages& messages, std::vector<Record*>& of_block)
{
    const auto thread_at = [&](size_t at) { return of_block[at]->thread; };
    for (size_t start = 0, end = 0; start < of_block.size(); start = end) {
        size_t prints = 1;
        while (start + prints < of_block.size() && thread_at(start + prints) == thread_at(start)) ++prints;
        const auto continues = [&](size_t at) {
            bool is_alike = at + prints <= of_block.size() && thread_at(at) > thread_at(at - 1) && thread_at(at) / 32 == thread_at(start) / 32;
            for (size_t print = 0; is_alike && print < prints; ++print) {
                const Record &own = *of_block[at + print], &first = *of_block[start + print];
                is_alike = own.thread == thread_at(at) && std::strcmp(messages.text(own.values[0]), messages.text(first.values[0])) == 0;
            }
            return is_alike;
        };
        for (end = start + prints; continues(end);) end += prints;
        std::vector<Record> in_step;
        for (size_t print = 0; print < prints; ++print) {
            for (size_t at = start + print; at < end; at += prints) in_step.push_back(*of_block[at]);
        }
        for (size_t at = start; at < end; ++at) *of_block[at] = in_step[at - start];
    }
}

void clear_messages(const MessageBuffer& buffer, uint32_t capacity_words)
{
    const BufferHeader empty = {kHeaderWords, capacity_words, 0, 0};
    check(cl::EnqueueSVMMemcpy(buffer.device->service_queue, 1, buffer.start, &empty, sizeof empty, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
}

void print_messages(const MessageBuffer& buffer)
{
    const cl::Queue queue = buffer.device->service_queue;
    BufferHeader header = {};
    check(cl::EnqueueSVMMemcpy(queue, 1, &header, buffer.start, sizeof header, 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
    if (header.used_words == kHeaderWords) return;
    std::vector<uint64_t> words(std::min(header.used_words, header.capacity_words));
    check(cl::EnqueueSVMMemcpy(queue, 1, words.data(), buffer.start, words.size() * sizeof words[0], 0, nullptr, nullptr), "clEnqueueSVMMemcpy");
    const Messages messages(std::move(words));
    std::vector<Record> records = messages.records();
    std::map<uint64_t, std::vector<Record*>> by_block;
    for (Record& record : records) by_block[record.block].push_back(&record);
    for (auto& entry : by_block) put_in_step(messages, entry.second);
    for (const Record& record : records) {
        if (record.kind == kPrint) {
            messages.print(record);
        } else {
            const auto axis = [&](int value) { return static_cast<unsigned>(record.values[value]); };
            std::fprintf(stderr, "%s: block: [%u,%u,%u], thread: [%u,%u,%u] %s\n", messages.text(record.values[0]), axis(2), axis(3), axis(4),
                         axis(5), axis(6), axis(7), messages.text(record.values[1]));
        }
    }
    if (header.used_words >= header.capacity_words) {
        std::fputs("portproof: kernels have printed more than their buffer holds; raise cudaLimitPrintfFifoSize\n", stderr);
    }
    if (header.error) set_lasting_error(static_cast<cudaError_t>(header.error));
    clear_messages(buffer, header.capacity_words);
}

// Those in use are in the order of their launches.
std::list<MessageBuffer>& buffers() { return lasting<std::list<MessageBuffer>>(); }

}  // namespace

// A launch in another stream than the last starts a new buffer, so that what was ordered is printed in order.
MessageBuffer& messages_of(Stream& stream)
{
    auto& all = buffers();
    const auto own = std::find_if(all.rbegin(), all.rend(), [&](const MessageBuffer& one) { return one.stream == &stream; });
    if (own != all.rend() && own == all.rbegin()) return *own;
    auto next = std::find_if(all.begin(), all.end(), [&](const MessageBuffer& one) { return !one.stream && one.device == stream.device; });
    if (next == all.end()) {
        if (own != all.rend() && all.size() >= kMostBuffers) return *own;
        const size_t bytes = std::clamp<size_t>(stream.device->limits[cudaLimitPrintfFifoSize], 1 << 20, size_t{1} << 32);
        next = all.insert(all.end(), {nullptr, stream.device, allocate(bytes, Memory::kVariable, *stream.device), nullptr});
        clear_messages(*next, static_cast<uint32_t>(bytes / sizeof(uint64_t)));
    }
    next->stream = &stream;
    all.splice(all.end(), all, next);
    return *next;
}

void wait_for_messages(const Stream& stream)
{
    const auto own = std::find_if(buffers().rbegin(), buffers().rend(), [&](const MessageBuffer& one) { return one.stream == &stream && one.end; });
    if (own == buffers().rend()) return;
    wait(own->end);
    print_finished_messages();
}

void print_finished_messages()
{
    // From the last, so that none is found done without one that it had to wait for.
    std::vector<MessageBuffer*> done;
    for (auto buffer = buffers().rbegin(); buffer != buffers().rend(); ++buffer) {
        if (buffer->end && is_done(buffer->end)) done.insert(done.begin(), &*buffer);
    }
    for (MessageBuffer* buffer : done) {
        buffer->stream = nullptr;
        buffer->end = nullptr;
        print_messages(*buffer);
    }
}

void drop_messages(const Device& device)
{
    buffers().remove_if([&](const MessageBuffer& one) { return one.device == &device; });
}

}  // namespace portproof
