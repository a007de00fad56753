/* Keeps the books of positions: which ones an operation takes, which stages still need them, and so
 * how far this rank has come. */
#include "coll_han/shm/move.h"

#include <string.h>

void evcoll_lease_begin(evcoll_operation_t *operation)
{
    evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
    evcoll_lease_t *lease = &operation->lease;
    if (!operation->built) {
        *lease = (evcoll_lease_t){0};
    }
    for (int channel = 0; fifos != NULL && channel < EVCOLL_CHANNELS; channel++) {
        uint64_t *unleased = &fifos->channel[channel].unleased;
        lease->channel[channel].first = *unleased;
        *unleased += lease->channel[channel].per_segment * operation->segments;
    }
}

size_t evcoll_chunk_bytes(const evcoll_operation_t *operation)
{
    const size_t block = evcoll_node(operation)->block_bytes;
    const size_t wish = evcoll_parameter(operation, EVCOLL_CHUNK_SIZE);
    return evcoll_max(wish != 0 ? evcoll_min(wish, block) : block, operation->call.element);
}

evcoll_slot_range_t evcoll_reserve(evcoll_operation_t *operation, evcoll_channel_t channel,
                                   size_t length)
{
    evcoll_slot_range_t range = {.channel = channel};
    if (!evcoll_uses_fifos(operation)) {
        return range;
    }
    range.slots = 1;
    range.chunk = evcoll_chunk_bytes(operation);
    if (length > range.chunk) {
        range.chunk -= range.chunk % operation->call.element;
        range.slots = evcoll_divide_up(length, range.chunk);
    }
    range.is_inline = length <= EVCOLL_INLINE_BYTES;
    range.first = evcoll_take_positions(operation, channel, range.slots);
    return range;
}

static void skip(evcoll_operation_t *operation, evcoll_channel_t channel, size_t slots)
{
    if (evcoll_uses_fifos(operation)) {
        (void) evcoll_take_positions(operation, channel, slots);
    }
}

evcoll_slot_range_t evcoll_reserve_several(evcoll_operation_t *operation, evcoll_channel_t channel,
                                           size_t length, int count)
{
    const evcoll_slot_range_t first = evcoll_reserve(operation, channel, length);
    skip(operation, channel, (size_t) (count - 1) * first.slots);
    return first;
}

void evcoll_reserve_odd(evcoll_operation_t *operation, evcoll_channel_t channel)
{
    skip(operation, channel, 1 - operation->lease.channel[channel].per_segment % 2);
}

bool evcoll_stages_fit(const evcoll_operation_t *operation, size_t bytes)
{
    return operation->context->layout->nodes == 1 && operation->segments == 1 &&
           evcoll_uses_fifos(operation) && bytes <= evcoll_chunk_bytes(operation);
}

bool evcoll_ranges_fit(const evcoll_operation_t *operation, size_t bytes, int ranges)
{
    return operation->segments == 1 && evcoll_uses_fifos(operation) &&
           bytes <= evcoll_chunk_bytes(operation) &&
           (ranges <= 1 || (bytes <= EVCOLL_INLINE_BYTES &&
                            (size_t) ranges < evcoll_node(operation)->fifos->slots));
}

bool evcoll_outlasts_fifo(const evcoll_operation_t *operation, evcoll_channel_t channel)
{
    return evcoll_uses_fifos(operation) &&
           operation->lease.channel[channel].per_segment * operation->segments >
               evcoll_node(operation)->fifos->slots;
}

static void enlist(evcoll_operation_t *operation, evcoll_stage_t *stage)
{
    stage->next = operation->lease.stages;
    operation->lease.stages = stage;
}

evcoll_ranks_t evcoll_keep_ranks(evcoll_operation_t *operation, evcoll_ranks_t list)
{
    const size_t bytes = (size_t) list.count * sizeof *list.ranks;
    int *kept = bytes > 0 ? evcoll_allocate(operation, bytes) : NULL;
    if (kept == NULL) {
        return (evcoll_ranks_t){NULL, 0};
    }
    return (evcoll_ranks_t){memcpy(kept, list.ranks, bytes), list.count};
}

evcoll_stage_t *evcoll_stage_add(evcoll_operation_t *operation, const evcoll_move_t *move,
                                 bool reads, evcoll_advance_fn *advance)
{
    evcoll_stage_t *stage = evcoll_step_add(operation, sizeof *stage, advance);
    if (stage != NULL) {
        stage->move = *move;
        stage->reads = reads;
        stage->move.readers = evcoll_keep_ranks(operation, move->readers);
        stage->writes = move->readers.count > 0;
        stage->awaited = evcoll_awaited(evcoll_node(operation), move, reads);
        enlist(operation, stage);
    }
    if (stage != NULL && reads) {
        evcoll_step_writes(operation, &stage->step, move->span);
    } else if (stage != NULL) {
        const evcoll_span_t span = move->span;
        evcoll_step_reads(operation, &stage->step, evcoll_slice(span, 0, move->hole_from));
        evcoll_step_reads(operation, &stage->step, evcoll_slice(span, move->hole_to, span.length));
    }
    return stage;
}

evcoll_stage_t *evcoll_hold(evcoll_operation_t *operation, evcoll_channel_t channel)
{
    evcoll_stage_t *hold = evcoll_allocate(operation, sizeof *hold);
    if (hold != NULL) {
        hold->step.segments = 1;
        hold->move.range.channel = channel;
        hold->reads = true;
        hold->writes = true;
        enlist(operation, hold);
    }
    return hold;
}

void evcoll_release(evcoll_stage_t *hold)
{
    if (hold != NULL) {
        hold->step.finished = hold->step.segments;
    }
}

static inline void report_progress(evcoll_fifos_t *fifos, evcoll_transport_t *transport,
                                   evcoll_channel_t channel, uint64_t unread)
{
    if (unread > fifos->channel[channel].unread) {
        fifos->channel[channel].unread = unread;
        /* Release: this rank's reads of the positions below are over. */
        atomic_store_explicit(&fifos->headers[fifos->me]->unread[channel].position, unread,
                              memory_order_release);
        evcoll_ring_bell(fifos, transport, evcoll_room_in(channel));
    }
}

void evcoll_move_on_to(evcoll_operation_t *operation, const evcoll_slot_range_t *range)
{
    if (operation->direct && range->chunk != 0 && operation->status == EVCOLL_OK) {
        evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
        const uint64_t position = evcoll_first_position(operation, range->channel) + range->first;
        fifos->channel[range->channel].unwritten = position;
        report_progress(fifos, operation->context->transport, range->channel, position);
    }
}

void evcoll_leases_settle(evcoll_context_t *context)
{
    evcoll_fifos_t *fifos = ((evcoll_node_t *) context->extension)->fifos;
    if (context->active == NULL) {
#pragma GCC unroll 2
        for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
            const uint64_t end = fifos->channel[channel].unleased;
            fifos->channel[channel].unwritten = end;
            report_progress(fifos, context->transport, (evcoll_channel_t) channel, end);
        }
        return;
    }
    uint64_t unread[EVCOLL_CHANNELS];
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        unread[channel] = fifos->channel[channel].unleased;
        fifos->channel[channel].unwritten = fifos->channel[channel].unleased;
    }
    for (const evcoll_operation_t *active = context->active; active != NULL;
         active = active->next) {
        for (const evcoll_stage_t *stage = active->lease.stages; stage != NULL;
             stage = stage->next) {
            if (stage->step.finished == stage->step.segments) {
                continue;
            }
            const evcoll_channel_t channel = stage->move.range.channel;
            const uint64_t next =
                evcoll_next_chunk(active, &stage->move, stage->step.finished).position;
            if (stage->reads && next < unread[channel]) {
                unread[channel] = next;
            }
            if (stage->writes && next < fifos->channel[channel].unwritten) {
                fifos->channel[channel].unwritten = next;
            }
        }
    }
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        report_progress(fifos, context->transport, (evcoll_channel_t) channel, unread[channel]);
    }
}
