/* A node's stages along a tree. */
#include "coll_han/algorithms/levels.h"

/* Lists `ranks` from the leader outwards, so that every cluster's stay together. */
static void line_up(const evcoll_node_t *node, evcoll_ranks_t ranks, int leader)
{
    const evcoll_clusters_t *tree = &node->by_place;
    int count = 0;
    node->list[count++] = leader;
    for (const evcoll_cluster_t *inner = &tree->clusters[tree->leaf[leader]]; inner->parent >= 0;
         inner = &tree->clusters[inner->parent]) {
        for (int i = 0; i < ranks.count; i++) {
            if (evcoll_cluster_holds(tree, &tree->clusters[inner->parent], ranks.ranks[i]) &&
                !evcoll_cluster_holds(tree, inner, ranks.ranks[i])) {
                node->list[count++] = ranks.ranks[i];
            }
        }
    }
}

/* Where to cut the list from `first` up to `end` in two: at an outermost boundary, and of those at
 * the nearest to the middle. The boundary before `first` counts too. */
static int halve(const evcoll_node_t *node, int first, int end)
{
    int best = first;
    int outermost = EVCOLL_MOST_LEVELS;
    for (int at = first; at < end; at++) {
        const int depth =
            evcoll_common_cluster(&node->by_place, node->list[at - 1], node->list[at])->depth;
        if (depth < outermost || (depth == outermost && at + best < first + end)) {
            outermost = depth;
            best = at;
        }
    }
    return best;
}

/* The first rank of a stretch of the list heads it, and has the heads of the rest's two halves as
 * children. Only a cluster's first rank then has its parent outside it. The leader, which has other
 * work, has one child. */
void evcoll_role_among(const evcoll_node_t *node, evcoll_ranks_t ranks, int leader, int me,
                       evcoll_role_t *role)
{
    line_up(node, ranks, ranks.ranks[evcoll_seat(ranks, leader)]);
    const int *list = node->list;
    const int seat = evcoll_seat((evcoll_ranks_t){list, ranks.count}, me);
    role->parent = EVCOLL_NO_PARENT;
    role->audience = (evcoll_ranks_t){0};
    role->length = 0;
    if (ranks.count <= EVCOLL_WIDEST_FOLD && !node->by_place.apart) {
        role->parent = seat > 0 ? list[0] : EVCOLL_NO_PARENT;
        for (; seat == 0 && ranks.count > 1 && role->length < ranks.count; role->length++) {
            role->heads[role->length] = list[role->length];
        }
        return;
    }
    int head = 0;
    int middle = 1;
    int end = ranks.count;
    while (head != seat) {
        role->parent = list[head];
        end = seat < middle ? middle : end;
        head = seat < middle ? head + 1 : middle;
        middle = halve(node, head + 1, end);
    }
    if (head + 1 < end) {
        role->heads[role->length++] = me;
        role->heads[role->length++] = list[head + 1];
    }
    if (middle > head + 1) {
        role->heads[role->length++] = list[middle];
    }
}

void evcoll_role_in_chain(const evcoll_node_t *node, int leader, evcoll_role_t *role)
{
    line_up(node, evcoll_cluster_ranks(&node->by_place, 0), leader);
    const int seat = evcoll_seat((evcoll_ranks_t){node->list, node->size}, node->me);
    role->parent = seat > 0 ? node->list[seat - 1] : EVCOLL_NO_PARENT;
    role->audience = (evcoll_ranks_t){0};
    role->length = 0;
    if (seat + 1 < node->size) {
        role->heads[role->length++] = node->me;
        role->heads[role->length++] = node->list[seat + 1];
    }
}

void evcoll_role_under(const evcoll_operation_t *operation, int leader, evcoll_channel_t channel,
                       evcoll_role_t *role)
{
    const evcoll_node_t *node = evcoll_node(operation);
    const bool bulk = evcoll_is_bulk(operation);
    if (bulk && (channel == EVCOLL_UP || !evcoll_uses_fifos(operation))) {
        evcoll_role_among(node, evcoll_cluster_ranks(&node->by_place, 0), leader, node->me, role);
    } else if (bulk && !node->by_place.apart) {
        /* A head that passed the data on would copy it twice, and bring it no nearer to anybody. */
        role->parent = node->me == leader ? EVCOLL_NO_PARENT : leader;
        role->audience = node->me == leader ? evcoll_all_ranks(node) : (evcoll_ranks_t){0};
        role->length = 0;
    } else {
        evcoll_find_role(evcoll_clusters_for(operation), leader, role);
    }
}

void evcoll_team_role(const evcoll_operation_t *operation, const evcoll_split_t *split,
                      evcoll_channel_t channel, evcoll_role_t *role)
{
    const int leader = evcoll_node(operation)->me - split->team.me + split->team.root;
    evcoll_role_under(operation, leader, channel, role);
}

/* A fold begins once all of its writers are ready, and those of the outer clusters are the last. A
 * short call has nothing else to do meanwhile, so it takes the inner ones first. Returns this
 * rank's sum so far, and leaves the outermost level in `heads`. */
static evcoll_span_t fold_inner_levels(evcoll_operation_t *operation,
                                       const evcoll_slot_range_t *range, evcoll_ranks_t *heads,
                                       evcoll_span_t own)
{
    evcoll_span_t sum = {0};
    for (int at = 0; at < heads->count; at++) {
        if (heads->ranks[at] == EVCOLL_NEXT_LEVEL) {
            sum = sum.buffer != NULL ? sum : evcoll_scratch(operation, own);
            evcoll_fold(operation, range, 0, sum, own, (evcoll_ranks_t){heads->ranks, at});
            *heads = (evcoll_ranks_t){heads->ranks + at + 1, heads->count - at - 1};
            own = sum;
            at = 0;
        }
    }
    return own;
}

evcoll_span_t evcoll_tree_up(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                             const evcoll_role_t *role, const evcoll_span_t *to, evcoll_span_t from)
{
    evcoll_ranks_t heads = {role->heads, role->length};
    const evcoll_span_t own = operation->in_order && from.length > 0 && heads.count > 2
                                  ? fold_inner_levels(operation, range, &heads, from)
                                  : from;
    const evcoll_ranks_t readers =
        role->audience.count > 0 ? role->audience : (evcoll_ranks_t){&role->parent, 1};
    if (role->parent == EVCOLL_NO_PARENT && role->length > 0) {
        const evcoll_span_t sum = to != NULL ? *to : evcoll_scratch(operation, from);
        evcoll_fold(operation, range, 0, sum, own, heads);
        return sum;
    }
    if (role->length > 0) {
        evcoll_fold_onward(operation, range, readers, own, heads);
    } else if (role->parent != EVCOLL_NO_PARENT) {
        evcoll_publish(operation, range, from, readers);
    }
    return from;
}

void evcoll_tree_down(evcoll_operation_t *operation, const evcoll_slot_range_t *range,
                      const evcoll_role_t *role, evcoll_span_t data)
{
    const evcoll_ranks_t readers =
        role->audience.count > 0 ? role->audience : (evcoll_ranks_t){role->heads, role->length};
    if (role->parent == EVCOLL_NO_PARENT) {
        evcoll_publish(operation, range, data, readers);
    } else {
        evcoll_relay(operation, range, data, role->parent, readers);
    }
}

size_t evcoll_level_scratch(const evcoll_operation_t *operation, int spans)
{
    const int lanes = evcoll_lanes(operation);
    if (!evcoll_uses_fifos(operation) &&
        (lanes == 1 || evcoll_has_root(operation->call.collective))) {
        /* A head takes a segment from each of its units. */
        const evcoll_node_t *node = evcoll_node(operation);
        spans += (int) evcoll_min((size_t) node->size, EVCOLL_MOST_UNITS) * node->by_place.levels;
    }
    return evcoll_min(operation->window, operation->segments) *
           ((size_t) spans * operation->segment_bytes +
            (lanes > 1 ? evcoll_lanes_scratch(operation, lanes) : 0));
}

bool evcoll_levels_are_short(const evcoll_operation_t *operation)
{
    return evcoll_is_short(operation) &&
           (!evcoll_uses_fifos(operation) ||
            operation->call.bytes <= evcoll_chunk_bytes(operation)) &&
           (evcoll_parameter(operation, EVCOLL_SENDERS) <= 1 ||
            !evcoll_is_striped(operation, evcoll_lanes(operation)));
}

bool evcoll_all_blocks_fit(const evcoll_operation_t *operation)
{
    return evcoll_is_short(operation) && (!evcoll_uses_fifos(operation) ||
                                          evcoll_ranges_fit(operation, operation->total_bytes, 1));
}

bool evcoll_levels_fit(const evcoll_operation_t *operation)
{
    return evcoll_stages_fit(operation, operation->call.bytes);
}
