/* Each rank has a mark for the position at which the operation starts. It sets its own to present,
 * unless a rank that has lost patience has set it to absent first. A mark is set once, so all who
 * read them all get the same roll, and nobody has to lead.
 *
 * A mark is used again a ring's length later, when all have read past its old position, which none
 * does before it has the roll. Relaxed throughout: a mark publishes only itself. */
#include "coll_han/roll.h"

typedef enum {
    ABSENT,
    PRESENT,
    UNMARKED
} mark_t;

typedef struct {
    evcoll_called_fn *called;
    void *state;
    evcoll_stage_t *holds[EVCOLL_CHANNELS];
    uint64_t deadline;
    evcoll_roll_t roll;
    int ranks[];
} call_t;

bool evcoll_is_absent(const evcoll_roll_t *roll, int rank)
{
    for (int i = 0; i < roll->absent.count; i++) {
        if (roll->absent.ranks[i] == rank) {
            return true;
        }
    }
    return false;
}

static _Atomic uint64_t *word_of(const evcoll_operation_t *operation, int rank)
{
    const evcoll_node_t *node = operation->context->node;
    return evcoll_ballot(&node->rings, EVCOLL_UP, node->by_place.ballots + rank,
                         operation->lease[EVCOLL_UP].first);
}

static uint64_t encode(const evcoll_operation_t *operation, mark_t mark)
{
    return (operation->lease[EVCOLL_UP].first + 1) * UNMARKED + mark;
}

static mark_t decode(const evcoll_operation_t *operation, uint64_t word)
{
    const uint64_t mark = word - encode(operation, ABSENT);
    return mark < UNMARKED ? (mark_t) mark : UNMARKED;
}

static mark_t read_mark(const evcoll_operation_t *operation, int rank)
{
    return decode(operation, atomic_load_explicit(word_of(operation, rank), memory_order_relaxed));
}

/* Leaves a mark that is set as it is. */
static void set_mark(const evcoll_operation_t *operation, int rank, mark_t mark)
{
    _Atomic uint64_t *place = word_of(operation, rank);
    uint64_t word = atomic_load_explicit(place, memory_order_relaxed);
    while (decode(operation, word) == UNMARKED) {
        if (atomic_compare_exchange_weak_explicit(place, &word, encode(operation, mark),
                                                  memory_order_relaxed, memory_order_relaxed)) {
            evcoll_ring_bell(&operation->context->node->rings, operation->context->transport,
                             evcoll_data_in(EVCOLL_UP));
            return;
        }
    }
}

/* Whether all the marks are set. */
static bool try_to_close(evcoll_operation_t *operation, call_t *call)
{
    evcoll_node_t *node = operation->context->node;
    if (!evcoll_ballots_are_free(&node->rings, EVCOLL_UP, evcoll_all_ranks(node),
                                 operation->lease[EVCOLL_UP].first)) {
        return false;
    }
    set_mark(operation, node->me, PRESENT);
    int marks[UNMARKED + 1] = {0};
    for (int rank = 0; rank < node->size; rank++) {
        marks[read_mark(operation, rank)]++;
    }
    if (marks[UNMARKED] == 0) {
        return true;
    }
    if (marks[PRESENT] < evcoll_quorum(node->size) ||
        !evcoll_time_is_up(operation, &call->deadline, evcoll_patience(operation) / 2)) {
        return false;
    }
    for (int rank = 0; rank < node->size; rank++) {
        set_mark(operation, rank, ABSENT);
    }
    return true;
}

static evcoll_ranks_t list_marked(const evcoll_operation_t *operation, mark_t mark, int *list)
{
    const evcoll_node_t *node = operation->context->node;
    int count = 0;
    for (int at = 0; at < node->size; at++) {
        if (read_mark(operation, node->by_place.order[at]) == mark) {
            list[count++] = node->by_place.order[at];
        }
    }
    return (evcoll_ranks_t){list, count};
}

static bool try_to_call(evcoll_operation_t *operation, void *state)
{
    call_t *call = state;
    if (!try_to_close(operation, call)) {
        evcoll_listen(&operation->context->node->rings, operation->context->idle,
                      evcoll_data_in(EVCOLL_UP) | evcoll_room_in(EVCOLL_UP));
        return false;
    }
    call->roll.present = list_marked(operation, PRESENT, call->ranks);
    call->roll.absent = list_marked(operation, ABSENT, call->ranks + call->roll.present.count);
    call->called(operation, &call->roll, call->state);
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        evcoll_release(call->holds[channel]);
    }
    return true;
}

void evcoll_call_roll(evcoll_operation_t *operation, evcoll_called_fn *called, void *state)
{
    const evcoll_node_t *node = operation->context->node;
    call_t *call = evcoll_allocate(operation, sizeof *call + (size_t) node->size * sizeof(int));
    if (call == NULL) {
        return;
    }
    if (!evcoll_uses_rings(operation)) {
        call->roll.present = evcoll_cluster_ranks(&node->by_place, 0);
        called(operation, &call->roll, state);
        return;
    }
    call->called = called;
    call->state = state;
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        call->holds[channel] = evcoll_hold(operation, (evcoll_channel_t) channel);
    }
    evcoll_await(operation, try_to_call, call);
}
