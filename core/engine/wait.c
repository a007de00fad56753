/* A waiter spins while the answer is likely to come from another core within microseconds, yields
 * while it may come soon, and then sleeps in naps that are a fraction of the time already waited,
 * so that waking late costs little in proportion.
 *
 * Whether the core is shared shows in how long a yield takes, whatever the cause: an affinity mask,
 * the scheduler, or a quota that stops the process. */
#include "core/engine/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPINS = 256,             /* polls before the first yield, on a core of one's own */
    POLLS_PER_PROGRESS = 32, /* when only shared memory is awaited */
    /* Nanoseconds. A yield that finds nobody else takes about 200; two switches take more. */
    SWITCH = 900,
    STAY_AWAKE = 1000000,
    SHORTEST_NAP = 20000,
    LONGEST_NAP = 500000,
    NAPS_PER_WAIT = 8,
    BUSY_PROGRESS = 20000, /* progress that takes this long has moved data */
    /* Quick yields in a row after which the core counts as one's own again. */
    FORGIVE_AFTER = 16
};

static const uint64_t second = 1000000000;

/* Nonzero while the process's cores look shared. Relaxed: only a hint. */
static _Atomic unsigned suspicion;

uint64_t evcoll_now(void)
{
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
 * read `sleepers` without a fence; in the rare race that this loses, the nap runs its short course.
 */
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

static void nap(const evcoll_waiter_t *waiter, evcoll_idle_t *idle, uint64_t now)
{
    uint64_t length = (now - idle->since) / NAPS_PER_WAIT;
    length = length < SHORTEST_NAP ? SHORTEST_NAP : length;
    length = length > LONGEST_NAP ? LONGEST_NAP : length;
    if (idle->deadline != 0 && idle->deadline < now + length) {
        length = idle->deadline > now ? idle->deadline - now : 0;
    }
    if (idle->on_network && waiter->sleep_on_sockets != NULL && waiter->sleep_on_sockets(length)) {
        return;
    }
    const struct timespec time = {.tv_nsec = (long) length};
    if (idle->bell == NULL) {
        nanosleep(&time, NULL);
    } else if (ready_to_sleep(idle)) {
        syscall(SYS_futex, &idle->bell->rings, FUTEX_WAIT, idle->rings, &time, NULL, 0);
    }
}

static void yield(uint64_t before)
{
    sched_yield();
    const unsigned old = atomic_load_explicit(&suspicion, memory_order_relaxed);
    const unsigned new = evcoll_now() - before > SWITCH ? FORGIVE_AFTER : old - (old > 0);
    if (new != old) {
        atomic_store_explicit(&suspicion, new, memory_order_relaxed);
    }
}

void evcoll_wait(const evcoll_waiter_t *waiter, evcoll_idle_t *idle)
{
    const evcoll_wait_policy_t policy = waiter->policy;
    if (idle->polls == 0) {
        idle->since = 0;
        idle->armed = false;
    }
    idle->polls = idle->polls == UINT_MAX ? SPINS + 1 : idle->polls + 1;
    const bool progress_is_due =
        idle->on_network || idle->polls % POLLS_PER_PROGRESS == POLLS_PER_PROGRESS - 1;

    if (policy == EVCOLL_WAIT_SPIN ||
        (policy == EVCOLL_WAIT_AUTO &&
         atomic_load_explicit(&suspicion, memory_order_relaxed) == 0 && idle->polls <= SPINS)) {
        if (progress_is_due) {
            waiter->progress();
        } else {
            relax();
        }
        return;
    }

    /* A message may have completed in `progress`, so the caller looks before the core is given up.
     */
    uint64_t now = evcoll_now();
    if (idle->since == 0) {
        idle->since = now;
    }
    const bool sleepy = policy == EVCOLL_WAIT_SLEEP ||
                        (policy == EVCOLL_WAIT_AUTO && now - idle->since > STAY_AWAKE);
    if (idle->polls % 2 == 1 && (progress_is_due || sleepy)) {
        const bool moved = waiter->progress();
        const uint64_t after = evcoll_now();
        if (moved || (sleepy && after - now > BUSY_PROGRESS)) {
            idle->since = after;
        }
        return;
    }
    if (sleepy) {
        nap(waiter, idle, now);
    } else {
        yield(now);
    }
}
