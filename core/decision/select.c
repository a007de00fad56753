/* Walks the tables for a call, and finds the sizes for which the walk ends the same way. */
#include "core/decision/select.h"

static bool contains(evcoll_interval_t interval, size_t value)
{
    return interval.least <= value && value <= interval.most;
}

/* The sizes at which the rule matches calls that are otherwise like this one; false if none. */
static bool matching_sizes(const evcoll_rule_t *rule, const evcoll_shape_t *shape,
                           evcoll_mode_t mode, evcoll_interval_t *sizes)
{
    if (rule->collective != shape->collective || !(rule->modes & 1U << mode) ||
        !(rule->orders & 1U << shape->order) ||
        !contains(rule->match[EVCOLL_KEY_RANKS], (size_t) shape->ranks) ||
        !contains(rule->match[EVCOLL_KEY_NODES], (size_t) shape->nodes) ||
        !contains(rule->match[EVCOLL_KEY_RANKS_PER_NODE], (size_t) shape->ranks_per_node))
        return false;
    const evcoll_interval_t ranks = {(size_t) shape->ranks, (size_t) shape->ranks};
    *sizes = evcoll_overlap(rule->match[EVCOLL_KEY_BYTES],
                            evcoll_quotients(rule->match[EVCOLL_KEY_TOTAL_BYTES], ranks));
    return sizes->least <= sizes->most;
}

bool evcoll_rule_matches(const evcoll_rule_t *rule, const evcoll_shape_t *shape, evcoll_mode_t mode)
{
    evcoll_interval_t sizes;
    return matching_sizes(rule, shape, mode, &sizes) && contains(sizes, shape->bytes);
}

static bool in_use(const evcoll_policy_t *policy, const evcoll_algorithm_t *algorithm)
{
    return !algorithm || policy->components & 1U << algorithm->component;
}

const char *evcoll_rule_objection(const evcoll_rule_t *rule, const evcoll_policy_t *policy,
                                  const evcoll_shape_t *shape)
{
    const evcoll_algorithm_t *algorithm = rule->choice.algorithm;
    if (!in_use(policy, algorithm))
        return "its component is not in use";
    return algorithm ? evcoll_algorithm_objection(algorithm, shape) : NULL;
}

/* Whether `bytes` is among a rule's sizes. Shrinks `alike` to sizes that get the same answer. */
static bool narrow(evcoll_interval_t *alike, evcoll_interval_t sizes, size_t bytes)
{
    evcoll_interval_t side = sizes;
    if (bytes < sizes.least)
        side = (evcoll_interval_t){0, sizes.least - 1};
    else if (bytes > sizes.most)
        side = (evcoll_interval_t){sizes.most + 1, SIZE_MAX};
    *alike = evcoll_overlap(*alike, side);
    return contains(sizes, bytes);
}

evcoll_decision_t evcoll_decide(const evcoll_policy_t *policy, const evcoll_shape_t *shape,
                                evcoll_mode_t mode)
{
    evcoll_decision_t decision = {.bytes = {0, SIZE_MAX}};
    for (decision.source = 0; decision.source < EVCOLL_SOURCES; decision.source++) {
        const evcoll_table_t *table = policy->tables[decision.source];
        for (size_t i = 0; table && i < table->count; i++) {
            const evcoll_rule_t *rule = &table->rules[i];
            if (decision.source == EVCOLL_FROM_BUILTIN && !in_use(policy, rule->choice.algorithm))
                continue;
            evcoll_interval_t sizes;
            if (!matching_sizes(rule, shape, mode, &sizes) ||
                !narrow(&decision.bytes, sizes, shape->bytes))
                continue;
            const char *objection = evcoll_rule_objection(rule, policy, shape);
            if (!objection) {
                decision.choice = rule->choice;
                decision.rule = i;
                return decision;
            }
            if (!decision.passed_over) {
                decision.passed_over = rule->choice.algorithm;
                decision.objection = objection;
            }
        }
    }
    return decision;
}
