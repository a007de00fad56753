#include "coll_han/levels.h"

/* Where `rank` is in the list; 0 if it is not. */
static int place_in(evcoll_ranks_t list, int rank)
{
    for (int at = 0; at < list.count; at++) {
        if (list.ranks[at] == rank) {
            return at;
        }
    }
    return 0;
}

/* With the ranks in the order of their places, most of the binary tree's edges stay inside a cache.
 */
void evcoll_role_among(const evcoll_node_t *node, evcoll_ranks_t ranks, int leader,
                       evcoll_role_t *role)
{
    const int size = ranks.count;
    const int first = place_in(ranks, leader);
    const int position = (place_in(ranks, node->me) + size - first) % size;
    evcoll_links_t links = {.parent = -1};
    if (size > EVCOLL_WIDEST_FOLD) {
        evcoll_link_in_order(&links, position, size);
    } else if (position > 0) {
        links.parent = 0;
    } else {
        for (; links.count < size - 1; links.count++) {
            links.children[links.count] = links.count + 1;
        }
    }
    role->parent = links.parent < 0 ? EVCOLL_NO_PARENT : ranks.ranks[(first + links.parent) % size];
    role->audience = (evcoll_ranks_t){0};
    role->length = links.count > 0 ? 1 + links.count : 0;
    role->heads[0] = node->me;
    for (int i = 0; i < links.count; i++) {
        role->heads[1 + i] = ranks.ranks[(first + links.children[i]) % size];
    }
}

void evcoll_role_under(const evcoll_operation_t *operation, int leader, evcoll_channel_t channel,
                       evcoll_role_t *role)
{
    const evcoll_node_t *node = operation->context->node;
    if (!evcoll_is_bulk(operation)) {
        evcoll_find_role(evcoll_clusters_for(operation), leader, role);
    } else if (channel == EVCOLL_UP || !evcoll_uses_rings(operation)) {
        evcoll_role_among(node, evcoll_cluster_ranks(&node->by_place, 0), leader, role);
    } else {
        role->parent = node->me == leader ? EVCOLL_NO_PARENT : leader;
        role->audience = node->me == leader ? evcoll_all_ranks(node) : (evcoll_ranks_t){0};
        role->length = 0;
    }
}

void evcoll_team_role(const evcoll_operation_t *operation, const evcoll_split_t *split,
                      evcoll_channel_t channel, evcoll_role_t *role)
{
    const int leader = operation->context->node->me - split->team.me + split->team.root;
    evcoll_role_under(operation, leader, channel, role);
}

evcoll_span_t evcoll_tree_up(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                             const evcoll_role_t *role, const evcoll_span_t *to, evcoll_span_t from)
{
    const evcoll_ranks_t heads = {role->heads, role->length};
    const evcoll_ranks_t readers =
        role->audience.count > 0 ? role->audience : (evcoll_ranks_t){&role->parent, 1};
    if (role->parent == EVCOLL_NO_PARENT && role->length > 0) {
        const evcoll_span_t sum = to != NULL ? *to : evcoll_scratch(operation, from);
        evcoll_fold(operation, parcel, 0, sum, from, heads);
        return sum;
    }
    if (role->length > 0) {
        evcoll_fold_onward(operation, parcel, readers, from, heads);
    } else if (role->parent != EVCOLL_NO_PARENT) {
        evcoll_publish(operation, parcel, from, readers);
    }
    return from;
}

void evcoll_tree_down(evcoll_operation_t *operation, const evcoll_parcel_t *parcel,
                      const evcoll_role_t *role, evcoll_span_t data)
{
    const evcoll_ranks_t readers =
        role->audience.count > 0 ? role->audience : (evcoll_ranks_t){role->heads, role->length};
    if (role->parent == EVCOLL_NO_PARENT) {
        evcoll_publish(operation, parcel, data, readers);
    } else {
        evcoll_relay(operation, parcel, data, role->parent, readers);
    }
}

int evcoll_lanes(const evcoll_operation_t *operation)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const size_t senders = evcoll_parameter(operation, EVCOLL_SENDERS);
    if (senders <= 1 || (operation->call.order == EVCOLL_RANK_ORDER && !layout->contiguous)) {
        return 1;
    }
    return (int) evcoll_min(senders, (size_t) layout->least_per_node);
}

evcoll_parcel_t evcoll_reserve_lane(evcoll_operation_t *operation, int lanes)
{
    /* The last lane is a longest one. */
    const evcoll_span_t last = evcoll_part(operation, evcoll_output(operation), lanes - 1, lanes);
    return evcoll_reserve(operation, EVCOLL_DOWN, last.length);
}

void evcoll_lanes_up(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, int lanes,
                     evcoll_span_t to)
{
    const evcoll_node_t *node = operation->context->node;
    const evcoll_span_t from = evcoll_input(operation);
    evcoll_scatter(operation, parcel, from, lanes, NULL);
    if (node->me < lanes) {
        const evcoll_span_t own = evcoll_part(operation, from, node->me, lanes);
        evcoll_fold(operation, parcel, own.start, to, own, evcoll_all_ranks(node));
    }
}

void evcoll_lanes_down(evcoll_operation_t *operation, const evcoll_parcel_t *parcel, int lanes,
                       evcoll_span_t own, int reader)
{
    const evcoll_node_t *node = operation->context->node;
    const evcoll_span_t output = evcoll_output(operation);
    const bool to_all = reader == EVCOLL_ANYONE;
    if (node->me < lanes) {
        evcoll_publish(operation, parcel, own,
                       to_all ? evcoll_all_ranks(node) : (evcoll_ranks_t){&reader, 1});
    }
    for (int lane = 0; lane < lanes && (to_all || reader == node->me); lane++) {
        if (lane != node->me) {
            evcoll_fetch(operation, parcel, 0, evcoll_part(operation, output, lane, lanes), lane);
        }
    }
}

void evcoll_lanes_allreduce(evcoll_operation_t *operation, const evcoll_parcel_t *up,
                            const evcoll_parcel_t *down, int lanes)
{
    const int me = operation->context->node->me;
    const evcoll_span_t sum = evcoll_part(operation, evcoll_output(operation), me, lanes);
    evcoll_lanes_up(operation, up, lanes, sum);
    if (me < lanes) {
        const evcoll_group_t lane = evcoll_lane(operation, me);
        evcoll_allreduce(operation, operation->choice.algorithm->variant, &lane, sum, sum);
    }
    evcoll_lanes_down(operation, down, lanes, sum, EVCOLL_ANYONE);
    evcoll_keep_pace(operation);
}

bool evcoll_levels_fit(const evcoll_operation_t *operation)
{
    return evcoll_stages_fit(operation, 1, operation->call.bytes);
}

int evcoll_expected_lanes(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const size_t senders = evcoll_max(choice->parameter[EVCOLL_SENDERS], 1);
    return (int) evcoll_min(senders, (size_t) shape->ranks_per_node);
}

evcoll_stage_model_t evcoll_lane_model(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                                       const evcoll_machine_t *machine)
{
    evcoll_stage_model_t model =
        evcoll_stage_model(choice, shape, machine, EVCOLL_LINK_NETWORK, shape->nodes);
    model.sharers = evcoll_expected_lanes(choice, shape);
    model.bytes /= model.sharers;
    return model;
}

evcoll_cost_t evcoll_pull_cost(const evcoll_stage_model_t *model, double count, double bytes)
{
    const double chunk = (double) model->choice->parameter[EVCOLL_CHUNK_SIZE];
    const double chunks = chunk > 0 && bytes > chunk ? bytes / chunk : 1;
    return evcoll_hop_cost(model, count * chunks, bytes / chunks);
}

evcoll_cost_t evcoll_level_cost(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                                const evcoll_machine_t *machine, evcoll_channel_t channel,
                                int lanes)
{
    const int size = shape->ranks_per_node;
    evcoll_stage_model_t model =
        evcoll_stage_model(choice, shape, machine, EVCOLL_LINK_SHARED, size);
    model.combines &= channel == EVCOLL_UP;
    if (lanes > 1) {
        return evcoll_pull_cost(&model, channel == EVCOLL_UP || lanes == size ? size - 1 : lanes,
                                model.bytes / lanes);
    }
    const bool elected = choice->algorithm->tolerant && shape->collective != EVCOLL_ALLREDUCE;
    if (!elected && evcoll_is_bulk_for(shape->bytes, shape->order, shape->nodes, size)) {
        return channel == EVCOLL_UP ? evcoll_tree_cost(EVCOLL_BINARY, &model)
                                    : evcoll_pull_cost(&model, 1, model.bytes);
    }
    evcoll_cost_t cost = {0, 0};
    for (int heads = size; heads > 1; heads = (heads - 1) / EVCOLL_MOST_UNITS + 1) {
        const double units = (double) evcoll_min((size_t) heads, EVCOLL_MOST_UNITS);
        cost = channel == EVCOLL_UP
                   ? evcoll_cost_sum(cost, evcoll_pull_cost(&model, units - 1, model.bytes))
                   : evcoll_cost_overlap(cost, evcoll_pull_cost(&model, 1, model.bytes));
    }
    return cost;
}
