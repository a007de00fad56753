/* Stages that copy into and out of the rings. */
#include "coll_han/move.h"

EVCOLL_INLINE void copy(const evcoll_operation_t *operation, void *to, const void *from,
                        size_t bytes, evcoll_reader_t reader)
{
    if (bytes != 0) {
        operation->context->transport->copy(operation->context->transport, to, from, bytes, reader);
    }
}

EVCOLL_INLINE bool try_publish(const evcoll_operation_t *operation, const evcoll_move_t *move,
                               evcoll_chunk_t chunk)
{
    const size_t from = move->moved;
    const size_t to = from + chunk.bytes;
    const size_t before = evcoll_min(evcoll_max(move->hole_from, from), to) - from;
    const size_t after = to - evcoll_min(evcoll_max(move->hole_to, from), to);
    if (before + after == 0 && chunk.bytes != 0) {
        return true;
    }
    evcoll_slot_t *slot = evcoll_slot_try_open(&operation->context->node->rings,
                                               move->parcel.channel, chunk.position);
    if (slot == NULL) {
        return false;
    }
    char *target = (char *) slot + chunk.in_slot;
    const char *source = evcoll_span_address(&move->span, chunk.segment) + from;
    copy(operation, target, source, before, EVCOLL_READ_BY_OTHERS);
    copy(operation, target + chunk.bytes - after, source + chunk.bytes - after, after,
         EVCOLL_READ_BY_OTHERS);
    evcoll_chunk_seal(operation, move, slot, chunk.position);
    if (operation->direct) {
        /* Going up, a wait follows that hides the cost. Going down, only the stamp repays it. */
        evcoll_slot_claim_next(&operation->context->node->rings, move->parcel.channel,
                               chunk.position,
                               move->parcel.channel == EVCOLL_UP ? chunk.in_slot + chunk.bytes : 1);
    }
    return true;
}

static int advance_publish(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_publish);
}

void evcoll_publish(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                    evcoll_span_t from, evcoll_ranks_t readers)
{
    const evcoll_node_t *node = operation->context->node;
    if (parcel->chunk == 0) {
        for (int i = 0; i < readers.count; i++) {
            if (readers.ranks[i] != node->me && readers.ranks[i] != EVCOLL_NEXT_LEVEL) {
                evcoll_send(operation, node->ranks[readers.ranks[i]], from);
            }
        }
        return;
    }
    const evcoll_move_t move = {.parcel = *parcel, .span = from, .readers = readers};
    if (readers.count > 0) {
        evcoll_stage_start(operation, move, false, try_publish, advance_publish);
    }
}

static evcoll_span_t piece(const evcoll_operation_t *operation, evcoll_span_t span, int index,
                           int pieces, const int *bounds)
{
    return bounds != NULL
               ? evcoll_blocks(operation, span, bounds[index], bounds[index + 1] - bounds[index])
               : evcoll_part(operation, span, index, pieces);
}

void evcoll_scatter(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                    evcoll_span_t from, int pieces, const int *bounds)
{
    const evcoll_node_t *node = operation->context->node;
    if (parcel->chunk == 0) {
        for (int rank = 0; rank < pieces; rank++) {
            if (rank != node->me) {
                evcoll_send(operation, node->ranks[rank],
                            piece(operation, from, rank, pieces, bounds));
            }
        }
        return;
    }
    evcoll_move_t move = {.parcel = *parcel, .span = from, .readers = evcoll_all_ranks(node)};
    if (node->me < pieces) {
        const evcoll_span_t own = piece(operation, from, node->me, pieces, bounds);
        move.hole_from = own.offset - from.offset;
        move.hole_to = move.hole_from + own.length;
    }
    evcoll_stage_start(operation, move, false, try_publish, advance_publish);
}

EVCOLL_INLINE bool try_fetch(const evcoll_operation_t *operation, const evcoll_move_t *move,
                             evcoll_chunk_t chunk)
{
    evcoll_rings_t *rings = &operation->context->node->rings;
    const evcoll_slot_t *slot =
        evcoll_slot(rings, move->parcel.channel, move->writer, chunk.position);
    const char *source = (const char *) slot + chunk.in_slot;
    if (!evcoll_slot_ready(slot, chunk.position)) {
        return false;
    }
    if (move->readers.count > 0) {
        evcoll_slot_t *onward = evcoll_slot_try_open(rings, move->parcel.channel, chunk.position);
        if (onward == NULL) {
            return false;
        }
        copy(operation, (char *) onward + chunk.in_slot, source, chunk.bytes,
             EVCOLL_READ_BY_OTHERS);
        evcoll_chunk_seal(operation, move, onward, chunk.position);
    }
    copy(operation, evcoll_span_address(&move->span, chunk.segment) + move->moved, source,
         chunk.bytes, move->span.buffer->reader);
    return true;
}

static int advance_fetch(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_fetch);
}

void evcoll_fetch(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, size_t offset,
                  evcoll_span_t to, int writer)
{
    const evcoll_move_t move = {.parcel = *parcel, .span = to, .offset = offset, .writer = writer};
    if (parcel->chunk == 0) {
        evcoll_receive(operation, operation->context->node->ranks[writer], to);
    } else {
        evcoll_stage_start(operation, move, true, try_fetch, advance_fetch);
    }
}

void evcoll_relay(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, evcoll_span_t to,
                  int writer, evcoll_ranks_t readers)
{
    if (parcel->chunk == 0) {
        evcoll_fetch(operation, parcel, 0, to, writer);
        evcoll_publish(operation, parcel, to, readers);
        return;
    }
    const evcoll_move_t move = {
        .parcel = *parcel, .span = to, .readers = readers, .writer = writer};
    evcoll_stage_start(operation, move, true, try_fetch, advance_fetch);
}
