/* Steps between the ranks of one node, which are named by their index in it.
 *
 * All of the node's ranks reserve the same parcels in the same order while the operation is built.
 * Any of them may then write a parcel, each into its own ring, and others read it from there, a
 * chunk at a time. Without shared memory the same calls send and receive messages, so each reader
 * that a writer names must read what it is sent, and they must list a pair's parcels in the same
 * order. */
#ifndef EVCOLL_HAN_STAGES_H
#define EVCOLL_HAN_STAGES_H

#include "coll_han/node.h"
#include "core/engine/steps.h"

typedef struct {
    evcoll_channel_t channel;
    size_t first;   /* among the segment's positions */
    size_t chunk;   /* bytes per slot; 0 without shared memory */
    size_t payload; /* where in a slot they start */
} evcoll_parcel_t;

evcoll_parcel_t evcoll_reserve(evcoll_operation_t *operation, evcoll_channel_t channel,
                               size_t length);

/* `readers` may hold this rank and EVCOLL_NEXT_LEVEL, which are skipped. */
void evcoll_publish(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                    evcoll_span_t from, evcoll_ranks_t readers);
/* Publishes piece i of `from` for rank i, except this rank's own. The pieces are evcoll_part's or,
 * given `bounds`, the alltoall blocks from bounds[i] up to bounds[i + 1]. */
void evcoll_scatter(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                    evcoll_span_t from, int pieces, const int *bounds);
/* Reads the writer's parcel from `offset` on. */
void evcoll_fetch(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, size_t offset,
                  evcoll_span_t to, int writer);
/* Fetches a whole parcel and publishes it again. */
void evcoll_relay(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, evcoll_span_t to,
                  int writer, evcoll_ranks_t readers);
/* Combines two or more writers' parcels, from `offset` on, from left to right, with `own` in this
 * rank's place. After an EVCOLL_NEXT_LEVEL, the result so far takes that place. `to` may be `own`.
 */
void evcoll_fold(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, size_t offset,
                 evcoll_span_t to, evcoll_span_t own, evcoll_ranks_t writers);
/* The same for a whole parcel, with the result published for `readers`. */
void evcoll_fold_onward(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                        evcoll_ranks_t readers, evcoll_span_t own, evcoll_ranks_t writers);

/* Single copy, for operations of one segment on rings that allow it. The parcel carries an address;
 * the offer lasts until all the node's ranks have taken what they want. */
void evcoll_offer(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, evcoll_span_t from);
void evcoll_take(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, size_t offset,
                 evcoll_span_t to, int writer);

/* Keeps this rank's place in a channel for stages that a later event will add. */
evcoll_stage_t *evcoll_hold(evcoll_operation_t *operation, evcoll_channel_t channel);
void evcoll_release(evcoll_stage_t *hold);

/* Whether stages can run as they are added: the operation is one segment on one node, and that many
 * parcels, of `bytes` together, fit in a ring. */
bool evcoll_stages_fit(const evcoll_operation_t *operation, size_t parcels, size_t bytes);

/* Whether that many segments of the parcels reserved so far are more than a ring holds. */
bool evcoll_outlasts_ring(const evcoll_operation_t *operation, evcoll_channel_t channel,
                          size_t segments);

/* Tells the other ranks how far this one has read. */
void evcoll_stages_settle(evcoll_node_t *node);

#endif
