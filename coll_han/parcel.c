/* Keeps the books of positions: which ones an operation takes, which stages still need them, and so
 * how far this rank has come. */
#include "coll_han/move.h"

#include <string.h>

static size_t chunk_bytes(const evcoll_operation_t *operation)
{
    const size_t slot = operation->context->node->rings.geometry.slot_bytes;
    const size_t wish = evcoll_parameter(operation, EVCOLL_CHUNK_SIZE);
    return evcoll_max(wish != 0 ? evcoll_min(wish, slot) : slot, operation->call.element);
}

evcoll_parcel_t evcoll_reserve(evcoll_operation_t *operation, evcoll_channel_t channel,
                               size_t length)
{
    evcoll_parcel_t parcel = {.channel = channel, .first = operation->lease[channel].per_segment};
    if (!evcoll_uses_rings(operation)) {
        return parcel;
    }
    size_t slots = 1;
    parcel.chunk = chunk_bytes(operation);
    parcel.payload = length <= EVCOLL_INLINE_BYTES ? EVCOLL_INLINE_OFFSET : EVCOLL_CACHE_LINE;
    if (length > parcel.chunk) {
        parcel.chunk -= parcel.chunk % operation->call.element;
        slots = evcoll_divide_up(length, parcel.chunk);
    }
    operation->lease[channel].per_segment += slots;
    return parcel;
}

bool evcoll_stages_fit(const evcoll_operation_t *operation, size_t parcels, size_t bytes)
{
    const evcoll_context_t *context = operation->context;
    if (context->layout->nodes > 1 || operation->segments > 1 || !evcoll_uses_rings(operation)) {
        return false;
    }
    /* Cutting between elements leaves more than half of a chunk. */
    const size_t chunk = chunk_bytes(operation);
    return 2 * bytes + parcels * chunk <= context->node->rings.geometry.slots * chunk;
}

bool evcoll_outlasts_ring(const evcoll_operation_t *operation, evcoll_channel_t channel,
                          size_t segments)
{
    return operation->lease[channel].per_segment * segments >
           operation->context->node->rings.geometry.slots;
}

static void enlist(evcoll_operation_t *operation, evcoll_stage_t *stage)
{
    stage->next = operation->stages;
    operation->stages = stage;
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
        hold->move.parcel.channel = channel;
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

void evcoll_stages_settle(evcoll_node_t *node)
{
    const evcoll_context_t *context = node->context;
    evcoll_rings_t *rings = &node->rings;
    if (!node->shared) {
        return;
    }
    uint64_t unread[EVCOLL_CHANNELS];
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        unread[channel] = context->unleased[channel];
        rings->channel[channel].unwritten = context->unleased[channel];
    }
    for (const evcoll_operation_t *active = context->active; active != NULL;
         active = active->next) {
        for (const evcoll_stage_t *stage = active->stages; stage != NULL; stage = stage->next) {
            if (stage->step.finished == stage->step.segments) {
                continue;
            }
            const evcoll_channel_t channel = stage->move.parcel.channel;
            const uint64_t next =
                evcoll_next_chunk(active, &stage->move, stage->step.finished).position;
            if (stage->reads && next < unread[channel]) {
                unread[channel] = next;
            }
            if (stage->writes && next < rings->channel[channel].unwritten) {
                rings->channel[channel].unwritten = next;
            }
        }
    }
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        if (unread[channel] > rings->channel[channel].unread) {
            rings->channel[channel].unread = unread[channel];
            /* Release: this rank's reads of the positions below are over. */
            atomic_store_explicit(&evcoll_desk(rings, rings->me)->unread[channel].position,
                                  unread[channel], memory_order_release);
            evcoll_ring_bell(rings, context->transport, evcoll_room_in((evcoll_channel_t) channel));
        }
    }
}
