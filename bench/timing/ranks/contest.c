/* Alternates between the entrants, so that whatever drifts on the machine affects them alike. */
#include "bench/timing/ranks/contest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/timing/clock.h"
#include "bench/timing/ranks/sample.h"
#include "bench/timing/ranks/variables.h"

enum {
    MOST_ROUNDS = 2000,
    ROUNDS_ALONE = 5 /* that find the length of an overlap's pause */
};

static const double SYNCHRONISE_EVERY = 1; /* seconds */

/* One contender in one mode. */
typedef struct {
    const char *choice; /* NULL for the library's own collective */
    MPI_Comm *own;      /* [threads], for that */
    evcoll_sample_spec_t spec;
    json_t *timing;
    double alone; /* with overlap: the call's time without it */
    double time[EVCOLL_METRICS][MOST_ROUNDS];
    double in_call_us[MOST_ROUNDS];
    double cpu_share[MOST_ROUNDS];
    double cpu[MOST_ROUNDS];
    double joules; /* of all rounds: a short one often falls between two ticks of the counters */
} entrant_t;

/* The ranks that the last request named. Only one group is kept, and all of evcoll's entrants take
 * turns on its communicators: more would compete for the node's shared memory. */
static struct {
    int nodes;
    int ranks_per_node;
    bool spread;
    MPI_Comm *steerable; /* [threads]; NULL on ranks outside the group, as is all below */
    int threads;
    MPI_Comm comm;
    evcoll_harness_t harness;
    double synchronised;
    evcoll_trial_t trial;
    evcoll_sampler_t *sampler;
    bool steered; /* the communicators hold a choice for the trial's collective */
} group;

static void steer(const char *choice)
{
    for (int thread = 0; thread < group.threads; thread++) {
        evcoll_switch_choice(group.steerable[thread], group.trial.collective, choice);
    }
    group.steered = strcmp(choice, "auto") != 0;
}

static void leave_trial(void)
{
    /* Switching choices takes a barrier, which should not be the last candidate's. */
    if (group.steered) {
        steer("auto");
    }
    if (group.sampler != NULL) {
        evcoll_sampler_destroy(group.sampler);
    }
    group.sampler = NULL;
}

static void free_communicators(MPI_Comm *comms)
{
    for (int thread = 0; comms != NULL && thread < group.threads; thread++) {
        MPI_Comm_free(&comms[thread]);
    }
    free((void *) comms);
}

static MPI_Comm *make_communicators(MPI_Comm (*make)(MPI_Comm))
{
    MPI_Comm *comms = evcoll_job_allocate((size_t) group.threads, sizeof(MPI_Comm));
    for (int thread = 0; thread < group.threads; thread++) {
        comms[thread] = make(group.comm);
    }
    return comms;
}

void evcoll_end_contests(void)
{
    if (group.steerable != NULL) {
        leave_trial();
        free_communicators(group.steerable);
        evcoll_harness_destroy(&group.harness);
        MPI_Comm_free(&group.comm);
    }
    memset(&group, 0, sizeof group);
}

static void join_group(const evcoll_harness_t *job, int threads, int nodes, int ranks_per_node,
                       bool spread)
{
    evcoll_end_contests();
    group.nodes = nodes;
    group.ranks_per_node = ranks_per_node;
    group.spread = spread;
    group.threads = threads;
    group.comm = evcoll_harness_split(job, nodes, ranks_per_node, spread);
    if (group.comm != MPI_COMM_NULL) {
        evcoll_harness_init(&group.harness, group.comm, threads);
        group.steerable = make_communicators(evcoll_steerable_communicator);
    }
}

static void enrol(entrant_t *entrant, const json_t *request)
{
    entrant->choice = json_string_value(json_object_get(request, "choice"));
    entrant->timing = json_object();
    if (entrant->choice == NULL) {
        /* coll_tuned reads its forced algorithm when a communicator is made. */
        json_t *variables = json_object_get(request, "variables");
        evcoll_error_t error;
        const bool set = evcoll_swap_settings(variables, &error);
        entrant->own = make_communicators(evcoll_stock_communicator);
        if (!set || !evcoll_swap_settings(variables, &error)) {
            evcoll_abort_job(error.text);
        }
    }
    entrant->spec = (evcoll_sample_spec_t){
        .comms = entrant->choice == NULL ? entrant->own : group.steerable,
        .mode = (evcoll_mode_t) evcoll_integer_at(request, "mode"),
        .shared = evcoll_means_shared(entrant->choice),
        .calls = (size_t) evcoll_integer_at(request, "calls"),
    };
    entrant->choice = entrant->spec.shared ? "auto" : entrant->choice;
}

/* An entrant's first sample, after the warm-up that it needs. */
static evcoll_sample_times_t warm_up(entrant_t *entrant)
{
    const evcoll_trial_t *trial = &group.trial;
    evcoll_sample_times_t sample = evcoll_sampler_calibrate(group.sampler, &entrant->spec);
    if (trial->overlap != EVCOLL_OVERLAP_NONE) {
        /* The pause is as long as the entrant's own call, which could just hide behind it. */
        double times[ROUNDS_ALONE] = {0};
        for (int round = 0; sample.correct && round < ROUNDS_ALONE; round++) {
            sample = evcoll_sampler_run(group.sampler, &entrant->spec);
            times[round] = sample.time[trial->metric];
        }
        entrant->alone = evcoll_estimate(times, ROUNDS_ALONE).median;
        entrant->spec.overlap = entrant->alone * evcoll_trial_operations(trial);
    }
    const bool proper = trial->metric == EVCOLL_LOOP && trial->overlap == EVCOLL_OVERLAP_NONE;
    return proper || !sample.correct ? sample : evcoll_sampler_run(group.sampler, &entrant->spec);
}

/* Whether its data was right. */
static bool take_turn(entrant_t *entrant, size_t round)
{
    if (entrant->choice != NULL && (group.steered || strcmp(entrant->choice, "auto") != 0)) {
        steer(entrant->choice);
    }
    const evcoll_sample_times_t sample = entrant->spec.calls == 0
                                             ? warm_up(entrant)
                                             : evcoll_sampler_run(group.sampler, &entrant->spec);
    for (int metric = 0; metric < EVCOLL_METRICS; metric++) {
        entrant->time[metric][round] = sample.time[metric];
    }
    entrant->in_call_us[round] = sample.in_call * 1e6;
    entrant->cpu_share[round] = sample.cpu_share;
    entrant->cpu[round] = sample.cpu;
    entrant->joules += sample.joules >= 0 ? sample.joules : -INFINITY;
    if (round == 0 && entrant->spec.shared) {
        json_object_set_new(entrant->timing, "algorithm",
                            json_string(sample.shared ? EVCOLL_SHARED_CHOICE : "private copies"));
    } else if (round == 0) {
        const evcoll_mpi_value_t ran =
            entrant->choice == NULL
                ? (evcoll_mpi_value_t){"stock"}
                : evcoll_read_variable("coll_evcoll_last_choice", entrant->spec.comms[0]);
        if (ran.text[0] == '\0') {
            evcoll_abort_job("evcoll's plugins did not get the timed calls; please report this");
        }
        json_object_set_new(entrant->timing, "algorithm", json_string(ran.text));
    }
    return sample.correct;
}

/* Returns how many rounds were completed, and stops at an entrant that gives wrong data. */
static size_t play(entrant_t *entrants, size_t count, const json_t *request, entrant_t **wrong)
{
    const size_t fewest = (size_t) evcoll_integer_at(request, "rounds");
    double end = INFINITY; /* the budget starts after the warm-up */
    for (size_t round = 0;; round++) {
        const double now = evcoll_clock_now();
        double due[] = {now >= end, now - group.synchronised > SYNCHRONISE_EVERY};
        evcoll_harness_combine(&group.harness, due, 2, MPI_MAX);
        if (round >= fewest && (due[0] > 0 || round == MOST_ROUNDS)) {
            return round;
        }
        if (due[1] > 0) {
            evcoll_harness_synchronise(&group.harness);
            group.synchronised = now;
        }
        for (size_t turn = 0; turn < count; turn++) {
            /* Every other round runs backwards, so that nobody always follows the same rival. */
            entrant_t *entrant = &entrants[round % 2 == 0 ? turn : count - 1 - turn];
            entrant->spec.round = (uint64_t) evcoll_integer_at(request, "first_round") + round;
            if (!take_turn(entrant, round)) {
                *wrong = entrant;
                return 0;
            }
        }
        end = fmin(end, evcoll_clock_now() + evcoll_real_at(request, "seconds"));
    }
}

/* Every rank's median, at rank 0. */
static json_t *gather_medians(double *values, size_t rounds)
{
    const evcoll_harness_t *harness = &group.harness;
    const double median = evcoll_estimate(values, rounds).median;
    double *all = evcoll_job_allocate((size_t) harness->ranks, sizeof *all);
    MPI_Gather(&median, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, harness->control);
    json_t *medians = json_array();
    for (int rank = 0; harness->rank == 0 && rank < harness->ranks; rank++) {
        json_array_append_new(medians, json_real(all[rank]));
    }
    free(all);
    return medians;
}

static json_t *score(entrant_t *entrant, size_t rounds)
{
    json_t *timing = entrant->timing;
    for (evcoll_metric_t metric = 0; metric < EVCOLL_METRICS; metric++) {
        evcoll_timing_put(timing, metric, evcoll_estimate(entrant->time[metric], rounds));
    }
    if (group.sampler == NULL) {
        json_object_set_new(
            timing, "note",
            json_string("not timed: the buffers would fill over half of a host's memory"));
    }
    /* The tuner's single rounds have no use for each rank's figures. */
    if (group.trial.skew.pattern != EVCOLL_SKEW_NONE && rounds > 1) {
        json_object_set_new(timing, "rank_in_call_us", gather_medians(entrant->in_call_us, rounds));
        json_object_set_new(timing, "rank_cpu_share", gather_medians(entrant->cpu_share, rounds));
    }
    if (group.trial.energy && rounds > 0) {
        json_object_update_new(
            timing,
            json_pack("{sf so*}", "cpu_us", evcoll_estimate(entrant->cpu, rounds).median * 1e6,
                      "joules",
                      entrant->joules >= 0 ? json_real(entrant->joules / (double) rounds) : NULL));
    }
    if (entrant->alone > 0) {
        const double exposed =
            evcoll_timing_get(timing, group.trial.metric).median - entrant->alone;
        json_object_update_new(timing,
                               json_pack("{sf sf}", "alone_us", entrant->alone * 1e6, "hidden",
                                         fmin(fmax(1 - (exposed / entrant->alone), 0), 1)));
    }
    free_communicators(entrant->own);
    return timing;
}

static void refuse_wrong_data(const evcoll_harness_t *job, const entrant_t *wrong)
{
    const bool stock = wrong->choice == NULL;
    evcoll_error_t error;
    evcoll_fail(&error,
                "WRONG RESULT in %s of %zu bytes (%s) from %s%s; do not use it on this machine, "
                "and please report it",
                evcoll_collective_name(group.trial.collective), group.trial.bytes,
                evcoll_mode_names[wrong->spec.mode],
                stock ? "the MPI library's own collectives" : "evcoll's ",
                stock ? "" : evcoll_text_at(wrong->timing, "algorithm"));
    evcoll_harness_require(job, false, &error);
}

void evcoll_run_contest(const evcoll_harness_t *job, int threads, bool strict, json_t *request)
{
    int nodes = job->nodes;
    int ranks_per_node = job->ranks_per_node;
    json_unpack(request, "{s?i s?i}", "nodes", &nodes, "ranks_per_node", &ranks_per_node);
    const bool spread = evcoll_flag_at(request, "spread");
    if (nodes != group.nodes || ranks_per_node != group.ranks_per_node || spread != group.spread) {
        join_group(job, threads, nodes, ranks_per_node, spread);
    }
    evcoll_trial_t trial;
    evcoll_error_t error = {"the launcher changed the timing program's arguments; use one that "
                            "passes them on as they are"};
    const bool valid = evcoll_bytes_at(request, "trial", &trial, sizeof trial) == sizeof trial &&
                       evcoll_check_trial(&trial, job->ranks, job->nodes, &error);
    if (!valid) {
        evcoll_harness_require(job, false, &error);
    }
    if (group.steerable == NULL) {
        return;
    }
    if (trial.metric == EVCOLL_METRICS) {
        trial.metric = evcoll_usual_metric(&trial, nodes);
    }
    if (group.sampler == NULL || !evcoll_flag_at(request, "again")) {
        leave_trial();
        group.trial = trial;
        group.sampler = evcoll_sampler_create(&group.harness, &trial);
    }

    const json_t *asked = json_object_get(request, "entrants");
    const size_t count = json_array_size(asked);
    entrant_t *entrants = evcoll_job_allocate(count, sizeof *entrants);
    for (size_t i = 0; i < count; i++) {
        enrol(&entrants[i], json_array_get(asked, i));
    }
    entrant_t *wrong = NULL;
    const size_t rounds =
        group.sampler != NULL && count > 0 ? play(entrants, count, request, &wrong) : 0;
    if (wrong != NULL && strict) {
        refuse_wrong_data(job, wrong);
    }
    json_t *answer = json_pack("{s[] sI sb sO*}", "timings", "calls",
                               (json_int_t) (count > 0 ? entrants->spec.calls : 0), "wrong",
                               wrong != NULL, "index", json_object_get(request, "index"));
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(json_object_get(answer, "timings"), score(&entrants[i], rounds));
    }
    evcoll_harness_answer(job, answer);
    free(entrants);
}
