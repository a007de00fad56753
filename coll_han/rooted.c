/* evhan's bcast and reduce: a tree between the nodes, and shared memory inside them. While one
 * segment crosses the network, its neighbour spreads or gathers in the node.
 *
 * In the tolerant forms, a bcast's first rank to arrive on a node leads it, and late ones find
 * their data in its ring. A reduce's early ranks leave their share in their rings and go, and the
 * last one leads. The root links the leaders into trees as they report to it, and so round a late
 * node. */
#include "coll_han/algorithms.h"
#include "coll_han/election.h"
#include "coll_han/levels.h"
#include "coll_han/route.h"

static bool is_root(const evcoll_operation_t *operation)
{
    return operation->context->rank == operation->call.root;
}

/* Sends this rank's lane, if it has one, along that lane's tree. */
static void bcast_lane(evcoll_operation_t *operation, int lanes, evcoll_span_t data)
{
    const int me = operation->context->node->me;
    if (me < lanes) {
        const evcoll_group_t lane = evcoll_lane(operation, me);
        evcoll_tree_bcast(operation, evcoll_tree_of(&operation->choice), &lane,
                          evcoll_part(operation, data, me, lanes));
    }
}

static void build_bcast(evcoll_operation_t *operation)
{
    const evcoll_node_t *node = operation->context->node;
    const evcoll_span_t data = evcoll_output(operation);
    const bool crosses = operation->context->layout->nodes > 1;
    const int lanes = crosses ? evcoll_lanes(operation) : 1;
    const int root = evcoll_local_root(operation);

    if (lanes > 1 && root < 0) {
        bcast_lane(operation, lanes, data);
        evcoll_lanes_down(operation, lanes, data, evcoll_part(operation, data, node->me, lanes),
                          EVCOLL_ANYONE);
        return;
    }
    if (crosses && lanes == 1) {
        const evcoll_split_t split = evcoll_split(operation);
        evcoll_tree_bcast(operation, evcoll_tree_of(&operation->choice), &split.leaders, data);
    }
    const evcoll_parcel_t parcel = evcoll_reserve(operation, EVCOLL_DOWN, data.length);
    evcoll_role_t role;
    evcoll_role_under(operation, root >= 0 ? root : 0, EVCOLL_DOWN, &role);
    evcoll_tree_down(operation, &parcel, &role, data);
    if (lanes > 1) {
        bcast_lane(operation, lanes, data);
    }
}

static void reduce_in_lanes(evcoll_operation_t *operation, int lanes)
{
    const int me = operation->context->node->me;
    const int root = evcoll_local_root(operation);
    const evcoll_span_t output = evcoll_output(operation);

    evcoll_span_t sum = evcoll_part(operation, output, me, lanes);
    if (me < lanes && !is_root(operation)) {
        sum = evcoll_scratch(operation, sum);
    }
    evcoll_lanes_up(operation, lanes, sum, evcoll_input(operation));
    if (me < lanes) {
        const evcoll_group_t lane = evcoll_lane(operation, me);
        evcoll_tree_reduce(operation, evcoll_tree_of(&operation->choice), &lane, sum, sum);
    }
    if (root >= 0) {
        evcoll_lanes_down(operation, lanes, output, sum, root);
    }
}

static void build_reduce(evcoll_operation_t *operation)
{
    const int lanes = evcoll_lanes(operation);
    if (lanes > 1) {
        reduce_in_lanes(operation, lanes);
        return;
    }
    const evcoll_span_t output = evcoll_output(operation);
    const evcoll_parcel_t parcel = evcoll_reserve(operation, EVCOLL_UP, output.length);
    evcoll_role_t role;
    if (operation->context->layout->nodes == 1) {
        evcoll_find_role(evcoll_clusters_for(operation), operation->call.root, &role);
        evcoll_tree_up(operation, &parcel, &role, &output, evcoll_input(operation));
        return;
    }
    const evcoll_split_t split = evcoll_split(operation);
    evcoll_team_role(operation, &split, EVCOLL_UP, &role);
    const evcoll_span_t sum = evcoll_tree_up(
        operation, &parcel, &role, is_root(operation) ? &output : NULL, evcoll_input(operation));
    evcoll_tree_reduce(operation, evcoll_tree_of(&operation->choice), &split.leaders, output, sum);
}

/* A leader's node stage, which waits to be added with its network stage. */
typedef struct {
    const evcoll_parcel_t *parcel;
    const evcoll_role_t *role;
    evcoll_stage_t *hold;
    evcoll_span_t sum;
} duty_t;

static void do_node_stage(evcoll_operation_t *operation, duty_t *duty)
{
    const evcoll_span_t output = evcoll_output(operation);
    if (operation->call.collective == EVCOLL_BCAST) {
        evcoll_tree_down(operation, duty->parcel, duty->role, output);
    } else {
        duty->sum = evcoll_tree_up(operation, duty->parcel, duty->role,
                                   is_root(operation) ? &output : NULL, duty->sum);
    }
    evcoll_release(duty->hold);
}

static void join_bcast(evcoll_operation_t *operation, const evcoll_group_t *group, void *duty)
{
    evcoll_tree_bcast(operation, evcoll_tree_of(&operation->choice), group,
                      evcoll_output(operation));
    if (!is_root(operation)) {
        do_node_stage(operation, duty);
    }
}

static void join_reduce(evcoll_operation_t *operation, const evcoll_group_t *group, void *state)
{
    duty_t *duty = state;
    if (!is_root(operation)) {
        do_node_stage(operation, duty);
    }
    evcoll_tree_reduce(operation, evcoll_tree_of(&operation->choice), group,
                       evcoll_output(operation), duty->sum);
    duty->sum = evcoll_output(operation);
}

static evcoll_channel_t channel_of(evcoll_collective_t collective)
{
    return collective == EVCOLL_BCAST ? EVCOLL_DOWN : EVCOLL_UP;
}

static void route(evcoll_operation_t *operation, duty_t *duty)
{
    if (operation->context->layout->nodes > 1) {
        evcoll_route(operation,
                     operation->call.collective == EVCOLL_BCAST ? join_bcast : join_reduce, duty);
    }
}

/* Where the order is free, the root serves other nodes without waiting for its own. */
static bool routes_at_once(const evcoll_operation_t *operation)
{
    return is_root(operation) && operation->call.order == EVCOLL_ANY_ORDER;
}

static void take_office(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                        const evcoll_role_t *role, evcoll_stage_t *hold, void *state)
{
    duty_t *duty = state;
    duty->parcel = parcel;
    duty->role = role;
    duty->hold = hold;
    const bool leads = role->parent == EVCOLL_NO_PARENT;
    if (!leads || is_root(operation)) {
        do_node_stage(operation, duty);
    }
    if (leads && !routes_at_once(operation)) {
        route(operation, duty);
    }
}

static void build_tolerant(evcoll_operation_t *operation)
{
    duty_t *duty = evcoll_allocate(operation, sizeof *duty);
    if (duty == NULL) {
        return;
    }
    duty->sum = evcoll_input(operation);
    evcoll_elect(operation, channel_of(operation->call.collective), take_office, duty);
    if (routes_at_once(operation)) {
        route(operation, duty);
    }
}

static size_t segment(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    return evcoll_tree_segment(choice, shape) * (size_t) evcoll_expected_lanes(choice, shape);
}

static double cost(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                   const evcoll_machine_t *machine)
{
    const evcoll_stage_model_t lane = evcoll_lane_model(choice, shape, machine);
    evcoll_cost_t network = evcoll_tree_cost(evcoll_tree_of(choice), &lane);
    if (choice->algorithm->tolerant) {
        network.first += 2 * evcoll_hop_cost(&lane, shape->nodes - 1, sizeof(int)).first;
    }
    const evcoll_cost_t node =
        evcoll_level_cost(choice, shape, machine, channel_of(shape->collective), lane.sharers);
    return evcoll_pipeline_seconds(choice, shape, evcoll_cost_overlap(network, node));
}

#define ALONG(tree)                                                                                \
    .component = EVCOLL_HAN, .segment = segment, .cost = cost, .variant = &evcoll_trees[tree]
#define BCAST(tree)                                                                                \
    .collective = EVCOLL_BCAST, .build = build_bcast, .direct = evcoll_levels_fit, ALONG(tree)
#define REDUCE(tree)                                                                               \
    .collective = EVCOLL_REDUCE, .build = build_reduce, .direct = evcoll_levels_fit, ALONG(tree)
#define TOLERANT(tree) .tolerant = true, .build = build_tolerant, EVCOLL_ROUTED_LIMITS, ALONG(tree)
#define TOLERANT_RANGES EVCOLL_PIPELINE_RANGES, EVCOLL_CHUNK_RANGE, EVCOLL_PATIENCE_RANGE

const evcoll_algorithm_t evcoll_han_bcast_knomial = {
    .name = "knomial",
    .summary = "a k-nomial tree of nodes, then shared memory: for small messages, or one node",
    .range = {EVCOLL_LEVEL_RANGES, EVCOLL_RADIX_RANGE},
    BCAST(EVCOLL_KNOMIAL),
};

const evcoll_algorithm_t evcoll_han_bcast_chain = {
    .name = "chain",
    .summary = "a chain of nodes, then shared memory: the link's full rate, for few nodes",
    .range = {EVCOLL_LEVEL_RANGES},
    BCAST(EVCOLL_CHAIN),
};

const evcoll_algorithm_t evcoll_han_bcast_double_tree = {
    .name = "double_tree",
    .summary = "two binary trees of nodes, then shared memory: the full rate on many nodes",
    .range = {EVCOLL_LEVEL_RANGES},
    BCAST(EVCOLL_DOUBLE_TREE),
};

const evcoll_algorithm_t evcoll_han_bcast_tolerant_chain = {
    .name = "tolerant_chain",
    .summary = "a chain of the first ranks to arrive on each node, routed round late nodes",
    .collective = EVCOLL_BCAST,
    .range = {TOLERANT_RANGES},
    TOLERANT(EVCOLL_CHAIN),
};

const evcoll_algorithm_t evcoll_han_bcast_tolerant_double_tree = {
    .name = "tolerant_double_tree",
    .summary = "two binary trees of the first ranks to arrive, routed round late nodes",
    .collective = EVCOLL_BCAST,
    .range = {TOLERANT_RANGES},
    TOLERANT(EVCOLL_DOUBLE_TREE),
};

const evcoll_algorithm_t evcoll_han_reduce_knomial = {
    .name = "knomial",
    .summary = "shared memory, then a k-nomial tree of nodes: for small messages, or one node",
    .range = {EVCOLL_LEVEL_RANGES, EVCOLL_RADIX_RANGE},
    REDUCE(EVCOLL_KNOMIAL),
};

const evcoll_algorithm_t evcoll_han_reduce_chain = {
    .name = "chain",
    .summary = "shared memory, then a chain of nodes: the link's full rate, for few nodes",
    .range = {EVCOLL_LEVEL_RANGES},
    REDUCE(EVCOLL_CHAIN),
};

const evcoll_algorithm_t evcoll_han_reduce_double_tree = {
    .name = "double_tree",
    .summary = "shared memory, then two binary trees of nodes: the full rate on many nodes",
    .range = {EVCOLL_LEVEL_RANGES},
    .commutative_only = true,
    REDUCE(EVCOLL_DOUBLE_TREE),
};

const evcoll_algorithm_t evcoll_han_reduce_tolerant_chain = {
    .name = "tolerant_chain",
    .summary = "early ranks deposit and leave; a chain of each node's last rank",
    .collective = EVCOLL_REDUCE,
    .range = {TOLERANT_RANGES},
    .commutative_only = true,
    TOLERANT(EVCOLL_CHAIN),
};

const evcoll_algorithm_t evcoll_han_reduce_tolerant_double_tree = {
    .name = "tolerant_double_tree",
    .summary = "early ranks deposit and leave; two binary trees of each node's last rank",
    .collective = EVCOLL_REDUCE,
    .range = {TOLERANT_RANGES},
    .commutative_only = true,
    TOLERANT(EVCOLL_DOUBLE_TREE),
};
