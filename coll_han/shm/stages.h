/* Steps between the ranks of one node, which are named by their index in it.
 *
 * All of the node's ranks reserve the same slot ranges in the same order while the operation is
 * built. Any of them may then write a range, each into its own FIFO, and others read it from there,
 * a chunk at a time. Without shared memory the same calls send and receive messages, so each reader
 * that a writer names must read what it is sent, and they must list a pair's ranges in the same
 * order. */
#ifndef EVCOLL_HAN_STAGES_H
#define EVCOLL_HAN_STAGES_H

#include "coll_han/shm/node.h"
#include "core/engine/steps.h"

typedef struct {
    evcoll_channel_t channel;
    size_t first; /* among the segment's positions */
    size_t slots;
    size_t chunk;   /* bytes per slot; 0 without shared memory */
    bool is_inline; /* the slot itself holds them */
} evcoll_slot_range_t;

/* Takes that many of each segment's positions, and returns the first. Only with FIFOs. */
static inline size_t evcoll_take_positions(evcoll_operation_t *operation, evcoll_channel_t channel,
                                           size_t count)
{
    size_t *per_segment = &operation->lease.channel[channel].per_segment;
    *per_segment += count;
    evcoll_node(operation)->fifos->channel[channel].unleased += count * operation->segments;
    return *per_segment - count;
}

evcoll_slot_range_t evcoll_reserve(evcoll_operation_t *operation, evcoll_channel_t channel,
                                   size_t length);

/* `count` ranges of that length in a row; returns the first. */
evcoll_slot_range_t evcoll_reserve_several(evcoll_operation_t *operation, evcoll_channel_t channel,
                                           size_t length, int count);

/* Of ranges of one length that were reserved in a row, the one `count` after the first. */
static inline evcoll_slot_range_t evcoll_later_range(const evcoll_slot_range_t *first, int count)
{
    evcoll_slot_range_t range = *first;
    range.first += (size_t) count * range.slots;
    return range;
}

/* Comes last, in an operation that may leave most of its positions unused. Makes their number odd,
 * so that the used ones go through all of the FIFO's slots as segments or calls repeat. */
void evcoll_reserve_odd(evcoll_operation_t *operation, evcoll_channel_t channel);

/* `readers` may hold this rank and EVCOLL_NEXT_LEVEL, which are skipped. */
void evcoll_publish(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                    evcoll_span_t from, evcoll_ranks_t readers);
/* Publishes a slice of the segment at its own place in the range, but for the part `unread`. There
 * are no readers without shared memory. */
void evcoll_publish_slice(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                          evcoll_span_t from, evcoll_span_t unread, evcoll_ranks_t readers);
/* Publishes piece i of `from` for rank i, except this rank's own. The pieces are evcoll_part's or,
 * given `bounds`, the alltoall blocks from bounds[i] up to bounds[i + 1]. */
void evcoll_scatter(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                    evcoll_span_t from, int pieces, const int *bounds);
/* May come before fetches of one range from these writers. A direct operation then waits for them
 * all at once, so that their cache lines travel together instead of one after the other. */
void evcoll_expect(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                   evcoll_ranks_t writers);
/* Reads the writer's range from `offset` on. */
void evcoll_fetch(evcoll_operation_t *operation, const evcoll_slot_range_t *range, size_t offset,
                  evcoll_span_t to, int writer);
/* Fetches a whole range and publishes it again. */
void evcoll_relay(evcoll_operation_t *operation, const evcoll_slot_range_t *range, evcoll_span_t to,
                  int writer, evcoll_ranks_t readers);
/* Combines two or more writers' ranges, from `offset` on, from left to right, with `own` in this
 * rank's place. After an EVCOLL_NEXT_LEVEL, the result so far takes that place. `to` may be `own`,
 * which has no buffer if this rank is not among the writers. */
void evcoll_fold(evcoll_operation_t *operation, const evcoll_slot_range_t *range, size_t offset,
                 evcoll_span_t to, evcoll_span_t own, evcoll_ranks_t writers);
/* The same for a whole range, with the result published for `readers`. */
void evcoll_fold_onward(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                        evcoll_ranks_t readers, evcoll_span_t own, evcoll_ranks_t writers);

/* A block whose length only its writer knows, in an open-ended operation of one segment that uses
 * the FIFOs. If it is longer than the range, that only says so, and the block follows. The
 * operation takes the pairs' ranges first and the spare positions last: those cost nothing unless
 * they are used, and leave the next operation the same slots. */
enum {
    EVCOLL_SPARE_POSITIONS = 1 << 20
};
void evcoll_hand_block(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                       const evcoll_span_t *from, int reader);
void evcoll_accept_block(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                         evcoll_span_t to, int writer);

/* Single copy, for operations of one segment on a node that allows it. The range carries the
 * address of a block for each rank; the offer lasts until all the node's ranks have taken what they
 * want. */
void evcoll_offer(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                  evcoll_span_t from);
void evcoll_take(evcoll_operation_t *operation, const evcoll_slot_range_t *range, size_t offset,
                 evcoll_span_t to, int writer);

/* Keeps this rank's place in a channel for stages that a later event will add. */
evcoll_stage_t *evcoll_hold(evcoll_operation_t *operation, evcoll_channel_t channel);
void evcoll_release(evcoll_stage_t *hold);

/* Whether stages can run as they are added: the operation is one segment on one node, and its
 * ranges have `bytes` at most, which is one chunk. */
bool evcoll_stages_fit(const evcoll_operation_t *operation, size_t bytes);
/* Such an operation calls this before it uses a later range than a channel's first, and then uses
 * no earlier one again. Other operations may. */
void evcoll_move_on_to(evcoll_operation_t *operation, const evcoll_slot_range_t *range);
/* The same on any number of nodes, for a rank that writes `ranges` of one channel in order, before
 * or while it reads others'. A direct reader frees nothing until it has finished, so several must
 * need no blocks, and no slot twice. */
bool evcoll_ranges_fit(const evcoll_operation_t *operation, size_t bytes, int ranges);
size_t evcoll_chunk_bytes(const evcoll_operation_t *operation);

/* Whether the ranges reserved so far, in all segments, are more than a FIFO holds. If they are not,
 * a writer can usually deposit them all and leave; but no algorithm may depend on that, since a
 * FIFO has room for only one chunk while the pool is empty. */
bool evcoll_outlasts_fifo(const evcoll_operation_t *operation, evcoll_channel_t channel);

/* For the context's extension: gives the operation its positions, and tells the other ranks how far
 * this one has read. */
void evcoll_lease_begin(evcoll_operation_t *operation);
void evcoll_leases_settle(evcoll_context_t *context);

#endif
