/* A waiter spins while the answer is likely to come from another core within microseconds, yields
 * while it may come soon, and then sleeps in naps that are a fraction of the time already waited,
 * so that waking late costs little in proportion.
 *
 * Who else wants the core shows in whether a yield loses it, and for how long, whatever the cause:
 * an affinity mask, the scheduler, or a quota that stops the process.
 *
 *   nobody          spin, yield, sleep
 *   other waiters   yield, sleep; but under a long message, sleep at once, because the kernel needs
 *                   the core for the network and would queue behind the yielders
 *   a busy process  spin, sleep; a yield would hand it a whole time slice, and a wake-up does not
 */
#include "core/engine/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/engine/numbers.h"

enum {
    SPINS = 256,
    POLLS_PER_PROGRESS = 32, /* when only shared memory is awaited */
    FEWEST_POLLS = 32,
    NAPS_PER_WAIT = 3,

    /* A yield that loses the core adds to the evidence that it is shared and any other takes 1
     * away, so a daemon that happens to wake proves nothing. */
    SWITCH_EVIDENCE = 4,
    ENOUGH_EVIDENCE = 12,
    MOST_EVIDENCE = 32,
    YIELDS_PER_AUDIT = 16 /* once it is beyond doubt */
};

/* Nanoseconds. */
enum {
    SWITCH = 900, /* to another process and back, at the least */
    TIME_SLICE = 1000000,
    HOG_MEMORY = 100000000, /* finding out again costs a few slices */
    STAY_AWAKE = 400000,
    STAY_AWAKE_SHARED = 1000000, /* where all take turns, everything takes longer */
    SHORTEST_NAP = 20000,
    DEAF_NAP = 200000, /* while something that cannot wake it is awaited too */
    LONGEST_NAP = 1000000,
    FIRST_SERVICE = 8000,
    BUSY_PROGRESS = 4000 /* progress that is this much slower than usual may have moved data */
};

/* What the process has learnt about its cores. Only hints, so all accesses are relaxed. */
static struct {
    _Atomic uint64_t evidence;
    _Atomic uint64_t lost_slices; /* a bit for each of the last yields */
    _Atomic uint64_t hogged_until;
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

static bool core_is_shared(void)
{
    return recall(&learnt.evidence) >= ENOUGH_EVIDENCE;
}

uint64_t evcoll_now(void)
{
    const uint64_t second = 1000000000;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t) now.tv_sec * second + (uint64_t) now.tv_nsec;
}

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void evcoll_wake(evcoll_doorbell_t *bell)
{
    /* Relaxed: a hint, which spares later changes the system call. */
    atomic_store_explicit(&bell->sleepers, 0, memory_order_relaxed);
    /* Release: a rank that sees the new count sees the change that it rang for, and a rank whose
     * request the line above has wiped still holds the old count, so it will not fall asleep. */
    atomic_fetch_add_explicit(&bell->rings, 1, memory_order_release);
    syscall(SYS_futex, &bell->rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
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

static uint64_t nap_length(const evcoll_idle_t *idle, uint64_t now)
{
    /* A timer costs more than the sleep, so one that will be woken sets a distant one. */
    uint64_t shortest = SHORTEST_NAP;
    if (idle->paced && (!idle->on_network || recall(&learnt.sockets_wake))) {
        shortest = idle->on_network && idle->bell != NULL ? DEAF_NAP : LONGEST_NAP;
    }
    const uint64_t length =
        evcoll_min(evcoll_max((now - idle->since) / NAPS_PER_WAIT, shortest), LONGEST_NAP);
    if (idle->deadline != 0 && idle->deadline < now + length) {
        return idle->deadline > now ? idle->deadline - now : 0;
    }
    return length;
}

static void nap(const evcoll_waiter_t *waiter, evcoll_idle_t *idle, uint64_t now)
{
    const uint64_t length = nap_length(idle, now);
    const struct timespec time = {.tv_nsec = (long) length};
    if (idle->on_network && waiter->sleep_on_sockets != NULL) {
        const evcoll_nap_t outcome = waiter->sleep_on_sockets(length);
        learn(&learnt.sockets_wake, outcome == EVCOLL_WOKEN);
        if (outcome != EVCOLL_NO_SOCKETS) {
            return;
        }
    }
    if (idle->bell == NULL) {
        nanosleep(&time, NULL);
    } else if (ready_to_sleep(idle)) {
        syscall(SYS_futex, &idle->bell->rings, FUTEX_WAIT, idle->rings, &time, NULL, 0);
    }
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

static void yield(const evcoll_idle_t *idle, uint64_t before)
{
    /* Three of the last eight: other waiters lose a slice now and then, a busy process often. */
    const uint64_t last_eight = 0xff;
    const int hog_slices = 3;

    sched_yield();
    const uint64_t after = evcoll_now();
    const uint64_t evidence = recall(&learnt.evidence);
    const bool switched = lost_the_core(after - before, evidence);
    learn(&learnt.evidence, switched ? evcoll_min(evidence + SWITCH_EVIDENCE, MOST_EVIDENCE)
                                     : evidence - (evidence > 0));
    const bool lost = switched && !idle->lengthy && after - before > TIME_SLICE;
    const uint64_t slices = (recall(&learnt.lost_slices) << 1 | lost) & last_eight;
    learn(&learnt.lost_slices, slices);
    if (lost && __builtin_popcountll(slices) >= hog_slices) {
        learn(&learnt.hogged_until, after + HOG_MEMORY);
        learn(&learnt.evidence, 0);
    }
}

void evcoll_give_way(const evcoll_waiter_t *waiter)
{
    if (waiter->policy != EVCOLL_WAIT_SPIN && core_is_shared()) {
        sched_yield();
    }
}

static bool is_sleepy(const evcoll_waiter_t *waiter, const evcoll_idle_t *idle, uint64_t now)
{
    if (waiter->policy != EVCOLL_WAIT_AUTO) {
        return waiter->policy == EVCOLL_WAIT_SLEEP;
    }
    if (now < idle->serving_until) {
        return false;
    }
    /* Time in which others had the core cost nothing, hence the count of polls as well. */
    if (now - idle->since > (core_is_shared() ? STAY_AWAKE_SHARED : STAY_AWAKE) &&
        idle->polls > FEWEST_POLLS) {
        return true;
    }
    /* One yield in every wait keeps the evidence fresh. */
    return (!idle->lengthy && now < recall(&learnt.hogged_until)) ||
           (idle->paced && idle->yielded && core_is_shared());
}

/* Moves other traffic, and stays awake for it if there is some. */
static void serve_others(const evcoll_waiter_t *waiter, evcoll_idle_t *idle, uint64_t before)
{
    const bool moved = waiter->progress();
    const uint64_t after = evcoll_now();
    idle->quickest = evcoll_min(idle->quickest, after - before);
    const bool busy = moved || after - before > 2 * idle->quickest + BUSY_PROGRESS;
    if (busy && before - idle->since > STAY_AWAKE) {
        /* Progress is also slow now and then for nothing, so it takes two to earn a long spell. */
        idle->serving_until = after + (before < idle->serving_until ? STAY_AWAKE : FIRST_SERVICE);
    }
}

void evcoll_wait(const evcoll_waiter_t *waiter, evcoll_idle_t *idle)
{
    if (idle->polls == 0) {
        idle->since = 0;
        idle->armed = false;
        idle->yielded = false;
        idle->serving_until = 0;
        idle->quickest = LONGEST_NAP;
    }
    idle->polls = idle->polls == UINT_MAX ? SPINS + 2 : idle->polls + 1;
    const bool progress_is_due =
        idle->on_network || idle->polls % POLLS_PER_PROGRESS == POLLS_PER_PROGRESS - 1;

    if (waiter->policy == EVCOLL_WAIT_SPIN ||
        (waiter->policy == EVCOLL_WAIT_AUTO && idle->polls <= SPINS &&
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
    const bool sleepy = is_sleepy(waiter, idle, now);
    /* Progress may complete a message, so the caller looks again before the core is given up. */
    if (idle->polls % 2 == 1 && (progress_is_due || sleepy || now < idle->serving_until)) {
        serve_others(waiter, idle, now);
    } else if (sleepy) {
        nap(waiter, idle, now);
    } else {
        yield(idle, now);
        idle->yielded = true;
    }
}
