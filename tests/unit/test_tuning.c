/* What the tuner measures, and what it makes of the readings: models, candidates and workloads. */
#include <math.h>
#include <stdlib.h>

#include "tests/unit/rounds.h"
#include "tuning/search/profile.h"
#include "tuning/search/search.h"
#include "tuning/tuned/tuned.h"

static evcoll_error_t error;

static evcoll_model_t model_of(double gap, double rendezvous)
{
    evcoll_probe_t probe = {0};
    for (int i = 0; i < EVCOLL_PROBE_SIZES; i++) {
        const double bytes = (double) evcoll_probe_size(i);
        const double rest = 1e-9 * bytes + (bytes > 100 ? rendezvous : 0);
        probe.links[EVCOLL_LINK_NETWORK].latency[i] = 10e-6 + rest;
        probe.links[EVCOLL_LINK_NETWORK].gap[i] = gap + rest;
    }
    return evcoll_fit_model(&probe);
}

static void keeps_the_model_that_fits(void **state)
{
    (void) state;
    const evcoll_model_t serial = model_of(10e-6, 0);
    const evcoll_link_model_t *link = &serial.links[EVCOLL_LINK_NETWORK];
    assert_int_equal(link->form, EVCOLL_HOCKNEY);
    assert_float_equal(link->hockney.start * 1e6, 10, 1e-3);
    assert_float_equal(link->hockney.slope * 1e9, 1, 1e-3);
    assert_false(serial.links[EVCOLL_LINK_SHARED].probed);

    const evcoll_model_t overlapping = model_of(1e-6, 0);
    const evcoll_machine_t *machine = &overlapping.machine;
    assert_int_equal(overlapping.links[EVCOLL_LINK_NETWORK].form, EVCOLL_LOGGP);
    assert_float_equal(machine->gap(machine, EVCOLL_LINK_NETWORK, 3000) * 1e6, 4, 1e-3);
    assert_float_equal(machine->latency(machine, EVCOLL_LINK_NETWORK, 3000) * 1e6, 13, 1e-3);

    assert_int_equal(model_of(1e-6, 30e-6).links[EVCOLL_LINK_NETWORK].form, EVCOLL_PLOGP);
}

static void spells_equal_choices_alike(void **state)
{
    (void) state;
    evcoll_shape_t shape = {EVCOLL_BCAST, EVCOLL_ANY_ORDER, 1024, 4, 4, 1};
    const evcoll_choice_t usual = choice_of(EVCOLL_BCAST, "evadapt:knomial");
    const evcoll_choice_t ample =
        choice_of(EVCOLL_BCAST, "evadapt:knomial:segment_size=1M:window=2:radix=16");
    evcoll_choice_t effective = evcoll_effective_choice(&ample, &shape);
    assert_true(evcoll_same_choice(&effective, &usual));
    shape.bytes = 4 << 20;
    shape.ranks = shape.nodes = 64;
    effective = evcoll_effective_choice(&ample, &shape);
    assert_true(evcoll_same_choice(&effective, &ample));
}

static size_t count_commutative_only(const evcoll_conditions_t *conditions)
{
    const evcoll_shape_t shape = {EVCOLL_REDUCE, EVCOLL_FIXED_ORDER, 1 << 20, 8, 8, 1};
    const evcoll_space_t space = evcoll_space_for(conditions, 0);
    const evcoll_choices_t all = evcoll_candidates(&space, &shape);
    size_t count = 0;
    assert_null(all.items[0].algorithm);
    for (size_t i = 1; i < all.count; i++) {
        count += all.items[i].algorithm->commutative_only;
    }
    free(all.items);
    return count;
}

static void offers_coll_tuned_unsafe_algorithms_only_on_request(void **state)
{
    (void) state;
    evcoll_conditions_t conditions = {.target = EVCOLL_TARGET_TUNED};
    assert_int_equal(count_commutative_only(&conditions), 0);
    conditions.commutative = true;
    assert_true(count_commutative_only(&conditions) > 0);
}

static void offers_no_coll_tuned_choice_that_needs_equal_datatypes(void **state)
{
    (void) state;
    const evcoll_space_t space =
        evcoll_space_for(&(evcoll_conditions_t){.target = EVCOLL_TARGET_TUNED}, 0);
    const evcoll_shape_t shape = {EVCOLL_BCAST, EVCOLL_ANY_ORDER, 4 << 20, 8, 8, 1};
    const evcoll_choices_t all = evcoll_candidates(&space, &shape);
    unsigned numbers = 0;
    for (size_t i = 0; i < all.count; i++) {
        assert_int_equal(evcoll_tuned_setting(&all.items[i]).segment_size, 0);
        numbers |= 1U << evcoll_tuned_setting(&all.items[i]).algorithm;
    }
    assert_int_equal(numbers, 0xff & ~(1U << 4));
    free(all.items);
}

/* The latecomer runs only while the machine is three times slower, as after a new launch. */
static void sees_through_drift_and_an_outlier(void **state)
{
    (void) state;
    const evcoll_choice_t early = choice_of(EVCOLL_BCAST, "evadapt:chain");
    const evcoll_choice_t late = choice_of(EVCOLL_BCAST, "evadapt:binary");
    evcoll_measurements_t measured = {0};
    for (int round = 0; round < 10; round++) {
        const double pace = round < 5 ? 1 : 3;
        evcoll_turn_t turns[] = {{{0}, EVCOLL_TIMED, 2 * pace, 0},
                                 {early, EVCOLL_TIMED, pace, 0},
                                 {late, EVCOLL_TIMED, round == 7 ? 50 : 0.7 * pace, 0}};
        add_round(&measured, 8, turns, round < 5 ? 2 : 3);
    }
    const evcoll_point_t *point = measured.points[0];
    const evcoll_entry_t *winner = evcoll_point_entry(point, &late);
    const evcoll_entry_t *second = evcoll_point_entry(point, &early);
    assert_ptr_equal(evcoll_point_leader(point), winner);
    assert_float_equal(exp(winner->log_time - second->log_time), 0.7, 0.03);
    assert_true(evcoll_point_beats(point, winner, second));
    assert_false(evcoll_point_beats(point, second, winner));
    evcoll_measurements_destroy(&measured);
}

static void predicts_a_pipeline_from_two_tasks(void **state)
{
    (void) state;
    const evcoll_choice_t chain = choice_of(EVCOLL_BCAST, "evadapt:chain:segment_size=32K");
    const evcoll_shape_t large = {EVCOLL_BCAST, EVCOLL_ANY_ORDER, 4 << 20, 4, 4, 1};
    evcoll_measurements_t measured = {0};
    add_round(&measured, 8, &(evcoll_turn_t){chain, EVCOLL_TIMED, 1, 0}, 1);
    add_round(&measured, 64 << 10, &(evcoll_turn_t){chain, EVCOLL_TIMED, 10 + 2, 0}, 1);
    assert_true(isnan(evcoll_predict_pipeline(&measured, &large, &chain)));
    add_round(&measured, 256 << 10, &(evcoll_turn_t){chain, EVCOLL_TIMED, 10 + 8, 0}, 1);
    assert_float_equal(exp(evcoll_predict_pipeline(&measured, &large, &chain)), 10 + 128, 1e-3);
    evcoll_measurements_destroy(&measured);
}

static void holds_out_other_sizes_and_shapes(void **state)
{
    (void) state;
    evcoll_conditions_t conditions = {.site.nodes = 32};
    for (int node = 0; node < 32; node++) {
        conditions.site.ranks[node] = 16;
    }
    evcoll_workload_t workload = {0};
    assert_true(evcoll_workload_make(&workload, &(evcoll_scope_t){0}, &conditions, &error));
    assert_int_equal(workload.calls[0].shape.ranks, 512);
    bool odd_nodes = false, new_shape = false;
    for (size_t i = 0; i < workload.count; i++) {
        const evcoll_shape_t *check = &workload.calls[i].shape;
        bool trained = false;
        for (size_t j = 0; j < workload.count; j++) {
            const evcoll_shape_t *other = &workload.calls[j].shape;
            if (workload.calls[j].purpose == EVCOLL_FOR_TRAINING) {
                assert_false(i != j && evcoll_same_series(other, check) &&
                             other->bytes == check->bytes);
                trained |= evcoll_same_group(other, check);
                odd_nodes |= other->nodes == 13;
            }
        }
        new_shape |= !trained;
    }
    assert_true(odd_nodes);
    assert_true(new_shape);
    free(workload.calls);
}

/* Of a program on four ranks, whose other row has many short calls and a tenth of the time. */
static void expect_skew(double late_seconds, double share, const char *expected)
{
    json_t *report =
        json_pack("{s[{si si sf sf} {si si sf sf}] s[{si sf}]}", "calls", "ranks", 4, "calls",
                  1000000, "seconds", 0.1, "late_seconds", 0.0, "ranks", 4, "calls", 100, "seconds",
                  1.0, "late_seconds", late_seconds, "last_ranks", "rank", 2, "share", share);
    const evcoll_skew_t skew = evcoll_profile_skew(report);
    assert_string_equal(skew.pattern == EVCOLL_SKEW_NONE ? "none" : evcoll_skew_label(&skew).text,
                        expected);
    json_decref(report);
}

static void takes_the_skew_from_a_report(void **state)
{
    (void) state;
    expect_skew(0.9, 1, "rank=2:12ms");
    expect_skew(0.9, 0.3, "random:30ms");
    expect_skew(0.1, 1, "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_model_that_fits),
        cmocka_unit_test(spells_equal_choices_alike),
        cmocka_unit_test(offers_coll_tuned_unsafe_algorithms_only_on_request),
        cmocka_unit_test(offers_no_coll_tuned_choice_that_needs_equal_datatypes),
        cmocka_unit_test(sees_through_drift_and_an_outlier),
        cmocka_unit_test(predicts_a_pipeline_from_two_tasks),
        cmocka_unit_test(holds_out_other_sizes_and_shapes),
        cmocka_unit_test(takes_the_skew_from_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
