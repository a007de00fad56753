/* Allreduce as a reduce-scatter and an allgather: each of n members comes to own one part of the
 * result and passes it on, so each sends and receives the least possible, 2 m (n - 1) / n.
 *
 *   ring       2 (n - 1) hops between neighbours. Commutative operations only.
 *   circulant  2 ceil(log_r n) hops for any n. In each, a member cuts what it still holds into r
 *              arcs, keeps the nearest, and passes each other one as far ahead as it begins (for
 *              r = 2: Träff, arXiv 2410.14234). Commutative operations only.
 *   direct     2 hops of n - 1 messages. The owner combines in rank order. */
#include "coll_adapt/pattern.h"

static evcoll_span_t part_at(const evcoll_operation_t *operation, const evcoll_group_t *group,
                             evcoll_span_t span, int offset)
{
    return evcoll_part(operation, span, evcoll_neighbour(group, offset), group->size);
}

static int rank_at(const evcoll_group_t *group, int offset)
{
    return evcoll_member(group, evcoll_neighbour(group, offset));
}

static void add_ring(evcoll_operation_t *operation, const evcoll_group_t *group, evcoll_span_t to,
                     evcoll_span_t from)
{
    const int next = rank_at(group, 1);
    const int previous = rank_at(group, -1);
    const evcoll_span_t sums = evcoll_scratch(operation, from);

    evcoll_span_t outgoing = part_at(operation, group, from, 0);
    for (int hop = 1; hop < group->size; hop++) {
        const evcoll_span_t incoming = part_at(operation, group, sums, -hop);
        evcoll_send(operation, next, outgoing);
        evcoll_receive(operation, previous, incoming);
        outgoing = hop + 1 < group->size ? incoming : part_at(operation, group, to, -hop);
        evcoll_reduce(operation, outgoing, incoming, part_at(operation, group, from, -hop));
    }
    for (int hop = 0; hop + 1 < group->size; hop++) {
        evcoll_send(operation, next, outgoing);
        outgoing = part_at(operation, group, to, -hop);
        evcoll_receive(operation, previous, outgoing);
    }
}

/* The reduce-scatter's hop, and the allgather's that mirrors it. */
static evcoll_cost_t there_and_back(const evcoll_stage_model_t *model, double count, double parts)
{
    const double bytes = model->bytes * parts / model->members;
    evcoll_stage_model_t back = *model;
    back.combines = false;
    return evcoll_cost_sum(evcoll_hop_cost(model, count, bytes),
                           evcoll_hop_cost(&back, count, bytes));
}

static evcoll_cost_t ring_cost(const evcoll_stage_model_t *model)
{
    return evcoll_cost_times(there_and_back(model, 1, 1), model->members - 1);
}

const evcoll_allreduce_pattern_t evcoll_ring_pattern = {add_ring, 0, ring_cost};

/* Consecutive parts, which are two pieces of the segment if they wrap round its end. */
typedef struct {
    int count;
    evcoll_span_t piece[2];
} arc_t;

static arc_t arc(const evcoll_operation_t *operation, const evcoll_group_t *group,
                 evcoll_span_t span, int offset, int parts)
{
    const int size = group->size;
    const int first = evcoll_neighbour(group, offset);
    if (first + parts <= size) {
        return (arc_t){1, {evcoll_parts(operation, span, first, first + parts, size)}};
    }
    return (arc_t){2,
                   {evcoll_parts(operation, span, first, size, size),
                    evcoll_parts(operation, span, 0, first + parts - size, size)}};
}

/* Waits for all that this member holds. A piece that left as soon as its own data was there would
 * run ahead into a link that is still busy with the last round, and delay everyone. */
static void send_arc(evcoll_operation_t *operation, int peer, arc_t from, arc_t held)
{
    for (int i = 0; i < from.count; i++) {
        evcoll_step_t *send = evcoll_send(operation, peer, from.piece[i]);
        for (int j = 0; send != NULL && j < held.count; j++) {
            evcoll_step_reads(operation, send, held.piece[j]);
        }
    }
}

static int kept_of(int held, int radix)
{
    return (held - 1) / radix + 1;
}

/* How many of the `held` parts travel `distance` members, which is a multiple of `kept`. */
static int passed_at(int distance, int kept, int held)
{
    return held - distance < kept ? held - distance : kept;
}

static void scatter_round(evcoll_operation_t *operation, const evcoll_group_t *group,
                          evcoll_span_t to, evcoll_span_t from, int kept, int held)
{
    for (int distance = kept; distance < held; distance += kept) {
        send_arc(operation, rank_at(group, distance),
                 arc(operation, group, from, distance, passed_at(distance, kept, held)),
                 arc(operation, group, from, 0, held));
    }
    if (held < 2 * kept) {
        evcoll_copy(operation, part_at(operation, group, to, kept - 1),
                    part_at(operation, group, from, kept - 1));
    }
    for (int distance = kept; distance < held; distance += kept) {
        const arc_t own = arc(operation, group, from, 0, passed_at(distance, kept, held));
        const arc_t sums = arc(operation, group, to, 0, passed_at(distance, kept, held));
        for (int i = 0; i < own.count; i++) {
            const evcoll_span_t term = evcoll_scratch(operation, own.piece[i]);
            evcoll_receive(operation, rank_at(group, -distance), term);
            evcoll_reduce(operation, sums.piece[i], own.piece[i], term);
        }
        from = to;
    }
}

static void gather_round(evcoll_operation_t *operation, const evcoll_group_t *group,
                         evcoll_span_t data, int kept, int held)
{
    for (int distance = kept; distance < held; distance += kept) {
        const int passed = passed_at(distance, kept, held);
        const arc_t incoming = arc(operation, group, data, distance, passed);
        send_arc(operation, rank_at(group, -distance), arc(operation, group, data, 0, passed),
                 arc(operation, group, data, 0, kept));
        for (int i = 0; i < incoming.count; i++) {
            evcoll_receive(operation, rank_at(group, distance), incoming.piece[i]);
        }
    }
}

static void add_circulant(evcoll_operation_t *operation, const evcoll_group_t *group,
                          evcoll_span_t to, evcoll_span_t from)
{
    enum {
        MOST_ROUNDS = 32
    };
    int held[MOST_ROUNDS + 1] = {group->size}; /* parts still held before each round */
    int round = 0;
    for (; held[round] > 1; round++) {
        held[round + 1] = kept_of(held[round], evcoll_radix(&operation->choice));
        scatter_round(operation, group, to, round == 0 ? from : to, held[round + 1], held[round]);
    }
    for (; round > 0; round--) {
        gather_round(operation, group, to, held[round], held[round - 1]);
    }
}

static evcoll_cost_t circulant_cost(const evcoll_stage_model_t *model)
{
    evcoll_cost_t cost = {0, 0};
    for (int held = model->members, kept = 0; held > 1; held = kept) {
        kept = kept_of(held, evcoll_radix(model->choice));
        const int peers = (held - 1) / kept;
        cost = evcoll_cost_sum(cost, there_and_back(model, peers, (double) (held - kept) / peers));
    }
    return cost;
}

const evcoll_allreduce_pattern_t evcoll_circulant_pattern = {add_circulant, 2, circulant_cost};

static void add_direct(evcoll_operation_t *operation, const evcoll_group_t *group, evcoll_span_t to,
                       evcoll_span_t from)
{
    const evcoll_span_t mine = part_at(operation, group, to, 0);
    for (int offset = 1; offset < group->size; offset++) {
        evcoll_send(operation, rank_at(group, offset), part_at(operation, group, from, offset));
    }
    evcoll_collect(operation, group, &mine, part_at(operation, group, from, 0));
    for (int offset = 1; offset < group->size; offset++) {
        evcoll_send(operation, rank_at(group, offset), mine);
        evcoll_receive(operation, rank_at(group, -offset), part_at(operation, group, to, -offset));
    }
}

static evcoll_cost_t direct_cost(const evcoll_stage_model_t *model)
{
    return there_and_back(model, model->members - 1, 1);
}

const evcoll_allreduce_pattern_t evcoll_direct_pattern = {add_direct, 0, direct_cost};
