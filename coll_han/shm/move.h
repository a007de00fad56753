/* What all kinds of stage share. A kind is a try-function for one chunk. The engine calls it until
 * a segment is through; a direct operation calls it on the spot, with the move on the stack.
 *
 * No stage may need a later position of its own channel and segment before it can deal with an
 * earlier one, or a segment longer than the FIFO would deadlock. So a rank that passes data on does
 * that chunk by chunk, in the stage that reads it. */
#ifndef EVCOLL_HAN_MOVE_H
#define EVCOLL_HAN_MOVE_H

#include "coll_han/shm/pool.h"
#include "coll_han/shm/stages.h"
#include "core/engine/inline.h"

typedef struct {
    evcoll_slot_range_t range;
    evcoll_span_t span;
    size_t offset;          /* of the span in the range */
    size_t moved;           /* bytes of the current segment */
    evcoll_ranks_t readers; /* none, unless the stage writes this rank's FIFO */
    evcoll_ranks_t writers; /* of a fold */
    union {
        struct {
            size_t hole_from; /* bytes that nobody reads */
            size_t hole_to;
            uint32_t sent; /* of a pair's block; see coll_han/shm/pair.c */
        };
        int writer;
        evcoll_span_t own;
    };
} evcoll_move_t;

struct evcoll_stage {
    evcoll_step_t step;
    evcoll_move_t move;
    bool reads;
    bool writes;
    uint32_t awaited;
    evcoll_stage_t *next;
    /* Only once it is shortened; see coll_han/shm/short.c. */
    evcoll_fifos_t *fifos;
    evcoll_slot_t *slots;  /* of the FIFO that it reads or writes */
    uint64_t *reader_bits; /* as in an evcoll_readers_t */
    evcoll_advance_fn *advance_fully;
};

typedef struct {
    size_t segment;
    uint64_t position;
    size_t within; /* the slot's payload */
    size_t bytes;
} evcoll_chunk_t;

typedef bool evcoll_chunk_fn(evcoll_operation_t *operation, const evcoll_move_t *move,
                             evcoll_chunk_t chunk);

EVCOLL_INLINE evcoll_chunk_t evcoll_next_chunk(const evcoll_operation_t *operation,
                                               const evcoll_move_t *move, size_t segment)
{
    const evcoll_slot_range_t *range = &move->range;
    const size_t per_segment = operation->lease.channel[range->channel].per_segment;
    const size_t at = move->offset + move->moved;
    const size_t index = at < range->chunk || at == 0 ? 0 : at / range->chunk;
    const size_t within = at - index * range->chunk;
    return (evcoll_chunk_t){segment,
                            evcoll_first_position(operation, range->channel) +
                                segment * per_segment + range->first + index,
                            within, range->chunk - within};
}

EVCOLL_INLINE bool evcoll_try_segment(evcoll_operation_t *operation, evcoll_move_t *move,
                                      size_t segment, size_t pause_at, evcoll_chunk_fn *try_chunk)
{
    const size_t length = evcoll_span_length(operation, &move->span, segment);
    if (length == 0 && operation->call.bytes != 0) {
        return true;
    }
    do {
        evcoll_chunk_t chunk = evcoll_next_chunk(operation, move, segment);
        chunk.bytes = evcoll_min(chunk.bytes, length - move->moved);
        if (move->moved > pause_at || !try_chunk(operation, move, chunk)) {
            return false;
        }
        move->moved += chunk.bytes;
    } while (move->moved < length);
    move->moved = 0;
    return true;
}

/* The changes that may let the move go on. */
static inline uint32_t evcoll_awaited(const evcoll_node_t *node, const evcoll_move_t *move,
                                      bool reads)
{
    const evcoll_channel_t channel = move->range.channel;
    const evcoll_ranks_t writers =
        move->writers.ranks != NULL ? move->writers : (evcoll_ranks_t){&move->writer, 1};
    uint32_t changes = move->readers.count > 0 ? evcoll_room_in(channel) : 0;
    for (int i = 0; reads && i < writers.count; i++) {
        if (writers.ranks[i] != node->me && writers.ranks[i] != EVCOLL_NEXT_LEVEL) {
            changes |= evcoll_data_from(channel, evcoll_ward(&node->by_place, writers.ranks[i]));
        }
    }
    return changes;
}

static inline int evcoll_not_yet(const evcoll_operation_t *operation, const evcoll_step_t *step)
{
    const evcoll_stage_t *stage = (const evcoll_stage_t *) step;
    evcoll_listen(evcoll_node(operation)->fifos, operation->context->idle, stage->awaited);
    return EVCOLL_PENDING;
}

EVCOLL_INLINE int evcoll_stage_advance(evcoll_operation_t *operation, evcoll_step_t *step,
                                       evcoll_chunk_fn *try_chunk)
{
    evcoll_move_t *move = &((evcoll_stage_t *) step)->move;
    const size_t before = move->moved;
    /* A whole block keeps pace with the other steps, instead of filling the FIFO and the cache. */
    const bool whole = move->span.length > EVCOLL_STAGING_BYTES / 2;
    const size_t pause_at = whole ? before + EVCOLL_LEAST_PIECE - 1 : SIZE_MAX;
    if (evcoll_try_segment(operation, move, step->finished, pause_at, try_chunk)) {
        step->finished++;
        return EVCOLL_OK;
    }
    operation->context->moved |= move->moved != before;
    return evcoll_not_yet(operation, step);
}

EVCOLL_INLINE void evcoll_stage_run(evcoll_operation_t *operation, evcoll_move_t *move, bool reads,
                                    evcoll_chunk_fn *try_chunk)
{
    const evcoll_context_t *context = operation->context;
    if (!evcoll_direct_access(operation, move->span, reads) ||
        evcoll_try_segment(operation, move, 0, SIZE_MAX, try_chunk)) {
        return;
    }
    evcoll_idle_t idle = {0};
    const evcoll_node_t *node = evcoll_node(operation);
    evcoll_listen(node->fifos, &idle, evcoll_awaited(node, move, reads));
    while (!evcoll_try_segment(operation, move, 0, SIZE_MAX, try_chunk)) {
        idle.on_network = operation->posted != NULL && evcoll_transfers_poll(operation);
        if (operation->status != EVCOLL_OK) {
            return;
        }
        context->transport->idle(context->transport, &idle);
    }
}

/* A copy of the list that lasts as long as the steps. */
evcoll_ranks_t evcoll_keep_ranks(evcoll_operation_t *operation, evcoll_ranks_t list);
/* A stage that `reads` other ranks' FIFOs writes its span, and one that does not reads it. */
evcoll_stage_t *evcoll_stage_add(evcoll_operation_t *operation, const evcoll_move_t *move,
                                 bool reads, evcoll_advance_fn *advance);

/* Runs the stage now, and returns NULL, or adds it to the graph. */
EVCOLL_INLINE evcoll_stage_t *evcoll_stage_start(evcoll_operation_t *operation, evcoll_move_t move,
                                                 bool reads, evcoll_chunk_fn *try_chunk,
                                                 evcoll_advance_fn *advance)
{
    if (operation->direct) {
        evcoll_stage_run(operation, &move, reads, try_chunk);
        return NULL;
    }
    /* A copy, so that the direct path can keep `move` in registers. */
    const evcoll_move_t kept = move;
    return evcoll_stage_add(operation, &kept, reads, advance);
}

/* Give a routine's stage a quicker way, if it has one chunk. */
void evcoll_shorten_publish(evcoll_operation_t *operation, evcoll_stage_t *stage);
void evcoll_shorten_fetch(evcoll_operation_t *operation, evcoll_stage_t *stage);
void evcoll_shorten_fold(evcoll_operation_t *operation, evcoll_stage_t *stage);

/* Where to write the payload for `position`; NULL if there is no room yet. The FIFO's own block
 * goes to the lowest position that this rank has still to write, so the readers can always free it.
 */
EVCOLL_INLINE char *evcoll_chunk_open(const evcoll_operation_t *operation,
                                      const evcoll_move_t *move, uint64_t position, size_t bytes)
{
    evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
    const evcoll_channel_t channel = move->range.channel;
    /* A direct operation writes its positions in order. */
    const uint64_t unwritten = operation->direct ? position : fifos->channel[channel].unwritten;
    evcoll_readers_t *readers =
        evcoll_readers_at(fifos, channel, evcoll_slot_index(fifos, position));
    if (position >= unwritten + fifos->slots || !evcoll_readers_left(fifos, channel, readers)) {
        return NULL;
    }
    if (move->range.is_inline && bytes <= EVCOLL_INLINE_BYTES) {
        return evcoll_slot(fifos, channel, fifos->me, position)->bytes;
    }
    char *block = evcoll_pool_borrow(fifos, channel, position, move->readers, bytes);
    readers = evcoll_readers_at(fifos, channel, fifos->slots);
    if (block == NULL && position == unwritten && evcoll_readers_left(fifos, channel, readers)) {
        evcoll_readers_expect(fifos, readers, position, move->readers);
        block = fifos->channel[channel].block;
    }
    return block;
}

EVCOLL_INLINE void evcoll_chunk_seal(const evcoll_operation_t *operation, const evcoll_move_t *move,
                                     uint64_t position, const char *payload, size_t call_bytes)
{
    const evcoll_fifos_t *fifos = evcoll_node(operation)->fifos;
    const evcoll_channel_t channel = move->range.channel;
    if (operation->status != EVCOLL_OK) { /* the payload may not be there */
        return;
    }
    evcoll_slot_seal(evcoll_slot(fifos, channel, fifos->me, position), position, payload,
                     call_bytes);
    evcoll_readers_expect(fifos,
                          evcoll_readers_at(fifos, channel, evcoll_slot_index(fifos, position)),
                          position, move->readers);
    evcoll_announce(fifos, operation->context->transport, channel);
}

static inline void evcoll_prefetch_to_write(const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += EVCOLL_CACHE_LINE) {
#ifdef __x86_64__
        /* Compilers emit this only for named processors; on the rest it does nothing. */
        __asm__("prefetchw %0" : : "m"(from[at]));
#else
        __builtin_prefetch(from + at, 1);
#endif
    }
}

/* Calls tend to repeat. This asks for the lines that this rank will write next if they do, so that
 * taking them from their last readers is not part of that call's time. */
EVCOLL_INLINE void evcoll_claim_next(evcoll_fifos_t *fifos, const evcoll_slot_range_t *range,
                                     evcoll_chunk_t chunk)
{
    const size_t most_bytes = 2048;
    uint64_t *sealed = &fifos->channel[range->channel].sealed;
    const evcoll_slot_t *slot =
        evcoll_slot(fifos, range->channel, fifos->me, 2 * chunk.position - *sealed);
    const size_t bytes = chunk.bytes <= most_bytes ? chunk.bytes : 0;
    *sealed = chunk.position;
    evcoll_prefetch_to_write((const char *) slot,
                             offsetof(evcoll_slot_t, bytes) + (range->is_inline ? bytes : 0));
    if (!range->is_inline && bytes != 0) {
        evcoll_prefetch_to_write(evcoll_pool_ready_next(fifos->pool), bytes);
    }
}

/* Whether the slot's writer has this rank's count. If not, the operation has failed. */
EVCOLL_INLINE bool evcoll_counts_agree(evcoll_operation_t *operation, const evcoll_slot_t *slot)
{
    if (slot->call_bytes != (uint32_t) operation->call.bytes) {
        operation->status = EVCOLL_TRUNCATED;
    }
    return operation->status == EVCOLL_OK;
}

#endif
