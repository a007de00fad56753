/* The tuner's exports: the HTML report, its plots, and coll_tuned's rules. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tuning/html/page.h"
#include "tuning/html/plot.h"
#include "tuning/tuned/tuned.h"

static char text[1 << 16];
static evcoll_error_t error;

static void assert_has(const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("no \"%s\" in:\n%s", part, text);
    }
}

static evcoll_choice_t choose(const char *label, evcoll_collective_t collective)
{
    evcoll_choice_t choice;
    assert_true(evcoll_parse_any_choice(label, collective, &choice, &error));
    return choice;
}

static void axis_labels_are_short(void **state)
{
    (void) state;
    assert_string_equal(evcoll_axis_label(EVCOLL_AXIS_BYTES, 1000).text, "1000 B");
    assert_string_equal(evcoll_axis_label(EVCOLL_AXIS_BYTES, 1536 << 10).text, "1.5 MiB");
    assert_string_equal(evcoll_axis_label(EVCOLL_AXIS_SECONDS, 0.99999e-3).text, "1 ms");
    assert_string_equal(evcoll_axis_label(EVCOLL_AXIS_SECONDS, 2000).text, "2000 s");
    assert_string_equal(evcoll_axis_label(EVCOLL_AXIS_COUNT, 4096).text, "4096");
}

static void points_land_where_the_axes_say(void **state)
{
    (void) state;
    const double points[][2] = {{8, 1e-4}, {4, 0}, {2, 1e-6}, {16, NAN}, {32, 1e-2}};
    evcoll_plot_t plot = {.axes = {{"", EVCOLL_AXIS_COUNT}, {"", EVCOLL_AXIS_SECONDS}},
                          {{.name = "a<b", "red"}}};
    for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
        evcoll_plot_add(&plot, 0, points[i][0], points[i][1]);
    }
    FILE *out = fmemopen(text, sizeof text, "w");
    evcoll_plot_finish(out, &plot, 0, 0);
    fclose(out);
    assert_has("d=\"M66 48V248H358\"");
    assert_has("M66.0,248.0L212.0,148.0L358.0,48.0\"");
    assert_has(">a&#60;b<");
}

/* Stock is the default here, and takes a microsecond times `factor`; the choice takes one. */
static void add_call(evcoll_measurements_t *measured, evcoll_collective_t collective,
                     evcoll_order_t order, size_t bytes, const char *choice, double factor)
{
    const evcoll_shape_t shape = {collective, order, bytes, 8, 2, 4};
    const evcoll_purpose_t purpose = bytes == 3200 ? EVCOLL_FOR_CHECK : EVCOLL_FOR_TRAINING;
    evcoll_turn_t turns[] = {{{0}, EVCOLL_TIMED, factor * 1e-6, 0},
                             {choose(choice, collective), EVCOLL_TIMED, 1e-6, 0}};
    evcoll_measurements_add(measured, &(evcoll_round_t){shape, purpose, 1, turns, .count = 2});
}

/* Every message takes a quarter of a microsecond. Destroys the measurements. */
static void print_page(evcoll_measurements_t *measured)
{
    for (int i = 0; i < EVCOLL_PROBE_SIZES; i++) {
        measured->probe.links[EVCOLL_LINK_NETWORK].latency[i] = 0.25e-6;
        measured->probe.links[EVCOLL_LINK_NETWORK].gap[i] = 0.25e-6;
    }
    evcoll_learnt_t learnt = evcoll_learn(measured);
    FILE *out = fmemopen(text, sizeof text, "w");
    evcoll_print_page(out, measured, &learnt);
    fclose(out);
    evcoll_learnt_destroy(&learnt);
    evcoll_measurements_destroy(measured);
}

static void report_is_whole_and_keeps_text_as_text(void **state)
{
    (void) state;
    evcoll_measurements_t measured = {
        .conditions = {.site = {.processor = {"<script>\"&"}, .simulated = true},
                       EVCOLL_TARGET_TUNED}};
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 4096, "tuned:binomial", 8);
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 3200, "tuned:binomial", 4);
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 2816, "tuned:binomial", 8);
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 3328, "tuned:binomial", 8);
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 2048, "tuned:binomial", 8);
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 256, "tuned:binomial", 0.5);
    add_call(&measured, EVCOLL_BARRIER, EVCOLL_ANY_ORDER, 0, "tuned:bruck", 2);
    print_page(&measured);
    assert_has("is simulated");
    assert_has("Processor: &#60;script&#62;&#34;&#38;\n");
    assert_has(
        "bcast                     2      1         1     4.00x      1       4.00x     4.00x");
    assert_has(
        "barrier                   1      1         0         -      0           -         -");
    assert_has("<th>256 B</th><th>2 KiB</th><th>2.75 KiB</th><th>3.12 KiB</th>");
    assert_has("class=\"unseen\" title=\"tuned:binomial:");
    assert_has("<b>B</b> tuned:binomial</span>");
    assert_has("half are within 25%");
    assert_has("</body></html>\n");
    assert_null(strstr(text, "http"));
    assert_null(strstr(text, "nan"));
}

static void report_tells_the_orders_of_a_reduction_apart(void **state)
{
    (void) state;
    evcoll_measurements_t measured = {.conditions.site.simulated = true};
    add_call(&measured, EVCOLL_REDUCE, EVCOLL_ANY_ORDER, 8, "evadapt:binary", 2);
    add_call(&measured, EVCOLL_REDUCE, EVCOLL_FIXED_ORDER, 8, "evadapt:binary", 2);
    add_call(&measured, EVCOLL_BCAST, EVCOLL_ANY_ORDER, 8, "evadapt:binary", 2);
    print_page(&measured);
    assert_has("<th>8 ranks on 2 nodes, any order</th>");
    assert_has("<th>8 ranks on 2 nodes, fixed order</th>");
    assert_has("<th>8 ranks on 2 nodes</th>");
}

static double one_microsecond(const evcoll_machine_t *self, evcoll_link_t link, double bytes)
{
    (void) link;
    return 1e-6 + bytes * self->wire_per_byte;
}

static void every_algorithm_has_a_label_and_a_cost(void **state)
{
    (void) state;
    const evcoll_machine_t machine = {one_microsecond, one_microsecond, 1e-9, 1e-10, 1e-10};
    const evcoll_algorithm_t *algorithm;
    for (size_t i = 0; (algorithm = evcoll_tuned_algorithm_at(i)) != NULL; i++) {
        const evcoll_choice_t choice = evcoll_usual_choice(algorithm);
        const evcoll_choice_t read =
            choose(evcoll_choice_label(&choice).text, algorithm->collective);
        assert_memory_equal(&read, &choice, sizeof choice);

        /* The message must cross the link between the two nodes at least once. */
        const size_t bytes = evcoll_has_data(algorithm->collective) ? 1 << 20 : 0;
        const evcoll_shape_t shape = {algorithm->collective, 0, bytes, 8, 2, 4};
        const double cost = algorithm->cost(&choice, &shape, &machine);
        assert_true(isfinite(cost) && cost >= 1e-6 + (double) bytes * 1e-9);
    }
    evcoll_choice_t choice;
    assert_false(evcoll_parse_any_choice("tuned:ring", EVCOLL_BCAST, &choice, &error));
    assert_false(evcoll_parse_any_choice("tuned:chain:radix=9", EVCOLL_BCAST, &choice, &error));
    assert_false(evcoll_parse_any_choice("tuned:chain:radix", EVCOLL_BCAST, &choice, &error));
}

static void rules_keep_their_ranks_and_turn_blocks_into_totals(void **state)
{
    (void) state;
    evcoll_table_t *table = evcoll_table_create("test", &error);
    evcoll_rule_t rule = evcoll_open_rule(EVCOLL_BCAST);
    rule.match[EVCOLL_KEY_RANKS] = (evcoll_interval_t){65, 320};
    rule.choice = choose("tuned:binomial", EVCOLL_BCAST);
    assert_true(evcoll_table_append(table, &rule, &error));
    rule = evcoll_open_rule(EVCOLL_ALLTOALL);
    rule.match[EVCOLL_KEY_RANKS] = (evcoll_interval_t){100, 100};
    rule.match[EVCOLL_KEY_BYTES].least = 512;
    rule.choice = choose("tuned:pairwise", EVCOLL_ALLTOALL);
    assert_true(evcoll_table_append(table, &rule, &error));
    rule = evcoll_open_rule(EVCOLL_ALLGATHER);
    rule.choice = choose("tuned:bruck", EVCOLL_ALLGATHER);
    assert_true(evcoll_table_append(table, &rule, &error));

    FILE *out = fmemopen(text, sizeof text, "w");
    evcoll_print_tuned_rules(out, table, 32, false);
    fclose(out);
    evcoll_table_free(table);
    assert_has("\n3 # collectives");
    assert_has("7 5 # bcast");
    assert_has("  65 1 # from this many ranks; rules\n    0 6 0 0 # binomial\n"
               "  321 1 # the same for Open MPI 6: below this many ranks; rules\n"
               "    0 6 0 0 # binomial\n"
               "  321 1 # from this many ranks; rules\n    0 0 0 0 #");
    assert_has("    51200 2 0 0 # pairwise\n  101 1 #");
    assert_has("0 1 # allgather; blocks\n  2 1 # from this many ranks; rules\n    0 2 2 0 # bruck");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(axis_labels_are_short),
        cmocka_unit_test(points_land_where_the_axes_say),
        cmocka_unit_test(report_is_whole_and_keeps_text_as_text),
        cmocka_unit_test(report_tells_the_orders_of_a_reduction_apart),
        cmocka_unit_test(every_algorithm_has_a_label_and_a_cost),
        cmocka_unit_test(rules_keep_their_ranks_and_turn_blocks_into_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
