/* Runs operations. This is the engine as its hosts see it; algorithms see core/engine/steps.h.
 *
 * A context is one rank's end of a sequence of operations that all ranks start in the same order,
 * with the same choices: a communicator has one, and so has each persistent request. It takes no
 * lock, so one thread at a time may use it and its operations, and none of these functions may be
 * re-entered for the same context (from `idle`, say). After a failure the ranks are out of step,
 * so every later operation of that context fails too; only a bcast of one piece survives
 * EVCOLL_TRUNCATED. */
#ifndef EVCOLL_ENGINE_ENGINE_H
#define EVCOLL_ENGINE_ENGINE_H

#include "core/engine/algorithm.h"
#include "core/engine/call.h"
#include "core/engine/layout.h"
#include "core/engine/transport.h"

typedef struct {
    evcoll_transport_t *transport; /* outlives the context, as does the layout */
    const evcoll_layout_t *layout; /* at least two ranks */
    int rank;
    int first_tag;
    bool persistent; /* it will only ever repeat one operation, which takes far fewer tags */
} evcoll_context_options_t;

/* A context uses this many tags from `first_tag` on. */
int evcoll_context_tags(int ranks, bool persistent);

/* Local; NULL without memory. Before running evhan's algorithms, see core/runtime/hierarchy.h. */
evcoll_context_t *evcoll_context_create(const evcoll_context_options_t *options);
/* Local. Free its operations first. */
void evcoll_context_destroy(evcoll_context_t *context);

/* A blocking call: returns its outcome. Earlier operations advance meanwhile. */
int evcoll_run(evcoll_context_t *context, const evcoll_call_t *call, const evcoll_choice_t *choice);

/* Copies the call and the choice; NULL without memory. */
evcoll_operation_t *evcoll_operation_create(evcoll_context_t *context, const evcoll_call_t *call,
                                            const evcoll_choice_t *choice,
                                            evcoll_finished_fn *finished, void *owner);
/* For the operation of a persistent context: builds its graph, so that starts need no memory. */
int evcoll_operation_prepare(evcoll_operation_t *operation);
/* Queues the operation, or begins it if it is a routine with nothing ahead of it, which may then
 * finish here. Follow it with evcoll_advance_briefly. May be repeated once it has finished. */
void evcoll_operation_start(evcoll_operation_t *operation);
/* Not while it is running. */
void evcoll_operation_free(evcoll_operation_t *operation);

/* Does what can be done without waiting, and says whether that was anything. Sets
 * `idle`, from `deadline` to `changes`, to what the context is now waiting for. */
bool evcoll_advance(evcoll_context_t *context, evcoll_idle_t *idle);
/* The same for a nonblocking start: stops after a bounded amount of work, however long the
 * messages are. Only evcoll_advance is sure to get further. */
void evcoll_advance_briefly(evcoll_context_t *context);
/* Whether any operation is unfinished. */
bool evcoll_context_busy(const evcoll_context_t *context);

/* If the one unfinished operation is a routine, waits for it as a blocking call does, and says so.
 */
bool evcoll_finish_if_routine(evcoll_context_t *context);

/* The most scratch memory that one operation of this context has used, in bytes. */
size_t evcoll_context_peak_scratch(const evcoll_context_t *context);

#endif
