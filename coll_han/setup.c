/* Set-up is four exchanges of one small record, each of O(log p) rounds:
 *
 *   1. all ranks agree on the size of a rank's rings, from the smallest budget;
 *   2. each node's first rank makes the file and tells its node where it is;
 *   3. all ranks agree on whether everyone has mapped it;
 *   4. all ranks agree on whether everyone can read its neighbour's memory.
 *
 * Whatever goes wrong anywhere, all ranks learn of it and go on with messages. */
#include "coll_han/setup.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "coll_adapt/pattern.h"
#include "coll_han/region.h"

enum {
    /* Set-up takes a millisecond or two. It is due after this many bytes, where each call counts
     * for a little more than it moves: one call of 1 MiB, or 64 small ones. */
    DUE_BYTES = 1 << 20,
    BYTES_PER_CALL = 16384,

    ERRNO_BITS = 32
};

#define NO_FAILURE UINT64_MAX

typedef struct {
    /* The least of each is agreed on. */
    uint64_t affordable;
    uint64_t failure; /* a rank, then its errno; which is zero if its budget was spent */
    uint64_t single_copy;
    evcoll_region_key_t key;
} record_t;

struct evcoll_setup {
    evcoll_node_t *node;
    evcoll_budget_t *budget;
    evcoll_operation_t *operation;
    void (*next_phase)(evcoll_operation_t *operation, evcoll_setup_t *setup);
    record_t record;
    evcoll_geometry_t geometry;
    evcoll_region_t region;
    size_t charged;
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void combine_records(void *operand, void *to, const void *left, const void *right,
                            size_t bytes)
{
    (void) operand;
    (void) bytes;
    const record_t *a = left;
    const record_t *b = right;
    *(record_t *) to = (record_t){.affordable = least(a->affordable, b->affordable),
                                  .failure = least(a->failure, b->failure),
                                  .single_copy = least(a->single_copy, b->single_copy)};
}

static void agree(evcoll_operation_t *operation)
{
    const evcoll_group_t everyone = evcoll_everyone(operation);
    evcoll_allreduce(operation, &evcoll_exchange_pattern, &everyone, evcoll_output(operation),
                     evcoll_output(operation));
}

static void note_failure(evcoll_setup_t *setup, int error)
{
    const uint64_t rank = (uint64_t) setup->node->context->rank;
    setup->record.failure = rank << ERRNO_BITS | (uint32_t) error;
}

static void give_up(evcoll_setup_t *setup)
{
    evcoll_rings_destroy(&setup->node->rings);
    evcoll_region_destroy(&setup->region);
    /* Relaxed, here and below: the count guards no other memory. */
    atomic_fetch_sub_explicit(&setup->budget->used, setup->charged, memory_order_relaxed);
    setup->charged = 0;
}

static void finish(evcoll_operation_t *operation, evcoll_setup_t *setup)
{
    (void) operation;
    setup->node->rings.geometry.single_copy = setup->record.single_copy != 0;
    setup->node->shared = setup->node->size > 1;
}

static bool can_read_neighbour(const evcoll_node_t *node)
{
    evcoll_transport_t *transport = node->context->transport;
    const evcoll_desk_t *desk = evcoll_desk(&node->rings, (node->me + 1) % node->size);
    /* The probe is that rank's own view of this same desk. */
    evcoll_desk_t copy;
    return transport->copy_from(transport, desk->process, &copy, desk->probe, sizeof copy) &&
           copy.process == desk->process && copy.probe == desk->probe;
}

static void try_single_copy(evcoll_operation_t *operation, evcoll_setup_t *setup)
{
    const uint64_t failure = setup->record.failure;
    if (failure != NO_FAILURE) {
        give_up(setup);
        if ((uint32_t) failure != 0 && setup->budget->failed != NULL) {
            setup->budget->failed(operation->context->transport, (int) (failure >> ERRNO_BITS),
                                  (int) (uint32_t) failure);
        }
        return;
    }
    if (setup->node->size > 1) {
        evcoll_region_seal(&setup->region);
        setup->record.single_copy = setup->record.single_copy && can_read_neighbour(setup->node);
    }
    agree(operation);
    setup->next_phase = finish;
}

static int map_rings(evcoll_setup_t *setup)
{
    evcoll_node_t *node = setup->node;
    const size_t bytes = evcoll_hierarchy_region_bytes(node->context, &setup->geometry);
    const size_t desk = evcoll_desk_bytes(&setup->geometry);
    const size_t end = bytes - (size_t) (node->size - 1 - node->me) * desk;
    const size_t start = node->me == 0 ? 0 : end - desk;

    int error = node->me == 0 ? 0 : evcoll_region_open(&setup->region, &setup->record.key, bytes);
    if (error == 0) {
        error = evcoll_region_map(&setup->region, start, end - start);
    }
    if (error != 0) {
        return error;
    }
    if (!evcoll_rings_init(&node->rings, setup->region.address, &setup->geometry,
                           evcoll_ballot_count(node), node->size, node->me)) {
        return ENOMEM;
    }
    evcoll_desk_t *own = evcoll_desk(&node->rings, node->me);
    own->process = (int) getpid();
    own->probe = own;
    return 0;
}

static void join_region(evcoll_operation_t *operation, evcoll_setup_t *setup)
{
    if (setup->node->size > 1 && setup->record.failure == NO_FAILURE) {
        /* Another thread's communicator may have taken the room since it was offered. */
        setup->charged = evcoll_bytes_per_rank(&setup->geometry);
        const size_t used =
            atomic_fetch_add_explicit(&setup->budget->used, setup->charged, memory_order_relaxed);
        const bool affordable = used + setup->charged <= setup->budget->limit;
        const int error = affordable ? map_rings(setup) : 0;
        if (!affordable || error != 0) {
            note_failure(setup, error);
        }
    }
    agree(operation);
    setup->next_phase = try_single_copy;
}

static void make_region(evcoll_operation_t *operation, evcoll_setup_t *setup)
{
    const evcoll_node_t *node = setup->node;
    if (!evcoll_hierarchy_geometry(setup->record.affordable, node->options.largest_call,
                                   &setup->geometry)) {
        return;
    }
    if (node->me == 0 && node->size > 1) {
        const size_t bytes = evcoll_hierarchy_region_bytes(node->context, &setup->geometry);
        const int error = evcoll_region_create(&setup->region, setup->budget->directory, bytes,
                                               &setup->record.key);
        if (error != 0) {
            note_failure(setup, error);
        }
    }
    const evcoll_split_t split = evcoll_split(operation);
    evcoll_tree_bcast(operation, EVCOLL_KNOMIAL, &split.team, evcoll_output(operation));
    setup->next_phase = join_region;
}

/* Starts the next phase when this step is the only one left. */
static bool try_phases(evcoll_operation_t *operation, void *state)
{
    evcoll_setup_t *setup = state;
    while (operation->unfinished == 1 && operation->status == EVCOLL_OK) {
        void (*phase)(evcoll_operation_t *, evcoll_setup_t *) = setup->next_phase;
        if (phase == NULL) {
            return true;
        }
        setup->next_phase = NULL;
        phase(operation, setup);
    }
    return false;
}

static void build(evcoll_operation_t *operation)
{
    evcoll_setup_t *setup = operation->owner;
    const evcoll_budget_t *budget = setup->budget;
    const size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    const size_t left = budget->limit - evcoll_min(used, budget->limit);
    /* Leave most for later communicators, and more if this one has not been singled out. */
    const evcoll_hierarchy_options_t *options = &setup->node->options;
    const size_t affordable =
        options->eager && !operation->context->persistent ? left / 2 : left / 4;

    setup->record = (record_t){.affordable = setup->node->size > 1 ? affordable : UINT64_MAX,
                               .failure = NO_FAILURE,
                               .single_copy = budget->single_copy};
    agree(operation);
    setup->next_phase = make_region;
    evcoll_await(operation, try_phases, setup);
}

static void ignore_outcome(void *owner, int status)
{
    /* A failure fails the context, and so the call that follows. */
    (void) owner;
    (void) status;
}

static evcoll_setup_t *create(evcoll_node_t *node)
{
    static const evcoll_algorithm_t algorithm = {.name = "set-up", .build = build};
    evcoll_setup_t *setup = malloc(sizeof *setup);
    if (setup == NULL) {
        return NULL;
    }
    *setup =
        (evcoll_setup_t){.node = node, .budget = node->options.budget, .region.descriptor = -1};
    const evcoll_call_t call = {.collective = EVCOLL_ALLREDUCE,
                                .bytes = sizeof(record_t),
                                .element = sizeof(record_t),
                                .input = &setup->record,
                                .output = &setup->record,
                                .combine = combine_records};
    setup->operation = evcoll_operation_create(
        node->context, &call, &(evcoll_choice_t){.algorithm = &algorithm}, ignore_outcome, setup);
    if (setup->operation == NULL) {
        free(setup);
        return NULL;
    }
    setup->operation->exclusive = true;
    return setup;
}

void evcoll_setup_destroy(evcoll_setup_t *setup)
{
    if (setup != NULL) {
        give_up(setup);
        evcoll_operation_free(setup->operation);
        free(setup);
    }
}

evcoll_operation_t *evcoll_setup_if_due(evcoll_operation_t *operation)
{
    evcoll_context_t *context = operation->context;
    evcoll_node_t *node = context->node;
    if (node->setup != NULL || node->options.budget == NULL ||
        context->layout->most_per_node == 1 ||
        operation->choice.algorithm->component != EVCOLL_HAN) {
        return NULL;
    }
    node->traffic += evcoll_min(operation->call.bytes, DUE_BYTES) + BYTES_PER_CALL;
    if (!node->options.eager && !context->persistent && node->traffic < DUE_BYTES) {
        return NULL;
    }
    node->setup = create(node);
    if (node->setup == NULL) {
        context->status = EVCOLL_NO_MEMORY;
        return NULL;
    }
    return node->setup->operation;
}
