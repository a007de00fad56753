/* What the waiter learns from its yields. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/engine/wait.h"

static unsigned yields;

/* A machine on which system calls are slow, and nobody else wants the core. */
int sched_yield(void)
{
    const uint64_t end = evcoll_now() + 2000;
    while (evcoll_now() < end) {
    }
    yields++;
    return 0;
}

static bool no_progress(void)
{
    return false;
}

static void wait_for(unsigned polls)
{
    const evcoll_waiter_t waiter = {EVCOLL_WAIT_AUTO, no_progress, NULL};
    evcoll_idle_t idle = {0};
    while (idle.polls < polls) {
        evcoll_wait(&waiter, &idle);
    }
}

static void a_slow_yield_that_keeps_the_core_does_not_stop_the_spinning(void **state)
{
    (void) state;
    const unsigned short_waits = 10000;
    while (yields < 32) {
        wait_for(300);
    }
    yields = 0;
    for (unsigned i = 0; i < short_waits; i++) {
        wait_for(1);
    }
    assert_in_range(yields, 0, short_waits / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_yield_that_keeps_the_core_does_not_stop_the_spinning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
