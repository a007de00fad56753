/* For developers: how near the tuner comes to an exhaustive search, and at what cost.
 *
 *     assess EXHAUSTIVE.measurements [OTHER.measurements...]
 *     assess --simulate SEED COLLECTIVE [LARGEST-SIZE]
 *
 * Both judge tables on the exhaustive search's held-out calls. The first takes finished runs. The
 * second draws a simulated machine and its shape from the seed, searches it exhaustively, and tunes
 * it twice: from the built-in table, and from one that is spoilt on purpose. Its times are
 * processor seconds, the simulator's included, so that a busy machine does not change them.
 *
 * A tuning's time is all of it. The exhaustive search's leaves out its held-out calls. In a
 * simulation it is worked out from every 13th of its turns, since the rest would show nothing more.
 */
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "tuning/learn/learn.h"
#include "tuning/search/search.h"

enum {
    SAMPLING = 13 /* a prime, so that it falls in with no ladder of settings */
};

static evcoll_error_t error;

static void require(bool ok)
{
    if (!ok) {
        errx(EXIT_FAILURE, "%s", error.text);
    }
}

static void print_heading(const evcoll_measurements_t *reference, double seconds)
{
    printf(
        "%s; exhaustive search %.1f s\n%-24s calls unknown    mean   worst speed-up slower rules "
        "seconds  share  worst call\n",
        evcoll_conditions_label(&reference->conditions).text, seconds, "table");
}

/* `measured` gives the built-in table. Without `seconds`, that alone is judged. */
static void print_run(const char *name, const evcoll_measurements_t *reference,
                      const evcoll_measurements_t *measured, double seconds, double exhaustive)
{
    evcoll_learnt_t learnt = seconds > 0 ? evcoll_learn(measured) : (evcoll_learnt_t){0};
    const evcoll_penalty_t penalty = evcoll_table_penalty(reference, measured, learnt.checked);
    printf("%-24.24s %5zu %7zu %6.1f%% %6.1f%% %7.2fx %6zu %5zu %7.1f %5.1f%%  %s\n", name,
           penalty.calls, penalty.unknown, 100 * penalty.mean, 100 * penalty.worst,
           penalty.over_builtin, penalty.slower, learnt.checked ? learnt.checked->count : 0,
           seconds, 100 * seconds / exhaustive, evcoll_call_label(&penalty.worst_call).text);
    evcoll_learnt_destroy(&learnt);
}

static void assess_files(char *const *paths, const evcoll_table_t *builtin)
{
    evcoll_measurements_t reference = {.builtin = builtin};
    require(evcoll_journal_read(paths[0], &reference, &error));
    const double exhaustive = evcoll_total_seconds(&reference) - reference.spent[EVCOLL_FOR_CHECK];
    print_heading(&reference, exhaustive);
    print_run("built-in", &reference, &reference, 0, exhaustive);
    for (char *const *path = paths; *path != NULL; path++) {
        evcoll_measurements_t other = {.builtin = builtin};
        require(evcoll_journal_read(*path, &other, &error));
        require(
            evcoll_same_conditions(&reference.conditions, &other.conditions) ||
            evcoll_fail(&error, "%s was measured under other conditions than %s", *path, paths[0]));
        print_run(basename(*path), &reference, &other, evcoll_total_seconds(&other), exhaustive);
        evcoll_measurements_destroy(&other);
    }
    evcoll_measurements_destroy(&reference);
}

/* Evenly on a logarithmic scale. */
static double draw(uint64_t seed, uint64_t *number, double least, double most)
{
    return least * pow(most / least, evcoll_uniform(seed, (*number)++));
}

static evcoll_simulated_t draw_machine(uint64_t seed)
{
    uint64_t number = 0;
    const long nodes = lround(draw(seed, &number, 4, 12));
    const long per_node = lround(draw(seed, &number, 2, 6));
    evcoll_simulated_t machine;
    require(
        evcoll_parse_simulated(evcoll_label("%ldx%ld", nodes, per_node).text, &machine, &error));
    machine.rate = round(draw(seed, &number, 1, 400)) * 1e9 / 8;
    machine.latency = round(draw(seed, &number, 5, 300)) * 1e-7;
    machine.overhead *= draw(seed, &number, 0.5, 10);
    machine.copy_rate *= draw(seed, &number, 0.3, 2);
    machine.reduce_rate *= draw(seed, &number, 0.2, 2);
    return machine;
}

static double processor_seconds(void)
{
    double seconds = 0;
    for (int children = 0; children < 2; children++) {
        struct rusage used;
        getrusage(children ? RUSAGE_CHILDREN : RUSAGE_SELF, &used);
        seconds += (double) (used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                   1e-6 * (double) (used.ru_utime.tv_usec + used.ru_stime.tv_usec);
    }
    return seconds;
}

/* Times a sample of the candidates on the training calls. */
static void sample_training(const evcoll_search_t *search)
{
    size_t number = 0;
    for (size_t i = 0; i < search->workload.count; i++) {
        const evcoll_weighted_call_t *call = &search->workload.calls[i];
        const evcoll_choices_t all = evcoll_candidates(&search->space, &call->shape);
        for (size_t j = 0; j < all.count; j++) {
            evcoll_turn_t turn = {.choice = all.items[j]};
            evcoll_round_t round = {call->shape, .turns = &turn, .count = 1};
            require(++number % SAMPLING != 0 ||
                    search->backend->measure(search->backend, &round, 0, INFINITY, &error));
        }
        free(all.items);
    }
}

/* Returns its time. An exhaustive one takes only the calls of one purpose. */
static double run_search(evcoll_measurements_t *measured, const evcoll_simulated_t *machine,
                         const evcoll_scope_t *scope, evcoll_purpose_t purpose)
{
    const double before = processor_seconds();
    evcoll_search_t search = {.backend = evcoll_simulated_open(machine, (evcoll_skew_t){0}, &error),
                              .measured = measured,
                              .budget = INFINITY,
                              .exhaustive = scope->exhaustive};
    require(search.backend != NULL);
    measured->conditions.site = search.backend->site;
    search.space = evcoll_space_for(&measured->conditions, 0);
    require(evcoll_workload_make(&search.workload, scope, &measured->conditions, &error));
    size_t kept = 0;
    for (size_t i = 0; i < search.workload.count; i++) {
        search.workload.calls[kept] = search.workload.calls[i];
        kept += !scope->exhaustive || search.workload.calls[i].purpose == purpose;
    }
    search.workload.count = kept;
    if (purpose == EVCOLL_FOR_TRAINING) {
        sample_training(&search);
    } else if (!evcoll_search(&search)) {
        errx(EXIT_FAILURE, "%s", search.error.text);
    }
    search.backend->close(search.backend);
    free(search.workload.calls);
    evcoll_learnt_t learnt = evcoll_learn(measured);
    evcoll_learnt_destroy(&learnt);
    return processor_seconds() - before;
}

/* Adds the choices that a tuning has made on the held-out calls, where they are no candidates. */
static void time_choices(evcoll_measurements_t *reference, const evcoll_simulated_t *machine,
                         const evcoll_measurements_t *tuned)
{
    evcoll_backend_t *backend = evcoll_simulated_open(machine, (evcoll_skew_t){0}, &error);
    require(backend != NULL);
    evcoll_learnt_t learnt = evcoll_learn(tuned);
    for (size_t i = 0; i < reference->point_count; i++) {
        const evcoll_point_t *point = reference->points[i];
        evcoll_turn_t turn = {.choice = evcoll_choice_under(tuned, learnt.checked, &point->shape)};
        evcoll_round_t round = {point->shape, point->purpose, point->weight, &turn, .count = 1};
        if (evcoll_point_entry(point, &turn.choice) == NULL) {
            require(backend->measure(backend, &round, 0, INFINITY, &error));
            evcoll_measurements_add(reference, &round);
        }
    }
    evcoll_learnt_destroy(&learnt);
    backend->close(backend);
}

/* Gives every call the one algorithm that was the slowest on the held-out calls, of those that may
 * serve them all. */
static evcoll_table_t *spoil(const evcoll_measurements_t *reference, evcoll_collective_t collective)
{
    evcoll_rule_t rule = evcoll_open_rule(collective);
    double slowest = -INFINITY;
    const evcoll_algorithm_t *algorithm = NULL;
    for (size_t i = 0; (algorithm = evcoll_algorithm_at(i)) != NULL; i++) {
        const evcoll_choice_t choice = evcoll_usual_choice(algorithm);
        double sum = algorithm->collective == collective ? 0 : NAN;
        for (size_t j = 0; j < reference->point_count && !isnan(sum); j++) {
            const evcoll_entry_t *entry = evcoll_point_entry(reference->points[j], &choice);
            sum += entry != NULL ? entry->log_time : NAN;
        }
        rule.choice = sum > slowest ? choice : rule.choice;
        slowest = fmax(slowest, sum);
    }
    evcoll_table_t *table = evcoll_table_create("spoilt", &error);
    require(table != NULL && evcoll_table_append(table, &rule, &error));
    return table;
}

static void assess_simulated(char *const *words, const evcoll_table_t *builtin)
{
    size_t seed = 0;
    evcoll_collective_t collective = 0;
    evcoll_scope_t scope = {.orders = 1U << EVCOLL_FIXED_ORDER, .exhaustive = true};
    require(evcoll_parse_size(words[0], &seed, &error) &&
            evcoll_parse_collective(words[1], &collective, &error) &&
            (words[2] == NULL || evcoll_parse_size(words[2], &scope.sizes.most, &error)));
    scope.collectives = 1U << collective;
    const evcoll_simulated_t machine = draw_machine(seed);

    evcoll_measurements_t all = {.builtin = builtin}, reference = {.builtin = builtin};
    const double exhaustive = SAMPLING * run_search(&all, &machine, &scope, EVCOLL_FOR_TRAINING);
    run_search(&reference, &machine, &scope, EVCOLL_FOR_CHECK);
    print_heading(&reference, exhaustive);
    evcoll_table_t *spoilt = spoil(&reference, collective);
    scope.exhaustive = false;
    for (int i = 0; i < 2; i++) {
        evcoll_measurements_t measured = {.builtin = i == 0 ? builtin : spoilt};
        const double seconds = run_search(&measured, &machine, &scope, EVCOLL_PURPOSES);
        time_choices(&reference, &machine, &measured);
        print_run(i == 0 ? "built-in" : "spoilt", &reference, &measured, 0, exhaustive);
        print_run("  tuned", &reference, &measured, seconds, exhaustive);
        evcoll_measurements_destroy(&measured);
    }
    evcoll_table_free(spoilt);
    evcoll_measurements_destroy(&reference);
    evcoll_measurements_destroy(&all);
}

int main(int argc, char **argv)
{
    const bool simulated = argc > 1 && strcmp(argv[1], "--simulate") == 0;
    if (simulated ? argc < 4 || argc > 5 : argc < 2) {
        errx(EXIT_FAILURE, "usage: assess EXHAUSTIVE.measurements [OTHER.measurements...]\n"
                           "   or: assess --simulate SEED COLLECTIVE [LARGEST-SIZE]");
    }
    evcoll_table_t *builtin = evcoll_table_builtin(&error);
    require(builtin != NULL);
    if (simulated) {
        assess_simulated(argv + 2, builtin);
    } else {
        assess_files(argv + 1, builtin);
    }
    evcoll_table_free(builtin);
    return EXIT_SUCCESS;
}
