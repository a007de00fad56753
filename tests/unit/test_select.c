/* Selection and the search for dead rules, on made-up algorithms and against brute force. */
#include "tests/unit/unit.h"

#include "core/decision/reach.h"
#include "core/decision/select.h"

enum {
    BOTH = 1U << EVCOLL_ADAPT | 1U << EVCOLL_HAN,
    /* Random rules mention no more than these, so a few more stand for all the rest. */
    MOST_BYTES = 6,
    MOST_RANKS = 5,
    TABLES = 100,
    RULES = 8,
};

static const evcoll_algorithm_t plain = {.name = "plain", .collective = EVCOLL_ALLREDUCE};
static const evcoll_algorithm_t ring = {
    .name = "ring", .collective = EVCOLL_ALLREDUCE, .commutative_only = true};
static const evcoll_algorithm_t eager = {
    .name = "eager", .collective = EVCOLL_ALLREDUCE, .exact_only = true, .most_ranks = 4};
static const evcoll_algorithm_t shared = {
    .name = "shared", .collective = EVCOLL_ALLREDUCE, .component = EVCOLL_HAN, .most_nodes = 1};

static evcoll_error_t error;

static evcoll_table_t *empty_table(void)
{
    evcoll_table_t *table = evcoll_table_create("t", &error);
    assert_non_null(table);
    return table;
}

static evcoll_rule_t *add(evcoll_table_t *table, const evcoll_algorithm_t *algorithm, size_t least,
                          size_t most)
{
    evcoll_rule_t rule = evcoll_open_rule(EVCOLL_ALLREDUCE);
    rule.choice.algorithm = algorithm;
    rule.match[EVCOLL_KEY_BYTES] = (evcoll_interval_t){least, most};
    assert_true(evcoll_table_append(table, &rule, &error));
    return &table->rules[table->count - 1];
}

static void sources_give_way_in_order(void **state)
{
    (void) state;
    evcoll_table_t *forced = empty_table();
    evcoll_table_t *site = empty_table();
    evcoll_table_t *builtin = empty_table();
    add(forced, &ring, 0, SIZE_MAX);
    add(site, &shared, 100, 200);
    add(builtin, &plain, 0, 1000);
    evcoll_policy_t policy = {.tables = {NULL, forced, NULL, site, builtin}, .components = BOTH};
    evcoll_shape_t shape = {EVCOLL_ALLREDUCE, EVCOLL_ANY_ORDER, 150, 4, 1, 4};

    evcoll_decision_t decision = evcoll_decide(&policy, &shape, EVCOLL_BLOCKING);
    assert_int_equal(decision.source, EVCOLL_FROM_FORCED);
    assert_null(decision.passed_over);

    shape.order = EVCOLL_RANK_ORDER;
    decision = evcoll_decide(&policy, &shape, EVCOLL_BLOCKING);
    assert_ptr_equal(decision.choice.algorithm, &shared);
    assert_ptr_equal(decision.passed_over, &ring);
    assert_non_null(decision.objection);
    assert_int_equal(decision.bytes.least, 100);
    assert_int_equal(decision.bytes.most, 200);

    policy.components = 1U << EVCOLL_ADAPT;
    assert_int_equal(evcoll_decide(&policy, &shape, EVCOLL_BLOCKING).source, EVCOLL_FROM_BUILTIN);

    shape.bytes = 1001;
    decision = evcoll_decide(&policy, &shape, EVCOLL_BLOCKING);
    assert_int_equal(decision.source, EVCOLL_SOURCES);
    assert_null(decision.choice.algorithm);
    assert_int_equal(decision.bytes.least, 1001);
    evcoll_table_free(forced);
    evcoll_table_free(site);
    evcoll_table_free(builtin);
}

static void dead_rules_come_with_their_cause(void **state)
{
    (void) state;
    evcoll_table_t *table = empty_table();
    add(table, &plain, 0, 100);
    add(table, NULL, 101, 200);
    add(table, &ring, 50, 150);
    add(table, &shared, 50, 60);
    add(table, &ring, 300, 400)->orders = 1U << EVCOLL_RANK_ORDER;
    evcoll_rule_t *rule = add(table, &plain, 300, 400);
    rule->match[EVCOLL_KEY_RANKS].most = 4;
    rule->match[EVCOLL_KEY_NODES].least = 5;
    add(table, NULL, 0, SIZE_MAX)->collective = EVCOLL_BARRIER;
    add(table, NULL, 8, 8)->collective = EVCOLL_BARRIER;
    static const char *const causes[] = {
        NULL,
        NULL,
        "rule 3 can never match: rules from 1 to 2 come first",
        "run one component alone: rule 1 comes first",
        "evadapt:ring may serve none of its calls",
        "contradict each other",
        NULL,
        "always has 0 bytes",
    };
    for (size_t i = 0; i < table->count; i++) {
        assert_int_equal(evcoll_rule_reach(table, i, &error) == EVCOLL_REACHED, !causes[i]);
        if (causes[i])
            assert_contains(error.text, causes[i]);
    }
    evcoll_table_free(table);
}

static size_t random_below(size_t limit)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t) (seed >> 33) % limit;
}

static evcoll_table_t *random_table(bool with_totals)
{
    static const evcoll_algorithm_t *const algorithms[] = {NULL, &plain, &ring, &eager, &shared};
    static const size_t limits[EVCOLL_KEYS] = {MOST_BYTES, MOST_RANKS, 2, 2, 2 * MOST_BYTES};
    evcoll_table_t *table = empty_table();
    for (size_t i = 0; i < RULES; i++) {
        evcoll_rule_t *rule = add(table, algorithms[random_below(5)], 0, SIZE_MAX);
        for (evcoll_key_t key = 0; key < (with_totals ? EVCOLL_KEYS : EVCOLL_KEY_TOTAL_BYTES);
             key++) {
            if (random_below(4) == 0)
                rule->match[key].least = 1 + random_below(limits[key]);
            else if (random_below(4) == 0)
                rule->match[key].most = 1 + random_below(limits[key]);
        }
        if (random_below(4) == 0)
            rule->modes = 1 + random_below(7);
        if (random_below(4) == 0)
            rule->orders = 1 + random_below(7);
        if (random_below(4) == 0)
            rule->networks = 1 + random_below(7);
    }
    return table;
}

/* The table's meaning, as the manual gives it. */
static size_t first_rule(const evcoll_policy_t *policy, const evcoll_shape_t *shape,
                         evcoll_mode_t mode)
{
    const evcoll_table_t *table = policy->tables[EVCOLL_FROM_TABLE];
    const size_t facts[EVCOLL_KEYS] = {shape->bytes, shape->ranks, shape->nodes,
                                       shape->ranks_per_node, shape->bytes * shape->ranks};
    for (size_t i = 0; i < table->count; i++) {
        const evcoll_rule_t *rule = &table->rules[i];
        bool matches = rule->modes >> mode & rule->orders >> shape->order &
                       rule->networks >> policy->network & 1;
        for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++)
            matches &= rule->match[key].least <= facts[key] && facts[key] <= rule->match[key].most;
        assert_int_equal(evcoll_rule_mismatch(rule, policy, shape, mode) == NULL, matches);
        if (matches &&
            (!rule->choice.algorithm || !evcoll_algorithm_objection(rule->choice.algorithm, shape)))
            return i;
    }
    return RULES;
}

/* Marks the rules that some size reaches. */
static void walk_sizes(const evcoll_table_t *table, evcoll_shape_t shape, evcoll_mode_t mode,
                       evcoll_network_class_t network, bool *reached)
{
    const evcoll_policy_t policy = {
        .tables[EVCOLL_FROM_TABLE] = table, .components = BOTH, .network = network};
    evcoll_decision_t kept = {.bytes = {0, 0}};
    for (shape.bytes = 1; shape.bytes <= MOST_BYTES + 1; shape.bytes++) {
        const evcoll_decision_t fresh = evcoll_decide(&policy, &shape, mode);
        if (shape.bytes > kept.bytes.most)
            kept = fresh;
        assert_in_range(shape.bytes, kept.bytes.least, kept.bytes.most);
        assert_int_equal(fresh.bytes.least, kept.bytes.least);
        assert_ptr_equal(fresh.passed_over, kept.passed_over);
        const size_t rule = first_rule(&policy, &shape, mode);
        assert_int_equal(kept.source == EVCOLL_SOURCES ? RULES : kept.rule, rule);
        reached[rule] = true;
    }
}

static void walk_calls(const evcoll_table_t *table, bool *reached)
{
    for (int ranks = 2; ranks <= 2 * MOST_RANKS; ranks++) {
        for (int nodes = 1; nodes <= ranks; nodes++) {
            for (int most = (ranks + nodes - 1) / nodes; most <= ranks - nodes + 1; most++) {
                for (unsigned i = 0; i < EVCOLL_ORDERS * EVCOLL_MODES; i++) {
                    const evcoll_shape_t shape = {
                        EVCOLL_ALLREDUCE, i % EVCOLL_ORDERS, 0, ranks, nodes, most};
                    for (unsigned network = 0; network < EVCOLL_NETWORKS; network++)
                        walk_sizes(table, shape, i / EVCOLL_ORDERS, network, reached);
                }
            }
        }
    }
}

static void random_tables_agree_with_brute_force(void **state)
{
    (void) state;
    for (size_t i = 0; i < TABLES; i++) {
        /* With total_bytes the search may miss a dead rule, but must never accuse a live one. */
        const bool with_totals = i % 2;
        evcoll_table_t *table = random_table(with_totals);
        bool reached[RULES + 1] = {false};
        walk_calls(table, reached);
        for (size_t rule = 0; rule < RULES; rule++) {
            if (reached[rule] || !with_totals)
                assert_int_equal(evcoll_rule_reach(table, rule, &error) == EVCOLL_REACHED,
                                 reached[rule]);
        }
        evcoll_table_free(table);
    }
}

static void gpus_change_the_tables_choices(void **state)
{
    (void) state;
    const size_t least = EVCOLL_LONG_DEVICE_BLOCK;
    evcoll_table_t *forced = empty_table();
    evcoll_table_t *site = empty_table();
    evcoll_table_t *builtin = empty_table();
    add(forced, &ring, 1 << 30, SIZE_MAX);
    add(site, NULL, 10, 19);
    add(site, &ring, 1 << 20, SIZE_MAX);
    add(builtin, NULL, 0, 99);
    add(builtin, &plain, 0, SIZE_MAX);
    const struct {
        evcoll_gpus_t gpus;
        bool polls;
        evcoll_mode_t mode;
        size_t bytes;
        const evcoll_algorithm_t *expected;
        size_t most;
    } calls[] = {
        {{0}, false, EVCOLL_BLOCKING, 20, NULL, 99},
        {{.hidden = true}, false, EVCOLL_BLOCKING, 20, &plain, 99},
        {{.hidden = true}, false, EVCOLL_BLOCKING, 10, NULL, 19},
        {{0}, false, EVCOLL_BLOCKING, least, &plain, (1 << 20) - 1},
        {{.reachable = true}, false, EVCOLL_NONBLOCKING, least, &plain, (1 << 20) - 1},
        {{.served_below = true}, false, EVCOLL_BLOCKING, 100, &plain, least - 1},
        {{.served_below = true}, true, EVCOLL_BLOCKING, least, &plain, (1 << 20) - 1},
        {{.served_below = true}, true, EVCOLL_PERSISTENT, 1 << 20, &ring, (1 << 30) - 1},
        {{.served_below = true}, true, EVCOLL_NONBLOCKING, least, NULL, (1 << 30) - 1},
        {{.served_below = true}, false, EVCOLL_NONBLOCKING, 1 << 30, &ring, SIZE_MAX},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        const evcoll_policy_t policy = {.tables = {NULL, forced, NULL, site, builtin},
                                        .components = BOTH,
                                        .gpus = calls[i].gpus};
        const evcoll_shape_t shape = {EVCOLL_ALLREDUCE, EVCOLL_ANY_ORDER, calls[i].bytes, 4, 1, 4};
        const evcoll_decision_t decision = evcoll_decide(&policy, &shape, calls[i].mode);
        assert_ptr_equal(decision.choice.algorithm, calls[i].expected);
        assert_int_equal(decision.bytes.most, calls[i].most);
        assert_int_equal(decision.polls_devices, calls[i].polls);
    }
    evcoll_table_free(forced);
    evcoll_table_free(site);
    evcoll_table_free(builtin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_give_way_in_order),
        cmocka_unit_test(gpus_change_the_tables_choices),
        cmocka_unit_test(dead_rules_come_with_their_cause),
        cmocka_unit_test(random_tables_agree_with_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
