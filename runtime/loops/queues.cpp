// Finds a missing `wait` between two pieces of work on the device. All work is in fact done in the order of the program.
//
// By section 2.16 of OpenACC, work follows the earlier work of its own queue, what that queue has waited for, and what the
// host had waited for by then. Work that is not async follows only the last. Each queue and the host therefore have a
// vector clock, which holds for each queue the latest work that has surely ended.
#include "loops.h"

namespace portproof::loops {
namespace {

using Clock = std::map<int, uint64_t>;

struct Order {
    uint64_t version = 1;  // Each piece of work and each wait adds one.
    Clock host;
    std::map<int, Clock> queues;
};

Order& order()
{
    static auto* const one = new Order;
    return *one;
}

thread_local Ticket running = {PORTPROOF_NO_QUEUE, 0};

Clock& running_clock() { return is_async() ? order().queues[running.queue] : order().host; }

void join(Clock& clock, const Clock& other)
{
    for (const auto& [queue, time] : other) clock[queue] = std::max(clock[queue], time);
}

bool has_ended(const Ticket& work, const Clock& clock)
{
    const auto known = clock.find(work.queue);
    return known != clock.end() && known->second >= work.time;
}

std::string work_on(int queue)
{
    if (queue == PORTPROOF_NO_QUEUE) return "work that is not `async`";
    return queue == PORTPROOF_DEFAULT_QUEUE ? "work on the default queue" : "work on queue " + std::to_string(queue);
}

void refresh(Shadow& shadow)
{
    if (shadow.version == order().version) return;
    shadow.version = order().version;
    shadow.concurrent.clear();
    for (auto& [queue, use] : shadow.queues) {
        if (!precedes_running_work({queue, use.latest})) shadow.concurrent.push_back(&use);
    }
    shadow.own = nullptr;
    if (!is_async()) return;
    shadow.own = &shadow.queues[running.queue];
    shadow.own->queue = running.queue;
    shadow.own->latest = running.time;
}

void require_ended(const QueueUse& use, const Visit& earlier, const Site& site)
{
    if (!earlier.site || may_meet(*earlier.site, site) || precedes_running_work({use.queue, earlier.time})) return;
    fail_for_wait({use.queue, earlier.time}, *earlier.site, site.place, described(site));
}

void finish_wait()
{
    order().version++;
    if (!is_async()) finish_awaited_copies();
}

}  // namespace

Ticket running_work() { return running; }

bool is_async() { return running.queue != PORTPROOF_NO_QUEUE; }

bool precedes_running_work(const Ticket& earlier) { return has_ended(earlier, running_clock()); }

bool is_awaited(const Ticket& earlier) { return has_ended(earlier, order().host); }

void fail_for_wait(const Ticket& earlier, const Site& its_site, const char* place, const std::string& deed)
{
    fail(place, "a `wait` is missing: " + work_on(earlier.queue) + " " + described(its_site) + ", and may not have ended when " +
                    work_on(running.queue) + " " + deed);
}

bool follow_queues(const Site& site, Mapping& mapping, size_t offset, size_t bytes)
{
    Shadow& shadow = mapping.shadow;
    if (shadow.queues.empty() && !is_async()) return false;
    refresh(shadow);
    for (QueueUse* const use : shadow.concurrent) {
        if (offset >= use->end || offset + bytes <= use->start) continue;
        for (const History& history : use->histories.of(mapping.bytes, offset, bytes)) {
            require_ended(*use, history.write, site);
            if (writes(site.touch)) require_ended(*use, history.read, site);
        }
    }
    if (!shadow.own) return !shadow.concurrent.empty();
    shadow.own->start = std::min(shadow.own->start, offset);
    shadow.own->end = std::max(shadow.own->end, offset + bytes);
    for (History& history : shadow.own->histories.of(mapping.bytes, offset, bytes)) {
        (writes(site.touch) ? history.write : history.read) = {running.time, &site};
    }
    return true;
}

void require_idle(const char* place, Mapping& mapping)
{
    refresh(mapping.shadow);
    for (QueueUse* const use : mapping.shadow.concurrent) {
        for (const History& history : use->histories.of(mapping.bytes, use->start, use->end - use->start)) {
            for (const Visit& visit : {history.write, history.read}) {
                const Ticket work = {use->queue, visit.time};
                if (visit.site && !precedes_running_work(work)) fail_for_wait(work, *visit.site, place, "frees `" + mapping.name + "`");
            }
        }
    }
}

}  // namespace portproof::loops

using namespace portproof::loops;

void portproof_use_queue(int queue)
{
    if (!is_watching()) return;
    const std::lock_guard alone(lock());
    running = {queue, ++order().version};
    if (!is_async()) return;
    join(running_clock(), order().host);
    running_clock()[queue] = running.time;
}

void portproof_await_queue(int queue)
{
    if (!is_watching()) return;
    const std::lock_guard alone(lock());
    const auto found = order().queues.find(queue);
    if (found != order().queues.end()) join(running_clock(), found->second);
    finish_wait();
}

void portproof_await_queues(void)
{
    if (!is_watching()) return;
    const std::lock_guard alone(lock());
    for (const auto& [queue, clock] : order().queues) join(running_clock(), clock);
    finish_wait();
}
