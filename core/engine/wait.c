/* How a waiter behaves depends on who else wants its core. That shows in whether a yield loses the
 * core, and for how long, whatever the cause: an affinity mask, the scheduler, or a quota.
 *
 *   nobody          It polls, and yields now and then to find out if that still holds. A sleeper
 *                   is deaf to the program's other messages, so it sleeps only in naps that add 2%
 *                   to the time since it last served anything, which takes some milliseconds.
 *   other waiters   It yields, and then sleeps. Under a long message it sleeps at once, because the
 *                   kernel needs the core for the network and would queue behind the yielders.
 *   a busy process  It never yields, which would hand over a whole time slice. While most waits
 *                   are short it acts as if alone: if it slept, the kernel would put a peer on its
 *                   core, and the two would take turns in the program's own calls, which spin.
 *                   Otherwise it soon sleeps, as the busy process may be the one that it waits for.
 *
 * To save energy, core/engine/energy/saver.c takes the place of the first rule.
 */
#include "core/engine/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/engine/call.h"
#include "core/engine/energy/pause.h"
#include "core/engine/energy/saver.h"
#include "core/engine/numbers.h"

enum {
    SPINS = 256,
    POLLS_PER_PROGRESS = 32, /* when only shared memory is awaited */
    FEWEST_POLLS = 32,
    NAPS_PER_WAIT = 3,
    NAPS_PER_WAIT_ALONE = 50,

    /* A yield that loses the core adds to the evidence that it is shared and any other takes 1
     * away, so a daemon that happens to wake proves nothing. */
    SWITCH_EVIDENCE = 4,
    ENOUGH_EVIDENCE = 12,
    MOST_EVIDENCE = 32,
    YIELDS_PER_AUDIT = 16 /* once it is beyond doubt */
};

/* Nanoseconds. */
enum {
    SECOND = 1000000000,
    SWITCH = 900, /* to another process and back, at the least */
    TIME_SLICE = 1000000,
    HOG_MEMORY = 100000000, /* finding out again costs a few slices */
    BETWEEN_YIELDS = 50000,
    STAY_AWAKE_HOGGED = 20000,
    STAY_AWAKE_SHARED = 5000000, /* ranks that wake together tend to land on one core */
    FIRST_SERVICE = 8000,
    BUSY_PROGRESS = 4000 /* progress that is this much slower than usual may have moved data */
};

/* What the process has learnt about its cores. Only hints, so all accesses are relaxed. */
static struct {
    _Atomic uint64_t evidence;
    _Atomic uint64_t lost_slices; /* a bit for each of the last yields */
    _Atomic uint64_t hogged_until;
    _Atomic uint64_t long_waits;   /* a bit for each of the last waits since that was set */
    _Atomic uint64_t sockets_wake; /* the last nap on sockets ended early, as none does over RDMA */
} learnt;

static uint64_t recall(_Atomic uint64_t *fact)
{
    return atomic_load_explicit(fact, memory_order_relaxed);
}

static void learn(_Atomic uint64_t *fact, uint64_t value)
{
    if (recall(fact) != value) {
        atomic_store_explicit(fact, value, memory_order_relaxed);
    }
}

bool evcoll_core_is_shared(void)
{
    return recall(&learnt.evidence) >= ENOUGH_EVIDENCE;
}

/* Three of the last eight: what happens by chance is rarer. */
static bool is_often(uint64_t history)
{
    return __builtin_popcountll(history & UINT8_MAX) >= 3;
}

static bool core_is_hogged(const evcoll_idle_t *idle, uint64_t now)
{
    return !idle->lengthy && now < recall(&learnt.hogged_until);
}

uint64_t evcoll_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t) now.tv_sec * SECOND + (uint64_t) now.tv_nsec;
}

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void evcoll_wake(evcoll_doorbell_t *bell, uint32_t change)
{
    /* Relaxed: a hint, which spares later changes the system call. */
    atomic_fetch_and_explicit(&bell->sleepers, ~change, memory_order_relaxed);
    /* Release: a rank that sees the new count sees the change that it rang for, and a rank whose
     * request the line above has wiped still holds the old count, so it will not fall asleep. */
    atomic_fetch_add_explicit(&bell->rings, 1, memory_order_release);
    syscall(SYS_futex, &bell->rings, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, change);
}

/* Asks to be woken, and returns false, so that the caller looks once more before it sleeps. Writers
 * read `sleepers` without a fence; in the rare race that this loses, the nap runs its course. */
static bool ready_to_sleep(evcoll_idle_t *idle)
{
    if (idle->armed) {
        idle->armed = false;
        return true;
    }
    /* Acquire: pairs with evcoll_wake. */
    idle->rings = atomic_load_explicit(&idle->bell->rings, memory_order_acquire);
    /* Sequentially consistent: visible before the caller's next look at the flags. */
    atomic_fetch_or_explicit(&idle->bell->sleepers, idle->changes, memory_order_seq_cst);
    idle->armed = true;
    return false;
}

/* Zero to stay awake. */
static uint64_t nap_length(const evcoll_waiter_t *waiter, const evcoll_idle_t *idle, uint64_t now)
{
    const uint64_t quiet = now - idle->since;
    if (waiter->policy == EVCOLL_WAIT_YIELD || now < idle->serving_until) {
        return 0;
    }
    if (waiter->policy == EVCOLL_WAIT_AUTO && evcoll_core_is_shared()) {
        /* Time in which others had the core cost nothing, hence the count of polls as well. One
         * yield in every wait keeps the evidence fresh. */
        if (!(quiet > STAY_AWAKE_SHARED && idle->polls > FEWEST_POLLS) &&
            !(idle->paced && idle->yielded != 0)) {
            return 0;
        }
    } else if (waiter->policy == EVCOLL_WAIT_AUTO && core_is_hogged(idle, now) &&
               is_often(recall(&learnt.long_waits))) {
        if (quiet < STAY_AWAKE_HOGGED) {
            return 0;
        }
    } else if (waiter->policy == EVCOLL_WAIT_AUTO) {
        const uint64_t affordable = quiet / NAPS_PER_WAIT_ALONE;
        return affordable < EVCOLL_OVERSLEEP + EVCOLL_SHORTEST_NAP
                   ? 0
                   : evcoll_min(affordable - EVCOLL_OVERSLEEP, EVCOLL_LONGEST_NAP);
    }
    /* A timer costs more than the sleep, so one that will be woken sets a distant one. */
    uint64_t shortest = EVCOLL_SHORTEST_NAP;
    if (idle->paced && (!idle->on_network || recall(&learnt.sockets_wake))) {
        shortest = idle->on_network && idle->bell != NULL ? EVCOLL_DEAF_NAP : EVCOLL_LONGEST_NAP;
    }
    return evcoll_min(evcoll_max(quiet / NAPS_PER_WAIT, shortest), EVCOLL_LONGEST_NAP);
}

/* Says whether what it is waiting for has ended the nap. */
static bool sleep_for(const evcoll_waiter_t *waiter, evcoll_idle_t *idle, uint64_t now,
                      uint64_t length, bool unannounced)
{
    if (idle->on_network && waiter->sleep_on_sockets != NULL) {
        const evcoll_nap_t outcome = waiter->sleep_on_sockets(length);
        learn(&learnt.sockets_wake, outcome == EVCOLL_WOKEN);
        if (outcome != EVCOLL_NO_SOCKETS) {
            return outcome == EVCOLL_WOKEN;
        }
    }
    if (idle->bell == NULL || unannounced) {
        nanosleep(&(struct timespec){.tv_nsec = (long) length}, NULL);
        return false;
    }
    const struct timespec end = {(time_t) ((now + length) / SECOND),
                                 (long) ((now + length) % SECOND)};
    return ready_to_sleep(idle) && (syscall(SYS_futex, &idle->bell->rings, FUTEX_WAIT_BITSET,
                                            idle->rings, &end, NULL, idle->changes) == 0 ||
                                    errno == EAGAIN);
}

static void nap(const evcoll_waiter_t *waiter, evcoll_idle_t *idle, uint64_t now,
                evcoll_advice_t advice, bool saving)
{
    if (idle->deadline != 0 && idle->deadline < now + advice.nap) {
        advice.nap = idle->deadline > now ? idle->deadline - now : 0;
    }
    const bool woken = sleep_for(waiter, idle, now, advice.nap, advice.unannounced);
    if (saving) {
        evcoll_saver_note_nap(now, evcoll_now(), woken);
    }
}

/* The saver assumes a core of its own. On any other, the rank sleeps whenever either rule says so.
 */
static evcoll_advice_t advise(const evcoll_waiter_t *waiter, const evcoll_idle_t *idle,
                              uint64_t now, bool saving)
{
    if (saving) {
        const evcoll_lull_t lull = {idle->since, idle->on_network, idle->bell != NULL, idle->paced};
        const evcoll_advice_t advice = evcoll_saver_advise(&lull, now);
        if (now < idle->serving_until) {
            return (evcoll_advice_t){0};
        }
        if (advice.nap > 0 || (!evcoll_core_is_shared() && !core_is_hogged(idle, now))) {
            return advice;
        }
    }
    return (evcoll_advice_t){.nap = nap_length(waiter, idle, now)};
}

/* A yield that finds nobody takes 200 ns on one machine and over 1,000 on another, and a hypervisor
 * may stop it for a whole slice. So the kernel is asked whether a slow one was a switch. */
static bool lost_the_core(uint64_t nanoseconds, uint64_t evidence)
{
    static _Thread_local long switches;
    static _Thread_local unsigned yields;
    if (nanoseconds <= SWITCH) {
        return false;
    }
    struct rusage usage;
    if ((evidence == MOST_EVIDENCE && ++yields % YIELDS_PER_AUDIT != 0) ||
        getrusage(RUSAGE_THREAD, &usage) != 0) {
        return true;
    }
    const long before = switches;
    switches = usage.ru_nivcsw;
    return switches != before;
}

/* With that many processes ready to run, a long turn is no sign of a busy one. Should ranks then
 * stop yielding, each would be the others' busy process. */
static bool machine_is_crowded(const evcoll_waiter_t *waiter)
{
    /* The count below leaves out the ranks that sleep. */
    if (waiter->oversubscribed != NULL && waiter->oversubscribed()) {
        return true;
    }
    char text[64] = "";
    cpu_set_t cores;
    const int file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    const bool known =
        read(file, text, sizeof text - 1) > 0 && sched_getaffinity(0, sizeof cores, &cores) == 0;
    close(file);
    /* The line goes on after the three averages: "RUNNING/ALL". */
    const char *slash = strchr(text, '/');
    const char *running = slash != NULL ? memrchr(text, ' ', (size_t) (slash - text)) : NULL;
    return known && running != NULL && CPU_COUNT(&cores) > 1 &&
           strtol(running, NULL, 10) > 2L * CPU_COUNT(&cores);
}

static void yield(const evcoll_waiter_t *waiter, const evcoll_idle_t *idle, uint64_t before)
{
    sched_yield();
    const uint64_t after = evcoll_now();
    const uint64_t evidence = recall(&learnt.evidence);
    const bool switched = lost_the_core(after - before, evidence);
    learn(&learnt.evidence, switched ? evcoll_min(evidence + SWITCH_EVIDENCE, MOST_EVIDENCE)
                                     : evidence - (evidence > 0));
    const bool lost = switched && !idle->lengthy && after - before > TIME_SLICE;
    const uint64_t slices = (recall(&learnt.lost_slices) << 1 | lost) & UINT8_MAX;
    learn(&learnt.lost_slices, slices);
    if (lost && is_often(slices) && !machine_is_crowded(waiter)) {
        learn(&learnt.long_waits, 0);
        learn(&learnt.hogged_until, after + HOG_MEMORY);
        learn(&learnt.evidence, 0);
    }
}

void evcoll_give_way(const evcoll_waiter_t *waiter)
{
    if (waiter->policy != EVCOLL_WAIT_SPIN && evcoll_core_is_shared()) {
        sched_yield();
    }
}

/* Moves other traffic. If there is some, the quiet time starts again. */
static void serve_others(const evcoll_waiter_t *waiter, evcoll_idle_t *idle, uint64_t before,
                         bool sleepy)
{
    const bool moved = waiter->progress();
    const uint64_t after = evcoll_now();
    idle->quickest = evcoll_min(idle->quickest, after - before);
    /* Not every transport says so. Progress is also slow now and then for nothing, so it takes two
     * slow ones in a row. */
    const bool slow = after - before > 2 * idle->quickest + BUSY_PROGRESS;
    if (moved || (slow && before < idle->serving_until)) {
        idle->since = after;
    } else if (slow && sleepy) {
        idle->serving_until = after + FIRST_SERVICE;
    }
}

/* The polls before it first reads the clock. On a network, each is a system call. */
static unsigned spins(const evcoll_waiter_t *waiter, const evcoll_idle_t *idle)
{
    return waiter->saves_energy && (idle->paced || idle->on_network) ? 0 : SPINS;
}

void evcoll_wait(const evcoll_waiter_t *waiter, evcoll_idle_t *idle)
{
    if (idle->polls == 0) {
        learn(&learnt.long_waits, recall(&learnt.long_waits) << 1 & UINT8_MAX);
        idle->since = 0;
        idle->armed = false;
        idle->yielded = 0;
        idle->serving_until = 0;
        idle->quickest = EVCOLL_LONGEST_NAP;
    }
    idle->polls = idle->polls == UINT_MAX ? SPINS + 2 : idle->polls + 1;
    const bool progress_is_due =
        idle->on_network || idle->polls % POLLS_PER_PROGRESS == POLLS_PER_PROGRESS - 1;

    if (waiter->policy == EVCOLL_WAIT_SPIN && idle->polls % SPINS == 0 && waiter->stalled != NULL) {
        waiter->stalled(evcoll_now());
    }
    if (waiter->policy == EVCOLL_WAIT_SPIN ||
        (waiter->policy == EVCOLL_WAIT_AUTO && idle->polls <= spins(waiter, idle) &&
         recall(&learnt.evidence) == 0)) {
        if (progress_is_due) {
            waiter->progress();
        } else {
            relax();
        }
        return;
    }

    const uint64_t now = evcoll_now();
    if (idle->since == 0) {
        idle->since = now;
    }
    if (core_is_hogged(idle, now) &&
        now - idle->since >
            (is_often(recall(&learnt.long_waits)) ? STAY_AWAKE_HOGGED : TIME_SLICE)) {
        learn(&learnt.long_waits, recall(&learnt.long_waits) | 1);
    }
    if (waiter->stalled != NULL) {
        waiter->stalled(now);
    }
    const bool saving = waiter->saves_energy && evcoll_saver_is_active();
    const evcoll_advice_t advice = advise(waiter, idle, now, saving);
    const uint64_t length = advice.nap;
    const bool contended = waiter->policy == EVCOLL_WAIT_YIELD || recall(&learnt.evidence) > 0;
    const bool yields =
        contended || (now - idle->yielded > BETWEEN_YIELDS && !core_is_hogged(idle, now));
    /* Progress may complete a message, so the caller looks again before the core is given up. */
    if ((length == 0 && !yields) ||
        (idle->polls % 2 == 1 && (progress_is_due || length > 0 || !evcoll_core_is_shared() ||
                                  now < idle->serving_until))) {
        if (length == 0 && advice.pause > 0) {
            evcoll_pause(advice.pause);
        }
        serve_others(waiter, idle, advice.pause > 0 ? evcoll_now() : now, length > 0);
        return;
    }
    const int saved = errno;
    if (length > 0) {
        nap(waiter, idle, now, advice, saving);
    } else {
        yield(waiter, idle, now);
        idle->yielded = now;
    }
    errno = saved;
}

bool evcoll_pass_message(evcoll_transport_t *transport, const evcoll_message_t *message,
                         bool sending)
{
    evcoll_idle_t idle = {.on_network = true};
    void *handle = NULL;
    int status = (sending ? transport->send : transport->receive)(transport, message, &handle);
    while (status == EVCOLL_PENDING) {
        transport->idle(transport, &idle);
        status = transport->test(transport, handle, NULL);
    }
    return status == EVCOLL_OK;
}
