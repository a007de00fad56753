/* Stages that combine several ranks' chunks, straight out of their FIFOs. */
#include "coll_han/shm/move.h"

#include "coll_adapt/group.h"

EVCOLL_INLINE void combine_chunks(const evcoll_operation_t *operation, const evcoll_move_t *move,
                                  evcoll_chunk_t chunk, char *to)
{
    const evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
    const char *own = move->own.buffer != NULL
                          ? evcoll_span_address(&move->own, chunk.segment) + move->moved
                          : NULL;
    const char *sum = NULL;
    for (int i = 0; i < move->writers.count; i++) {
        const int writer = move->writers.ranks[i];
        if (writer == EVCOLL_NEXT_LEVEL) {
            own = sum;
            sum = NULL;
            continue;
        }
        const char *term = own;
        if (writer == fifos->me) {
            own = NULL;
        } else {
            term = evcoll_slot_payload(
                       evcoll_slot(fifos, move->range.channel, writer, chunk.position)) +
                   chunk.within;
        }
        if (sum != NULL) {
            /* `to` is not free while it holds a term whose turn has not come. */
            char *target = own == to ? fifos->spare : to;
            operation->call.combine(operation->call.operand, target, sum, term, chunk.bytes);
            term = target;
        }
        sum = term;
    }
}

EVCOLL_INLINE bool try_fold(evcoll_operation_t *operation, const evcoll_move_t *move,
                            evcoll_chunk_t chunk)
{
    const evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
    for (int i = 0; i < move->writers.count; i++) {
        const int writer = move->writers.ranks[i];
        if (writer == fifos->me || writer == EVCOLL_NEXT_LEVEL) {
            continue;
        }
        const evcoll_slot_t *slot = evcoll_slot(fifos, move->range.channel, writer, chunk.position);
        if (!evcoll_slot_ready(slot, chunk.position)) {
            return false;
        }
        if (!evcoll_counts_agree(operation, slot)) {
            return true;
        }
    }
    const bool onward = move->readers.count > 0;
    char *to = onward ? evcoll_chunk_open(operation, move, chunk.position, chunk.bytes)
                      : evcoll_span_address(&move->span, chunk.segment) + move->moved;
    if (to == NULL) {
        return false;
    }
    if (chunk.bytes != 0) {
        combine_chunks(operation, move, chunk, to);
    }
    if (onward) {
        evcoll_chunk_seal(operation, move, chunk.position, to, operation->call.bytes);
    }
    return true;
}

static int advance_fold(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_fold);
}

EVCOLL_INLINE void start_fold(evcoll_operation_t *operation, evcoll_move_t move)
{
    if (!operation->direct) {
        move.writers = evcoll_keep_ranks(operation, move.writers);
    } else {
        (void) evcoll_direct_access(operation, move.own, false);
    }
    evcoll_stage_t *stage = evcoll_stage_start(operation, move, true, try_fold, advance_fold);
    if (stage != NULL) {
        if (move.own.buffer != NULL) {
            evcoll_step_reads(operation, &stage->step, move.own);
        }
        stage->step.weight = move.span.length * (size_t) move.writers.count;
        evcoll_shorten_fold(operation, stage);
    }
}

static evcoll_span_t fold_messages(evcoll_operation_t *operation, const evcoll_span_t *to,
                                   evcoll_span_t own, evcoll_ranks_t writers)
{
    const evcoll_node_t *node = evcoll_node(operation);
    evcoll_group_t level = {.ranks = node->ranks, .index = writers.ranks, .me = -1, .stand_in = -1};
    for (int i = 0; i < writers.count; i++) {
        if (writers.ranks[i] == EVCOLL_NEXT_LEVEL) {
            own = evcoll_collect(operation, &level, NULL, own);
            level.index = writers.ranks + i + 1;
            level.size = 0;
            continue;
        }
        level.me = writers.ranks[i] == node->me ? level.size : level.me;
        level.size++;
    }
    return evcoll_collect(operation, &level, to, own);
}

void evcoll_fold(evcoll_operation_t *operation, const evcoll_slot_range_t *range, size_t offset,
                 evcoll_span_t to, evcoll_span_t own, evcoll_ranks_t writers)
{
    if (range->chunk == 0) {
        fold_messages(operation, &to, own.buffer != NULL ? own : to, writers);
        return;
    }
    start_fold(operation,
               (evcoll_move_t){
                   .range = *range, .span = to, .offset = offset, .own = own, .writers = writers});
}

void evcoll_fold_onward(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                        evcoll_ranks_t readers, evcoll_span_t own, evcoll_ranks_t writers)
{
    if (range->chunk == 0) {
        evcoll_publish(operation, range, fold_messages(operation, NULL, own, writers), readers);
        return;
    }
    start_fold(
        operation,
        (evcoll_move_t){
            .range = *range, .span = own, .readers = readers, .own = own, .writers = writers});
}
