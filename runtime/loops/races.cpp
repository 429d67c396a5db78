// Finds two iterations of a parallel loop that meet in an element, and tells which loops have had two iterations at all.
//
// A clock ticks at each iteration of a marked loop. An earlier access may run at the same time as this one if it was made
// after some open loop began, and before that loop's present iteration. Each place in memory keeps its last write, and
// one read: the older if that is still concurrent, as in Feng and Leiserson's SP-bags.
#include "loops.h"

namespace portproof::loops {
namespace {

struct OpenLoop {
    const char* place;
    uint64_t began, iteration_began;
};

struct Nesting {
    uint64_t clock = 1;
    std::vector<OpenLoop> open;
    bool proof_holds = false;
} nesting;

const OpenLoop* loop_between(const Visit& earlier, const Shadow& shadow)
{
    for (size_t depth = shadow.outer_loops; depth < nesting.open.size(); depth++) {
        const OpenLoop& loop = nesting.open[depth];
        if (earlier.time >= loop.began && earlier.time < loop.iteration_began) return &loop;
    }
    return nullptr;
}

[[noreturn]] void fail_as_race(const OpenLoop& loop, const Site& earlier, const Site& later)
{
    fail(loop.place, "this loop is marked parallel, but its iterations depend on one another: one " + described(earlier) + ", and a later one " +
                         described(later) + ", which is the same element");
}

void require_order(const Visit& earlier, const Site& site, const Shadow& shadow)
{
    const OpenLoop* const loop = loop_between(earlier, shadow);
    if (loop && !may_meet(*earlier.site, site)) fail_as_race(*loop, *earlier.site, site);
}

}  // namespace

void set_proof_holds(bool holds) { nesting.proof_holds = holds; }

size_t open_loops() { return nesting.open.size(); }

void follow_iterations(const Site& site, Mapping& mapping, size_t offset, size_t bytes)
{
    Shadow& shadow = mapping.shadow;
    if (nesting.open.size() <= shadow.outer_loops) return;
    for (History& history : shadow.iterations.of(mapping.bytes, offset, bytes)) {
        require_order(history.write, site, shadow);
        if (writes(site.touch)) require_order(history.read, site, shadow);
        Visit& kept = writes(site.touch) ? history.write : history.read;
        // A plain access conflicts with more than an atomic one does.
        const bool is_stronger = kept.site && is_atomic(kept.site->touch) && !is_atomic(site.touch);
        const bool is_weaker = kept.time == nesting.clock && is_atomic(site.touch);
        if (is_stronger || (!loop_between(kept, shadow) && !is_weaker)) kept = {nesting.clock, &site};
    }
}

// It runs before `main`, so that a program that reaches no directive still tells of its loops.
ParallelLoop::ParallelLoop(const char* its_name, const char* its_place) noexcept : name(its_name), place(its_place)
{
    if (is_watching()) record({"loop", name, place});
}

Iterations::Iterations(ParallelLoop& loop, Proof proof)
    : loop_(loop), is_followed_(proof == Proof::kNone || (proof == Proof::kConditional && !nesting.proof_holds))
{
    if (!is_followed_) return;
    watch_epoch++;
    nesting.clock++;
    nesting.open.push_back({loop.place, nesting.clock, nesting.clock});
}

Iterations::~Iterations()
{
    if (is_followed_) nesting.open.pop_back();
}

void Iterations::next()
{
    if (has_begun_ && !loop_.is_reached) {
        loop_.is_reached = true;
        record({"reached", loop_.name});
    }
    has_begun_ = true;
    if (is_followed_) nesting.open.back().iteration_began = ++nesting.clock;
}

}  // namespace portproof::loops
