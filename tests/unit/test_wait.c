/* What the waiter learns from its yields, and how long it is deaf; on a made-up clock. */
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

#include <cmocka.h>

#include "core/engine/wait.h"

enum {
    SECOND = 1000000000,
    OVERSLEEP = 80000
};

static unsigned yields;
static uint64_t now = SECOND;
static uint64_t slept;
static uint64_t last_progress;
static uint64_t last_served;
static uint64_t next_request; /* from another rank */
static uint64_t others_turn;  /* for which a yield loses the core */
static long switches;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void) clock;
    now += 100;
    *time = (struct timespec){(time_t) (now / SECOND), (long) (now % SECOND)};
    return 0;
}

int nanosleep(const struct timespec *time, struct timespec *left)
{
    (void) left;
    now += (uint64_t) time->tv_nsec + OVERSLEEP;
    slept += (uint64_t) time->tv_nsec + OVERSLEEP;
    errno = EINTR;
    return -1;
}

int getrusage(__rusage_who_t who, struct rusage *usage)
{
    (void) who;
    *usage = (struct rusage){.ru_nivcsw = switches};
    return 0;
}

/* So that the real machine's load says nothing. */
int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *cores)
{
    (void) process;
    (void) bytes;
    (void) cores;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A machine on which system calls are slow. */
int sched_yield(void)
{
    now += 2000 + others_turn;
    switches += others_turn > 0;
    yields++;
    return 0;
}

static bool no_progress(void)
{
    return false;
}

static bool serve_requests(void)
{
    const uint64_t one_yield = 3000;
    assert_in_range(now - last_progress, 0, one_yield + (last_progress - last_served) / 50);
    last_progress = now;
    if (now < next_request) {
        return false;
    }
    last_served = now;
    next_request = UINT64_MAX;
    return true;
}

static void a_core_of_its_own_adds_two_percent_at_most(void **state)
{
    (void) state;
    const evcoll_waiter_t waiter = {.policy = EVCOLL_WAIT_AUTO, .progress = serve_requests};
    const uint64_t start = last_served = last_progress = now;
    evcoll_idle_t idle = {0};
    next_request = start + SECOND / 2;
    errno = EDOM;
    while (now < start + SECOND) {
        evcoll_wait(&waiter, &idle);
    }
    assert_int_equal(errno, EDOM);
    assert_true(last_served > start);
    assert_in_range(slept, SECOND / 100 * 95, SECOND);
}

static void wait_for(unsigned polls)
{
    const evcoll_waiter_t waiter = {.policy = EVCOLL_WAIT_AUTO, .progress = no_progress};
    evcoll_idle_t idle = {0};
    while (idle.polls < polls) {
        evcoll_wait(&waiter, &idle);
    }
}

static void a_slow_yield_that_keeps_the_core_does_not_stop_the_spinning(void **state)
{
    (void) state;
    const unsigned short_waits = 10000;
    yields = 0;
    while (yields < 32) {
        wait_for(300);
    }
    yields = 0;
    for (unsigned i = 0; i < short_waits; i++) {
        wait_for(1);
    }
    assert_in_range(yields, 0, short_waits / 10);
}

static bool always(void)
{
    return true;
}

static unsigned yields_in_a_hundred_waits(bool (*oversubscribed)(void))
{
    const evcoll_waiter_t waiter = {
        .policy = EVCOLL_WAIT_AUTO, .progress = no_progress, .oversubscribed = oversubscribed};
    yields = 0;
    for (int i = 0; i < 100; i++) {
        evcoll_idle_t idle = {0};
        for (const unsigned before = yields; yields == before && idle.polls < 300;) {
            evcoll_wait(&waiter, &idle);
        }
    }
    return yields;
}

static void a_long_turn_is_a_busy_process_only_if_ranks_have_cores_of_their_own(void **state)
{
    (void) state;
    others_turn = SECOND / 300;
    assert_int_equal(yields_in_a_hundred_waits(always), 100);
    assert_in_range(yields_in_a_hundred_waits(NULL), 1, 10);
    others_turn = 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_core_of_its_own_adds_two_percent_at_most),
        cmocka_unit_test(a_slow_yield_that_keeps_the_core_does_not_stop_the_spinning),
        cmocka_unit_test(a_long_turn_is_a_busy_process_only_if_ranks_have_cores_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
