/* Choosing a node's tree by the order in which its ranks arrive. The call's root heads every
 * cluster that holds it. Without shared memory the tree is the fixed one. */
#ifndef EVCOLL_HAN_ELECTION_H
#define EVCOLL_HAN_ELECTION_H

#include "coll_han/stages.h"

/* `role` lasts as long as the steps. The function adds this rank's stages and then releases `hold`,
 * at once or at a later event. */
typedef void evcoll_elected_fn(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                               const evcoll_role_t *role, evcoll_stage_t *hold, void *state);

/* Reserves a parcel of one segment, and elects: for the down channel each cluster's first rank to
 * arrive, and for the up channel its last. Going up, a head is called back once all of its units
 * have arrived. */
void evcoll_elect(evcoll_operation_t *operation, evcoll_channel_t channel,
                  evcoll_elected_fn *elected, void *state);

#endif
