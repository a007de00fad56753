/* Stages that copy into and out of the FIFOs. */
#include "coll_han/shm/move.h"

EVCOLL_INLINE void copy(evcoll_operation_t *operation, void *to, const void *from, size_t bytes,
                        evcoll_reader_t reader)
{
    if (bytes != 0) {
        evcoll_copy_bytes(operation, to, from, bytes, reader);
    }
}

EVCOLL_INLINE bool try_publish(evcoll_operation_t *operation, const evcoll_move_t *move,
                               evcoll_chunk_t chunk)
{
    const size_t from = move->moved;
    const size_t to = from + chunk.bytes;
    const size_t before = evcoll_min(evcoll_max(move->hole_from, from), to) - from;
    const size_t after = to - evcoll_min(evcoll_max(move->hole_to, from), to);
    if (before + after == 0 && chunk.bytes != 0) {
        return true;
    }
    char *payload = evcoll_chunk_open(operation, move, chunk.position, chunk.bytes);
    if (payload == NULL) {
        return false;
    }
    char *target = payload + chunk.within;
    const char *source = evcoll_span_address(&move->span, chunk.segment) + from;
    copy(operation, target, source, before, EVCOLL_READ_BY_OTHERS);
    copy(operation, target + chunk.bytes - after, source + chunk.bytes - after, after,
         EVCOLL_READ_BY_OTHERS);
    evcoll_chunk_seal(operation, move, chunk.position, payload,
                      evcoll_min(operation->call.bytes, operation->root_bytes));
    if (operation->direct) {
        evcoll_claim_next(evcoll_node(operation)->fifos, &move->range, chunk);
    }
    return true;
}

static int advance_publish(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_publish);
}

EVCOLL_INLINE void start_publish(evcoll_operation_t *operation, evcoll_move_t move)
{
    evcoll_stage_t *stage =
        evcoll_stage_start(operation, move, false, try_publish, advance_publish);
    if (stage != NULL) {
        evcoll_shorten_publish(operation, stage);
    }
}

void evcoll_publish(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                    evcoll_span_t from, evcoll_ranks_t readers)
{
    const evcoll_node_t *node = evcoll_node(operation);
    if (range->chunk == 0) {
        for (int i = 0; i < readers.count; i++) {
            if (readers.ranks[i] != node->me && readers.ranks[i] != EVCOLL_NEXT_LEVEL) {
                evcoll_send(operation, node->ranks[readers.ranks[i]], from);
            }
        }
        return;
    }
    const evcoll_move_t move = {.range = *range, .span = from, .readers = readers};
    if (readers.count > 0) {
        start_publish(operation, move);
    }
}

void evcoll_publish_slice(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                          evcoll_span_t from, evcoll_span_t unread, evcoll_ranks_t readers)
{
    const evcoll_move_t move = {.range = *range,
                                .span = from,
                                .offset = from.start,
                                .readers = readers,
                                .hole_from = unread.start - from.start,
                                .hole_to = unread.start - from.start + unread.length};
    if (readers.count > 0) {
        start_publish(operation, move);
    }
}

static evcoll_span_t piece(const evcoll_operation_t *operation, evcoll_span_t span, int index,
                           int pieces, const int *bounds)
{
    return bounds != NULL
               ? evcoll_blocks(operation, span, bounds[index], bounds[index + 1] - bounds[index])
               : evcoll_part(operation, span, index, pieces);
}

void evcoll_scatter(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                    evcoll_span_t from, int pieces, const int *bounds)
{
    const evcoll_node_t *node = evcoll_node(operation);
    if (range->chunk == 0) {
        for (int rank = 0; rank < pieces; rank++) {
            if (rank != node->me) {
                evcoll_send(operation, node->ranks[rank],
                            piece(operation, from, rank, pieces, bounds));
            }
        }
        return;
    }
    evcoll_move_t move = {.range = *range, .span = from, .readers = evcoll_all_ranks(node)};
    if (node->me < pieces) {
        const evcoll_span_t own = piece(operation, from, node->me, pieces, bounds);
        move.hole_from = own.offset - from.offset;
        move.hole_to = move.hole_from + own.length;
    }
    start_publish(operation, move);
}

static bool try_expect(evcoll_operation_t *operation, const evcoll_move_t *move,
                       evcoll_chunk_t chunk)
{
    const evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
    bool ready = true;
    for (int i = 0; i < move->writers.count; i++) {
        const int writer = move->writers.ranks[i];
        ready &= writer == fifos->me ||
                 evcoll_slot_ready(evcoll_slot(fifos, move->range.channel, writer, chunk.position),
                                   chunk.position);
    }
    return ready;
}

static int advance_expect(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_expect);
}

void evcoll_expect(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                   evcoll_ranks_t writers)
{
    if (operation->in_order && range->chunk != 0 && writers.count > 2) {
        const evcoll_move_t move = {
            .range = *range,
            .span = {&operation->input, .length = 1},
            .writers = operation->direct ? writers : evcoll_keep_ranks(operation, writers)};
        evcoll_stage_start(operation, move, true, try_expect, advance_expect);
    }
}

EVCOLL_INLINE bool try_fetch(evcoll_operation_t *operation, const evcoll_move_t *move,
                             evcoll_chunk_t chunk)
{
    const evcoll_slot_t *slot = evcoll_slot(evcoll_node(operation)->fifos, move->range.channel,
                                            move->writer, chunk.position);
    if (!evcoll_slot_ready(slot, chunk.position)) {
        return false;
    }
    const char *source = evcoll_slot_payload(slot) + chunk.within;
    size_t bytes = chunk.bytes;
    /* An open-ended block's length has come ahead of it. */
    if (slot->call_bytes != (uint32_t) operation->call.bytes && !operation->open_ended) {
        bytes = slot->call_bytes;
        if (!evcoll_counts_differ(operation, &move->span, bytes,
                                  evcoll_max(bytes, move->span.length) <= move->range.chunk)) {
            return true;
        }
    }
    if (move->readers.count > 0) {
        char *onward = evcoll_chunk_open(operation, move, chunk.position, bytes);
        if (onward == NULL) {
            return false;
        }
        copy(operation, onward, source, bytes, EVCOLL_READ_BY_OTHERS);
        evcoll_chunk_seal(operation, move, chunk.position, onward, slot->call_bytes);
    }
    copy(operation, evcoll_span_address(&move->span, chunk.segment) + move->moved, source,
         evcoll_min(bytes, chunk.bytes), move->span.buffer->reader);
    return true;
}

static int advance_fetch(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return evcoll_stage_advance(operation, step, try_fetch);
}

EVCOLL_INLINE void start_fetch(evcoll_operation_t *operation, evcoll_move_t move)
{
    evcoll_stage_t *stage = evcoll_stage_start(operation, move, true, try_fetch, advance_fetch);
    if (stage != NULL) {
        evcoll_shorten_fetch(operation, stage);
    }
}

void evcoll_fetch(evcoll_operation_t *operation, const evcoll_slot_range_t *range, size_t offset,
                  evcoll_span_t to, int writer)
{
    const evcoll_move_t move = {.range = *range, .span = to, .offset = offset, .writer = writer};
    if (range->chunk == 0) {
        evcoll_receive(operation, evcoll_node(operation)->ranks[writer], to);
    } else {
        start_fetch(operation, move);
    }
}

void evcoll_relay(evcoll_operation_t *operation, const evcoll_slot_range_t *range, evcoll_span_t to,
                  int writer, evcoll_ranks_t readers)
{
    if (range->chunk == 0) {
        evcoll_fetch(operation, range, 0, to, writer);
        evcoll_publish(operation, range, to, readers);
        return;
    }
    const evcoll_move_t move = {.range = *range, .span = to, .readers = readers, .writer = writer};
    start_fetch(operation, move);
}
