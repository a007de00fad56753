/* Quicker ways for a routine's stages that have one chunk. They use what was worked out when the
 * stage was built, and leave anything unusual to its own way. */
#include "coll_han/shm/move.h"

static bool shorten(evcoll_operation_t *operation, evcoll_stage_t *stage, int writer,
                    evcoll_advance_fn *advance)
{
    const evcoll_move_t *move = &stage->move;
    if (!operation->in_order || operation->status != EVCOLL_OK ||
        move->offset + move->span.length > move->range.chunk ||
        (move->span.length == 0 && operation->call.bytes != 0)) {
        return false;
    }
    stage->fifos = evcoll_node(operation)->fifos;
    stage->slots = evcoll_slot(stage->fifos, move->range.channel, writer, 0);
    stage->advance_fully = stage->step.advance;
    stage->step.advance = advance;
    return true;
}

EVCOLL_INLINE uint64_t position_of(const evcoll_operation_t *operation, const evcoll_stage_t *stage)
{
    return evcoll_first_position(operation, stage->move.range.channel) + stage->move.range.first;
}

EVCOLL_INLINE evcoll_slot_t *slot_at(const evcoll_stage_t *stage, uint64_t position)
{
    return &stage->slots[evcoll_slot_index(stage->fifos, position)];
}

EVCOLL_INLINE char *address_of(const evcoll_span_t *span)
{
    return span->buffer->address + span->offset;
}

EVCOLL_INLINE int not_yet(const evcoll_operation_t *operation, const evcoll_stage_t *stage)
{
    evcoll_listen(stage->fifos, operation->context->idle, stage->awaited);
    return EVCOLL_PENDING;
}

EVCOLL_INLINE int publish(evcoll_operation_t *operation, evcoll_step_t *step, bool is_inline)
{
    const evcoll_stage_t *stage = (evcoll_stage_t *) step;
    const evcoll_move_t *move = &stage->move;
    evcoll_fifos_t *fifos = stage->fifos;
    const evcoll_channel_t channel = move->range.channel;
    const uint64_t position = position_of(operation, stage);
    evcoll_slot_t *slot = slot_at(stage, position);
    evcoll_readers_t *readers =
        evcoll_readers_at(fifos, channel, evcoll_slot_index(fifos, position));
    if (position >= fifos->channel[channel].unwritten + fifos->slots ||
        !evcoll_readers_left(fifos, channel, readers)) {
        return not_yet(operation, stage);
    }
    const size_t bytes = move->span.length;
    char *payload = is_inline ? slot->bytes
                              : evcoll_pool_borrow(fifos, channel, position, move->readers, bytes);
    if (payload == NULL) {
        return stage->advance_fully(operation, step, 1);
    }
    evcoll_transport_t *transport = operation->context->transport;
    if (move->hole_from != 0) {
        transport->copy(transport, payload + move->offset, address_of(&move->span), move->hole_from,
                        EVCOLL_READ_BY_OTHERS);
    }
    if (move->hole_to != bytes) {
        transport->copy(transport, payload + move->offset + move->hole_to,
                        address_of(&move->span) + move->hole_to, bytes - move->hole_to,
                        EVCOLL_READ_BY_OTHERS);
    }
    evcoll_slot_seal(slot, position, payload,
                     evcoll_min(operation->call.bytes, operation->root_bytes));
    readers[0] = position + 1;
    readers[1] = stage->reader_bits[0];
    for (size_t word = 1; word < fifos->reader_words; word++) {
        readers[1 + word] = stage->reader_bits[word];
    }
    step->finished = 1;
    evcoll_claim_next(fifos, &(evcoll_slot_range_t){.channel = channel, .is_inline = is_inline},
                      (evcoll_chunk_t){.position = position, .bytes = bytes});
    evcoll_announce(fifos, transport, channel);
    return EVCOLL_OK;
}

static int publish_in_slot(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return publish(operation, step, true);
}

static int publish_in_block(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    (void) allowed;
    return publish(operation, step, false);
}

void evcoll_shorten_publish(evcoll_operation_t *operation, evcoll_stage_t *stage)
{
    const evcoll_move_t *move = &stage->move;
    const size_t bytes = move->span.length;
    const bool has_hole_inside = move->hole_from <= move->hole_to && move->hole_to <= bytes;
    if (!has_hole_inside || (bytes != 0 && move->hole_to - move->hole_from == bytes) ||
        !shorten(operation, stage, evcoll_node(operation)->me,
                 move->range.is_inline ? publish_in_slot : publish_in_block)) {
        return;
    }
    evcoll_readers_t *row =
        evcoll_allocate(operation, (1 + stage->fifos->reader_words) * sizeof *row);
    if (row != NULL) {
        evcoll_readers_expect(stage->fifos, row, 0, move->readers);
        stage->reader_bits = row + 1;
    }
}

static int fetch(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    const evcoll_stage_t *stage = (evcoll_stage_t *) step;
    const evcoll_move_t *move = &stage->move;
    const uint64_t position = position_of(operation, stage);
    const evcoll_slot_t *slot = slot_at(stage, position);
    if (!evcoll_slot_ready(slot, position)) {
        return not_yet(operation, stage);
    }
    if (slot->call_bytes != (uint32_t) operation->call.bytes || stage->writes) {
        return stage->advance_fully(operation, step, allowed);
    }
    step->finished = 1;
    if (move->span.length != 0) {
        evcoll_transport_t *transport = operation->context->transport;
        transport->copy(transport, address_of(&move->span),
                        evcoll_slot_payload(slot) + move->offset, move->span.length,
                        move->span.buffer->reader);
    }
    return EVCOLL_OK;
}

void evcoll_shorten_fetch(evcoll_operation_t *operation, evcoll_stage_t *stage)
{
    (void) shorten(operation, stage, stage->move.writer, fetch);
}

/* Combines this rank's own with one other's. */
static int fold_pair(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    const evcoll_stage_t *stage = (evcoll_stage_t *) step;
    const evcoll_move_t *move = &stage->move;
    const uint64_t position = position_of(operation, stage);
    const evcoll_slot_t *slot = slot_at(stage, position);
    if (!evcoll_slot_ready(slot, position)) {
        return not_yet(operation, stage);
    }
    if (slot->call_bytes != (uint32_t) operation->call.bytes || stage->writes) {
        return stage->advance_fully(operation, step, allowed);
    }
    step->finished = 1;
    if (move->span.length != 0) {
        const bool first = move->writers.ranks[0] == stage->fifos->me;
        const char *own = address_of(&move->own);
        const char *other = evcoll_slot_payload(slot) + move->offset;
        operation->call.combine(operation->call.operand, address_of(&move->span),
                                first ? own : other, first ? other : own, move->span.length);
    }
    return EVCOLL_OK;
}

void evcoll_shorten_fold(evcoll_operation_t *operation, evcoll_stage_t *stage)
{
    const evcoll_ranks_t writers = stage->move.writers;
    const int me = evcoll_node(operation)->me;
    if (writers.count == 2 && (writers.ranks[0] == me || writers.ranks[1] == me)) {
        (void) shorten(operation, stage, writers.ranks[writers.ranks[0] == me], fold_pair);
    }
}
