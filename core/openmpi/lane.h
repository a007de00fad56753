/* A lane is an engine context that threads and Open MPI's progress loop can share safely.
 *
 * Whoever uses the context holds the lane. Progress only ever tries to, so it never re-enters a
 * context that is waiting further up the stack, and never waits for another thread. */
#ifndef EVCOLL_OPENMPI_LANE_H
#define EVCOLL_OPENMPI_LANE_H

#include <sched.h>

#include "core/engine/engine.h"
#include "core/openmpi/pml.h"

/* Starts an operation, when its turn has come. */
typedef struct evcoll_task evcoll_task_t;
struct evcoll_task {
    evcoll_task_t *next;
    void (*run)(evcoll_task_t *task);
};

typedef struct evcoll_lane evcoll_lane_t;
struct evcoll_lane {
    _Atomic bool held;         /* publishes all that follows */
    bool listed;               /* for progress, which then owns `next` */
    bool gated;                /* tasks queue up, until an operation that is running says so */
    evcoll_context_t *context; /* NULL once closed */
    evcoll_task_t *first;
    evcoll_task_t *last;
    evcoll_lane_t *next;
    evcoll_pml_t pml;
};

/* Fills in the options' transport. NULL without memory. */
evcoll_lane_t *evcoll_lane_open(ompi_communicator_t *comm, evcoll_context_options_t options);
/* Not while holding it. NULL is allowed. */
void evcoll_lane_close(evcoll_lane_t *lane);

static inline bool evcoll_lane_try(evcoll_lane_t *lane)
{
    if (opal_using_threads()) {
        return !atomic_exchange_explicit(&lane->held, true, memory_order_acquire);
    }
    const bool held = atomic_load_explicit(&lane->held, memory_order_relaxed);
    atomic_store_explicit(&lane->held, true, memory_order_relaxed);
    return !held;
}

/* MPI lets one thread at a time start collectives on a communicator, so the only rival is one that
 * is advancing the lane, and that does not block. */
static inline void evcoll_lane_hold(evcoll_lane_t *lane)
{
    while (!evcoll_lane_try(lane)) {
        sched_yield();
    }
}

static inline void evcoll_lane_release(evcoll_lane_t *lane)
{
    atomic_store_explicit(&lane->held, false, memory_order_release);
}

/* The rest need the lane held. */

/* Runs the task now, or behind those that wait at the gate. */
void evcoll_lane_submit(evcoll_lane_t *lane, evcoll_task_t *task);
/* As evcoll_advance. */
bool evcoll_lane_advance(evcoll_lane_t *lane, evcoll_idle_t *idle);
bool evcoll_lane_busy(const evcoll_lane_t *lane);
/* Waits until no task is left at the gate, and it is open. */
void evcoll_lane_drain(evcoll_lane_t *lane);

#endif
