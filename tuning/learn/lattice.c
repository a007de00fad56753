/* The lines of each axis are the proposal's two edges, the values that were trained on, and enough
 * others that it has a middle and no wide gap. */
#include "tuning/learn/lattice.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "tuning/learn/row.h"
#include "tuning/model/array.h"

enum {
    NODE_AXIS, /* for coll_tuned, ranks */
    FULLNESS_AXIS,
    ORDER_AXIS,
    MODE_AXIS, /* blocking, and nonblocking, which stands for persistent too */
    AXES,
    MOST_LINES = 12,
    WIDEST_STEP = 3,       /* as a factor between two lines */
    NARROWEST_CARRIED = 4, /* as a factor between the sizes at its edges */
    FARTHEST_CARRIED = 4,  /* as a multiple of the measured nodes */
};

typedef struct {
    size_t values[MOST_LINES]; /* they ascend */
    size_t count;
} lattice_axis_t;

typedef struct {
    bool empty; /* no call has such a shape, so it stands in no box's way */
    evcoll_spans_t spans;
} lattice_crossing_t;

typedef struct {
    const evcoll_measurements_t *measured;
    const evcoll_proposal_t *proposal;
    bool tuned; /* for coll_tuned */
    double noise;
    lattice_axis_t axes[AXES];
    /* With nodes above 0, the lattice has one line of nodes, and is carried to that many. */
    int carried_nodes;
    const evcoll_machine_t *machine;
    evcoll_open_claims_t *open; /* may be NULL */
    lattice_crossing_t crossings[MOST_LINES][MOST_LINES][2][2];
} lattice_t;

typedef struct {
    size_t first[AXES];
    size_t last[AXES];
} lattice_box_t;

static void add_line(lattice_axis_t *axis, size_t value, evcoll_interval_t range)
{
    size_t at = 0;
    while (at < axis->count && axis->values[at] < value) {
        at++;
    }
    if (value >= range.least && value <= range.most && axis->count < MOST_LINES &&
        (at == axis->count || axis->values[at] != value)) {
        memmove(&axis->values[at + 1], &axis->values[at], (axis->count++ - at) * sizeof value);
        axis->values[at] = value;
    }
}

/* For coll_tuned: a trained group of so many ranks, or else the smallest that has as many and fills
 * its nodes in turn. */
static evcoll_shape_t group_of_ranks(const evcoll_measurements_t *measured, size_t ranks)
{
    for (size_t i = 0; i < measured->point_count; i++) {
        if ((size_t) measured->points[i]->shape.ranks == ranks) {
            return measured->points[i]->shape;
        }
    }
    const evcoll_site_t *site = &measured->conditions.site;
    evcoll_shape_t group = evcoll_site_group(site, 1, (int) ranks);
    while ((size_t) group.ranks < ranks && group.nodes < site->nodes) {
        group = evcoll_site_group(site, group.nodes + 1, INT_MAX);
    }
    return group;
}

static lattice_axis_t lines_for(const lattice_t *lattice, evcoll_key_t key)
{
    const evcoll_measurements_t *measured = lattice->measured;
    const evcoll_rule_t *rule = &lattice->proposal->rule;
    const evcoll_interval_t range = rule->match[key];
    lattice_axis_t axis = {0};
    add_line(&axis, range.least, range);
    add_line(&axis, range.most, range);
    /* One node has no network, and one rank per node no shared memory: two are another world. */
    add_line(&axis, 2, range);
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        if (point->shape.collective == rule->collective && point->purpose == EVCOLL_FOR_TRAINING) {
            add_line(&axis, evcoll_attribute(&point->shape, (int) key), range);
        }
    }
    for (size_t i = axis.count; i-- > 1;) {
        const size_t low = axis.values[i - 1], high = axis.values[i];
        if (axis.count == 2 || high > WIDEST_STEP * low) {
            add_line(&axis, (size_t) round(sqrt((double) low * (double) high)), range);
        }
    }
    lattice_axis_t measurable = {0};
    for (size_t i = 0; i < axis.count && lattice->tuned; i++) {
        add_line(&measurable, (size_t) group_of_ranks(measured, axis.values[i]).ranks, range);
    }
    return lattice->tuned ? measurable : axis;
}

static size_t seniority(const evcoll_measurements_t *measured, const evcoll_shape_t *group)
{
    size_t i = 0;
    while (i < measured->point_count && (measured->points[i]->purpose != EVCOLL_FOR_TRAINING ||
                                         !evcoll_same_group(&measured->points[i]->shape, group))) {
        i++;
    }
    return i;
}

static void add_row(const lattice_t *lattice, evcoll_spans_t *spans,
                    const evcoll_lead_claim_t *claim, evcoll_interval_t sizes)
{
    evcoll_confirmation_row_t row = {.measured = lattice->measured,
                                     .claim = *claim,
                                     .sizes = sizes,
                                     .anchor = lattice->proposal->anchor,
                                     .noise = lattice->noise};
    evcoll_place_posts(&row);
    if (lattice->carried_nodes > 0) {
        evcoll_carry_row(&row, lattice->machine, lattice->carried_nodes);
    }
    evcoll_add_spans(spans, &row);
    /* Where one rule has to serve all sizes, one loss settles it. */
    bool hopeless = false;
    for (size_t i = 0; i < row.count && sizes.most == SIZE_MAX; i++) {
        hopeless |= row.posts[i].verdict.state == EVCOLL_LOST;
    }
    for (size_t i = 0; i < row.count && lattice->open != NULL && !hopeless; i++) {
        evcoll_open_claim_t open = {*claim, row.posts[i].verdict, lattice->noise,
                                    lattice->proposal->gain,
                                    seniority(lattice->measured, &claim->shape)};
        open.claim.shape.bytes = row.posts[i].bytes;
        if (open.verdict.state == EVCOLL_OPEN ||
            (open.verdict.state == EVCOLL_WON && open.verdict.sittings > 0)) {
            EVCOLL_APPEND(lattice->open->items, lattice->open->count, open);
        }
    }
    free(row.posts);
}

/* Fills in both modes. The nonblocking form is compared only where the blocking one has won. */
static void judge_series(lattice_t *lattice, size_t node, size_t fullness, size_t order)
{
    const evcoll_rule_t *rule = &lattice->proposal->rule;
    const size_t across = lattice->axes[NODE_AXIS].values[node];
    const int per_node = (int) lattice->axes[FULLNESS_AXIS].values[fullness];
    evcoll_lead_claim_t claim = {
        lattice->tuned
            ? group_of_ranks(lattice->measured, across)
            : evcoll_site_group(&lattice->measured->conditions.site, (int) across, per_node),
        EVCOLL_BLOCKING, rule->choice};
    claim.shape.collective = rule->collective;
    claim.shape.order = (evcoll_order_t) lattice->axes[ORDER_AXIS].values[order];
    lattice_crossing_t *modes = lattice->crossings[node][fullness][order];
    modes[0].empty = modes[1].empty = across == 1 && per_node == 1;
    if (claim.shape.ranks < 2 || (!lattice->tuned && claim.shape.ranks_per_node != per_node)) {
        return;
    }
    add_row(lattice, &modes[0].spans, &claim, rule->match[EVCOLL_KEY_BYTES]);
    claim.mode = EVCOLL_NONBLOCKING;
    for (size_t i = 0; i < modes[0].spans.count && lattice->axes[MODE_AXIS].count > 1; i++) {
        add_row(lattice, &modes[1].spans, &claim, modes[0].spans.items[i].sizes);
    }
}

static lattice_t *create(const evcoll_measurements_t *measured, const evcoll_proposal_t *proposal)
{
    const evcoll_rule_t *rule = &proposal->rule;
    lattice_t *lattice = evcoll_array_create(1, sizeof *lattice);
    lattice->measured = measured;
    lattice->proposal = proposal;
    lattice->tuned = measured->conditions.target == EVCOLL_TARGET_TUNED;
    lattice->noise = evcoll_typical_noise(measured, 1U << rule->collective);
    lattice_axis_t *axes = lattice->axes;
    axes[NODE_AXIS] = lines_for(lattice, lattice->tuned ? EVCOLL_KEY_RANKS : EVCOLL_KEY_NODES);
    axes[FULLNESS_AXIS] = lattice->tuned ? (lattice_axis_t){.count = 1}
                                         : lines_for(lattice, EVCOLL_KEY_RANKS_PER_NODE);
    const unsigned orders = !evcoll_reduces(rule->collective) ? 1U << EVCOLL_ANY_ORDER
                            : lattice->tuned                  ? 1U << EVCOLL_FIXED_ORDER
                                                              : rule->orders;
    for (evcoll_order_t order = 0; order < EVCOLL_RANK_ORDER; order++) {
        if (orders & 1U << order) {
            axes[ORDER_AXIS].values[axes[ORDER_AXIS].count++] = order;
        }
    }
    /* Stock's nonblocking calls are other code, which has not been checked for datatypes. */
    axes[MODE_AXIS].count = lattice->tuned || rule->choice.algorithm == NULL ? 1 : 2;
    return lattice;
}

static void judge(lattice_t *lattice)
{
    for (size_t node = 0; node < lattice->axes[NODE_AXIS].count; node++) {
        for (size_t fullness = 0; fullness < lattice->axes[FULLNESS_AXIS].count; fullness++) {
            for (size_t order = 0; order < lattice->axes[ORDER_AXIS].count; order++) {
                judge_series(lattice, node, fullness, order);
            }
        }
    }
}

/* Steps through the box like an odometer; false once it is back at the start. */
static bool advance(size_t at[AXES], const lattice_box_t *box)
{
    for (int axis = AXES; axis-- > 0;) {
        if (at[axis]++ < box->last[axis]) {
            return true;
        }
        at[axis] = box->first[axis];
    }
    return false;
}

static void destroy(lattice_t *lattice)
{
    const lattice_box_t all = {.last = {MOST_LINES - 1, MOST_LINES - 1, 1, 1}};
    size_t at[AXES] = {0};
    do {
        free(lattice->crossings[at[0]][at[1]][at[2]][at[3]].spans.items);
    } while (advance(at, &all));
    free(lattice);
}

/* The sizes that all the box's rows have won. */
static evcoll_spans_t common_spans(const lattice_t *lattice, const lattice_box_t *box)
{
    evcoll_spans_t common = {0};
    EVCOLL_APPEND(common.items, common.count, ((evcoll_won_span_t){{0, SIZE_MAX}, false}));
    size_t at[AXES];
    memcpy(at, box->first, sizeof at);
    do {
        const lattice_crossing_t *crossing = &lattice->crossings[at[0]][at[1]][at[2]][at[3]];
        if (crossing->empty) {
            continue;
        }
        evcoll_spans_t left = {0};
        for (size_t i = 0; i < common.count; i++) {
            for (size_t j = 0; j < crossing->spans.count; j++) {
                const evcoll_won_span_t *span = &crossing->spans.items[j];
                const evcoll_won_span_t both = {evcoll_overlap(common.items[i].sizes, span->sizes),
                                                common.items[i].won || span->won};
                if (both.sizes.least <= both.sizes.most) {
                    EVCOLL_APPEND(left.items, left.count, both);
                }
            }
        }
        free(common.items);
        common = left;
    } while (common.count > 0 && advance(at, box));
    return common;
}

static evcoll_interval_t extent(const lattice_t *lattice, const lattice_box_t *box, int axis)
{
    const size_t *values = lattice->axes[axis].values;
    return (evcoll_interval_t){values[box->first[axis]], values[box->last[axis]]};
}

static evcoll_rule_t rule_for(const lattice_t *lattice, const lattice_box_t *box)
{
    evcoll_rule_t rule = lattice->proposal->rule;
    const unsigned blocking = 1U << EVCOLL_BLOCKING;
    rule.modes = box->last[MODE_AXIS] == 0 ? blocking : rule.modes;
    if (lattice->tuned) {
        rule.match[EVCOLL_KEY_RANKS] = extent(lattice, box, NODE_AXIS);
        return rule;
    }
    rule.match[EVCOLL_KEY_NODES] = extent(lattice, box, NODE_AXIS);
    rule.match[EVCOLL_KEY_RANKS_PER_NODE] = extent(lattice, box, FULLNESS_AXIS);
    if (lattice->carried_nodes > 0) {
        rule.predicted = true;
        rule.match[EVCOLL_KEY_NODES].least++;
        rule.match[EVCOLL_KEY_NODES].most = (size_t) lattice->carried_nodes;
    }
    if (evcoll_reduces(rule.collective)) {
        const evcoll_interval_t orders = extent(lattice, box, ORDER_AXIS);
        rule.orders = (2U << orders.most) - (1U << orders.least);
    }
    return rule;
}

/* Keeps only the rules that no other contains. */
static void add_if_maximal(evcoll_rules_t *rules, const evcoll_rule_t *rule)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (evcoll_rule_contains(&rules->items[i], rule)) {
            return;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < rules->count; i++) {
        rules->items[kept] = rules->items[i];
        kept += !evcoll_rule_contains(rule, &rules->items[i]);
    }
    rules->count = kept;
    EVCOLL_APPEND(rules->items, rules->count, *rule);
}

/* Tries every box, choosing its ends on the axes from `axis` on. A box always has the blocking
 * form. */
static void add_boxes(evcoll_rules_t *rules, const lattice_t *lattice, lattice_box_t box, int axis)
{
    if (axis < AXES) {
        const size_t count = lattice->axes[axis].count;
        for (box.first[axis] = 0; box.first[axis] < (axis == MODE_AXIS ? 1 : count);
             box.first[axis]++) {
            for (box.last[axis] = count; box.last[axis]-- > box.first[axis];) {
                add_boxes(rules, lattice, box, axis + 1);
            }
        }
        return;
    }
    if (lattice->crossings[box.last[NODE_AXIS]][box.last[FULLNESS_AXIS]][0][0].empty) {
        return;
    }
    const evcoll_spans_t spans = common_spans(lattice, &box);
    evcoll_rule_t rule = rule_for(lattice, &box);
    for (size_t i = 0; i < spans.count; i++) {
        rule.match[EVCOLL_KEY_BYTES] = spans.items[i].sizes;
        /* A sliver of sizes is more likely the model's luck than its knowledge. */
        const evcoll_interval_t sizes = spans.items[i].sizes;
        const bool sliver = rule.predicted && evcoll_has_data(rule.collective) &&
                            sizes.most / NARROWEST_CARRIED <
                                (sizes.least > EVCOLL_TINY_SIZE ? sizes.least : EVCOLL_TINY_SIZE);
        if (spans.items[i].won && !sliver) {
            add_if_maximal(rules, &rule);
        }
    }
    free(spans.items);
}

static void add_rules(evcoll_rules_t *rules, lattice_t *lattice)
{
    judge(lattice);
    add_boxes(rules, lattice, (lattice_box_t){0}, 0);
    destroy(lattice);
}

evcoll_rules_t evcoll_confirmed_rules(const evcoll_measurements_t *measured,
                                      const evcoll_proposal_t *proposal)
{
    evcoll_rules_t rules = {0};
    add_rules(&rules, create(measured, proposal));
    const int nodes = measured->conditions.site.nodes;
    if (rules.count == 0 || !measured->probed ||
        proposal->rule.match[EVCOLL_KEY_NODES].most != (size_t) nodes) {
        return rules;
    }
    const evcoll_model_t model = evcoll_fit_model(&measured->probe);
    for (int factor = FARTHEST_CARRIED; factor > 1; factor /= 2) {
        lattice_t *lattice = create(measured, proposal);
        lattice->axes[NODE_AXIS] = (lattice_axis_t){{(size_t) nodes}, 1};
        lattice->carried_nodes = factor * nodes;
        lattice->machine = &model.machine;
        add_rules(&rules, lattice);
    }
    return rules;
}

void evcoll_add_open_claims(evcoll_open_claims_t *open, const evcoll_measurements_t *measured,
                            const evcoll_proposal_t *proposal)
{
    lattice_t *lattice = create(measured, proposal);
    lattice->open = open;
    judge(lattice);
    destroy(lattice);
}
