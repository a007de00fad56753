/* A stream is an ordered sequence of operations: an engine context, and a queue of those that
 * cannot enter it yet. Threads and the library's progress loop share it safely.
 *
 * Whoever uses a stream holds it. Progress only ever tries to, so it never re-enters a context that
 * is waiting further up the stack, and never waits for another thread. */
#ifndef EVCOLL_RUNTIME_STREAM_H
#define EVCOLL_RUNTIME_STREAM_H

#include <sched.h>

#include "core/engine/engine.h"
#include "core/runtime/library.h"

/* `run` is called when the task's turn has come, and again for as long as it returns false. */
typedef struct evcoll_task evcoll_task_t;
struct evcoll_task {
    evcoll_task_t *next;
    bool (*run)(evcoll_task_t *task);
};

typedef struct evcoll_stream evcoll_stream_t;
struct evcoll_stream {
    _Atomic bool held;         /* publishes all that follows */
    bool listed;               /* for progress, which then owns `next` */
    int status;                /* a task that fails sets it, and later ones must fail too */
    evcoll_context_t *context; /* NULL once closed */
    evcoll_task_t *first;
    evcoll_task_t *last;
    evcoll_stream_t *next;
    evcoll_endpoint_t endpoint;
};

/* Fills in the options' transport. NULL without memory. */
evcoll_stream_t *evcoll_stream_open(void *comm, evcoll_context_options_t options);
/* Not while holding it. NULL is allowed. */
void evcoll_stream_close(evcoll_stream_t *stream);
/* Not while holding it: one step of waiting for something on the stream. */
void evcoll_stream_await(evcoll_stream_t *stream, evcoll_idle_t *idle);
/* The same until the stream is idle, if all that it has left is a routine. Says whether it was. */
bool evcoll_stream_await_routine(evcoll_stream_t *stream);

static inline bool evcoll_stream_try(evcoll_stream_t *stream)
{
    if (*evcoll_library.threaded) {
        return !atomic_exchange_explicit(&stream->held, true, memory_order_acquire);
    }
    const bool held = atomic_load_explicit(&stream->held, memory_order_relaxed);
    atomic_store_explicit(&stream->held, true, memory_order_relaxed);
    return !held;
}

/* MPI lets one thread at a time start collectives on a communicator, so the only rival is one that
 * is advancing the stream, and that does not block. */
static inline void evcoll_stream_hold(evcoll_stream_t *stream)
{
    while (!evcoll_stream_try(stream)) {
        sched_yield();
    }
}

static inline void evcoll_stream_release(evcoll_stream_t *stream)
{
    atomic_store_explicit(&stream->held, false, memory_order_release);
}

/* These two need the stream held. */

/* Queues the task, and leaves to progress whatever is unfinished. Never waits. */
void evcoll_stream_submit(evcoll_stream_t *stream, evcoll_task_t *task);
/* Waits until the queue is empty. Returns the stream's status. */
int evcoll_stream_drain(evcoll_stream_t *stream);

/* Progress: gives a turn to every stream with unfinished work, and says whether any moved. */
bool evcoll_streams_advance(void);
/* Whether there may be such streams. Sequentially consistent with their becoming so. */
bool evcoll_streams_busy(void);
/* Once no thread is in MPI any more. */
void evcoll_streams_forget(void);

#endif
