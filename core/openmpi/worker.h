/* A thread that sleeps in libevent until it is told that there is work. */
#ifndef EVCOLL_OPENMPI_WORKER_H
#define EVCOLL_OPENMPI_WORKER_H

#include <stdatomic.h>
#include <stdbool.h>

struct hwloc_topology;
typedef struct evcoll_worker evcoll_worker_t;

/* Returns when nothing is left to do, or soon after `stopping` is set. */
typedef void evcoll_work_fn(const _Atomic bool *stopping);

/* `topology` is as for core/openmpi/machine.h. NULL if the thread cannot be had. */
evcoll_worker_t *evcoll_worker_start(evcoll_work_fn *work, struct hwloc_topology *topology);
/* `work` will be called at least once more. Any thread may call this. */
void evcoll_worker_wake(evcoll_worker_t *worker);
/* Waits for the thread, and frees it. NULL is allowed. */
void evcoll_worker_stop(evcoll_worker_t *worker);

#endif
