/* The back end that asks the timing program or the simulator (bench/timing/measure.h), one turn at
 * a time. The search stays in this process, so it outlives a job that hangs, and its files are
 * written where the user is. A simulation's budget is real time too. */
#include "tuning/search/backend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/timing/clock.h"
#include "bench/timing/trial.h"
#include "config.h"
#include "tuning/model/array.h"
#include "tuning/store/store.h"
#include "tuning/tuned/tuned.h"

enum {
    MOST_SPANS = 9 /* in one turn */
};

/* One call this short shows mostly what happened to be in the caches. */
static const double shortest_turn = 0.5e-3;

typedef struct {
    evcoll_backend_t backend;
    evcoll_live_t options; /* without a launcher for the simulator */
    evcoll_path_t program;
    json_t *setup; /* a list of that one request */
    double opened;
    evcoll_child_t *child;
    evcoll_job_outcome_t ending; /* of the last job */
    /* What this job has been through. Both objects are keyed by choice. */
    evcoll_shape_t shape; /* of the last turn */
    evcoll_mode_t mode;
    bool spread;
    json_t *connected; /* has run on this group of ranks, and opened its connections */
    json_t *calls;     /* the length of its loop, in this call */
} live_t;

static double live_clock(const evcoll_backend_t *self)
{
    return evcoll_clock_now() - ((const live_t *) self)->opened;
}

/* The next answer with this key, which lasts until the next call. NULL once the job has ended. */
static json_t *await(live_t *live, const char *key, evcoll_error_t *error)
{
    for (json_t *answer; (answer = evcoll_child_answer(live->child)) != NULL;) {
        if (json_object_get(answer, key) != NULL) {
            return answer;
        }
    }
    live->ending = evcoll_child_finish(live->child, error);
    live->child = NULL;
    live->backend.status = evcoll_job_exit_status(live->ending);
    if (live->ending == EVCOLL_JOB_SUCCEEDED) {
        evcoll_fail(error, "the ranks ended early; the launcher has to start the program that is "
                           "added to its line, and pass its input on to rank 0");
    } else if (live->ending == EVCOLL_JOB_TIMED_OUT) {
        evcoll_fail_after(error, "; if this machine is just slow, raise --timeout");
    }
    return NULL;
}

static evcoll_label_t kind_of(const evcoll_launcher_t *launcher, const json_t *job)
{
    if (launcher == NULL) {
        return evcoll_label("simulated (%.180s)", evcoll_text_at(job, "description"));
    }
    const double megabits = evcoll_cluster_rate(&launcher->cluster) * 8 / 1e6;
    return launcher->cluster.hosts == 0 ? evcoll_label("real hosts")
           : launcher->cluster.fabric   ? evcoll_label("emulated fabric")
           : isinf(megabits)            ? evcoll_label("emulated hosts, unshaped links")
                                        : evcoll_label("emulated hosts, %g Mbit/s", megabits);
}

static bool launch(live_t *live, evcoll_site_t *site, evcoll_error_t *error)
{
    const evcoll_launcher_t *launcher = live->options.launcher;
    const bool tuned = live->options.target == EVCOLL_TARGET_TUNED;
    const evcoll_launch_t start = {.launcher = launcher,
                                   .program = (const char *const[]){live->program.text, NULL},
                                   .requests = live->setup,
                                   .environment = tuned ? evcoll_tuned_environment : NULL,
                                   .without_plugins = tuned || launcher == NULL,
                                   .silence = live->options.timeout};
    const double begin = evcoll_clock_now();
    live->shape = (evcoll_shape_t){0};
    live->child = evcoll_child_start(&start, error);
    json_t *job = live->child != NULL ? json_object_get(await(live, "job", error), "job") : NULL;
    if (job == NULL) {
        return false;
    }
    live->opened += evcoll_child_queued(live->child);
    live->backend.launch_seconds = evcoll_clock_now() - begin;
    /* A measurements file describes its machine with these keys, and with the job's. */
    json_object_update_missing_new(
        job, json_pack("{ss ss ss ss sb}", "machine", kind_of(launcher, job).text, "host", "",
                       "processor", "", "open_mpi", launcher != NULL ? EVCOLL_OMPI_VERSION : "",
                       "simulated", launcher == NULL));
    return evcoll_read_site(job, site, error);
}

static bool relaunch(live_t *live, evcoll_error_t *error)
{
    evcoll_site_t site;
    return launch(live, &site, error) &&
           (memcmp(site.ranks, live->backend.site.ranks, sizeof site.ranks) == 0 ||
            evcoll_fail(error, "the launcher has started other ranks than the first time"));
}

static json_t *live_probe(evcoll_backend_t *self, evcoll_error_t *error)
{
    live_t *live = (live_t *) self;
    json_t *sizes = json_array();
    for (int i = 0; i < EVCOLL_PROBE_SIZES; i++) {
        json_array_append_new(sizes, json_integer((json_int_t) evcoll_probe_size(i)));
    }
    evcoll_child_ask(live->child, json_pack("{so}", "probe", sizes));
    return json_incref(await(live, "probe", error));
}

static evcoll_trial_t trial_of(const live_t *live, const evcoll_shape_t *shape)
{
    evcoll_trial_t trial = {
        .collective = shape->collective,
        .bytes = shape->bytes,
        .data = shape->order == EVCOLL_ANY_ORDER ? EVCOLL_INTEGERS : EVCOLL_FLOATS,
        .skew = evcoll_group_skew(live->options.skew, shape),
    };
    trial.metric = evcoll_usual_metric(&trial, shape->nodes);
    if (live->backend.site.simulated && trial.metric == EVCOLL_LOOP) {
        trial.metric = EVCOLL_SPAN;
    }
    return trial;
}

/* Forgets what does not hold for this round's ranks and call. Says whether both are the last ones.
 * A rule serves a communicator wherever its ranks lie in their nodes, so sittings differ in that.
 */
static bool turn_to(live_t *live, const evcoll_round_t *round)
{
    const evcoll_shape_t *shape = &round->shape;
    const bool spread =
        round->sitting % 2 == 1 && shape->ranks_per_node > 1 &&
        2 * shape->ranks_per_node <= evcoll_site_whole(&live->backend.site).ranks_per_node;
    const bool same_ranks = evcoll_same_group(shape, &live->shape) && spread == live->spread;
    const bool again = same_ranks && evcoll_same_series(shape, &live->shape) &&
                       round->mode == live->mode && shape->bytes == live->shape.bytes;
    if (!again) {
        json_object_clear(live->calls);
    }
    if (!same_ranks) {
        json_object_clear(live->connected);
    }
    live->shape = *shape;
    live->mode = round->mode;
    live->spread = spread;
    return again;
}

/* NULL if the job has ended instead. */
static json_t *ask_for_samples(live_t *live, const evcoll_round_t *round,
                               const evcoll_choice_t *choice, size_t number, int samples,
                               evcoll_error_t *error)
{
    const bool again = turn_to(live, round);
    const evcoll_shape_t *shape = &round->shape;
    const evcoll_trial_t trial = trial_of(live, shape);
    const evcoll_label_t label = evcoll_choice_label(choice);
    const bool tuned = live->options.target == EVCOLL_TARGET_TUNED;
    /* A single call needs no warm-up once its connections are open. */
    const json_int_t calls = trial.metric == EVCOLL_LOOP
                                 ? evcoll_integer_at(live->calls, label.text)
                                 : evcoll_flag_at(live->connected, label.text);
    evcoll_child_ask(live->child,
                     json_pack("{so s[{ss* so* sI si}] si sI si si sb sb}", "trial",
                               evcoll_json_bytes(&trial, sizeof trial), "entrants", "choice",
                               tuned ? NULL : label.text, "variables",
                               tuned ? evcoll_tuned_variables(shape->collective, choice) : NULL,
                               "calls", calls, "mode", (int) round->mode, "rounds", samples,
                               "first_round", (json_int_t) number, "nodes", shape->nodes,
                               "ranks_per_node", shape->ranks_per_node, "spread", live->spread,
                               "again", again));
    json_t *answer = await(live, "timings", error);
    if (answer != NULL) {
        json_object_set(live->calls, label.text, json_object_get(answer, "calls"));
        json_object_set(live->connected, label.text, json_true());
    }
    return answer;
}

static const json_t *timing_in(const json_t *answer)
{
    return json_array_get(json_object_get(answer, "timings"), 0);
}

/* False if the job has ended instead. */
static bool time_turn(live_t *live, const evcoll_round_t *round, evcoll_turn_t *turn, size_t number,
                      evcoll_error_t *error)
{
    const evcoll_trial_t trial = trial_of(live, &round->shape);
    const evcoll_label_t label = evcoll_choice_label(&turn->choice);
    const bool tuned = live->options.target == EVCOLL_TARGET_TUNED;
    const double begin = evcoll_clock_now();
    const json_t *answer = ask_for_samples(live, round, &turn->choice, number, 1, error);
    const double span = evcoll_timing_get(timing_in(answer), EVCOLL_SPAN).median;
    if (trial.metric == EVCOLL_SPAN && !live->backend.site.simulated && span > 0 &&
        2 * span < shortest_turn && !evcoll_flag_at(answer, "wrong")) {
        const int samples = (int) fmin(shortest_turn / span, MOST_SPANS) | 1;
        answer = ask_for_samples(live, round, &turn->choice, number, samples, error);
    }
    if (answer == NULL) {
        return false;
    }
    const json_t *timing = timing_in(answer);
    turn->spent = evcoll_clock_now() - begin;
    turn->seconds = evcoll_timing_get(timing, trial.metric).median;
    /* A choice gives way silently where the launcher's line leaves its component out. */
    if (tuned || strcmp(evcoll_text_at(timing, "algorithm"), label.text) == 0) {
        turn->outcome = evcoll_flag_at(answer, "wrong") ? EVCOLL_WRONG
                        : turn->seconds > 0             ? EVCOLL_TIMED
                                                        : EVCOLL_UNTIMED;
    }
    return true;
}

/* A job can die of something else than its candidate, so a crash counts only if it happens twice.
 * A turn is blamed only once a new job has started, which shows that the allocation still stands.
 */
static bool live_measure(evcoll_backend_t *self, evcoll_round_t *round, size_t number,
                         double deadline, evcoll_error_t *error)
{
    live_t *live = (live_t *) self;
    for (evcoll_turn_t *turn = round->turns; turn < round->turns + round->count; turn++) {
        const double cost =
            self->site.simulated ? evcoll_simulation_cost(&turn->choice, &round->shape) : 0;
        if (live_clock(self) + cost >= deadline) {
            self->hurried = self->hurried || self->site.simulated;
            continue;
        }
        for (int crashes = 1; !time_turn(live, round, turn, number, error); crashes++) {
            const bool hung = live->ending == EVCOLL_JOB_TIMED_OUT;
            if ((!hung && live->ending != EVCOLL_JOB_FAILED) || !relaunch(live, error)) {
                return false;
            }
            if (hung || crashes == 2) {
                turn->outcome = hung ? EVCOLL_HUNG : EVCOLL_CRASHED;
                return true;
            }
        }
    }
    return true;
}

static void end_job(live_t *live)
{
    evcoll_error_t ignored;
    if (live->child != NULL) {
        evcoll_child_ask(live->child, json_object());
        await(live, "", &ignored);
    }
}

static bool live_restart(evcoll_backend_t *self, evcoll_error_t *error)
{
    live_t *live = (live_t *) self;
    const double begin = evcoll_clock_now();
    end_job(live);
    if (live->ending == EVCOLL_JOB_INTERRUPTED) {
        return evcoll_fail(error, "interrupted");
    }
    self->status = 0;
    /* Programs' heaps are of both kinds, and a rule has to win with either. */
    json_t *setup = json_array_get(live->setup, 0);
    json_object_set_new(setup, "keep_memory", json_boolean(!evcoll_flag_at(setup, "keep_memory")));
    const bool ok = relaunch(live, error);
    self->launch_seconds = evcoll_clock_now() - begin;
    return ok;
}

static void live_close(evcoll_backend_t *self)
{
    live_t *live = (live_t *) self;
    end_job(live);
    json_decref(live->setup);
    json_decref(live->connected);
    json_decref(live->calls);
    free(live);
}

/* Takes `setup`. */
static evcoll_backend_t *open_program(const char *name, json_t *setup, const evcoll_live_t *options,
                                      int *status, evcoll_error_t *error)
{
    live_t *live = evcoll_array_create(1, sizeof *live);
    live->backend.clock = live_clock;
    live->backend.probe = live_probe;
    live->backend.measure = live_measure;
    live->backend.restart = options->launcher != NULL ? live_restart : NULL;
    live->backend.close = live_close;
    live->options = *options;
    live->setup = json_pack("[o]", setup);
    live->opened = evcoll_clock_now();
    live->connected = json_object();
    live->calls = json_object();
    if (!evcoll_find_helper(name, &live->program, error) ||
        !launch(live, &live->backend.site, error)) {
        *status = live->backend.status;
        live_close(&live->backend);
        return NULL;
    }
    return &live->backend;
}

evcoll_backend_t *evcoll_live_open(const evcoll_live_t *options, int *status, evcoll_error_t *error)
{
    /* Setting any collective's variables shows at once whether coll_tuned is there. */
    const bool tuned = options->target == EVCOLL_TARGET_TUNED;
    json_t *setup = json_pack("{si sb sb sb so*}", "threads", 1, "tuning", true, "keep_memory",
                              true, "plugins", !tuned, "variables",
                              tuned ? evcoll_tuned_variables(0, &(evcoll_choice_t){0}) : NULL);
    return open_program("evcoll-timer", setup, options, status, error);
}

evcoll_backend_t *evcoll_simulated_open(const evcoll_simulated_t *machine, evcoll_skew_t skew,
                                        evcoll_error_t *error)
{
    return open_program("evcoll-simulator", evcoll_simulator_setup(machine, NULL),
                        &(evcoll_live_t){.skew = skew}, &(int){0}, error);
}
