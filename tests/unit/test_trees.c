/* From measurements to trees, and from those to rules. */
#include <math.h>
#include <stdlib.h>

#include "core/decision/reach.h"
#include "core/decision/select.h"
#include "tests/unit/rounds.h"
#include "tuning/learn/lattice.h"
#include "tuning/learn/learn.h"
#include "tuning/learn/tree.h"

static evcoll_error_t error;

enum {
    SIDE = 8
};

/* On a grid of sizes and ranks, label 1 loses `stake` where `wins` says no, and else label 0. */
static evcoll_decision_tree_t *learn_grid(bool (*wins)(int size, int ranks), double stake,
                                          size_t most)
{
    static double penalties[SIDE * SIDE][2];
    static evcoll_example_row_t rows[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        const size_t bytes = (size_t) 16 << (i % SIDE), ranks = (size_t) 2 << (i / SIDE);
        const bool won = wins(i % SIDE, i / SIDE);
        penalties[i][won] = 0;
        penalties[i][!won] = stake;
        rows[i] =
            (evcoll_example_row_t){{.bytes = bytes, .ranks = (int) ranks}, penalties[i], NULL};
    }
    return evcoll_tree_learn(
        &(evcoll_training_set_t){rows, (size_t) SIDE * SIDE, 2, ~0U, 0.02, most});
}

static bool diagonal(int size, int ranks)
{
    return size + ranks > 6;
}

static bool band(int size, int ranks)
{
    (void) ranks;
    return size == 4;
}

static bool scattered(int size, int ranks)
{
    return evcoll_uniform((uint64_t) size, (uint64_t) ranks) < 0.5;
}

static void expect_leaves(evcoll_decision_tree_t *tree, size_t least, size_t most)
{
    assert_in_range(tree->leaves, least, most);
    evcoll_tree_free(tree);
}

static void trees_stay_small(void **state)
{
    (void) state;
    evcoll_decision_tree_t *tree = learn_grid(diagonal, 1, 25);
    assert_int_equal(tree->attribute, EVCOLL_KEY_TOTAL_BYTES);
    expect_leaves(tree, 2, 2);
    expect_leaves(learn_grid(band, 1, 25), 3, 3);
    expect_leaves(learn_grid(scattered, 0.001, 25), 1, 1);
    expect_leaves(learn_grid(scattered, 1, 64), 13, 64);
    expect_leaves(learn_grid(scattered, 1, 12), 2, 12);
}

/* Answers every comparison that the proposals ask for, without noise: the proposed choice takes
 * what it took on the nearest training point. Returns the table. */
static evcoll_table_t *confirm_and_learn(evcoll_measurements_t *measured)
{
    const evcoll_proposals_t proposals = evcoll_propose(measured, false);
    for (size_t asked = 1; asked > 0;) {
        evcoll_open_claims_t open = {0};
        for (size_t i = 0; i < proposals.count; i++) {
            evcoll_add_open_claims(&open, measured, &proposals.items[i]);
        }
        for (size_t i = 0; i < open.count; i++) {
            const evcoll_lead_claim_t *claim = &open.items[i].claim;
            const evcoll_point_t *nearest = measured->points[0];
            for (size_t j = 1; j < measured->point_count; j++) {
                if (evcoll_shape_distance(&measured->points[j]->shape, &claim->shape) <
                    evcoll_shape_distance(&nearest->shape, &claim->shape)) {
                    nearest = measured->points[j];
                }
            }
            evcoll_turn_t turns[] = {
                {claim->choice, EVCOLL_TIMED,
                 exp(evcoll_point_entry(nearest, &claim->choice)->log_time), 0},
                {evcoll_choice_under(measured, NULL, &claim->shape), EVCOLL_TIMED,
                 exp(evcoll_builtin_entry(nearest)->log_time), 0}};
            evcoll_measurements_add(
                measured,
                &(evcoll_round_t){claim->shape, EVCOLL_FOR_CONFIRMATION, 1, turns, .count = 2});
        }
        asked = open.count;
        free(open.items);
    }
    free(proposals.items);
    const evcoll_learnt_t learnt = evcoll_learn(measured);
    evcoll_table_free(learnt.checked);
    return learnt.table;
}

/* Stock is the default here, and takes three times as long wherever it is measured. */
static void leaves_unmeasured_sizes_alone(void **state)
{
    (void) state;
    const evcoll_choice_t chain = choice_of(EVCOLL_BCAST, "evadapt:chain");
    evcoll_measurements_t measured = {
        .conditions.site = {.simulated = true, .nodes = 4, .ranks = {1, 1, 1, 1}}};
    const size_t sizes[] = {8, 64, 16 << 10};
    for (int i = 0; i < 3; i++) {
        evcoll_turn_t turns[] = {{{0}, EVCOLL_TIMED, 3, 0}, {chain, EVCOLL_TIMED, 1, 0}};
        add_round(&measured, sizes[i], turns, 2);
    }
    evcoll_table_t *table = confirm_and_learn(&measured);
    const struct {
        size_t bytes;
        bool tuned;
    } calls[] = {{1, true}, {20, true}, {1024, false}, {16 << 10, true}, {17 << 10, false}};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        const evcoll_shape_t shape = {EVCOLL_BCAST, EVCOLL_ANY_ORDER, calls[i].bytes, 4, 4, 1};
        assert_ptr_equal(evcoll_choice_under(&measured, table, &shape).algorithm,
                         calls[i].tuned ? chain.algorithm : NULL);
    }
    evcoll_table_free(table);
    evcoll_measurements_destroy(&measured);
}

/* Stock is the default, and takes 2 units; the other choice takes these on small and large blocks.
 */
static evcoll_table_t *learn_without_sizes(double small, double large)
{
    evcoll_measurements_t measured = {
        .conditions.site = {.simulated = true, .nodes = 1, .ranks = {4}}};
    const evcoll_choice_t direct = choice_of(EVCOLL_ALLTOALLV, "evadapt:direct");
    for (size_t bytes = 64; bytes <= 32 << 10; bytes *= 8) {
        const evcoll_shape_t shape = {EVCOLL_ALLTOALLV, EVCOLL_ANY_ORDER, bytes, 4, 1, 4};
        evcoll_turn_t turns[] = {{{0}, EVCOLL_TIMED, 2, 0},
                                 {direct, EVCOLL_TIMED, bytes < 1024 ? small : large, 0}};
        evcoll_measurements_add(
            &measured, &(evcoll_round_t){shape, EVCOLL_FOR_TRAINING, 1, turns, .count = 2});
    }
    evcoll_table_t *table = confirm_and_learn(&measured);
    evcoll_measurements_destroy(&measured);
    return table;
}

static void one_rule_serves_all_sizes_where_ranks_do_not_share_them(void **state)
{
    (void) state;
    evcoll_table_t *table = learn_without_sizes(2, 1);
    const evcoll_rule_t open = evcoll_open_rule(EVCOLL_ALLTOALLV);
    assert_int_equal(table->count, 1);
    assert_memory_equal(&table->rules[0].match[EVCOLL_KEY_BYTES], &open.match[EVCOLL_KEY_BYTES],
                        sizeof(evcoll_interval_t));
    evcoll_table_free(table);
    table = learn_without_sizes(3, 1);
    assert_int_equal(table->count, 0);
    evcoll_table_free(table);
}

/* Learns from one node of 8 to 40 ranks, on which stock takes half as long as the built-in choice.
 */
static evcoll_table_t *learn_that_stock_wins(evcoll_measurements_t *measured,
                                             evcoll_collective_t collective)
{
    *measured =
        (evcoll_measurements_t){.conditions.site = {.simulated = true, .nodes = 1, .ranks = {40}},
                                .builtin = evcoll_table_builtin(&error)};
    for (int ranks = 8; ranks <= 40; ranks += 32) {
        for (size_t bytes = 8; bytes <= 2 << 20; bytes *= 8) {
            const evcoll_shape_t shape = {collective, EVCOLL_ANY_ORDER, bytes, ranks, 1, ranks};
            evcoll_turn_t turns[] = {
                {{0}, EVCOLL_TIMED, 1, 0},
                {evcoll_choice_under(measured, NULL, &shape), EVCOLL_TIMED, 2, 0}};
            evcoll_measurements_add(
                measured, &(evcoll_round_t){shape, EVCOLL_FOR_TRAINING, 1, turns, .count = 2});
        }
    }
    return confirm_and_learn(measured);
}

static bool hands_to_stock(const evcoll_table_t *table, evcoll_collective_t collective,
                           size_t bytes, int ranks)
{
    const evcoll_policy_t policy = {.tables[EVCOLL_FROM_TABLE] = table, .components = ~0U};
    const evcoll_shape_t shape = {collective, EVCOLL_ANY_ORDER, bytes, ranks, 1, ranks};
    const evcoll_decision_t decision = evcoll_decide(&policy, &shape, EVCOLL_BLOCKING);
    return decision.source == EVCOLL_FROM_TABLE && decision.choice.algorithm == NULL;
}

/* Sixteen ranks were never measured, and lie on the same side of the tree's threshold as eight. */
static void hands_stock_only_what_it_gets_right_for_any_datatypes(void **state)
{
    (void) state;
    const struct {
        size_t bytes;
        evcoll_collective_t collective;
        bool on_8, on_16;
    } calls[] = {{64, EVCOLL_BCAST, true, true},     {1 << 20, EVCOLL_BCAST, true, false},
                 {64, EVCOLL_ALLTOALL, true, false}, {32 << 10, EVCOLL_ALLTOALL, true, true},
                 {64, EVCOLL_REDUCE, true, true},    {64, EVCOLL_ALLREDUCE, true, true}};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        evcoll_measurements_t measured;
        evcoll_table_t *table = learn_that_stock_wins(&measured, calls[i].collective);
        assert_int_equal(hands_to_stock(table, calls[i].collective, calls[i].bytes, 8),
                         calls[i].on_8);
        assert_int_equal(hands_to_stock(table, calls[i].collective, calls[i].bytes, 16),
                         calls[i].on_16);
        evcoll_table_free(table);
        evcoll_table_free((evcoll_table_t *) measured.builtin);
        evcoll_measurements_destroy(&measured);
    }
}

/* No call gets the failed algorithm, whatever components its job has. A call that did not get it
 * from the built-in table keeps its choice, and with both components none falls to stock. */
static void expect_hidden(const evcoll_table_t *table, const evcoll_table_t *builtin,
                          const evcoll_algorithm_t *failed, uint64_t seed)
{
    const int nodes = (int) exp2(10 * evcoll_uniform(1, seed)),
              per_node = (int) exp2(6 * evcoll_uniform(2, seed));
    const evcoll_shape_t shape = {
        failed->collective,
        evcoll_reduces(failed->collective) ? seed % EVCOLL_ORDERS : EVCOLL_ANY_ORDER,
        evcoll_has_data(failed->collective) ? (size_t) exp2(28 * evcoll_uniform(3, seed)) : 0,
        nodes * per_node,
        nodes,
        per_node};
    for (unsigned components = 1; components < 1U << EVCOLL_COMPONENTS && shape.ranks > 1;
         components++) {
        evcoll_policy_t policy = {.tables[EVCOLL_FROM_BUILTIN] = builtin, .components = components};
        const evcoll_mode_t mode = seed / EVCOLL_ORDERS % EVCOLL_MODES;
        const evcoll_choice_t before = evcoll_decide(&policy, &shape, mode).choice;
        policy.tables[EVCOLL_FROM_TABLE] = table;
        const evcoll_choice_t after = evcoll_decide(&policy, &shape, mode).choice;
        assert_ptr_not_equal(after.algorithm, failed);
        if (before.algorithm != failed) {
            assert_true(evcoll_same_choice(&before, &after));
        } else if (components == (1U << EVCOLL_COMPONENTS) - 1) {
            assert_non_null(after.algorithm);
        }
    }
}

static void the_built_in_table_cannot_reach_an_algorithm_that_gave_wrong_data(void **state)
{
    (void) state;
    evcoll_table_t *builtin = evcoll_table_builtin(&error);
    const evcoll_algorithm_t *failed = NULL;
    for (size_t i = 0; (failed = evcoll_algorithm_at(i)) != NULL; i++) {
        evcoll_measurements_t measured = {.conditions.site = {.nodes = 1, .ranks = {2}},
                                          .builtin = builtin};
        evcoll_turn_t turn = {evcoll_usual_choice(failed), EVCOLL_WRONG, 0, 0};
        const evcoll_shape_t shape = {failed->collective, EVCOLL_ANY_ORDER, 8, 2, 1, 2};
        evcoll_measurements_add(
            &measured, &(evcoll_round_t){shape, EVCOLL_FOR_TRAINING, 1, &turn, .count = 1});
        evcoll_table_t *table = confirm_and_learn(&measured);
        for (uint64_t seed = 0; seed < 500; seed++) {
            expect_hidden(table, builtin, failed, seed);
        }
        for (size_t rule = 0; rule < table->count; rule++) {
            assert_int_not_equal(evcoll_rule_reach(table, rule, &error), EVCOLL_UNREACHABLE);
        }
        evcoll_table_free(table);
        evcoll_measurements_destroy(&measured);
    }
    evcoll_table_free(builtin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trees_stay_small),
        cmocka_unit_test(leaves_unmeasured_sizes_alone),
        cmocka_unit_test(one_rule_serves_all_sizes_where_ranks_do_not_share_them),
        cmocka_unit_test(hands_stock_only_what_it_gets_right_for_any_datatypes),
        cmocka_unit_test(the_built_in_table_cannot_reach_an_algorithm_that_gave_wrong_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
