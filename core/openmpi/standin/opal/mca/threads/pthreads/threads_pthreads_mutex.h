/* Stands in for a header that Open MPI 5.0 does not install: its locks, as those of POSIX. */
#ifndef EVCOLL_STANDIN_THREADS_PTHREADS_MUTEX_H
#define EVCOLL_STANDIN_THREADS_PTHREADS_MUTEX_H

#include <pthread.h>
#include <stdio.h>

#include "opal/class/opal_object.h"
#include "opal/constants.h"
#include "opal/util/output.h"

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock pthread_mutex_trylock
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy
#define opal_thread_internal_cond_init(condition) pthread_cond_init(condition, NULL)
/* The installed headers never ask for a recursive one. */
#define opal_thread_internal_mutex_init(mutex, recursive) pthread_mutex_init(mutex, NULL)

#endif
