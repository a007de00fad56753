/* Learns the trees, places their thresholds, and lists their leaves. */
#include "tuning/learn/propose.h"

#include <math.h>

#include "tuning/model/array.h"

/* The value that is nearest to the threshold on one side of a node, and how much the other side's
 * label loses there on average, or NAN if that is not known. */
static double edge_loss(const evcoll_examples_t *examples, const evcoll_decision_tree_t *node,
                        bool high, size_t *nearest)
{
    const double least_loss = 0.005;
    const evcoll_decision_tree_t *side = high ? node->high : node->low;
    double loss = 0, count = 0;
    for (const evcoll_example_row_t *row = side->rows; row < side->rows + side->count; row++) {
        const size_t value = evcoll_attribute(&row->shape, node->attribute);
        if (row == side->rows || (high ? value < *nearest : value > *nearest)) {
            *nearest = value;
            loss = count = 0;
        }
        double times[2] = {NAN, NAN};
        for (int i = 0; i < 2 && row->point != NULL; i++) {
            const size_t label = evcoll_tree_label(i == 0 ? node->low : node->high, &row->shape);
            const evcoll_choice_t *choice = evcoll_label_choice(examples, label, row->point);
            const evcoll_entry_t *entry = evcoll_point_entry(row->point, choice);
            times[i] = entry != NULL ? entry->log_time : NAN;
        }
        if (value == *nearest && !isnan(times[0] + times[1])) {
            loss += times[!high] - times[high];
            count++;
        }
    }
    return count > 0 ? fmax(loss / count, least_loss) : NAN;
}

/* Moves each threshold to where the two sides' times cross, if they change steadily between the
 * nearest values. One on bytes is rounded to an eighth of a power of two. */
static void place_thresholds(const evcoll_examples_t *examples, evcoll_decision_tree_t *node)
{
    if (node->low == NULL) {
        return;
    }
    if (node->attribute != EVCOLL_ORDER_ATTRIBUTE) {
        size_t low = 0, high = 0;
        const double low_loss = edge_loss(examples, node, false, &low);
        const double share = low_loss / (low_loss + edge_loss(examples, node, true, &high));
        const double least = fmax((double) low, 1);
        const double crossing = least * pow((double) high / least, isnan(share) ? 0.5 : share);
        const double grain = exp2(fmax(floor(log2(crossing)) - 3, 0));
        const size_t rounded = node->attribute == EVCOLL_KEY_BYTES
                                   ? (size_t) (round(crossing / grain) * grain)
                                   : (size_t) crossing;
        node->threshold = rounded < low ? low : rounded < high ? rounded : high - 1;
    }
    place_thresholds(examples, node->low);
    place_thresholds(examples, node->high);
}

/* A rule for the tuned range, in the keys that bound it. */
static evcoll_rule_t outline(const evcoll_examples_t *examples, evcoll_collective_t collective)
{
    const evcoll_interval_t *range = examples->range, orders = range[EVCOLL_ORDER_ATTRIBUTE];
    const evcoll_interval_t bytes = range[EVCOLL_KEY_BYTES];
    evcoll_rule_t rule = evcoll_open_rule(collective);
    if (evcoll_rules_see_size(&examples->measured->conditions, collective)) {
        rule.match[EVCOLL_KEY_BYTES] =
            (evcoll_interval_t){bytes.least > EVCOLL_TINY_SIZE ? bytes.least : 0, bytes.most};
    }
    if (examples->measured->conditions.target == EVCOLL_TARGET_TUNED) {
        rule.match[EVCOLL_KEY_RANKS] = range[EVCOLL_KEY_RANKS];
        return rule;
    }
    rule.match[EVCOLL_KEY_NODES] = range[EVCOLL_KEY_NODES];
    rule.match[EVCOLL_KEY_RANKS_PER_NODE] = range[EVCOLL_KEY_RANKS_PER_NODE];
    if (evcoll_reduces(collective)) {
        rule.orders = (2U << orders.most) - (1U << orders.least);
    }
    return rule;
}

static void add_leaves(evcoll_proposals_t *proposals, const evcoll_examples_t *examples,
                       const evcoll_decision_tree_t *node, evcoll_rule_t rule)
{
    for (int high = 0; high < 2 && node->low != NULL; high++) {
        add_leaves(proposals, examples, high ? node->high : node->low,
                   evcoll_branch_rule(node, high, rule));
    }
    if (node->low != NULL || node->label == EVCOLL_BUILTIN_LABEL) {
        return;
    }
    rule.choice = *evcoll_label_choice(examples, node->label, NULL);
    evcoll_proposal_t proposal = {.rule = rule};
    double most = -INFINITY;
    for (const evcoll_example_row_t *row = node->rows; row < node->rows + node->count; row++) {
        const double gain = row->penalty[EVCOLL_BUILTIN_LABEL] - row->penalty[node->label];
        proposal.gain += gain;
        proposal.anchor = gain > most ? row->shape.bytes : proposal.anchor;
        most = fmax(most, gain);
    }
    EVCOLL_APPEND(proposals->items, proposals->count, proposal);
}

/* The values of the key between the rule and the next trained one, above it or below. */
static evcoll_interval_t gap_beside(const evcoll_examples_t *examples, const evcoll_rule_t *rule,
                                    evcoll_key_t key, bool above)
{
    const evcoll_interval_t own = rule->match[key], range = examples->range[key];
    evcoll_interval_t gap = above ? (evcoll_interval_t){own.most + 1, range.most}
                                  : (evcoll_interval_t){range.least, own.least - 1};
    for (size_t i = 0; i < examples->set.count; i++) {
        const size_t value = evcoll_attribute(&examples->set.rows[i].shape, (int) key);
        if (value >= gap.least && value <= gap.most) {
            gap = above ? (evcoll_interval_t){gap.least, value - 1}
                        : (evcoll_interval_t){value + 1, gap.most};
        }
    }
    return gap;
}

/* Cuts off the sizes at either end that another proposal has for all the rule's shapes. */
static void yield_sizes(evcoll_rule_t *rule, const evcoll_rule_t *other)
{
    evcoll_interval_t *own = &rule->match[EVCOLL_KEY_BYTES];
    const evcoll_interval_t taken = other->match[EVCOLL_KEY_BYTES];
    evcoll_rule_t shapes = *rule;
    shapes.match[EVCOLL_KEY_BYTES] = taken;
    if (!evcoll_rule_contains(other, &shapes) || taken.least > own->most ||
        taken.most < own->least) {
        return;
    }
    if (taken.least <= own->least) {
        *own = taken.most >= own->most ? (evcoll_interval_t){1, 0}
                                       : (evcoll_interval_t){taken.most + 1, own->most};
    } else if (taken.most >= own->most) {
        own->most = taken.least - 1;
    }
}

/* A threshold between two trained shapes is a guess. Where it leaves the shapes between them to the
 * built-in choice, the neighbouring leaf's choice is proposed for them too: comparing will tell. */
static void add_gaps(evcoll_proposals_t *proposals, const evcoll_examples_t *examples, size_t first)
{
    const size_t end = proposals->count;
    for (size_t i = 4 * first; i < 4 * end; i++) {
        const evcoll_key_t key = i % 4 < 2 ? EVCOLL_KEY_NODES : EVCOLL_KEY_RANKS_PER_NODE;
        evcoll_proposal_t gap = proposals->items[i / 4];
        if (gap.rule.match[key].most == SIZE_MAX) {
            continue;
        }
        gap.rule.match[key] = gap_beside(examples, &gap.rule, key, i % 2);
        gap.gain = 0;
        /* Upwards and downwards, since each cut may uncover the next. */
        for (size_t j = first; j < proposals->count; j++) {
            yield_sizes(&gap.rule, &proposals->items[j].rule);
        }
        for (size_t j = proposals->count; j-- > first;) {
            yield_sizes(&gap.rule, &proposals->items[j].rule);
        }
        const evcoll_interval_t *match = gap.rule.match;
        if (match[key].least <= match[key].most &&
            match[EVCOLL_KEY_BYTES].least <= match[EVCOLL_KEY_BYTES].most) {
            EVCOLL_APPEND(proposals->items, proposals->count, gap);
        }
    }
}

evcoll_proposals_t evcoll_propose(const evcoll_measurements_t *measured, bool guess)
{
    evcoll_proposals_t proposals = {0};
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        evcoll_examples_t examples = evcoll_examples_make(measured, collective, guess);
        proposals.ranges[collective] = outline(&examples, collective);
        if (examples.trained > 0) {
            evcoll_decision_tree_t *tree = evcoll_tree_learn(&examples.set);
            place_thresholds(&examples, tree);
            const size_t first = proposals.count;
            add_leaves(&proposals, &examples, tree, proposals.ranges[collective]);
            add_gaps(&proposals, &examples, first);
            proposals.leaves[collective] = tree->leaves;
            evcoll_tree_free(tree);
        }
        evcoll_examples_destroy(&examples);
    }
    return proposals;
}

/* Widens those conditions that bound the tuned range. */
static void widen(evcoll_rule_t *rule, const evcoll_shape_t *shape, bool first)
{
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++) {
        evcoll_interval_t *match = &rule->match[key];
        const size_t value = evcoll_attribute(shape, (int) key);
        if (match->most != SIZE_MAX) {
            match->least = first || value < match->least ? value : match->least;
            match->most = first || value > match->most ? value : match->most;
        }
    }
}

void evcoll_add_earlier_proposals(evcoll_proposals_t *proposals,
                                  const evcoll_measurements_t *measured)
{
    const size_t first = proposals->count;
    for (size_t i = 0; i < measured->comparison_count; i++) {
        const evcoll_lead_claim_t *claim = &measured->comparisons[i].claim;
        size_t own = first;
        while (own < proposals->count &&
               (proposals->items[own].rule.collective != claim->shape.collective ||
                !evcoll_same_choice(&proposals->items[own].rule.choice, &claim->choice))) {
            own++;
        }
        const bool fresh = own == proposals->count;
        if (fresh) {
            evcoll_proposal_t proposal = {.rule = proposals->ranges[claim->shape.collective]};
            proposal.rule.choice = claim->choice;
            EVCOLL_APPEND(proposals->items, proposals->count, proposal);
        }
        widen(&proposals->items[own].rule, &claim->shape, fresh);
    }
}

bool evcoll_rule_covers(const evcoll_rule_t *rule, const evcoll_shape_t *shape)
{
    return evcoll_rule_mismatch(rule, &(evcoll_policy_t){0}, shape, EVCOLL_BLOCKING) == NULL;
}

bool evcoll_rule_contains(const evcoll_rule_t *outer, const evcoll_rule_t *inner)
{
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++) {
        if (inner->match[key].least < outer->match[key].least ||
            inner->match[key].most > outer->match[key].most) {
            return false;
        }
    }
    return (inner->modes & ~outer->modes) == 0 && (inner->orders & ~outer->orders) == 0;
}
