// Chooses a nest's kernel and its grid.
#include <algorithm>
#include <cstdio>
#include <set>

#include "loops.h"

namespace portproof::loops {
namespace {

constexpr long kMostBlocks[3] = {1L << 30, 65535, 65535};
constexpr long kMostPoints = 1L << 30;
// The same on every device, so that a reduction adds in the same order.
constexpr long kMostStridedThreads = 1L << 18;
constexpr size_t kMostPrivateBytes = 256 << 20;
constexpr int kMostBlockThreads = 512;
constexpr size_t kMostSharedBytes = 32 << 10;

long divided_up(long a, long b) { return (a + b - 1) / b; }

// Whether each array that is written shares its memory with no other.
bool are_apart(const Work& work)
{
    std::set<const void*> written;
    const auto memories = [](const void* array) {
        const Binding* const binding = binding_of(array);
        return binding ? std::vector<const void*>(binding->mappings.begin(), binding->mappings.end()) : std::vector<const void*>{array};
    };
    for (const void* const array : work.written) {
        for (const void* const memory : memories(array)) {
            if (!written.insert(memory).second) return false;
        }
    }
    for (const void* const array : work.read) {
        for (const void* const memory : memories(array)) {
            if (written.count(memory)) return false;
        }
    }
    return true;
}

Launch strided(const Work& work, Variant variant, long threads)
{
    Launch launch = {variant, {}, {}, 0, work.x, work.y, work.z, {1, 1, 1}, {1, 1, 1}};
    const long counts[3] = {work.x.count, work.y.count, work.z.count};
    unsigned block[3], grid[3];
    long room = 128;
    for (int axis = 0; axis < 3; axis++) {
        launch.threads[axis] = static_cast<int>(std::min(counts[axis], threads));
        threads /= launch.threads[axis];
        launch.threads[axis] = static_cast<int>(std::min<long>(launch.threads[axis], kMostBlocks[axis]));
        block[axis] = 1;
        for (; room > 1 && block[axis] < std::min(launch.threads[axis] + 0L, axis == 2 ? 64L : 128L); room /= 2) block[axis] *= 2;
        grid[axis] = divided_up(launch.threads[axis], block[axis]);
    }
    launch.block = dim3(block[0], block[1], block[2]);
    launch.grid = dim3(grid[0], grid[1], grid[2]);
    return launch;
}

size_t shared_bytes(const Nest& nest, const Setting& setting)
{
    if (setting.variant != kShared) return 0;
    return nest.cell_bytes * (setting.threads[0] + nest.halo[0]) * (setting.threads[1] + nest.halo[1]);
}

Axis part(const Axis& axis, long from, long most) { return {axis.first + from * axis.step, std::min(most, axis.count - from), axis.step}; }

// Says once what runs.
void announce(const Nest& nest, const std::string& setting, const char* origin)
{
    static auto* const said = new std::set<std::pair<const Nest*, std::string>>;
    if (said->emplace(&nest, setting).second) record({"ran", nest.place, setting, origin});
}

}  // namespace

Axis axis(const char* place, long first, Relation relation, long bound, long step)
{
    const bool rises = relation == kLess || relation == kLessOrEqual;
    const __int128 distance = (rises ? __int128{bound} - first : __int128{first} - bound) + (relation == kLessOrEqual || relation == kGreaterOrEqual);
    if (distance <= 0) return {first, 0, step};
    if (step == 0 || (step > 0) != rises) fail(place, "the loop's step of " + std::to_string(step) + " does not lead to its bound");
    return {first, static_cast<long>((distance - 1) / (rises ? step : -step) + 1), step};
}

Axis unwrapped(const char* place, const Axis& values, long least, long greatest)
{
    if (values.count > 0 && (values.end() < least || values.end() > greatest)) fail(place, "the loop's counter wraps before it reaches its bound; give it a wider type");
    return values;
}

const cudaDeviceProp& device_properties()
{
    static const cudaDeviceProp properties = [] {
        cudaDeviceProp found = {};
        int device = 0;
        require_success("the first loop", cudaGetDevice(&device));
        require_success("the first loop", cudaGetDeviceProperties(&found, device));
        return found;
    }();
    return properties;
}

Setting fitted(const Nest& nest, Setting setting)
{
    const int marching = nest.axes - 1;
    for (int axis = 0; axis < 3; axis++) {
        const bool marches = axis == marching && setting.variant & kMarching;
        const bool is_chunked = marches || (setting.variant == kPlain && nest.setting.chunk[axis] > 1);
        setting.chunk[axis] = is_chunked ? std::clamp(setting.chunk[axis], 1, 4096) : 1;
        const bool is_flat = axis >= nest.axes || (marches && setting.variant == kShared);
        setting.threads[axis] = is_flat ? 1 : std::clamp(setting.threads[axis], 1, axis == 2 ? 64 : kMostBlockThreads);
    }
    int* const threads = setting.threads;
    const int most = std::min(kMostBlockThreads, device_properties().maxThreadsPerBlock);
    for (int axis = 2; axis >= 0; axis--) {
        while (threads[axis] > 1 && (threads[0] * threads[1] * threads[2] > most || shared_bytes(nest, setting) > kMostSharedBytes)) threads[axis] /= 2;
    }
    return setting;
}

// A grid has limits, so a long axis takes several launches.
void Job::launch(const Setting& setting) const
{
    const int *const threads = setting.threads, *const chunk = setting.chunk;
    long tile[3], most[3];
    for (int axis = 0; axis < 3; axis++) {
        tile[axis] = long{threads[axis]} * chunk[axis];
        most[axis] = std::min(kMostBlocks[axis] * tile[axis], kMostPoints);
    }
    Launch at = {setting.variant, {}, dim3(threads[0], threads[1], threads[2]), shared_bytes(nest, setting), {}, {}, {}, {chunk[0], chunk[1], chunk[2]}, {}};
    for (long z = 0; z < work.z.count; z += most[2]) {
        for (long y = 0; y < work.y.count; y += most[1]) {
            for (long x = 0; x < work.x.count; x += most[0]) {
                at.x = part(work.x, x, most[0]);
                at.y = part(work.y, y, most[1]);
                at.z = part(work.z, z, most[2]);
                at.grid = dim3(divided_up(at.x.count, tile[0]), divided_up(at.y.count, tile[1]), divided_up(at.z.count, tile[2]));
                launcher(function, at);
            }
        }
    }
    require_success(nest.place, cudaGetLastError());
}

void Region::run_nest(const Nest& nest, const Work& work, Launcher launcher, const void* function)
{
    if (work.x.count == 0 || work.y.count == 0 || work.z.count == 0) return;
    const bool is_apart = are_apart(work);
    if (is_watching()) {
        start_watched_launch(__builtin_frame_address(0));
        set_proof_holds(is_apart && work.assumptions_hold);
        launcher(function, strided(work, kWatched, 1));
        return settle_write();
    }
    if (nest.reorders) announce(nest, "", "reordered");
    const bool overlaps = !is_apart && nest.overlap == Overlap::kRunsInOrder;
    const bool is_in_order = overlaps || (nest.is_automatic && !work.assumptions_hold);
    if (is_in_order || nest.variants == kStrided) {
        static auto* const told = new std::set<const Nest*>;
        if (is_in_order && told->insert(&nest).second) {
            const char* const cause = overlaps ? "its arrays may overlap" : "a subscript may wrap or leave its axis";
            std::fprintf(stderr, "portproof: %s: this loop runs in order, since %s\n", nest.place, cause);
        }
        const long room = static_cast<long>(kMostPrivateBytes / std::max<size_t>(work.private_bytes, 1));
        launcher(function, strided(work, kStrided, is_in_order ? 1 : std::clamp(room, 1L, kMostStridedThreads)));
        return require_success(nest.place, cudaGetLastError());
    }

    unsigned variants = nest.variants & (kPlain | kDirect | kMarching);
    if (!work.has_room) variants &= kPlain | kDirect;
    if (!is_apart || !work.is_small) variants = kPlain;
    const auto usable = [&](Setting setting) {
        if (!(setting.variant & variants)) setting.variant = kPlain;
        return fitted(nest, setting);
    };
    const Job job = {nest, work, launcher, function};
    Setting setting = nest.setting;
    if (is_tuning() && nest.is_tunable) tune(job, usable(setting), variants);
    const bool is_tuned = !is_tuning() && find_tuned(nest, setting);
    setting = usable(setting);
    announce(nest, text_of(setting), is_tuned ? "tuned" : "own");
    job.launch(setting);
}

}  // namespace portproof::loops
