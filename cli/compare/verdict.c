/* Draws the conclusion from the runs, and prints it. */
#include "cli/compare/compare.h"

#include "bench/timing/statistics.h"
#include "cli/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COLUMNS "%-28s %-28s %s\n"

enum {
    MOST_CALLS_SHOWN = 8
};

/* A smaller ratio is no difference to a user, however often it repeats. */
static const double least_difference = 1.02;
/* Nor are fewer seconds: loading the plugins alone takes some milliseconds. */
static const double least_seconds = 0.05;
/* With an interval wider than this, more runs may yet find one. */
static const double wide = 1.1;
static const char *const side_keys[EVCOLL_SIDES] = {"stock", "evcoll"};

static json_t *estimate_json(evcoll_estimate_t estimate)
{
    return json_pack("{sf sf sf}", "median", estimate.median, "low", estimate.low, "high",
                     estimate.high);
}

static void add_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(evcoll_real_at(object, key) + value));
}

static double served_seconds(const json_t *report)
{
    const json_t *rows = json_object_get(report, "calls");
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(evcoll_text_at(row, "choice"), "stock") != 0)
            seconds += evcoll_real_at(row, "job_seconds");
    }
    return seconds;
}

static json_t *side_json(const evcoll_job_runs_t *comparison, int side)
{
    double sorted[EVCOLL_MOST_RUNS];
    json_t *runs = json_array();
    for (int i = 0; i < comparison->runs; i++) {
        sorted[i] = comparison->seconds[side][i];
        json_array_append_new(runs, json_real(sorted[i]));
    }
    json_t *sums = json_object();
    for (size_t i = 0; i < json_array_size(comparison->reports[side]); i++) {
        const json_t *report = json_array_get(comparison->reports[side], i);
        static const char *const keys[] = {"wall_seconds", "job_seconds", "job_late_seconds"};
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++)
            add_real(sums, keys[k], evcoll_real_at(report, keys[k]));
        add_real(sums, "job_served_seconds", served_seconds(report));
    }
    return json_pack("{so so so}", "seconds",
                     estimate_json(evcoll_estimate(sorted, (size_t) comparison->runs)), "runs",
                     runs, "report", sums);
}

static void add_rows(json_t *by_name, const json_t *report, int side)
{
    const json_t *rows = json_object_get(report, "calls");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *name = evcoll_text_at(row, "collective");
        if (!json_object_get(by_name, name))
            json_object_set_new(
                by_name, name,
                json_pack("{ss sf sf}", "collective", name, side_keys[0], 0.0, side_keys[1], 0.0));
        add_real(json_object_get(by_name, name), side_keys[side],
                 evcoll_real_at(row, "job_seconds"));
    }
}

static double weight_of(const json_t *call)
{
    return fmax(evcoll_real_at(call, side_keys[0]), evcoll_real_at(call, side_keys[1]));
}

/* Each collective's time on both sides, the longest first. */
static json_t *collectives_json(const evcoll_job_runs_t *comparison)
{
    json_t *by_name = json_object();
    for (int side = 0; side < EVCOLL_SIDES; side++) {
        for (size_t i = 0; i < json_array_size(comparison->reports[side]); i++)
            add_rows(by_name, json_array_get(comparison->reports[side], i), side);
    }
    json_t *sorted = json_array();
    for (void *at = json_object_iter(by_name); at; at = json_object_iter_next(by_name, at)) {
        json_t *call = json_object_iter_value(at);
        size_t place = 0;
        while (place < json_array_size(sorted) &&
               weight_of(json_array_get(sorted, place)) >= weight_of(call))
            place++;
        json_array_insert(sorted, place, call);
    }
    json_decref(by_name);
    return sorted;
}

static const char *verdict_of(evcoll_estimate_t speedup, double saved_seconds)
{
    if (speedup.samples < EVCOLL_CONFIDENT_SAMPLES)
        return "too few runs";
    if (speedup.low > 1 && speedup.median >= least_difference && saved_seconds >= least_seconds)
        return "faster";
    if (speedup.high < 1 && speedup.median <= 1 / least_difference &&
        -saved_seconds >= least_seconds)
        return "slower";
    return "no measurable difference";
}

json_t *evcoll_comparison_json(const evcoll_job_runs_t *comparison)
{
    double ratios[EVCOLL_MOST_RUNS];
    double savings[EVCOLL_MOST_RUNS];
    for (int i = 0; i < comparison->runs; i++) {
        ratios[i] = comparison->seconds[EVCOLL_WITHOUT][i] / comparison->seconds[EVCOLL_WITH][i];
        savings[i] = comparison->seconds[EVCOLL_WITHOUT][i] - comparison->seconds[EVCOLL_WITH][i];
    }
    const double saved = evcoll_estimate(savings, (size_t) comparison->runs).median;
    const evcoll_estimate_t speedup = evcoll_estimate(ratios, (size_t) comparison->runs);
    json_t *command = json_array();
    for (char *const *word = comparison->command; *word; word++)
        json_array_append_new(command, evcoll_json_text(*word));
    const json_t *report = json_array_get(comparison->reports[EVCOLL_WITH], 0);
    return json_pack("{ss si so ss so so so so ss sO*}",                  //
                     "format", "evcoll-compare", "version", 1,            //
                     "command", command,                                  //
                     "verdict", verdict_of(speedup, saved),               //
                     "speedup", estimate_json(speedup),                   //
                     side_keys[0], side_json(comparison, EVCOLL_WITHOUT), //
                     side_keys[1], side_json(comparison, EVCOLL_WITH),    //
                     "collectives", collectives_json(comparison),         //
                     "status", evcoll_text_at(report, "status"),          //
                     "outranked", json_object_get(report, "outranked"));
}

static evcoll_label_t wall_label(const json_t *side)
{
    const json_t *seconds = json_object_get(side, "seconds");
    return evcoll_label("%.3f s (%.3f to %.3f)", evcoll_real_at(seconds, "median"),
                        evcoll_real_at(seconds, "low"), evcoll_real_at(seconds, "high"));
}

static evcoll_label_t reported_label(const json_t *side, const char *key)
{
    return evcoll_label("%.3f s", evcoll_real_at(json_object_get(side, "report"), key));
}

static void print_table(const json_t *document)
{
    static const char *const sums[][2] = {{"From MPI_Init to Finalize", "wall_seconds"},
                                          {"Waiting for late ranks", "job_late_seconds"},
                                          {"In calls that evcoll served", "job_served_seconds"},
                                          {"In collectives", "job_seconds"}};
    const json_t *stock = json_object_get(document, side_keys[EVCOLL_WITHOUT]);
    const json_t *evcoll = json_object_get(document, side_keys[EVCOLL_WITH]);
    printf(COLUMNS, "", "without evcoll", "with evcoll");
    const bool confident =
        json_array_size(json_object_get(stock, "runs")) >= EVCOLL_CONFIDENT_SAMPLES;
    printf(COLUMNS, confident ? "Wall time (95% interval)" : "Wall time (range)",
           wall_label(stock).text, wall_label(evcoll).text);
    printf("\nIn one further run of each:\n");
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        printf(COLUMNS, sums[i][0], reported_label(stock, sums[i][1]).text,
               reported_label(evcoll, sums[i][1]).text);
    const json_t *calls = json_object_get(document, "collectives");
    for (size_t i = 0; i < json_array_size(calls) && i < MOST_CALLS_SHOWN; i++) {
        const json_t *call = json_array_get(calls, i);
        printf(COLUMNS, evcoll_label("  %s", evcoll_text_at(call, "collective")).text,
               evcoll_label("%.3f s", evcoll_real_at(call, side_keys[EVCOLL_WITHOUT])).text,
               evcoll_label("%.3f s", evcoll_real_at(call, side_keys[EVCOLL_WITH])).text);
    }
    if (json_array_size(calls) > MOST_CALLS_SHOWN)
        printf("  and %zu more (--json has all)\n", json_array_size(calls) - MOST_CALLS_SHOWN);
}

static void explain_no_difference(const json_t *document, double width)
{
    const json_t *stock = json_object_get(document, side_keys[EVCOLL_WITHOUT]);
    const double share = evcoll_real_at(json_object_get(stock, "report"), "job_seconds") /
                         evcoll_real_at(json_object_get(stock, "seconds"), "median");
    const json_t *with = json_object_get(document, side_keys[EVCOLL_WITH]);
    const double served = evcoll_real_at(json_object_get(with, "report"), "job_served_seconds") /
                          evcoll_real_at(json_object_get(with, "seconds"), "median");
    if (share < least_difference - 1)
        printf("The job spends only %.1f%% of its time in collectives.\n", 100 * share);
    else if (served < least_difference - 1)
        printf("Open MPI serves the calls that matter. The report says why: --mca "
               "coll_evcoll_report 1\n");
    else if (width > wide)
        printf("The times vary much. More --runs, or a quieter machine, may find one.\n");
}

void evcoll_print_comparison(const json_t *document)
{
    print_table(document);
    const json_t *speedup = json_object_get(document, "speedup");
    const double low = evcoll_real_at(speedup, "low");
    const double high = evcoll_real_at(speedup, "high");
    const char *verdict = evcoll_text_at(document, "verdict");
    const bool faster = strcmp(verdict, "faster") == 0;
    const bool slower = strcmp(verdict, "slower") == 0;
    const evcoll_colour_t colour = faster ? EVCOLL_GREEN : slower ? EVCOLL_RED : EVCOLL_BOLD;
    printf("\n%sVerdict: %s.%s With evcoll the job ran %.2f times as fast (%.2f to %.2f).\n",
           evcoll_colour(stdout, colour), verdict, evcoll_colour(stdout, EVCOLL_PLAIN),
           evcoll_real_at(speedup, "median"), low, high);
    if (strcmp(verdict, "too few runs") == 0)
        printf("It takes --runs %d to tell that from chance.\n", EVCOLL_CONFIDENT_SAMPLES);
    else if (!faster && !slower)
        explain_no_difference(document, high / low);
    const char *status = evcoll_text_at(document, "status");
    if (json_object_get(document, "outranked"))
        printf("Instead of evcoll, %s\n", evcoll_text_at(document, "outranked"));
    if (strstr(status, "defaults: ") == status)
        printf("evcoll ran with its %s\n", status);
}
