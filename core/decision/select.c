/* Walks the tables for a call, and finds the sizes for which the walk ends the same way. */
#include "core/decision/select.h"

const char *const evcoll_source_names[EVCOLL_SOURCES + 1] = {
    [EVCOLL_FROM_INFO] = "info",     [EVCOLL_FROM_FORCED] = "forced",
    [EVCOLL_FROM_TABLE] = "table",   [EVCOLL_FROM_BUILTIN] = "built-in",
    [EVCOLL_FROM_LEARNT] = "learnt", [EVCOLL_SOURCES] = "none",
};

static bool contains(evcoll_interval_t interval, size_t value)
{
    return interval.least <= value && value <= interval.most;
}

/* Leaves out the conditions on sizes. */
static const char *communicator_mismatch(const evcoll_rule_t *rule, const evcoll_policy_t *policy,
                                         const evcoll_shape_t *shape, evcoll_mode_t mode)
{
    if (rule->collective != shape->collective)
        return "collective";
    if (!(rule->networks & 1U << policy->network))
        return "network";
    const int counts[EVCOLL_KEYS] = {
        [EVCOLL_KEY_RANKS] = shape->ranks,
        [EVCOLL_KEY_NODES] = shape->nodes,
        [EVCOLL_KEY_RANKS_PER_NODE] = shape->ranks_per_node,
    };
    for (evcoll_key_t key = EVCOLL_KEY_RANKS; key <= EVCOLL_KEY_RANKS_PER_NODE; key++) {
        if (!contains(rule->match[key], (size_t) counts[key]))
            return evcoll_conditions[key].name;
    }
    if (!(rule->modes & 1U << mode))
        return "mode";
    return rule->orders & 1U << shape->order ? NULL : "order";
}

/* The condition on total_bytes, as one on bytes. */
static evcoll_interval_t shares(const evcoll_rule_t *rule, const evcoll_shape_t *shape)
{
    const evcoll_interval_t ranks = {(size_t) shape->ranks, (size_t) shape->ranks};
    return evcoll_quotients(rule->match[EVCOLL_KEY_TOTAL_BYTES], ranks);
}

const char *evcoll_rule_mismatch(const evcoll_rule_t *rule, const evcoll_policy_t *policy,
                                 const evcoll_shape_t *shape, evcoll_mode_t mode)
{
    const char *mismatch = communicator_mismatch(rule, policy, shape, mode);
    if (mismatch)
        return mismatch;
    if (!contains(rule->match[EVCOLL_KEY_BYTES], shape->bytes))
        return evcoll_conditions[EVCOLL_KEY_BYTES].name;
    return contains(shares(rule, shape), shape->bytes)
               ? NULL
               : evcoll_conditions[EVCOLL_KEY_TOTAL_BYTES].name;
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

/* Whether the call's size is among the rule's. Shrinks `alike` to sizes with the same answer. */
static bool match_size(const evcoll_rule_t *rule, const evcoll_shape_t *shape,
                       evcoll_interval_t *alike)
{
    const evcoll_interval_t sizes =
        evcoll_overlap(rule->match[EVCOLL_KEY_BYTES], shares(rule, shape));
    if (sizes.least > sizes.most)
        return false;
    evcoll_interval_t side = sizes;
    if (shape->bytes < sizes.least)
        side = (evcoll_interval_t){0, sizes.least - 1};
    else if (shape->bytes > sizes.most)
        side = (evcoll_interval_t){sizes.most + 1, SIZE_MAX};
    *alike = evcoll_overlap(*alike, side);
    return contains(sizes, shape->bytes);
}

/* Whether stock would beat any table's choice, were the buffers on devices. Without collectives of
 * the GPU's own, it reduces on the host as evcoll does. Shrinks `alike` as match_size does. */
static bool is_faster_below(const evcoll_policy_t *policy, const evcoll_shape_t *shape,
                            evcoll_interval_t *alike)
{
    const evcoll_gpus_t *gpus = &policy->gpus;
    const bool is_direct = gpus->served_below ||
                           (gpus->reachable && !gpus->hidden && !evcoll_reduces(shape->collective));
    if (!is_direct || policy->stock_is_wrong || !evcoll_has_data(shape->collective))
        return false;
    const size_t least = evcoll_has_size(shape->collective) ? EVCOLL_LONG_DEVICE_BLOCK : 0;
    const bool is_long = shape->bytes >= least;
    *alike = evcoll_overlap(*alike, is_long ? (evcoll_interval_t){least, SIZE_MAX}
                                            : (evcoll_interval_t){0, least - 1});
    return is_long;
}

evcoll_decision_t evcoll_decide(const evcoll_policy_t *policy, const evcoll_shape_t *shape,
                                evcoll_mode_t mode)
{
    evcoll_decision_t decision = {.bytes = {0, SIZE_MAX}};
    for (decision.source = 0; decision.source < EVCOLL_SOURCES; decision.source++) {
        const evcoll_table_t *table = policy->tables[decision.source];
        if (decision.source == EVCOLL_FROM_FORCED + 1)
            decision.polls_devices = is_faster_below(policy, shape, &decision.bytes);
        /* Such a call cannot wait to hear where the others' buffers are. */
        if (decision.polls_devices && mode == EVCOLL_NONBLOCKING)
            continue;
        for (size_t i = 0; table && i < table->count; i++) {
            const evcoll_rule_t *rule = &table->rules[i];
            if (decision.source == EVCOLL_FROM_BUILTIN && !in_use(policy, rule->choice.algorithm))
                continue;
            if (communicator_mismatch(rule, policy, shape, mode) ||
                !match_size(rule, shape, &decision.bytes))
                continue;
            const char *objection = evcoll_rule_objection(rule, policy, shape);
            if (!rule->choice.algorithm && policy->stock_is_wrong &&
                decision.source > EVCOLL_FROM_FORCED)
                objection = evcoll_reduces(shape->collective)
                                ? "Open MPI gets this reduction wrong"
                                : "Open MPI gets long blocks wrong in place";
            if (!rule->choice.algorithm && policy->gpus.hidden &&
                (decision.source == EVCOLL_FROM_BUILTIN || decision.source == EVCOLL_FROM_LEARNT))
                objection = "Open MPI cannot reach device memory";
            if (!objection) {
                decision.choice = rule->choice;
                decision.rule = i;
                return decision;
            }
            if (!decision.objection) {
                decision.passed_over = rule->choice.algorithm;
                decision.objection = objection;
            }
        }
    }
    return decision;
}
