/* Stages that combine several ranks' chunks, straight out of their rings. */
#include "coll_han/move.h"

#include "coll_adapt/group.h"

EVCOLL_INLINE void combine_chunks(const evcoll_operation_t *operation, const evcoll_move_t *move,
                                  evcoll_chunk_t chunk, char *to)
{
    const evcoll_rings_t *rings = &operation->context->node->rings;
    const char *own = evcoll_span_address(&move->own, chunk.segment) + move->moved;
    const char *sum = NULL;
    for (int i = 0; i < move->writers.count; i++) {
        const int writer = move->writers.ranks[i];
        if (writer == EVCOLL_NEXT_LEVEL) {
            own = sum;
            sum = NULL;
            continue;
        }
        const char *term = own;
        if (writer == rings->me) {
            own = NULL;
        } else {
            term = (char *) evcoll_slot(rings, move->parcel.channel, writer, chunk.position) +
                   chunk.in_slot;
        }
        if (sum != NULL) {
            /* `to` is not free while it holds a term whose turn has not come. */
            char *target = own == to ? rings->spare : to;
            operation->call.combine(operation->call.operand, target, sum, term, chunk.bytes);
            term = target;
        }
        sum = term;
    }
}

EVCOLL_INLINE bool try_fold(const evcoll_operation_t *operation, const evcoll_move_t *move,
                            evcoll_chunk_t chunk)
{
    evcoll_rings_t *rings = &operation->context->node->rings;
    const evcoll_channel_t channel = move->parcel.channel;
    for (int i = 0; i < move->writers.count; i++) {
        const int writer = move->writers.ranks[i];
        if (writer != rings->me && writer != EVCOLL_NEXT_LEVEL &&
            !evcoll_slot_ready(evcoll_slot(rings, channel, writer, chunk.position),
                               chunk.position)) {
            return false;
        }
    }
    evcoll_slot_t *onward = NULL;
    char *to = evcoll_span_address(&move->span, chunk.segment) + move->moved;
    if (move->readers.count > 0) {
        onward = evcoll_slot_try_open(rings, channel, chunk.position);
        if (onward == NULL) {
            return false;
        }
        to = (char *) onward + chunk.in_slot;
    }
    if (chunk.bytes != 0) {
        combine_chunks(operation, move, chunk, to);
    }
    if (onward != NULL) {
        evcoll_chunk_seal(operation, move, onward, chunk.position);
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
    }
    evcoll_stage_t *stage = evcoll_stage_start(operation, move, true, try_fold, advance_fold);
    if (stage != NULL) {
        evcoll_step_reads(operation, &stage->step, move.own);
    }
}

static evcoll_span_t fold_messages(evcoll_operation_t *operation, const evcoll_span_t *to,
                                   evcoll_span_t own, evcoll_ranks_t writers)
{
    const evcoll_node_t *node = operation->context->node;
    evcoll_group_t level = {.ranks = node->ranks, .index = writers.ranks, .stand_in = -1};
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

void evcoll_fold(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, size_t offset,
                 evcoll_span_t to, evcoll_span_t own, evcoll_ranks_t writers)
{
    if (parcel->chunk == 0) {
        fold_messages(operation, &to, own, writers);
        return;
    }
    start_fold(
        operation,
        (evcoll_move_t){
            .parcel = *parcel, .span = to, .offset = offset, .own = own, .writers = writers});
}

void evcoll_fold_onward(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                        evcoll_ranks_t readers, evcoll_span_t own, evcoll_ranks_t writers)
{
    if (parcel->chunk == 0) {
        evcoll_publish(operation, parcel, fold_messages(operation, NULL, own, writers), readers);
        return;
    }
    start_fold(
        operation,
        (evcoll_move_t){
            .parcel = *parcel, .span = own, .readers = readers, .own = own, .writers = writers});
}
