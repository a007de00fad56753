/* Writes the confirmed parts of the proposals as rules, and around them what a table needs. */
#include "tuning/learn/learn.h"

#include <limits.h>

#include "core/decision/reach.h"
#include "tuning/learn/lattice.h"
#include "tuning/model/array.h"
#include "tuning/store/store.h"
#include "tuning/tuned/tuned.h"

static evcoll_label_t range_label(const evcoll_rule_t *rule)
{
    evcoll_label_t label = {""};
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++) {
        if (rule->match[key].most != SIZE_MAX) {
            label = evcoll_label(
                "%s%s%s %s", label.text, label.text[0] != '\0' ? ", " : "",
                evcoll_conditions[key].name,
                evcoll_interval_label(rule->match[key], evcoll_conditions[key].is_size).text);
        }
    }
    return label;
}

static void append(evcoll_table_t *table, const evcoll_rule_t *rule)
{
    evcoll_granted(evcoll_table_append_reached(table, rule, &(evcoll_error_t){""}) ? table : NULL);
}

static bool lost_when_checked(const evcoll_measurements_t *measured, evcoll_rule_t rule)
{
    /* A prediction falls with the measured rule that it carries on. */
    rule.match[EVCOLL_KEY_NODES].least -= rule.predicted;
    rule.modes |= 1U << EVCOLL_BLOCKING;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        if (point->purpose == EVCOLL_FOR_CHECK && evcoll_rule_covers(&rule, &point->shape) &&
            evcoll_loses(point, &rule.choice)) {
            return true;
        }
    }
    return false;
}

static void add_rule(evcoll_learnt_t *learnt, const evcoll_measurements_t *measured,
                     const evcoll_rule_t *rule)
{
    append(learnt->checked, rule);
    if (!lost_when_checked(measured, *rule)) {
        append(learnt->table, rule);
    }
}

/* Says whether any part was confirmed. */
static bool add_confirmed(evcoll_learnt_t *learnt, const evcoll_measurements_t *measured,
                          const evcoll_proposal_t *proposal)
{
    const evcoll_rules_t rules = evcoll_confirmed_rules(measured, proposal);
    for (const evcoll_rule_t *rule = rules.items; rule < rules.items + rules.count; rule++) {
        if (rule->choice.algorithm != NULL) {
            add_rule(learnt, measured, rule);
            continue;
        }
        /* Stock may be right at all the edges of a rule, and not between them. */
        size_t index = 0;
        for (evcoll_rule_t part = *rule; evcoll_narrow_stock_rule(&part, index++); part = *rule) {
            add_rule(learnt, measured, &part);
        }
    }
    free(rules.items);
    return rules.count > 0;
}

/* A table can pass over a built-in rule only by answering first. So if the built-in table names a
 * failed algorithm, the collective's other built-in rules are repeated here, and the remaining
 * algorithms take whatever calls those leave. Stock serves a job whose one component has none. */
static void hide_failed(evcoll_table_t *table, const evcoll_measurements_t *measured,
                        evcoll_collective_t collective)
{
    const evcoll_table_t *builtin = measured->builtin;
    bool reachable = false;
    for (size_t i = 0; builtin != NULL && i < builtin->count; i++) {
        reachable |= builtin->rules[i].collective == collective &&
                     evcoll_is_excluded(measured, &builtin->rules[i].choice);
    }
    if (!reachable || measured->conditions.target == EVCOLL_TARGET_TUNED) {
        return;
    }
    for (size_t i = 0; i < builtin->count; i++) {
        evcoll_rule_t rule = builtin->rules[i];
        rule.note = NULL;
        if (rule.collective == collective && !evcoll_is_excluded(measured, &rule.choice)) {
            append(table, &rule);
        }
    }
    const evcoll_order_t order = evcoll_reduces(collective) ? EVCOLL_RANK_ORDER : EVCOLL_ANY_ORDER;
    const evcoll_shape_t hardest = {collective, order, 0, INT_MAX, INT_MAX, 1};
    const evcoll_rule_t stock = evcoll_open_rule(collective);
    unsigned exposed = (1U << EVCOLL_COMPONENTS) - 1;
    const evcoll_algorithm_t *algorithm = NULL;
    for (size_t i = 0; (algorithm = evcoll_algorithm_at(i)) != NULL; i++) {
        evcoll_rule_t rule = stock;
        rule.choice = evcoll_usual_choice(algorithm);
        if (algorithm->collective == collective && !evcoll_is_excluded(measured, &rule.choice)) {
            append(table, &rule);
            exposed &= evcoll_algorithm_objection(algorithm, &hardest)
                           ? ~0U
                           : ~(1U << algorithm->component);
        }
    }
    if (exposed != 0) {
        append(table, &stock);
    }
}

static void learn_collective(evcoll_learnt_t *learnt, const evcoll_measurements_t *measured,
                             const evcoll_proposals_t *proposals, size_t current,
                             evcoll_collective_t collective)
{
    evcoll_coverage_t *coverage = &learnt->coverage[collective];
    coverage->leaves = proposals->leaves[collective];
    coverage->range = range_label(&proposals->ranges[collective]);
    const size_t before = learnt->table->count;
    for (size_t i = 0; i < proposals->count && coverage->leaves > 0; i++) {
        if (proposals->items[i].rule.collective == collective) {
            const bool confirmed = add_confirmed(learnt, measured, &proposals->items[i]);
            coverage->proposals += i < current;
            coverage->confirmed += i < current && confirmed;
        }
    }
    hide_failed(learnt->checked, measured, collective);
    hide_failed(learnt->table, measured, collective);
    coverage->rules = learnt->table->count - before;
    for (size_t i = before; i < learnt->table->count; i++) {
        coverage->predicted += learnt->table->rules[i].predicted;
    }
}

evcoll_learnt_t evcoll_learn(const evcoll_measurements_t *measured)
{
    evcoll_error_t error;
    evcoll_learnt_t learnt = {.table = evcoll_granted(evcoll_table_create("the table", &error)),
                              .checked = evcoll_granted(evcoll_table_create("the table", &error))};
    evcoll_proposals_t proposals = evcoll_propose(measured, false);
    const size_t current = proposals.count;
    evcoll_add_earlier_proposals(&proposals, measured);
    json_t *ranges = json_object();
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        learn_collective(&learnt, measured, &proposals, current, collective);
        if (learnt.coverage[collective].leaves > 0) {
            json_object_set_new(ranges, evcoll_collective_name(collective),
                                json_string(learnt.coverage[collective].range.text));
        }
    }
    free(proposals.items);
    const evcoll_shape_t whole = evcoll_site_whole(&measured->conditions.site);
    json_t *tuned = learnt.table->tuned = evcoll_conditions_json(&measured->conditions);
    json_object_del(tuned, "node_ranks");
    json_object_del(tuned, "roaming");
    json_object_del(tuned, "target");
    json_object_del(tuned, "commutative");
    json_object_update_new(tuned, json_pack("{si si so}", "nodes", whole.nodes, "ranks_per_node",
                                            whole.ranks_per_node, "range", ranges));
    return learnt;
}

void evcoll_learnt_destroy(evcoll_learnt_t *learnt)
{
    evcoll_table_free(learnt->table);
    evcoll_table_free(learnt->checked);
}
