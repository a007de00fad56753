/* The whole search and learning, on a synthetic machine whose true times are known. */
#include "core/decision/hash.h"
#include "tests/unit/synthetic.h"

/* The bounds are the aims in docs/tuner.md. The built-in choice is far off, and all time counts. */
static void expect_near_the_best(bool noisy, double share)
{
    world_t *exhaustive =
        noisy ? create(plausible, &chain) : without_noise(create(plausible, &chain));
    exhaustive->scope.exhaustive = true;
    tune(exhaustive);
    world_t *world = noisy ? create(plausible, &chain) : without_noise(create(plausible, &chain));
    tune(world);
    const double all = exhaustive->now - exhaustive->measured.spent[EVCOLL_FOR_CHECK];
    assert_int_equal(world->ending, EVCOLL_SETTLED);
    assert_float_equal(evcoll_total_seconds(&world->measured), world->now, 1e-3);
    print_message("%.1f%% of the time\n", 100 * world->now / all);
    assert_true(world->now < all * share);

    double sum = 0, worst = 0, count = 0;
    for (size_t bytes = 28; bytes < 4 << 20; bytes *= 2, count++) {
        const evcoll_shape_t shape = call(EVCOLL_FIXED_ORDER, bytes, 16);
        assert_null(evcoll_find_point(&world->measured, &shape));
        worst = fmax(worst, true_penalty(world, &shape));
        sum += true_penalty(world, &shape);
    }
    print_message("mean %.1f%%, worst %.1f%%\n", 100 * sum / count, 100 * worst);
    assert_true(sum / count <= 0.01 && worst <= 0.1);

    const evcoll_penalty_t penalty =
        evcoll_table_penalty(&exhaustive->measured, &world->measured, world->learnt.checked);
    assert_int_equal(penalty.calls, 8);
    assert_true(penalty.mean < 0.02);
    assert_true(evcoll_table_penalty(&exhaustive->measured, &world->measured, NULL).mean > 1);
    destroy(world);
    destroy(exhaustive);
}

static void comes_near_the_best_for_a_twentieth_of_the_time(void **state)
{
    (void) state;
    expect_near_the_best(false, 0.05);
    /* With noise, confirming takes as long again. */
    expect_near_the_best(true, 0.1);
}

static void covers_smaller_shapes_with_few_leaves(void **state)
{
    (void) state;
    world_t *world = create(plausible, &chain);
    world->scope.groups.count = 0;
    tune(world);
    assert_in_range(world->learnt.coverage[EVCOLL_ALLREDUCE].leaves, 3, EVCOLL_MOST_LEAVES);
    for (int nodes = 2; nodes <= 16; nodes++) {
        const evcoll_shape_t shape = call(EVCOLL_FIXED_ORDER, 100, nodes);
        assert_true(true_penalty(world, &shape) < 0.15);
    }
    destroy(world);
}

static double slightly_better(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    return all_alike(choice, shape) * (choice->algorithm == &chain ? 0.96 : 1);
}

static void a_small_punctual_win_keeps_the_tolerant_algorithm(void **state)
{
    (void) state;
    for (int skewed = 0; skewed < 2; skewed++) {
        world_t *world = create(slightly_better, &patient);
        world->noise = 0.002;
        world->measured.conditions.skew.pattern = skewed ? EVCOLL_SKEW_RANK : EVCOLL_SKEW_NONE;
        tune(world);
        assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 1 << 20), skewed ? &chain : &patient);
        destroy(world);
    }
}

static void each_order_gets_what_is_legal_and_best_for_it(void **state)
{
    (void) state;
    world_t *world = create(plausible, &tree);
    world->scope.orders = 0;
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_ANY_ORDER, 4 << 20), &eager);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 4 << 20), &chain);
    assert_ptr_equal(chosen(world, EVCOLL_RANK_ORDER, 4 << 20), &tree);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, (4 << 20) + 4), &tree);
    destroy(world);
}

/* For small messages the model puts chains six times behind trees. */
static double contrary(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const double radix = (double) choice->parameter[EVCOLL_RADIX];
    return all_alike(choice, shape) * (choice->algorithm == &chain ? 1 : 2 + radix * radix / 8);
}

static void widens_the_search_where_the_model_is_wrong(void **state)
{
    (void) state;
    world_t *world = create(contrary, &tree);
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 8), &chain);
    destroy(world);
}

static void never_chooses_an_algorithm_that_gave_wrong_data(void **state)
{
    (void) state;
    world_t *world = create(contrary, &tree);
    world->broken = &chain;
    tune(world);
    assert_true(world->measured.fault_count > 0);
    assert_true(world->learnt.table->count > 0);
    for (size_t i = 0; i < world->learnt.table->count; i++) {
        assert_ptr_not_equal(world->learnt.table->rules[i].choice.algorithm, &chain);
    }
    destroy(world);
}

static double stock_is_fastest(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const double share = choice->algorithm == NULL ? 0.2 : choice->algorithm == &eager ? 0.6 : 1;
    return share * all_alike(choice, shape);
}

/* Those that Open MPI gets wrong pass over the rule when they are called. */
static void integer_reductions_go_to_stock_too(void **state)
{
    (void) state;
    world_t *world = create(stock_is_fastest, &chain);
    world->scope.orders = 0;
    tune(world);
    for (size_t bytes = 1; bytes <= 4 << 20; bytes *= 2) {
        assert_null(chosen(world, EVCOLL_FIXED_ORDER, bytes));
        assert_null(chosen(world, EVCOLL_ANY_ORDER, bytes));
    }
    destroy(world);
}

/* Every choice is good at some sizes and bad at others, with no pattern. */
static double erratic(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const uint64_t name = evcoll_hash_text(EVCOLL_HASH_START, evcoll_choice_label(choice).text);
    return plausible(choice, shape) * (1 + evcoll_uniform(name, shape->bytes));
}

static void a_size_found_by_bisection_lends_its_winner_to_both_sides(void **state)
{
    (void) state;
    world_t *world = create(erratic, &chain);
    world->noise = 0;
    tune(world);
    const evcoll_measurements_t *measured = &world->measured;
    size_t bisections = 0;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        const evcoll_point_t *below = evcoll_adjacent_point(measured, &point->shape, false);
        const evcoll_point_t *above = evcoll_adjacent_point(measured, &point->shape, true);
        /* Points are kept in the order of their first races. */
        size_t earlier = 0;
        for (size_t j = 0; j < i; j++) {
            earlier += measured->points[j] == below || measured->points[j] == above;
        }
        const evcoll_entry_t *winner = evcoll_winner(point);
        if (point->purpose == EVCOLL_FOR_TRAINING && earlier == 2 && winner != NULL) {
            assert_non_null(evcoll_point_entry(below, &winner->choice));
            assert_non_null(evcoll_point_entry(above, &winner->choice));
            bisections++;
        }
    }
    assert_true(bisections > 0);
    destroy(world);
}

static void keeps_the_budget_and_resumes(void **state)
{
    (void) state;
    world_t *whole = create(plausible, &tree);
    tune(whole);
    world_t *world = create(plausible, &tree);
    world->search.budget = whole->now / 8;
    tune(world);
    assert_int_equal(world->ending, EVCOLL_OUT_OF_TIME);
    assert_true(world->now <= world->search.budget);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 4 << 20), &tree);

    world->search.budget = INFINITY;
    tune(world);
    assert_ptr_equal(chosen(world, EVCOLL_FIXED_ORDER, 4 << 20), &chain);
    const double finished = world->now;
    tune(world);
    assert_true(world->now < 1.25 * finished);
    destroy(world);
    destroy(whole);
}

/* The whole job alone would take all of this budget. */
static void a_short_budget_still_reaches_fewer_ranks_per_node(void **state)
{
    (void) state;
    world_t *world = create(plausible, &chain);
    for (int node = 0; node < 16; node++) {
        world->measured.conditions.site.ranks[node] = 4;
    }
    world->scope.groups.count = 0;
    world->search.budget = 10;
    tune(world);
    assert_int_equal(world->ending, EVCOLL_OUT_OF_TIME);
    assert_in_range(world->now * 10, 85, 100);
    for (int per_node = 2; per_node <= 4; per_node += 2) {
        const evcoll_shape_t shape = {EVCOLL_ALLREDUCE, EVCOLL_FIXED_ORDER, 40, 16 * per_node, 16,
                                      per_node};
        assert_ptr_equal(
            evcoll_choice_under(&world->measured, world->learnt.table, &shape).algorithm, &tree);
    }
    destroy(world);
}

static double only_exact_sums_gain(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    return all_alike(choice, shape) * (choice->algorithm == &eager ? 0.5 : 1);
}

static void follows_a_win_before_it_turns_to_other_calls(void **state)
{
    (void) state;
    world_t *world = create(only_exact_sums_gain, &chain);
    world->scope.orders = 0;
    world->search.budget = 100;
    tune(world);
    size_t largest[EVCOLL_ORDERS] = {0};
    for (size_t i = 0; largest[EVCOLL_ANY_ORDER] < 4 << 20; i++) {
        const evcoll_shape_t *shape = &world->measured.points[i]->shape;
        largest[shape->order] = shape->bytes;
    }
    /* Of two calls of one size, that of fixed order would otherwise come first. */
    assert_true(largest[EVCOLL_FIXED_ORDER] <= 64 << 10);
    destroy(world);
}

/* The built-in tree is as good as any on short messages, and the model knows it. */
static void a_short_budget_goes_where_the_model_expects_a_gain(void **state)
{
    (void) state;
    world_t *world = create(plausible, &tree);
    world->scope.sizes = (evcoll_interval_t){8, 512 << 10};
    world->search.budget = 0.8;
    tune(world);
    assert_int_equal(world->ending, EVCOLL_OUT_OF_TIME);
    assert_ptr_not_equal(chosen(world, EVCOLL_FIXED_ORDER, 512 << 10), &tree);
    destroy(world);
}

/* On two nodes stock is the fastest for long messages. On more it never is. */
static double stock_has_a_niche(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const bool niche = shape->nodes == 2 && shape->bytes > 4096;
    return all_alike(choice, shape) * (choice->algorithm != NULL ? 1 : niche ? 0.5 : 8);
}

static void tries_stock_again_on_other_ranks(void **state)
{
    (void) state;
    world_t *world = without_noise(create(stock_has_a_niche, &tree));
    world->scope.groups = (evcoll_groups_t){
        2, {{.nodes = 3, .ranks_per_node = 1}, {.nodes = 2, .ranks_per_node = 1}}};
    tune(world);
    const evcoll_shape_t shape = call(EVCOLL_FIXED_ORDER, 1 << 20, 2);
    assert_null(evcoll_choice_under(&world->measured, world->learnt.table, &shape).algorithm);
    destroy(world);
}

static double sluggish(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    (void) choice;
    return shape->bytes == 512 << 10 ? 0.08 : shape->bytes == 4 << 20 ? 0.64 : 1e-5;
}

static void does_not_blame_a_budget_that_it_has_not_used(void **state)
{
    (void) state;
    world_t *world = create(sluggish, &tree);
    world->search.space.varied = 0;
    world->search.budget = 14;
    tune(world);
    assert_true(world->now < 0.75 * 14);
    assert_int_equal(world->ending, EVCOLL_TOO_LONG);
    destroy(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comes_near_the_best_for_a_twentieth_of_the_time),
        cmocka_unit_test(covers_smaller_shapes_with_few_leaves),
        cmocka_unit_test(a_small_punctual_win_keeps_the_tolerant_algorithm),
        cmocka_unit_test(each_order_gets_what_is_legal_and_best_for_it),
        cmocka_unit_test(widens_the_search_where_the_model_is_wrong),
        cmocka_unit_test(never_chooses_an_algorithm_that_gave_wrong_data),
        cmocka_unit_test(integer_reductions_go_to_stock_too),
        cmocka_unit_test(a_size_found_by_bisection_lends_its_winner_to_both_sides),
        cmocka_unit_test(a_short_budget_still_reaches_fewer_ranks_per_node),
        cmocka_unit_test(follows_a_win_before_it_turns_to_other_calls),
        cmocka_unit_test(a_short_budget_goes_where_the_model_expects_a_gain),
        cmocka_unit_test(tries_stock_again_on_other_ranks),
        cmocka_unit_test(does_not_blame_a_budget_that_it_has_not_used),
        cmocka_unit_test(keeps_the_budget_and_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
