/* A context's queue: operations become active in order, a few at a time, and are built then. */
#include "core/engine/describe.h"
#include "core/engine/steps.h"

#include <stdlib.h>

enum {
    /* Enough that one operation's pipeline fills while the one before it drains. Operations that
     * are active together have distinct tags. */
    MOST_ACTIVE = 4,
    /* A receive from any peer must not catch a later operation's message. An operation without a
     * root holds all ranks together. Each root waits for every node, and no rank gets a ring's
     * length ahead of its node, as an election or a roll call waits for its ballots to be free. So
     * ranks stay within MOST_ACTIVE tolerant operations per rank, plus two rings, of each other. */
    OPEN_TAGS = 1 << 15,
    /* With one root, they stay within one. */
    PERSISTENT_OPEN_TAGS = 2,
    /* What the steps of an operation that grows take at most, per rank that it may meet. */
    STEP_BYTES_PER_RANK = 4096
};

static int epochs(bool persistent)
{
    return persistent ? 1 : MOST_ACTIVE;
}

static int open_tags(bool persistent)
{
    return persistent ? PERSISTENT_OPEN_TAGS : OPEN_TAGS;
}

int evcoll_context_tags(int ranks, bool persistent)
{
    return open_tags(persistent) + epochs(persistent) * evcoll_operation_tags(ranks);
}

int evcoll_operation_first_tag(const evcoll_operation_t *operation)
{
    const evcoll_context_t *context = operation->context;
    const int epoch = context->persistent ? 0 : (int) (operation->sequence % MOST_ACTIVE);
    return context->first_tag + open_tags(context->persistent) +
           epoch * evcoll_operation_tags(context->layout->ranks);
}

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
    if (operation->status == EVCOLL_OK || operation->transfers == NULL) {
        release(&operation->arena);
    }
}

void evcoll_context_destroy(evcoll_context_t *context)
{
    if (context == NULL) {
        return;
    }
    if (context->node != NULL) {
        context->hooks->destroy(context->node);
    }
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
    operation->lease[EVCOLL_UP].per_segment = 0;
    operation->lease[EVCOLL_DOWN].per_segment = 0;
    operation->choice.algorithm->build(operation);
}

static void plan(evcoll_operation_t *operation)
{
    if (operation->arena.first == NULL) {
        operation->arena = operation->context->spare_arena;
        operation->context->spare_arena = (evcoll_arena_t){0};
    }
    evcoll_arena_rewind(&operation->arena);
    evcoll_graph_clear(operation);
    build(operation);
}

static inline void open_leases(evcoll_context_t *context, evcoll_operation_t *operation)
{
    operation->sequence = context->sequence++;
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        operation->lease[channel].first = context->unleased[channel];
    }
}

static inline void close_leases(evcoll_context_t *context, const evcoll_operation_t *operation)
{
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        context->unleased[channel] += operation->lease[channel].per_segment * operation->segments;
    }
}

static void activate(evcoll_context_t *context, evcoll_operation_t *operation)
{
    open_leases(context, operation);
    if (operation->choice.algorithm->tolerant) {
        const uint64_t turn = context->tolerant_sequence++ % open_tags(context->persistent);
        operation->open_tag = context->first_tag + (int) turn;
    }
    if (context->status != EVCOLL_OK) {
        operation->steps = NULL;
        operation->status = context->status;
    } else if (!operation->planned) {
        plan(operation);
    } else {
        evcoll_graph_rewind(operation);
    }
    close_leases(context, operation);
}

static void admit(evcoll_context_t *context)
{
    while (context->queue != NULL) {
        evcoll_operation_t *operation = context->queue;
        const evcoll_operation_t *oldest = context->active;
        if (oldest != NULL && (oldest->exclusive || operation->exclusive ||
                               context->sequence - oldest->sequence >= MOST_ACTIVE)) {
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
    if (!context->persistent) {
        release_memory(operation, evcoll_arena_trim);
    }
    operation->finished(operation->owner, operation->status);
}

static void pass(evcoll_context_t *context)
{
    admit(context);
    for (evcoll_operation_t **link = &context->active; *link != NULL;) {
        evcoll_operation_t *operation = *link;
        if (context->status != EVCOLL_OK) {
            operation->status = context->status;
        }
        context->idle->lengthy |= operation->call.bytes >= EVCOLL_LONG_MESSAGE;
        context->idle->paced |= operation->segments > 1 && context->layout->nodes > 1;
        evcoll_graph_pass(operation);
        if (context->moved && context->node != NULL && operation->status == EVCOLL_OK) {
            context->hooks->settle(context->node);
        }
        if (operation->unfinished > 0 && operation->status == EVCOLL_OK) {
            link = &operation->next;
        } else {
            *link = operation->next;
            retire(context, operation);
        }
    }
}

bool evcoll_advance(evcoll_context_t *context, evcoll_idle_t *idle)
{
    bool moved = false;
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
            context->active != NULL && context->active->transfers == NULL) {
            context->transport->give_way(context->transport);
        }
        moved |= context->moved;
    } while (context->moved && evcoll_context_busy(context));
    context->idle = NULL;
    return moved;
}

static void enqueue(evcoll_context_t *context, evcoll_operation_t *operation)
{
    operation->next = NULL;
    *context->queue_end = operation;
    context->queue_end = &operation->next;
}

static void enqueue_set_up(evcoll_operation_t *operation)
{
    evcoll_context_t *context = operation->context;
    evcoll_operation_t *set_up = context->node != NULL ? context->hooks->precede(operation) : NULL;
    if (set_up != NULL) {
        enqueue(context, set_up);
    }
}

void evcoll_operation_start(evcoll_operation_t *operation)
{
    enqueue_set_up(operation);
    enqueue(operation->context, operation);
}

/* Waits for `*outcome`, or without one, for everything. */
static void drive(evcoll_context_t *context, const int *outcome)
{
    evcoll_idle_t idle = {0};
    for (;;) {
        if (evcoll_advance(context, &idle)) {
            idle.polls = 0;
        }
        if (outcome != NULL ? *outcome != EVCOLL_PENDING : !evcoll_context_busy(context)) {
            return;
        }
        context->transport->idle(context->transport, &idle);
    }
}

static int run_directly(evcoll_context_t *context, evcoll_operation_t *operation)
{
    open_leases(context, operation);
    operation->direct = true;
    build(operation);
    operation->direct = false;
    close_leases(context, operation);
    if (operation->status == EVCOLL_OK) {
        context->hooks->settle(context->node);
    }
    if (operation->scratch_bytes != 0) {
        evcoll_arena_trim(&operation->arena);
    }
    context->status = operation->status;
    return operation->status;
}

int evcoll_run(evcoll_context_t *context, const evcoll_call_t *call, const evcoll_choice_t *choice)
{
    if (context->status != EVCOLL_OK) {
        return context->status;
    }
    evcoll_operation_t *operation = &context->blocking;
    evcoll_describe(operation, call, choice);
    if (choice->algorithm->direct != NULL && !evcoll_context_busy(context) &&
        choice->algorithm->direct(operation)) {
        return run_directly(context, operation);
    }
    int outcome = EVCOLL_PENDING;
    operation->owner = &outcome;
    evcoll_operation_start(operation);
    drive(context, &outcome);
    operation->owner = NULL;
    /* Its own failure, or that of an earlier operation meanwhile. */
    return context->status;
}

evcoll_operation_t *evcoll_operation_create(evcoll_context_t *context, const evcoll_call_t *call,
                                            const evcoll_choice_t *choice,
                                            evcoll_finished_fn *finished, void *owner)
{
    evcoll_operation_t *operation = context->spares;
    if (operation != NULL) {
        context->spares = operation->next;
    } else if ((operation = malloc(sizeof *operation)) == NULL) {
        return NULL;
    }
    *operation = (evcoll_operation_t){.context = context, .finished = finished, .owner = owner};
    evcoll_describe(operation, call, choice);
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
    return meetings * STEP_BYTES_PER_RANK +
           (algorithm->most_scratch != NULL ? algorithm->most_scratch(operation) : 0);
}

int evcoll_operation_prepare(evcoll_operation_t *operation)
{
    evcoll_context_t *context = operation->context;
    enqueue_set_up(operation);
    drive(context, NULL);
    if (context->status != EVCOLL_OK) {
        return context->status;
    }
    if (!operation->choice.algorithm->tolerant) {
        plan(operation);
        operation->planned = !operation->grows;
    }
    if (!operation->planned && operation->status == EVCOLL_OK) {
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
    if (operation == NULL) {
        return;
    }
    evcoll_context_t *context = operation->context;
    if (operation->status == EVCOLL_OK && context->spare_arena.first == NULL) {
        context->spare_arena = operation->arena;
    } else {
        release_memory(operation, evcoll_arena_destroy);
    }
    operation->next = context->spares;
    context->spares = operation;
}
