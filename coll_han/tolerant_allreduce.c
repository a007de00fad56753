/* Allreduce round late ranks. Nobody can leave before the last one comes, so the aim is to leave
 * little for then.
 *
 * The node calls the roll. If some ranks are absent, those that are present reduce among themselves
 * meanwhile, and the leader is left to add up two sums. Between the nodes, coll_adapt/straggler.c
 * does the same for a late node. */
#include "coll_han/levels.h"
#include "coll_han/roll.h"
#include "coll_han/tolerant.h"

typedef struct {
    evcoll_parcel_t up;
    evcoll_parcel_t down;
    evcoll_stage_t *hold; /* of the down channel, while the nodes vote */
} plan_t;

static evcoll_span_t gather(evcoll_operation_t *operation, const plan_t *plan,
                            const evcoll_roll_t *roll)
{
    const evcoll_node_t *node = operation->context->node;
    const evcoll_span_t output = evcoll_output(operation);
    const int leader = 0;
    evcoll_role_t role;
    if (roll->absent.count == 0) {
        evcoll_role_under(operation, leader, EVCOLL_UP, &role);
        return evcoll_tree_up(operation, &plan->up, &role, &output, evcoll_input(operation));
    }
    evcoll_role_among(node, evcoll_side_of(roll, node->me), leader, &role);
    if (role.parent == EVCOLL_NO_PARENT && node->me != leader) {
        role.parent = leader;
    }
    const evcoll_span_t sum =
        evcoll_tree_up(operation, &plan->up, &role, &output, evcoll_input(operation));
    if (node->me == leader) {
        const evcoll_ranks_t others = evcoll_is_absent(roll, leader) ? roll->present : roll->absent;
        const int sides[] = {leader, others.ranks[0]};
        evcoll_fold(operation, &plan->up, 0, output, sum, (evcoll_ranks_t){sides, 2});
    }
    return output;
}

static void descend(evcoll_operation_t *operation, void *state)
{
    const plan_t *plan = state;
    evcoll_role_t role;
    evcoll_role_under(operation, 0, EVCOLL_DOWN, &role);
    evcoll_tree_down(operation, &plan->down, &role, evcoll_output(operation));
    evcoll_release(plan->hold);
}

static void follow_roll(evcoll_operation_t *operation, const evcoll_roll_t *roll, void *state)
{
    plan_t *plan = state;
    const evcoll_span_t output = evcoll_output(operation);
    const int lanes = evcoll_lanes(operation);
    if (lanes > 1 && roll->absent.count == 0) {
        evcoll_lanes_allreduce(operation, &plan->up, &plan->down, lanes);
        return;
    }
    const evcoll_span_t sum = gather(operation, plan, roll);
    const evcoll_group_t leaders = evcoll_lane(operation, 0);
    if (leaders.me >= 0) {
        evcoll_copy(operation, output, sum);
    }
    plan->hold = evcoll_hold(operation, EVCOLL_DOWN);
    evcoll_straggler_allreduce(operation, &leaders, output, descend, plan);
}

static bool calls_roll(const evcoll_operation_t *operation, int lanes)
{
    /* One rank has nobody to reduce with while it waits for the other, and a few ranks' fold hides
     * behind the network. */
    const evcoll_context_t *context = operation->context;
    if (context->node->size <= (context->layout->nodes == 1 ? 2 : EVCOLL_WIDEST_FOLD)) {
        return false;
    }
    /* The present get ahead by a ring at most, and the rest of a message would go slower without
     * its lanes. The leader's two folds take turns by segment, so a ring must at least hold one. */
    return !evcoll_outlasts_ring(operation, EVCOLL_UP, lanes > 1 ? operation->segments : 1);
}

void evcoll_build_tolerant_allreduce(evcoll_operation_t *operation)
{
    const evcoll_node_t *node = operation->context->node;
    plan_t *plan = evcoll_allocate(operation, sizeof *plan);
    if (plan == NULL) {
        return;
    }
    plan->up = evcoll_reserve(operation, EVCOLL_UP, operation->segment_bytes);
    const int lanes = evcoll_lanes(operation);
    const bool with_roll = calls_roll(operation, lanes);
    plan->down = evcoll_reserve_lane(operation, with_roll ? 1 : lanes);
    if (with_roll) {
        evcoll_call_roll(operation, follow_roll, plan);
    } else {
        follow_roll(operation, &(evcoll_roll_t){.present = evcoll_all_ranks(node)}, plan);
    }
}

size_t evcoll_tolerant_allreduce_scratch(const evcoll_operation_t *operation)
{
    return evcoll_level_scratch(operation, operation->context->layout->nodes > 1 ? 1 : 0);
}
