/* Checks the checker: it finds each kind of fault in an algorithm that has it, finds none in the
 * sound originals, and repeats itself exactly for a seed. */
#include <stdlib.h>

#include "tests/model/broken.h"
#include "tests/model/directed.h"

enum {
    SEEDS = 1000
};

static model_fault_t try_seed(const evcoll_algorithm_t *algorithm, uint64_t seed, FILE *report)
{
    const model_menu_t menu = {&algorithm, 1, .most_ranks = 8, .most_calls = 1};
    uint64_t schedules = 0;
    model_reset_specimens();
    return model_explore(&menu, seed, &schedules, report);
}

static void judges_specimen(void **state)
{
    const model_specimen_t *specimen = *state;
    const bool sound = specimen->fault == MODEL_NO_FAULT;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const model_fault_t fault = try_seed(&specimen->algorithm, seed, sound ? stdout : NULL);
        if (sound) {
            assert_int_equal(fault, MODEL_NO_FAULT);
        } else if (fault == specimen->fault) {
            assert_int_equal(try_seed(&specimen->algorithm, seed, NULL), fault);
            return;
        }
    }
    if (!sound) {
        fail_msg("no seed shows \"%s\"", model_fault_name(specimen->fault));
    }
}

static void finds_too_much_scratch(void **state)
{
    (void) state;
    model_job_t *job = model_job("abcd");
    model_add_call(job, &model_greedy_reduce, MODEL_KIB);
    model_conditions_t conditions = model_calm(1);
    conditions.most_scratch = 4 * MODEL_KIB;
    const model_outcome_t *outcome = model_run_cleanly(job, &conditions);
    assert_int_equal(outcome->peak_scratch, 4 * MODEL_KIB);
    assert_true(outcome->peak_heap > outcome->peak_scratch);
    conditions.most_scratch--;
    assert_int_equal(model_run(job, &conditions)->fault, MODEL_MEMORY);
}

static void finds_a_livelock(void **state)
{
    (void) state;
    model_job_t *job = model_job("aa");
    model_add_call(job, &model_endless_barrier, 0);
    model_conditions_t conditions = model_calm(1);
    conditions.most_ticks = 10000;
    model_reset_specimens();
    assert_int_equal(model_run(job, &conditions)->fault, MODEL_LIVELOCK);
}

static void every_kind_of_fault_has_a_specimen(void **state)
{
    (void) state;
    bool covered[MODEL_FAULTS] = {[MODEL_LIVELOCK] = true};
    for (size_t i = 0; i < model_specimen_count; i++) {
        covered[model_specimens[i].fault] = true;
    }
    for (int fault = 0; fault < MODEL_FAULTS; fault++) {
        assert_true(covered[fault]);
    }
}

static char *trace_of(const model_menu_t *menu, uint64_t seed)
{
    char *text = NULL;
    size_t length = 0;
    uint64_t schedules = 0;
    model_trace = open_memstream(&text, &length);
    assert_non_null(model_trace);
    model_explore(menu, seed, &schedules, NULL);
    fclose(model_trace);
    model_trace = NULL;
    return text;
}

static void a_seed_replays_whatever_ran_before(void **state)
{
    (void) state;
    model_menu_t menu = model_menu("");
    menu.most_ranks = 8;
    menu.most_calls = 4;
    for (uint64_t seed = 0; seed < 100; seed++) {
        char *first = trace_of(&menu, seed);
        char *other = trace_of(&menu, seed + SEEDS);
        char *again = trace_of(&menu, seed);
        assert_string_not_equal(first, other);
        assert_string_equal(first, again);
        free(first);
        free(other);
        free(again);
    }
}

int main(void)
{
    struct CMUnitTest specimens[model_specimen_count];
    for (size_t i = 0; i < model_specimen_count; i++) {
        specimens[i] = (struct CMUnitTest){.name = model_specimens[i].algorithm.name,
                                           .test_func = judges_specimen,
                                           .initial_state = (void *) &model_specimens[i]};
    }
    const struct CMUnitTest others[] = {
        cmocka_unit_test(finds_too_much_scratch),
        cmocka_unit_test(finds_a_livelock),
        cmocka_unit_test(every_kind_of_fault_has_a_specimen),
        cmocka_unit_test(a_seed_replays_whatever_ran_before),
    };
    return cmocka_run_group_tests(specimens, NULL, NULL) |
           cmocka_run_group_tests(others, NULL, NULL);
}
