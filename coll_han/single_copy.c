/* Stages that read another rank's own buffer, through the kernel. */
#include "coll_han/move.h"

static int advance_offer(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    evcoll_rings_t *rings = &operation->context->node->rings;
    const evcoll_move_t *move = &((evcoll_stage_t *) step)->move;
    const evcoll_channel_t channel = move->parcel.channel;
    const uint64_t position = evcoll_next_chunk(operation, move, 0).position;

    if (!evcoll_slot_ready(evcoll_slot(rings, channel, rings->me, position), position)) {
        evcoll_slot_t *slot = evcoll_slot_try_open(rings, channel, position);
        if (slot == NULL) {
            return evcoll_not_yet(operation, step);
        }
        slot->address = evcoll_span_address(&move->span, 0);
        evcoll_chunk_seal(operation, move, slot, position);
    }
    if (!evcoll_ranks_passed(rings, channel, move->readers, position + 1)) {
        return evcoll_not_yet(operation, step);
    }
    step->finished++;
    return EVCOLL_OK;
}

void evcoll_offer(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, evcoll_span_t from)
{
    evcoll_stage_add(operation,
                     &(evcoll_move_t){.parcel = *parcel,
                                      .span = from,
                                      .readers = evcoll_all_ranks(operation->context->node)},
                     false, advance_offer);
}

static int advance_take(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    evcoll_transport_t *transport = operation->context->transport;
    const evcoll_rings_t *rings = &operation->context->node->rings;
    const evcoll_move_t *move = &((evcoll_stage_t *) step)->move;
    const uint64_t position = evcoll_next_chunk(operation, move, 0).position;
    const evcoll_slot_t *slot = evcoll_slot(rings, move->parcel.channel, move->writer, position);

    if (!evcoll_slot_ready(slot, position)) {
        return evcoll_not_yet(operation, step);
    }
    if (!transport->copy_from(transport, evcoll_desk(rings, move->writer)->process,
                              evcoll_span_address(&move->span, 0), slot->address + move->span.start,
                              move->span.length)) {
        return EVCOLL_COPY_FAILED;
    }
    step->finished++;
    return EVCOLL_OK;
}

void evcoll_take(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, size_t offset,
                 evcoll_span_t to, int writer)
{
    to.start = offset;
    evcoll_stage_add(operation, &(evcoll_move_t){.parcel = *parcel, .span = to, .writer = writer},
                     true, advance_take);
}
