/* The local monotonic clock, in seconds, and waiting on it. */
#ifndef EVCOLL_BENCH_TIMING_CLOCK_H
#define EVCOLL_BENCH_TIMING_CLOCK_H

#include <stdbool.h>

double evcoll_clock_now(void);
/* The processor time that this process, and this thread, have used. */
double evcoll_clock_cpu(void);
double evcoll_clock_thread_cpu(void);

/* May overshoot by the kernel's timer slack. Safe in a signal handler. */
void evcoll_clock_sleep_until(double moment);
/* Sleeps for all but the last stretch, and so returns on time. */
void evcoll_clock_wait_until(double moment, bool crowded);

#endif
