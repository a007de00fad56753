/* Serves a call that has been decided: at once, or as a request.
 *
 * A nonblocking request runs on its communicator's stream. A persistent one has a stream of its
 * own, because MPI lets ranks start them in different orders. */
#ifndef EVCOLL_RUNTIME_REQUEST_H
#define EVCOLL_RUNTIME_REQUEST_H

#include "core/engine/routine.h"
#include "core/runtime/communicator.h"

static inline void evcoll_count_served(evcoll_communicator_t *communicator,
                                       const evcoll_cached_decision_t *decision,
                                       evcoll_call_t *call)
{
    call->order = decision->order;
    communicator->served_calls[call->collective]++;
    atomic_store_explicit(&communicator->last_choice, &decision->choice, memory_order_relaxed);
}

/* evcoll_run_blocking's slow path. */
int evcoll_run_carefully(evcoll_communicator_t *communicator,
                         const evcoll_cached_decision_t *decision, const evcoll_call_t *call);

/* Returns the call's status. */
EVCOLL_INLINE int evcoll_run_blocking(evcoll_communicator_t *communicator,
                                      const evcoll_cached_decision_t *decision, evcoll_call_t *call)
{
    evcoll_stream_t *stream = communicator->stream;
    evcoll_count_served(communicator, decision, call);
    evcoll_stream_hold(stream);
    int status = EVCOLL_OK;
    if (__builtin_expect(decision->tally == NULL && stream->first == NULL &&
                             stream->status == EVCOLL_OK && !evcoll_library.waiter.saves_energy,
                         true)) {
        status = evcoll_run_inline(stream->context, call, &decision->choice);
    } else {
        const evcoll_call_t copy = *call; /* as in evcoll_run_inline */
        status = evcoll_run_carefully(communicator, decision, &copy);
    }
    evcoll_stream_release(stream);
    return status;
}

typedef struct evcoll_request evcoll_request_t;
struct evcoll_request {
    evcoll_task_t task;

    /* The owner sets these, and `block` to none. The function is called once
     * a start, with the stream held. */
    evcoll_call_t call;
    void (*finished)(evcoll_request_t *request, int status); /* after which it may be gone */

    evcoll_communicator_t *communicator;
    evcoll_stream_t *stream;
    evcoll_operation_t *operation;
    size_t block; /* of tags; EVCOLL_NO_BLOCK unless it is persistent */
    evcoll_choice_t choice;
    evcoll_tally_t *tally;
    uint64_t ticket;
    evcoll_stopwatch_t watch; /* since its latest start */

    /* Only if its decision is deferred. */
    evcoll_call_kind_t kind;
    bool provisional; /* info keys that are still being compared may change the choice */
    evcoll_attempt_t attempt;
};

/* Collective: reserves a persistent request's tags, as evcoll_tags_take does. */
int evcoll_request_reserve(evcoll_communicator_t *communicator, size_t *block);
/* A persistent request takes over its block, and may wait here for the other ranks. Returns a
 * status; either way, the request is to be destroyed. */
int evcoll_request_init(evcoll_request_t *request, evcoll_communicator_t *communicator,
                        const evcoll_cached_decision_t *decision, size_t block);
/* Never waits, and does a bounded amount of work. A persistent request allocates nothing. */
void evcoll_request_start(evcoll_request_t *request);
/* Not while it is running. Any thread may call it. */
void evcoll_request_destroy(evcoll_request_t *request);

#endif
