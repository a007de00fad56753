/* What may enter a table: only what wins again, and what the model is sure of. */
#include <string.h>

#include "core/decision/hash.h"
#include "tests/unit/synthetic.h"

static double true_speed_up(const world_t *world, const evcoll_shape_t *shape)
{
    const evcoll_choice_t tuned = evcoll_choice_under(&world->measured, world->learnt.table, shape);
    const evcoll_choice_t builtin = evcoll_choice_under(&world->measured, NULL, shape);
    return world->truth(&builtin, shape) / world->truth(&tuned, shape);
}

static world_t *small_world(truth_fn *truth, const evcoll_algorithm_t *builtin, uint64_t seed)
{
    world_t *world = create(truth, builtin);
    world->scope.sizes = (evcoll_interval_t){8, 32 << 10};
    world->draws = seed << 32;
    return world;
}

/* For machines that the model knows nothing of. */
static world_t *unpruned_world(truth_fn *truth)
{
    world_t *world = small_world(truth, &tree, 0);
    world->scope.exhaustive = true;
    return world;
}

static void noise_makes_proposals_and_no_rule(void **state)
{
    (void) state;
    size_t compared = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        world_t *world = small_world(all_alike, &tree, seed);
        world->noise = 0.1;
        tune(world);
        compared += world->measured.comparison_count;
        assert_int_equal(world->learnt.table->count, 0);
        destroy(world);
    }
    assert_true(compared > 0);
}

static void a_win_in_only_some_launches_makes_no_rule(void **state)
{
    (void) state;
    world_t *world = unpruned_world(all_alike);
    world->fickleness = 0.3;
    tune(world);
    assert_true(world->measured.comparison_count > 0);
    assert_int_equal(world->learnt.table->count, 0);
    destroy(world);
}

static double chain_is_twice_as_fast(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    return all_alike(choice, shape) * (choice->algorithm == &chain ? 0.5 : 1);
}

static void a_win_that_ends_before_the_run_does_makes_no_rule(void **state)
{
    (void) state;
    int launches = 0;
    for (int moves = 0; moves < 2; moves++) {
        world_t *world = unpruned_world(chain_is_twice_as_fast);
        world->search.budget = 1000;
        world->moved_at = launches;
        tune(world);
        launches = world->launches;
        /* The held-out calls have no part in this table. */
        assert_int_equal(world->learnt.checked->count > 0, !moves);
        destroy(world);
    }
}

/* Whether the chain wins, after a sitting with each of these speed-ups on a call of this length. */
static bool wins_after(const double *speed_ups, size_t sittings, double seconds, size_t bytes,
                       bool roaming)
{
    world_t *world = create(all_alike, &tree);
    world->measured.conditions.site.roaming = roaming;
    world->measured.probe.copy_per_byte = 0.03e-9;
    const evcoll_lead_claim_t claim = {call(EVCOLL_FIXED_ORDER, bytes, 16), EVCOLL_BLOCKING,
                                       evcoll_usual_choice(&chain)};
    for (size_t pair = 0; pair < 8 * sittings; pair++) {
        evcoll_turn_t turns[] = {
            {claim.choice, EVCOLL_TIMED, seconds, 0},
            {evcoll_usual_choice(&tree), EVCOLL_TIMED, seconds * speed_ups[pair / 8], 0}};
        evcoll_measurements_add(&world->measured,
                                &(evcoll_round_t){claim.shape, EVCOLL_FOR_CONFIRMATION, 1, turns, 2,
                                                  .sitting = 1 + pair / 8});
    }
    const bool won = evcoll_judge(&world->measured, &claim, 0.01).state == EVCOLL_WON;
    destroy(world);
    return won;
}

static void one_narrow_sitting_outweighs_two_wide_ones(void **state)
{
    (void) state;
    assert_false(wins_after((const double[]){1.03, 4, 4}, 3, 1e-5, 45056, false));
    assert_true(wins_after((const double[]){1.2, 4, 4, 1.25}, 4, 1e-5, 45056, false));
}

static void ranks_that_roam_need_more_than_their_places_can_give(void **state)
{
    (void) state;
    const struct {
        double speed_up, seconds;
        size_t bytes;
        bool lasts;
    } cases[] = {{1.4, 0.11e-6, 36, false},
                 {4, 0.11e-6, 36, true},
                 {1.11, 170e-6, 2 << 20, false},
                 {1.3, 170e-6, 2 << 20, true},
                 {1.05, 17e-3, 2 << 20, true}}; /* on a slow network */
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const double steady[] = {cases[i].speed_up, cases[i].speed_up, cases[i].speed_up};
        assert_true(wins_after(steady, 3, cases[i].seconds, cases[i].bytes, false));
        assert_int_equal(wins_after(steady, 3, cases[i].seconds, cases[i].bytes, true),
                         cases[i].lasts);
    }
}

/* The chain loses in the loops just below the size from which single calls are timed. */
static double loses_in_long_loops(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const bool loses = shape->bytes > 40 << 10 && shape->bytes < 64 << 10;
    return all_alike(choice, shape) * (choice->algorithm != &chain ? 1 : loses ? 1.3 : 0.5);
}

static void a_rule_is_compared_on_both_sides_of_a_change_of_metric(void **state)
{
    (void) state;
    world_t *world = unpruned_world(loses_in_long_loops);
    world->scope.sizes.most = 256 << 10;
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 16 << 10), &chain);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 48 << 10), &tree);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 96 << 10), &chain);
    destroy(world);
}

/* Each algorithm swings between 0.7 and 1.4 times the others' time, over sizes and over nodes. */
static double wavy(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const uint64_t name =
        evcoll_hash_text(EVCOLL_HASH_START, evcoll_algorithm_label(choice->algorithm).text);
    const double phase =
        7 * evcoll_uniform(name, 0) + log((double) shape->bytes) / 2 + log(shape->nodes);
    return all_alike(choice, shape) * exp(choice->algorithm == &tree ? 0 : 0.35 * sin(phase));
}

static void no_size_or_shape_loses_whatever_the_noise_and_the_budget(void **state)
{
    (void) state;
    double gained = 0;
    for (uint64_t seed = 0; seed < 6; seed++) {
        world_t *world = small_world(wavy, &tree, seed);
        world->scope.groups.count = 0;
        world->noise = seed % 2 ? 0.15 : 0.04;
        world->search.budget = 3 << seed / 2;
        tune(world);
        assert_true(world->now <= world->search.budget);
        for (int nodes = 2; nodes <= 16; nodes++) {
            for (size_t bytes = 8; bytes < 64 << 10; bytes += bytes / 4) {
                const evcoll_shape_t shape = call(EVCOLL_FIXED_ORDER, bytes, nodes);
                assert_true(true_speed_up(world, &shape) > 0.95);
                gained += true_speed_up(world, &shape) > 1.1;
            }
        }
        destroy(world);
    }
    assert_true(gained > 100);
}

/* The chain wins at 1K and 2K, which are trained on, and loses from just above. */
static double with_a_step(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    return all_alike(choice, shape) * (choice->algorithm != &chain ? 1
                                       : shape->bytes <= 2048      ? 0.5
                                                                   : 1.1);
}

static void a_rule_ends_where_it_was_seen_to_win(void **state)
{
    (void) state;
    world_t *world = unpruned_world(with_a_step);
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 1), &chain);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 1400), &chain);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 2052), &tree);
    destroy(world);
}

static double chain_is_second(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const bool niche = shape->bytes > 2100 && shape->bytes < 2400;
    const double share = choice->algorithm == &chain              ? 0.5
                         : choice->algorithm == &patient && niche ? 0.2
                                                                  : 1;
    return share * all_alike(choice, shape);
}

/* Gives the calls that a rule matches to the algorithm, before the other built-in rules. */
static void prefer(world_t *world, evcoll_rule_t rule, const evcoll_algorithm_t *algorithm)
{
    const evcoll_rule_t last = world->builtin->rules[0];
    rule.choice = evcoll_usual_choice(algorithm);
    world->builtin->rules[0] = rule;
    assert_true(evcoll_table_append(world->builtin, &last, &(evcoll_error_t){""}));
}

static void a_narrow_built_in_rule_is_not_overlooked(void **state)
{
    (void) state;
    world_t *world = unpruned_world(chain_is_second);
    evcoll_rule_t niche = evcoll_open_rule(EVCOLL_ALLREDUCE);
    niche.match[EVCOLL_KEY_BYTES] = (evcoll_interval_t){2101, 2399};
    prefer(world, niche, &patient);
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 2100), &chain);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 2200), &patient);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 2400), &chain);
    destroy(world);
}

static void nonblocking_calls_get_a_rule_only_where_they_gain_too(void **state)
{
    (void) state;
    world_t *world = unpruned_world(chain_is_second);
    evcoll_rule_t niche = evcoll_open_rule(EVCOLL_ALLREDUCE);
    niche.match[EVCOLL_KEY_BYTES] = (evcoll_interval_t){2101, 2399};
    niche.modes &= ~(1U << EVCOLL_BLOCKING);
    prefer(world, niche, &patient);
    tune(world);
    for (evcoll_mode_t mode = 0; mode < EVCOLL_MODES; mode++) {
        for (size_t bytes = 1100; bytes <= 2200; bytes *= 2) {
            const evcoll_shape_t shape = call(EVCOLL_FIXED_ORDER, bytes, 16);
            assert_ptr_equal(
                evcoll_decision_under(&world->measured, world->learnt.table, &shape, mode)
                    .choice.algorithm,
                bytes == 2200 && mode != EVCOLL_BLOCKING ? &patient : &chain);
        }
    }
    destroy(world);
}

static double with_a_cliff(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const double own = shape->bytes == 6400 ? 3 : 0.5;
    return all_alike(choice, shape) * (choice->algorithm == &chain ? own : 1);
}

static void a_held_out_loss_withdraws_the_rule_and_stays_in_the_figures(void **state)
{
    (void) state;
    world_t *world = without_noise(unpruned_world(with_a_cliff));
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 6400), &tree);
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    evcoll_print_findings(out, &world->measured, &world->learnt);
    fclose(out);
    assert_non_null(strstr(text, " 0.33x "));
    assert_non_null(strstr(text, "A rule lost on 1 of them"));
    free(text);
    destroy(world);
}

static void held_out_calls_teach_nothing(void **state)
{
    (void) state;
    world_t *world = create(plausible, &chain);
    tune(world);
    const uint64_t fingerprint = evcoll_table_fingerprint(world->learnt.checked);
    size_t held = 0;
    for (size_t i = 0; i < world->measured.point_count; i++) {
        evcoll_point_t *point = world->measured.points[i];
        for (size_t j = 0; point->purpose == EVCOLL_FOR_CHECK && j < point->entry_count; j++) {
            point->entries[j].log_time *= -1;
        }
        held += evcoll_is_held_out(point);
    }
    assert_int_equal(held, 8);
    evcoll_learnt_t again = evcoll_learn(&world->measured);
    assert_int_equal(evcoll_table_fingerprint(again.checked), fingerprint);
    evcoll_learnt_destroy(&again);
    destroy(world);
}

/* As the model says, but that a tree's time grows with the cube of the nodes. */
static double congested(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    return plausible(choice, shape) *
           (choice->algorithm == &tree ? pow(shape->nodes / 16.0, 3) + 0.01 : 1);
}

/* Checks them all, and counts those that go to the tree. */
static size_t predicted_calls(truth_fn *truth, const evcoll_algorithm_t *builtin)
{
    world_t *world = without_noise(create(truth, builtin));
    world->scope.groups.count = 0;
    tune(world);
    size_t count = 0;
    for (int nodes = 17; nodes < 200; nodes += nodes / 3) {
        for (size_t bytes = 12; bytes < 8 << 20; bytes *= 3) {
            const evcoll_shape_t shape = call(EVCOLL_FIXED_ORDER, bytes, nodes);
            const evcoll_decision_t decision = evcoll_decision_under(
                &world->measured, world->learnt.table, &shape, EVCOLL_BLOCKING);
            if (decision.source == EVCOLL_FROM_TABLE) {
                assert_true(world->learnt.table->rules[decision.rule].predicted && nodes <= 64);
                assert_true(true_speed_up(world, &shape) > 1);
                count += decision.choice.algorithm == &tree;
            }
        }
    }
    destroy(world);
    return count;
}

static void carries_a_win_to_more_nodes_only_where_the_model_has_held(void **state)
{
    (void) state;
    assert_true(predicted_calls(plausible, &chain) > 20);
    /* The chain's wins over the tree shrink as nodes are added. */
    predicted_calls(plausible, &tree);
    assert_int_equal(predicted_calls(congested, &chain), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_makes_proposals_and_no_rule),
        cmocka_unit_test(a_win_in_only_some_launches_makes_no_rule),
        cmocka_unit_test(a_win_that_ends_before_the_run_does_makes_no_rule),
        cmocka_unit_test(one_narrow_sitting_outweighs_two_wide_ones),
        cmocka_unit_test(ranks_that_roam_need_more_than_their_places_can_give),
        cmocka_unit_test(a_rule_is_compared_on_both_sides_of_a_change_of_metric),
        cmocka_unit_test(no_size_or_shape_loses_whatever_the_noise_and_the_budget),
        cmocka_unit_test(a_rule_ends_where_it_was_seen_to_win),
        cmocka_unit_test(a_narrow_built_in_rule_is_not_overlooked),
        cmocka_unit_test(nonblocking_calls_get_a_rule_only_where_they_gain_too),
        cmocka_unit_test(a_held_out_loss_withdraws_the_rule_and_stays_in_the_figures),
        cmocka_unit_test(held_out_calls_teach_nothing),
        cmocka_unit_test(carries_a_win_to_more_nodes_only_where_the_model_has_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
