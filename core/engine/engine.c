/* A context's queue: operations become active in order, a few at a time, and are built then. */
#include "core/engine/engine.h"

#include <stdlib.h>

#include "core/engine/describe.h"
#include "core/engine/routine.h"
#include "core/engine/steps.h"

enum {
    /* What the steps of an operation that grows take at most, per rank that it may meet. */
    STEP_BYTES_PER_RANK = 4096,
    BRIEF_BYTES = 256 * 1024 /* some tens of microseconds of copying */
};

static void record_outcome(void *owner, int status)
{
    *(int *) owner = status;
}

evcoll_context_t *evcoll_context_create(const evcoll_context_options_t *options)
{
    evcoll_context_t *context = calloc(1, sizeof *context + (size_t) options->layout->ranks);
    if (context == NULL) {
        return NULL;
    }
    context->transport = options->transport;
    context->layout = options->layout;
    context->rank = options->rank;
    context->first_tag = options->first_tag;
    context->persistent = options->persistent;
    context->queue_end = &context->queue;
    context->blocking.context = context;
    context->blocking.finished = record_outcome;
    return context;
}

/* Sends that a failed operation could not cancel may still read its scratch, which therefore stays
 * for good. */
static void release_memory(evcoll_operation_t *operation, void (*release)(evcoll_arena_t *))
{
    if (operation->status == EVCOLL_OK ||
        (operation->transfers == NULL && operation->posted == NULL)) {
        release(&operation->arena);
    }
}

void evcoll_context_destroy(evcoll_context_t *context)
{
    if (context == NULL) {
        return;
    }
    if (context->extension != NULL) {
        context->extension->destroy(context);
    }
    evcoll_forget_routines(context);
    release_memory(&context->blocking, evcoll_arena_destroy);
    evcoll_arena_destroy(&context->spare_arena);
    while (context->spares != NULL) {
        evcoll_operation_t *spare = context->spares;
        context->spares = spare->next;
        free(spare);
    }
    free(context);
}

bool evcoll_context_busy(const evcoll_context_t *context)
{
    return context->active != NULL || context->queue != NULL;
}

size_t evcoll_context_peak_scratch(const evcoll_context_t *context)
{
    return context->peak_scratch;
}

static inline void build(evcoll_operation_t *operation)
{
    operation->scratch_bytes = 0;
    if (operation->call.view != NULL) {
        evcoll_prepare_view(operation);
    }
    (operation->call.overwrites ? evcoll_build_overwriting
                                : operation->choice.algorithm->build)(operation);
}

static void build_graph(evcoll_operation_t *operation)
{
    if (operation->arena.first == NULL) {
        operation->arena = operation->context->spare_arena;
        operation->context->spare_arena = (evcoll_arena_t){0};
    }
    evcoll_arena_rewind(&operation->arena);
    evcoll_graph_clear(operation);
    operation->in_order = (operation->habit != NULL || operation->context->persistent) &&
                          evcoll_may_go_in_order(operation);
    build(operation);
    if (operation->in_order && operation->transfers == NULL && !operation->grows) {
        operation->is_routine = operation->built = true;
        evcoll_routine_rewind(operation);
    }
}

static void activate(evcoll_context_t *context, evcoll_operation_t *operation)
{
    operation->sequence = context->sequence;
    context->sequence += !operation->exclusive;
    evcoll_begin(operation);
    if (operation->choice.algorithm->tolerant) {
        evcoll_transfers_take_open_tag(operation);
    }
    if (context->status != EVCOLL_OK) {
        operation->steps = NULL;
        operation->status = context->status;
    } else if (!operation->built) {
        build_graph(operation);
    } else if (operation->is_routine) {
        evcoll_routine_rewind(operation);
    } else {
        evcoll_graph_rewind(operation);
    }
}

static void admit(evcoll_context_t *context)
{
    while (context->queue != NULL) {
        evcoll_operation_t *operation = context->queue;
        const evcoll_operation_t *oldest = context->active;
        if (oldest != NULL && (oldest->exclusive || operation->exclusive ||
                               context->sequence - oldest->sequence >= EVCOLL_MOST_ACTIVE)) {
            return;
        }
        context->queue = operation->next;
        if (context->queue == NULL) {
            context->queue_end = &context->queue;
        }
        evcoll_operation_t **end = &context->active;
        while (*end != NULL) {
            end = &(*end)->next;
        }
        operation->next = NULL;
        *end = operation;
        activate(context, operation);
        context->moved = true;
    }
}

static void retire(evcoll_context_t *context, evcoll_operation_t *operation)
{
    context->moved = true;
    if (operation->status != EVCOLL_OK) {
        context->status = operation->status;
        evcoll_transfers_abandon(operation);
    }
    if (!operation->built && !context->persistent) {
        release_memory(operation, evcoll_arena_trim);
    }
    operation->finished(operation->owner, evcoll_outcome_of(operation));
}

static void pass(evcoll_context_t *context)
{
    admit(context);
    for (evcoll_operation_t **link = &context->active; *link != NULL;) {
        evcoll_operation_t *operation = *link;
        if (context->status != EVCOLL_OK) {
            operation->status = context->status;
        }
        context->idle->lengthy |= operation->longest_block >= EVCOLL_LONG_MESSAGE;
        context->idle->paced |= operation->pipelined && context->layout->nodes > 1;
        if (operation->is_routine) {
            evcoll_routine_pass(operation);
        } else {
            evcoll_graph_pass(operation);
        }
        if (context->moved) {
            evcoll_settle(operation);
        }
        if (operation->unfinished > 0 && operation->status == EVCOLL_OK) {
            link = &operation->next;
        } else {
            *link = operation->next;
            retire(context, operation);
        }
    }
}

static bool advance(evcoll_context_t *context, evcoll_idle_t *idle, size_t allowance)
{
    bool moved = false;
    context->allowance = allowance;
    context->idle = idle;
    do {
        context->moved = false;
        idle->deadline = 0;
        idle->on_network = false;
        idle->bell = NULL;
        idle->changes = 0;
        idle->lengthy = false;
        idle->paced = false;
        pass(context);
        /* A rank that only feeds its node can run far ahead of the ones that have messages to post.
         */
        if (context->moved && idle->paced && context->transport->give_way != NULL &&
            allowance == SIZE_MAX && context->active != NULL &&
            context->active->transfers == NULL) {
            context->transport->give_way(context->transport);
        }
        moved |= context->moved;
    } while (context->moved && evcoll_context_busy(context));
    context->idle = NULL;
    return moved;
}

bool evcoll_advance(evcoll_context_t *context, evcoll_idle_t *idle)
{
    return advance(context, idle, SIZE_MAX);
}

void evcoll_advance_briefly(evcoll_context_t *context)
{
    if (context->queue != NULL) {
        advance(context, &(evcoll_idle_t){0}, BRIEF_BYTES);
    }
}

static void enqueue(evcoll_context_t *context, evcoll_operation_t *operation)
{
    operation->next = NULL;
    *context->queue_end = operation;
    context->queue_end = &operation->next;
}

static inline void enqueue_what_precedes(evcoll_operation_t *operation)
{
    const evcoll_extension_t *extension = operation->context->extension;
    evcoll_operation_t *first =
        extension != NULL && extension->precede != NULL ? extension->precede(operation) : NULL;
    if (first != NULL) {
        enqueue(operation->context, first);
    }
}

void evcoll_operation_start(evcoll_operation_t *operation)
{
    evcoll_context_t *context = operation->context;
    if (!operation->is_routine || evcoll_context_busy(context) || context->status != EVCOLL_OK) {
        enqueue_what_precedes(operation);
        enqueue(context, operation);
    } else if (evcoll_start_routine(operation, BRIEF_BYTES)) {
        operation->finished(operation->owner, evcoll_outcome_of(operation));
    }
}

bool evcoll_finish_if_routine(evcoll_context_t *context)
{
    evcoll_operation_t *only = context->active;
    if (only == NULL || !only->is_routine || only->next != NULL || context->queue != NULL ||
        context->status != EVCOLL_OK) {
        return false;
    }
    const int outcome = evcoll_finish_routine(only);
    only->finished(only->owner, outcome);
    return true;
}

static int run_directly(evcoll_context_t *context, evcoll_operation_t *operation)
{
    operation->sequence = context->sequence++;
    evcoll_begin(operation);
    operation->in_order = operation->direct = true;
    build(operation);
    /* The node need not wait for this rank's sends. */
    evcoll_settle(operation);
    if (operation->posted != NULL) {
        evcoll_transfers_await(operation, NULL, false);
    }
    if (operation->status != EVCOLL_OK) {
        evcoll_transfers_abandon(operation);
    } else if (operation->arena.current != NULL) {
        operation->posted = NULL;
        evcoll_arena_trim(&operation->arena);
    }
    operation->direct = false;
    context->status = operation->status;
    return evcoll_outcome_of(operation);
}

static int run_in_turn(evcoll_context_t *context, evcoll_operation_t *operation)
{
    int outcome = EVCOLL_PENDING;
    operation->owner = &outcome;
    enqueue(context, operation);
    evcoll_idle_t idle = {0};
    for (;;) {
        if (evcoll_advance(context, &idle)) {
            idle.polls = 0;
        }
        if (outcome != EVCOLL_PENDING) {
            break;
        }
        context->transport->idle(context->transport, &idle);
    }
    operation->owner = NULL;
    /* An earlier operation may have failed meanwhile. */
    return context->status != EVCOLL_OK ? context->status : evcoll_outcome_of(operation);
}

static evcoll_operation_t *new_operation(evcoll_context_t *context, const evcoll_call_t *call,
                                         const evcoll_choice_t *choice, evcoll_habit_t *habit)
{
    evcoll_operation_t *operation = context->spares;
    if (operation != NULL) {
        context->spares = operation->next;
    } else if ((operation = malloc(sizeof *operation)) == NULL) {
        return NULL;
    }
    *operation = (evcoll_operation_t){.context = context, .finished = record_outcome};
    evcoll_describe(operation, call, choice);
    if (habit != NULL) {
        evcoll_lend(habit, operation);
    }
    return operation;
}

int evcoll_run_afresh(evcoll_context_t *context, const evcoll_call_t *call,
                      const evcoll_choice_t *choice)
{
    if (context->status != EVCOLL_OK) {
        return context->status;
    }
    evcoll_operation_t *operation = NULL;
    evcoll_habit_t *habit = evcoll_note_call(context, call, choice);
    if (habit != NULL && (operation = new_operation(context, call, choice, habit)) != NULL) {
        const int outcome = run_in_turn(context, operation);
        evcoll_operation_free(operation);
        return outcome;
    }
    operation = &context->blocking;
    evcoll_describe(operation, call, choice);
    enqueue_what_precedes(operation);
    if (choice->algorithm->direct != NULL && !evcoll_context_busy(context) &&
        context->status == EVCOLL_OK && choice->algorithm->direct(operation) &&
        !(call->overwrites && evcoll_swaps_blocks(operation))) {
        return run_directly(context, operation);
    }
    return run_in_turn(context, operation);
}

int evcoll_run(evcoll_context_t *context, const evcoll_call_t *call, const evcoll_choice_t *choice)
{
    return evcoll_run_inline(context, call, choice);
}

evcoll_operation_t *evcoll_operation_create(evcoll_context_t *context, const evcoll_call_t *call,
                                            const evcoll_choice_t *choice,
                                            evcoll_finished_fn *finished, void *owner)
{
    evcoll_operation_t *operation = evcoll_find_routine(context, call, choice);
    if (operation != NULL) {
        evcoll_lend(operation->habit, operation);
    } else {
        evcoll_habit_t *habit =
            context->persistent ? NULL : evcoll_note_call(context, call, choice);
        operation = new_operation(context, call, choice, habit);
    }
    if (operation != NULL) {
        operation->finished = finished;
        operation->owner = owner;
    }
    return operation;
}

/* Which steps an operation that grows will have depends on who arrives when, so it gets room for
 * the most. */
static size_t room_to_grow(const evcoll_operation_t *operation)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const evcoll_algorithm_t *algorithm = operation->choice.algorithm;
    const size_t meetings =
        (size_t) layout->ranks + 2 * (size_t) (layout->nodes + layout->most_per_node);
    return meetings * STEP_BYTES_PER_RANK + evcoll_most_staging(operation, 2 * meetings) +
           (algorithm->most_scratch != NULL ? algorithm->most_scratch(operation) : 0);
}

int evcoll_operation_prepare(evcoll_operation_t *operation)
{
    evcoll_context_t *context = operation->context;
    if (!operation->choice.algorithm->tolerant) {
        evcoll_begin(operation);
        build_graph(operation);
        operation->built = !operation->grows;
    }
    if (!operation->built && operation->status == EVCOLL_OK) {
        evcoll_arena_destroy(&operation->arena);
        if (evcoll_arena_take(&operation->arena, room_to_grow(operation)) == NULL) {
            operation->status = EVCOLL_NO_MEMORY;
        }
    }
    context->status = operation->status;
    return operation->status;
}

void evcoll_operation_free(evcoll_operation_t *operation)
{
    if (operation == NULL || (operation->habit != NULL && evcoll_keep_routine(operation))) {
        return;
    }
    evcoll_context_t *context = operation->context;
    if (operation->status == EVCOLL_OK && context->spare_arena.first == NULL) {
        context->spare_arena = operation->arena;
        evcoll_arena_trim(&context->spare_arena);
    } else {
        release_memory(operation, evcoll_arena_destroy);
    }
    operation->next = context->spares;
    context->spares = operation;
}
