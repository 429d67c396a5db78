// Reads the settings that `portproof tune` has stored, and times the candidates for it.
//
// A nest is timed where the program first runs it, on the program's own data, which is put back before each launch.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "loops.h"

// A kept project names its own file.
#ifndef PORTPROOF_TUNING_FILE
#define PORTPROOF_TUNING_FILE ""
#endif

namespace portproof::loops {
namespace {

constexpr std::pair<Variant, const char*> kNames[] = {{kPlain, "plain"}, {kDirect, "direct"}, {kColumns, "columns"},
                                                       {kRegisters, "registers"}, {kShared, "shared"}};
// A nest is timed again when it has this many times the points.
constexpr double kGrowth = 4;
// A larger result is compared only if its setting is the fastest so far.
constexpr size_t kCheapBytes = 16 << 20;

int untimed_nests = 0;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

bool parse(const std::string& text, Setting& setting)
{
    char name[16];
    int *const t = setting.threads, *const c = setting.chunk;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): `fitted` bounds each number.
    if (std::sscanf(text.c_str(), "%15s threads %4dx%4dx%4d chunk %4dx%4dx%4d", name, t, t + 1, t + 2, c, c + 1, c + 2) != 7) return false;
    for (const auto& [variant, known] : kNames) {
        setting.variant = variant;
        if (std::strcmp(name, known) == 0) return true;
    }
    return false;
}

// This device's, by digest. The file is JSON, in which each innermost object has the strings of one setting.
std::map<std::string, Setting> read_tuned()
{
    std::map<std::string, Setting> tuned;
    const char* const named = std::getenv("PORTPROOF_TUNING");
    FILE* const file = std::fopen(named ? named : PORTPROOF_TUNING_FILE, "r");
    if (!file) {
        if (named && *named) fail(named, "cannot read this file, which PORTPROOF_TUNING names");
        return tuned;
    }
    std::map<std::string, std::string> fields;
    std::string key, text;
    bool is_quoted = false, is_escaped = false;
    for (int c = std::fgetc(file); c != EOF; c = std::fgetc(file)) {
        if (is_quoted) {
            is_quoted = is_escaped || c != '"';
            is_escaped = !is_escaped && c == '\\';
            if (is_quoted && !is_escaped) text += static_cast<char>(c);
        } else if (c == '"') {
            is_quoted = true;
        } else if (c == ':') {
            key = std::exchange(text, "");
        } else if (c == ',' || c == '}') {
            fields[key] = std::exchange(text, "");
            key.clear();
            Setting setting = {};
            if (c == '}' && fields["device"] == device_properties().name && parse(fields["setting"], setting)) tuned[fields["digest"]] = setting;
            if (c == '}') fields.clear();
        }
    }
    std::fclose(file);
    return tuned;
}

// The likeliest first, since the time may run out.
std::vector<Setting> candidates(const Nest& nest, unsigned variants)
{
    using Shapes = std::vector<std::pair<int, int>>;
    const Shapes rows = {{128, 1}, {256, 1}, {64, 1}, {512, 1}, {32, 1}};
    const Shapes tiles = {{64, 4}, {128, 1}, {32, 8}, {128, 2}, {128, 4}, {64, 2}, {32, 4}, {64, 8}, {256, 1}, {32, 16}, {16, 16}};
    std::vector<std::pair<size_t, Setting>> ranked;
    for (const auto& [variant, name] : kNames) {
        if (!(variant & variants)) continue;
        const bool marches = variant & kMarching;
        const Shapes& shapes = nest.axes - marches > 1 ? tiles : rows;
        const std::vector<int> chunks = {8, 32, 4, 16, 64};
        for (size_t shape = 0; shape < shapes.size(); shape++) {
            for (size_t chunk = 0; chunk < chunks.size(); chunk++) {
                Setting setting = {variant, {shapes[shape].first, shapes[shape].second, 1}, {1, 1, 1}};
                setting.chunk[nest.axes - 1] = chunks[chunk];
                ranked.emplace_back(shape + chunk, fitted(nest, setting));
            }
        }
    }
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<Setting> all;
    for (const auto& entry : ranked) {
        const auto is_same = [&](const Setting& other) { return text_of(other) == text_of(entry.second); };
        if (std::none_of(all.begin(), all.end(), is_same)) all.push_back(entry.second);
    }
    return all;
}

// Runs a job any number of times from the same state, which it leaves behind.
class Trials {
public:
    explicit Trials(const Job& job) : job_(job)
    {
        for (const void* const array : job.work.written) {
            const Binding* const binding = binding_of(array);
            for (Mapping* const mapping : binding ? binding->mappings : std::vector<Mapping*>{mapping_on_device(array)}) {
                if (!mapping) continue;
                void* copy = nullptr;
                require_success(job.nest.place, cudaMalloc(&copy, mapping->bytes));
                require_success(job.nest.place, cudaMemcpy(copy, mapping->device, mapping->bytes, cudaMemcpyDeviceToDevice));
                saved_.emplace_back(mapping, copy);
            }
        }
    }
    Trials(const Trials&) = delete;
    Trials& operator=(const Trials&) = delete;
    ~Trials()
    {
        restore();
        for (const auto& [mapping, copy] : saved_) cudaFree(copy);
    }

    double once(const Setting& setting)
    {
        restore();
        const double start = now();
        job_.launch(setting);
        portproof_wait(job_.nest.place);
        return now() - start;
    }

    // The first launch may compile.
    double shortest(const Setting& setting)
    {
        once(setting);
        const double first = once(setting), second = once(setting);
        return std::min({first, second, once(setting)});
    }

    // Of the last launch.
    std::vector<char> result() const
    {
        std::vector<char> bytes;
        for (const auto& [mapping, copy] : saved_) {
            bytes.resize(bytes.size() + mapping->bytes);
            from_device(job_.nest.place, bytes.data() + bytes.size() - mapping->bytes, mapping->device, mapping->bytes);
        }
        return bytes;
    }

private:
    void restore()
    {
        for (const auto& [mapping, copy] : saved_) require_success(job_.nest.place, cudaMemcpy(mapping->device, copy, mapping->bytes, cudaMemcpyDeviceToDevice));
        portproof_wait(job_.nest.place);
    }

    const Job& job_;
    std::vector<std::pair<Mapping*, void*>> saved_;
};

std::string nanoseconds(double seconds) { return std::to_string(static_cast<long>(seconds * 1e9)); }

}  // namespace

Tunable::Tunable(int nests) noexcept { untimed_nests += nests; }

std::string text_of(const Setting& setting)
{
    const auto triple = [](const int* n) { return std::to_string(n[0]) + "x" + std::to_string(n[1]) + "x" + std::to_string(n[2]); };
    const auto* const named = std::find_if(std::begin(kNames), std::end(kNames), [&](const auto& entry) { return entry.first == setting.variant; });
    return std::string(named->second) + " threads " + triple(setting.threads) + " chunk " + triple(setting.chunk);
}

bool find_tuned(const Nest& nest, Setting& setting)
{
    static const auto* const tuned = new std::map<std::string, Setting>(read_tuned());
    const auto found = tuned->find(nest.digest);
    if (found != tuned->end()) setting = found->second;
    return found != tuned->end();
}

bool is_tuning()
{
    static const bool is_set = std::getenv("PORTPROOF_TUNE_SECONDS") != nullptr;
    return is_set;
}

void tune(const Job& job, const Setting& own, unsigned variants)
{
    static double budget = std::strtod(std::getenv("PORTPROOF_TUNE_SECONDS"), nullptr);
    static auto* const timed_points = new std::map<const Nest*, double>;
    const Nest& nest = job.nest;
    const double points = static_cast<double>(job.work.x.count) * static_cast<double>(job.work.y.count * job.work.z.count);
    double& earlier = (*timed_points)[&nest];
    if (points < kGrowth * earlier) return;
    const double share = budget / std::max(untimed_nests + (earlier > 0), 1);
    untimed_nests -= earlier == 0;
    earlier = points;

    Trials trials(job);
    Setting best = own;
    double best_seconds = trials.shortest(own);
    const std::vector<char> expected = trials.result();
    record({"nest", nest.place, nest.digest, device_properties().name});
    record({"tried", text_of(own), nanoseconds(best_seconds), "kept"});
    const double start = now();
    bool is_exhausted = true;
    for (const Setting& setting : candidates(nest, variants)) {
        if (text_of(setting) == text_of(own)) continue;
        is_exhausted = now() - start < share;
        if (!is_exhausted) break;
        const double seconds = trials.shortest(setting);
        const bool is_faster = seconds < best_seconds;
        const bool differs = (is_faster || expected.size() <= kCheapBytes) && trials.result() != expected;
        record({"tried", text_of(setting), nanoseconds(seconds), differs ? "differs" : "kept"});
        if (is_faster && !differs) {
            best = setting;
            best_seconds = seconds;
        }
    }
    budget -= std::min(now() - start, share);

    // In turns, so that a change in the machine's load falls on both.
    std::string own_samples, best_samples;
    const double end = now() + 0.2;
    for (int round = 0; round < 9 || (round < 201 && now() < end); round++) {
        own_samples += nanoseconds(trials.once(own)) + " ";
        best_samples += nanoseconds(trials.once(best)) + " ";
    }
    record({"best", text_of(best), own_samples, best_samples, is_exhausted ? "all" : "some"});
}

}  // namespace portproof::loops
