/* Stands in for a header that Open MPI 5.0 does not install: how a thread gives up its core. */
#ifndef EVCOLL_STANDIN_THREADS_PTHREADS_THREADS_H
#define EVCOLL_STANDIN_THREADS_PTHREADS_THREADS_H

#include <pthread.h>
#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
