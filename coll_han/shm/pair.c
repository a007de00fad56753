/* Stages for a block whose length only its sender knows for sure. The other ranks could not reserve
 * for it, so each pair gets a range of a fixed size. The first slot carries the block's length, or
 * says that the block does not fit and comes as messages, which Open MPI copies once.
 *
 * A block behind a view would have to be packed for those, and so be copied more often than through
 * the FIFO. So if that does not fit, it goes in the pair's share of the spare positions. So does
 * any long block on a node of two ranks, where the FIFO is quicker than the kernel and no third
 * rank can hold it up. */
#include "coll_han/shm/move.h"

#include "core/engine/blocks.h"

static const uint32_t as_message = UINT32_MAX;

static evcoll_slot_range_t spare_range(const evcoll_operation_t *operation,
                                       const evcoll_slot_range_t *range)
{
    const size_t share = EVCOLL_SPARE_POSITIONS / (size_t) evcoll_node(operation)->size;
    const size_t first =
        operation->lease.channel[range->channel].per_segment - EVCOLL_SPARE_POSITIONS;
    return (evcoll_slot_range_t){range->channel, first + range->first / range->slots * share, share,
                                 range->chunk, false};
}

EVCOLL_INLINE bool try_hand(evcoll_operation_t *operation, const evcoll_move_t *move,
                            evcoll_chunk_t chunk)
{
    char *target = evcoll_chunk_open(operation, move, chunk.position, chunk.bytes);
    if (target == NULL) {
        return false;
    }
    if (move->sent <= move->span.length) {
        evcoll_copy_bytes(operation, target, evcoll_span_address(&move->span, 0) + move->moved,
                          chunk.bytes, EVCOLL_READ_BY_OTHERS);
    }
    evcoll_chunk_seal(operation, move, chunk.position, target, move->sent);
    if (operation->direct && !move->range.is_inline) {
        evcoll_claim_next(evcoll_node(operation)->fifos, &move->range, chunk);
    }
    return true;
}

static int advance_hand(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_hand);
}

EVCOLL_INLINE evcoll_move_t move_for(const evcoll_slot_range_t *range, evcoll_span_t span,
                                     const int *reader, uint32_t sent)
{
    return (evcoll_move_t){.range = {range->channel, range->first, range->slots, range->chunk,
                                     span.length <= EVCOLL_INLINE_BYTES},
                           .span = span,
                           .readers = {reader, 1},
                           .sent = sent};
}

/* The usual case, without the means to wait or to go on to another chunk. */
EVCOLL_INLINE bool hand_at_once(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                                const evcoll_span_t *from, int reader)
{
    const evcoll_move_t move = move_for(range, *from, &reader, (uint32_t) from->length);
    const uint64_t position = evcoll_first_position(operation, range->channel) + range->first;
    return operation->direct && operation->status == EVCOLL_OK &&
           try_hand(operation, &move,
                    (evcoll_chunk_t){.position = position, .bytes = from->length});
}

void evcoll_hand_block(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                       const evcoll_span_t *from, int reader)
{
    if (hand_at_once(operation, range, from, reader)) {
        return;
    }
    const evcoll_slot_range_t spare = spare_range(operation, range);
    const bool fits = from->length <= range->slots * range->chunk;
    const bool follows = (evcoll_node(operation)->size == 2 ||
                          evcoll_is_viewed(operation, evcoll_span_address(from, 0))) &&
                         from->length <= evcoll_min(spare.slots * spare.chunk, as_message - 1);
    /* A long block's first byte stands in for it. */
    const evcoll_move_t move =
        move_for(range, evcoll_slice(*from, 0, fits ? from->length : 1), &reader,
                 fits || follows ? (uint32_t) from->length : as_message);
    evcoll_stage_start(operation, move, false, try_hand, advance_hand);
    if (!fits && follows) {
        evcoll_publish(operation, &spare, *from, (evcoll_ranks_t){&reader, 1});
    } else if (!fits) {
        evcoll_send(operation, evcoll_node(operation)->ranks[reader],
                    evcoll_in_long_messages(operation, *from));
    }
}

/* Acts on the first slot. */
EVCOLL_INLINE void learn_length(evcoll_operation_t *operation, evcoll_move_t *move, uint32_t sent)
{
    const size_t room = move->range.slots * move->range.chunk;
    move->sent = 0;
    if (sent == as_message && move->span.length > room) {
        evcoll_receive(operation, evcoll_node(operation)->ranks[move->writer],
                       evcoll_in_long_messages(operation, move->span));
    } else if (sent > move->span.length) {
        operation->status = EVCOLL_TRUNCATED;
    } else if (sent > room) {
        const evcoll_slot_range_t spare = spare_range(operation, &move->range);
        evcoll_fetch(operation, &spare, 0, evcoll_slice(move->span, 0, sent), move->writer);
    } else {
        move->sent = sent;
    }
}

EVCOLL_INLINE bool try_accept(evcoll_operation_t *operation, const evcoll_move_t *move,
                              evcoll_chunk_t chunk)
{
    if (move->moved != 0 && move->moved >= move->sent) {
        return true;
    }
    const evcoll_slot_t *slot = evcoll_slot(evcoll_node(operation)->fifos, move->range.channel,
                                            move->writer, chunk.position);
    if (!evcoll_slot_ready(slot, chunk.position)) {
        return false;
    }
    if (move->moved == 0) {
        learn_length(operation, (evcoll_move_t *) move, slot->call_bytes);
    }
    if (move->sent != 0) {
        evcoll_copy_bytes(
            operation, evcoll_span_address(&move->span, 0) + move->moved, evcoll_slot_payload(slot),
            evcoll_min(chunk.bytes, move->sent - move->moved), move->span.buffer->reader);
    }
    return true;
}

static int advance_accept(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_accept);
}

void evcoll_accept_block(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                         evcoll_span_t to, int writer)
{
    if (to.length > range->slots * range->chunk) {
        operation->grows = true;
    }
    evcoll_stage_start(operation, (evcoll_move_t){.range = *range, .span = to, .writer = writer},
                       true, try_accept, advance_accept);
}
