/* One run from start to verdict, and the report of a fault. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/routine.h"
#include "core/engine/staging.h"
#include "tests/model/hooks.h"
#include "tests/model/world.h"

model_world_t model_world;
FILE *model_trace;

size_t model_staging_bytes = EVCOLL_STAGING_BYTES;
int model_calls_for_routine = EVCOLL_CALLS_FOR_ROUTINE;
static model_world_t *const world = &model_world;

const char *model_fault_name(model_fault_t fault)
{
    static const char *const names[MODEL_FAULTS] = {
        [MODEL_NO_FAULT] = "no fault",
        [MODEL_DEADLOCK] = "deadlock",
        [MODEL_LIVELOCK] = "livelock",
        [MODEL_UNMATCHED] = "unmatched message",
        [MODEL_AFTER_RETURN] = "use after return",
        [MODEL_OVERLAP] = "overlapping accesses",
        [MODEL_TRESPASS] = "trespass",
        [MODEL_WRONG_RESULT] = "wrong result",
        [MODEL_OUT_OF_ORDER] = "out of rank order",
        [MODEL_DISAGREEMENT] = "ranks disagree",
        [MODEL_IRREPRODUCIBLE] = "not reproducible",
        [MODEL_EARLY_EXIT] = "early exit",
        [MODEL_WRONG_STATUS] = "wrong status",
        [MODEL_MEMORY] = "memory",
        [MODEL_MISUSE] = "misuse of the transport",
    };
    return names[fault];
}

void model_fail(model_fault_t fault, const char *format, ...)
{
    model_outcome_t *outcome = &world->outcome;
    if (outcome->fault == MODEL_NO_FAULT) {
        char *text = outcome->detail.text;
        const size_t size = sizeof outcome->detail.text;
        const int used =
            world->running ? snprintf(text, size, "rank %d: ", world->running->rank) : 0;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text + used, size - (size_t) used, format, arguments);
        va_end(arguments);
        outcome->fault = fault;
    }
    if (world->running != NULL) {
        model_coroutine_yield();
    }
}

void model_log(const char *format, ...)
{
    fprintf(model_trace, "%12" PRIu64 "  ", world->now);
    if (world->running != NULL) {
        fprintf(model_trace, "rank %d ", world->running->rank);
    }
    va_list arguments;
    va_start(arguments, format);
    vfprintf(model_trace, format, arguments);
    va_end(arguments);
    fputc('\n', model_trace);
}

bool model_happens(model_frequency_t frequency)
{
    return frequency == MODEL_SOMETIMES ? model_one_in(&world->random, 2)
                                        : frequency == MODEL_ALWAYS;
}

void *model_resize(void *block, size_t bytes)
{
    void *resized = realloc(block, bytes);
    if (resized == NULL) {
        perror("the checker has no memory");
        abort();
    }
    return resized;
}

static void reset_world(const model_job_t *job, const model_conditions_t *conditions)
{
    if (world->job != NULL) {
        evcoll_layout_destroy(&world->layout);
    }
    if (!evcoll_layout_init(&world->layout, job->hosts, job->ranks)) {
        abort();
    }
    world->job = job;
    world->conditions = conditions;
    model_calls_for_routine = conditions->calls_for_routine != 0 ? conditions->calls_for_routine
                                                                 : EVCOLL_CALLS_FOR_ROUTINE;
    model_staging_bytes = job->staging_bytes != 0 ? job->staging_bytes : EVCOLL_STAGING_BYTES;
    world->random.state = conditions->seed;
    world->now = 1;
    world->out_of_step = false;
    world->contexts = 1;
    model_outcome_t *outcome = &world->outcome;
    outcome->fault = MODEL_NO_FAULT;
    outcome->detail.text[0] = '\0';
    outcome->peak_scratch = outcome->peak_heap = outcome->shared_bytes = 0;
    outcome->longest_start = outcome->most_woken = 0;
    outcome->switches = outcome->switches_in_flight = outcome->polls_awaited = 0;
    outcome->levels = outcome->most_outstanding = 0;
    memset(outcome->traffic, 0, (size_t) world->layout.nodes * sizeof *outcome->traffic);
    for (int call = 0; call < job->calls; call++) {
        world->started[call] = world->finished[call] = 0;
        outcome->association[call] = world->digests[call] = 0;
        if (job->call[call].context >= world->contexts) {
            world->contexts = job->call[call].context + 1;
        }
    }
    world->poll_context = job->subjects > 0 ? world->contexts++ : -1;
    for (int rank = 0; rank < job->ranks; rank++) {
        world->ranks[rank] =
            (model_rank_t){.rank = rank, .node = world->layout.node_of[rank], .may_allocate = true};
    }
}

static bool release_held_ranks(void)
{
    model_outcome_t *outcome = &world->outcome;
    bool any = false;
    for (model_rank_t *rank = world->ranks; rank < world->ranks + world->job->ranks; rank++) {
        if (rank->state == MODEL_HELD) {
            MODEL_TRACE("rank %d is let go", rank->rank);
            model_make_runnable(rank);
            any = true;
        }
    }
    for (int rank = 0; any && rank < world->job->ranks; rank++) {
        outcome->early_calls[rank] = world->ranks[rank].issued - world->ranks[rank].outstanding;
        outcome->early_traffic[rank] = outcome->traffic[rank];
        outcome->early_combined = outcome->combined;
    }
    return any;
}

static void check_ending(void)
{
    for (model_rank_t *rank = world->ranks; rank < world->ranks + world->job->ranks; rank++) {
        for (int context = 0; context < world->contexts && rank->state == MODEL_ASLEEP; context++) {
            const model_endpoint_t *endpoint = &rank->endpoint[context];
            if (endpoint->injected != 0 && !endpoint->failed) {
                model_fail(MODEL_WRONG_STATUS, "rank %d sleeps on after error %d", rank->rank,
                           endpoint->injected);
            }
        }
        if (rank->state != MODEL_DONE && !world->out_of_step) {
            model_fail(MODEL_DEADLOCK, "nothing more can happen");
        }
    }
    if (!world->out_of_step) {
        model_check_all_matched();
    }
}

const model_outcome_t *model_run(const model_job_t *job, const model_conditions_t *conditions)
{
    if (model_trace != NULL) {
        model_describe(model_trace, job, conditions);
    }
    reset_world(job, conditions);
    model_heap_reset();
    model_memory_reset();
    model_network_reset();
    model_learning_reset();
    model_scheduler_reset(model_program);
    do {
        model_scheduler_run();
    } while (world->outcome.fault == MODEL_NO_FAULT && release_held_ranks());
    if (world->outcome.fault == MODEL_NO_FAULT) {
        check_ending();
    }
    return &world->outcome;
}

static void describe_rank(FILE *out, const model_rank_t *rank)
{
    fprintf(out, "    rank %d", rank->rank);
    if (rank->state == MODEL_ASLEEP) {
        fprintf(out, " sleeps%s%s in call", rank->causes.on_network ? " on the network" : "",
                rank->causes.bells > 0 ? " on the bell" : "");
        for (int call = 0; call < world->job->calls; call++) {
            if (rank->progress[call] == MODEL_STARTED) {
                fprintf(out, " %d", call);
            }
        }
    } else {
        fprintf(out, " has left after %d calls", rank->issued);
    }
    fputc('\n', out);
    model_describe_messages(out, rank);
}

void model_describe_run(FILE *out)
{
    const model_outcome_t *outcome = &world->outcome;
    if (outcome->fault != MODEL_NO_FAULT) {
        fprintf(out, "%s: %s\n", model_fault_name(outcome->fault), outcome->detail.text);
    }
    model_describe(out, world->job, world->conditions);
    for (int rank = 0; outcome->fault == MODEL_DEADLOCK && rank < world->job->ranks; rank++) {
        describe_rank(out, &world->ranks[rank]);
    }
}

static bool must_reproduce(const model_job_t *job)
{
    for (int call = 0; call < job->calls; call++) {
        if (job->call[call].order != EVCOLL_ANY_ORDER) {
            return true;
        }
    }
    return false;
}

/* Runs the job again under new conditions, and compares the bits with the last run's. */
static void reproduce(const model_job_t *job, model_conditions_t *conditions,
                      model_random_t *random)
{
    uint64_t before[MODEL_MOST_CALLS];
    const bool shared = conditions->sharing != MODEL_NO_MEMORY;
    memcpy(before, world->outcome.association, (size_t) job->calls * sizeof *before);
    model_draw_conditions(conditions, job, random);
    const uint64_t *after = model_run(job, conditions)->association;
    for (int call = 0; call < job->calls; call++) {
        if (job->call[call].order != EVCOLL_ANY_ORDER && before[call] != 0 && after[call] != 0 &&
            before[call] != after[call]) {
            model_fail(MODEL_IRREPRODUCIBLE,
                       "call %d was bracketed differently in the run before, %s shared memory",
                       call, shared ? "with" : "without");
        }
    }
}

model_fault_t model_explore(const model_menu_t *menu, uint64_t seed, uint64_t *schedules,
                            FILE *report)
{
    static model_job_t job;
    static model_conditions_t conditions;
    model_random_t random = {model_hash(seed)};
    model_draw_job(&job, menu, &random);
    model_draw_conditions(&conditions, &job, &random);
    ++*schedules;
    if (model_run(&job, &conditions)->fault == MODEL_NO_FAULT && must_reproduce(&job)) {
        ++*schedules;
        reproduce(&job, &conditions, &random);
    }
    if (world->outcome.fault != MODEL_NO_FAULT && report != NULL) {
        model_describe_run(report);
    }
    return world->outcome.fault;
}
