/* Tables and measurements that earlier versions wrote. */
#include <limits.h>
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "tuning/learn/learn.h"
#include "tuning/store/store.h"

static evcoll_error_t error;

static const char *sample_path(const char *name)
{
    static char path[PATH_MAX];
    const char *source = getenv("EVCOLL_SOURCE");
    snprintf(path, sizeof path, "%s/tests/data/%s", source ? source : ".", name);
    return path;
}

/* The files in tests/data/release are as the first release wrote them. Never edit them. */
static void reads_every_time_and_rule_that_the_release_wrote(void **state)
{
    (void) state;
    const struct {
        const char *name;
        size_t count;
    } runs[] = {{"release/pair.json.measurements", 140},
                {"release/simulated.json.measurements", 351},
                {"release/tuned.rules.measurements", 266}},
      tables[] = {{"release/pair.json", 0}, {"release/simulated.json", 6}};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        evcoll_measurements_t measured = {0};
        assert_true(evcoll_journal_read(sample_path(runs[i].name), &measured, &error));
        size_t readings = 0;
        for (size_t j = 0; j < measured.point_count; j++) {
            readings += measured.points[j]->reading_count;
        }
        assert_true(measured.probed);
        assert_int_equal(readings, runs[i].count);
        evcoll_measurements_destroy(&measured);
    }
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        evcoll_table_t *table = evcoll_table_read(sample_path(tables[i].name), &error);
        assert_non_null(table);
        assert_non_null(table->tuned);
        assert_int_equal(table->count, tables[i].count);
        evcoll_table_free(table);
    }
}

/* The file names an algorithm that no longer exists, too. */
static void reads_measurements_of_version_1(void **state)
{
    (void) state;
    const char *path = sample_path("measurements-version-1.jsonl");
    evcoll_measurements_t measured = {0};
    assert_true(evcoll_journal_read(path, &measured, &error));
    assert_int_equal(measured.conditions.site.ranks[0], 2);
    assert_int_equal(measured.conditions.skew.pattern, EVCOLL_SKEW_RANK);
    assert_float_equal(measured.probe.links[EVCOLL_LINK_SHARED].latency[2] * 1e9, 293, 1e-3);
    assert_int_equal(measured.point_count, 2);
    assert_int_equal(measured.points[0]->entry_count, 2);
    assert_int_equal(measured.points[1]->purpose, EVCOLL_FOR_CHECK);
    assert_int_equal(measured.fault_count, 1);
    assert_int_equal(measured.faults[0].outcome, EVCOLL_HUNG);

    /* They were never confirmed, so they make a proposal and no rule. */
    const evcoll_proposals_t proposals = evcoll_propose(&measured, false);
    assert_int_equal(proposals.count, 1);
    assert_string_equal(proposals.items[0].rule.choice.algorithm->name, "ring");
    assert_int_equal(proposals.items[0].rule.orders, 1U << EVCOLL_FIXED_ORDER);
    evcoll_learnt_t learnt = evcoll_learn(&measured);
    assert_int_equal(learnt.table->count, 0);
    evcoll_learnt_destroy(&learnt);
    free(proposals.items);
    evcoll_measurements_destroy(&measured);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_time_and_rule_that_the_release_wrote),
        cmocka_unit_test(reads_measurements_of_version_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
