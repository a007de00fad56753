/* The search goes in cycles of three phases, each with its share of the time that is left: tune the
 * training calls and bisect between them; measure what a small tree would need to know; confirm
 * what the trees propose. Later cycles go on with what the earlier ones had no time for, and with
 * the closest decisions. At the end the wins are timed once more, and the table on the held-out
 * calls. */
#include "tuning/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/learn/learn.h"
#include "tuning/tuned/tuned.h"

enum {
    MOST_CYCLES = 8,
    CHECK_PAIRS = 2 * EVCOLL_FIRM_SAMPLES
};

/* Shares of the budget, after the probe. The rest is for the round that is under way, and for
 * learning. */
static const double cycles_end = 0.85;
static const double audit_end = 0.92;
static const double check_end = 0.97;
/* Of the time that is left for cycles, when each phase begins. */
static const double training_share = 0.5;
static const double exhaustive_share = 0.9;
static const double consolidation_share = 0.15;

evcoll_space_t evcoll_space_for(const evcoll_conditions_t *conditions, unsigned varied)
{
    const bool tuned = conditions->target == EVCOLL_TARGET_TUNED;
    /* With nobody late, endless patience would always look best. */
    const unsigned usual =
        conditions->skew.pattern == EVCOLL_SKEW_NONE ? ~(1U << EVCOLL_PATIENCE) : ~0U;
    return (evcoll_space_t){.algorithm_at = tuned ? evcoll_tuned_algorithm_at : evcoll_algorithm_at,
                            .varied = varied != 0 ? varied : usual,
                            .keep_rank_order = tuned && !conditions->commutative};
}

/* Gives the phase this share of the time until `end`. */
static void begin_phase(evcoll_search_t *search, double share, double end)
{
    const double now = evcoll_search_clock(search);
    search->deadline = now + share * (end - now);
    search->hurry_from = INFINITY;
    search->cut = search->backend->hurried = false;
}

static bool was_cut(const evcoll_search_t *search)
{
    return search->cut || search->backend->hurried || !evcoll_can_measure(search);
}

/* The calls that a rule decides come first: the others can only be compared with stock. */
static void check(evcoll_search_t *search)
{
    const evcoll_measurements_t *measured = search->measured;
    evcoll_learnt_t learnt = evcoll_learn(measured);
    search->activity = "checking";
    for (int ruled = 1; ruled >= 0; ruled--) {
        for (size_t i = 0; i < search->workload.count; i++) {
            const evcoll_weighted_call_t *call = &search->workload.calls[i];
            evcoll_decision_t decision =
                evcoll_decision_under(measured, learnt.checked, &call->shape, EVCOLL_BLOCKING);
            if (call->purpose != EVCOLL_FOR_CHECK ||
                (decision.source == EVCOLL_FROM_TABLE) != ruled ||
                evcoll_is_trained(evcoll_find_point(measured, &call->shape)) ||
                !evcoll_has_time_for(search, &call->shape)) {
                continue;
            }
            search->work_done = fmin(search->work_done + evcoll_effort(search, call), search->work);
            if (search->exhaustive) {
                evcoll_race_all(search, call);
            } else {
                evcoll_race(search, call, &(evcoll_choices_t){&decision.choice, 1}, CHECK_PAIRS);
            }
        }
    }
    evcoll_learnt_destroy(&learnt);
}

static size_t count_untuned(const evcoll_search_t *search)
{
    size_t untuned = 0;
    for (size_t i = 0; i < search->workload.count; i++) {
        const evcoll_weighted_call_t *call = &search->workload.calls[i];
        untuned += call->purpose == EVCOLL_FOR_TRAINING &&
                   !evcoll_is_trained(evcoll_find_point(search->measured, &call->shape));
    }
    return untuned;
}

/* Says whether another could add anything. */
static bool run_cycle(evcoll_search_t *search, double end, bool first)
{
    const size_t before = search->fruitful_rounds;
    begin_phase(search, search->exhaustive ? exhaustive_share : training_share, end);
    bool trained = !first && search->ending != EVCOLL_OUT_OF_TIME;
    if (!trained) {
        evcoll_train_all(search);
        trained = !was_cut(search);
    }
    if (trained && !first) {
        evcoll_sharpen(search);
    }
    /* Without a budget there is no time to spare. */
    if (trained && !first && !search->thorough && isfinite(search->budget)) {
        search->thorough = true;
        evcoll_train_all(search);
        search->thorough = !was_cut(search);
    }
    bool close = was_cut(search);
    if (!search->exhaustive) {
        begin_phase(search, consolidation_share, end);
        evcoll_consolidate(search);
        close |= was_cut(search);
    }
    begin_phase(search, 1, end);
    search->untuned = count_untuned(search);
    search->unconfirmed = evcoll_confirm(search, !trained);
    search->ending = !trained                           ? EVCOLL_OUT_OF_TIME
                     : close || search->unconfirmed > 0 ? EVCOLL_SPENT_ON_CLOSE
                                                        : EVCOLL_SETTLED;
    const bool exact = search->measured->conditions.site.simulated;
    return (first || search->fruitful_rounds > before) && evcoll_can_measure(search) &&
           !search->exhaustive && !(exact && search->ending == EVCOLL_SETTLED);
}

bool evcoll_search(evcoll_search_t *search)
{
    evcoll_measurements_t *measured = search->measured;
    if (!measured->probed) {
        json_t *probe = search->backend->probe(search->backend, &search->error);
        if (probe == NULL || !evcoll_read_record(probe, measured, &search->error)) {
            json_decref(probe);
            return false;
        }
        search->failed = !evcoll_journal_append(&search->journal, probe, &search->error);
    }
    search->model = evcoll_fit_model(&measured->probe);
    search->start = evcoll_search_clock(search);
    for (size_t i = 0; i < search->workload.count; i++) {
        search->work += evcoll_effort(search, &search->workload.calls[i]);
    }
    const double usable = search->budget - search->start, end = search->start + cycles_end * usable;
    for (int cycle = 0; cycle < MOST_CYCLES && run_cycle(search, end, cycle == 0); cycle++) {
    }
    const bool time_is_left = end - evcoll_search_clock(search) > (1 - cycles_end) * usable;
    if (search->ending != EVCOLL_SETTLED && time_is_left) {
        search->ending = EVCOLL_TOO_LONG;
    }
    if (isfinite(search->budget)) {
        begin_phase(search, 1, search->start + audit_end * usable);
        evcoll_audit(search);
    }
    begin_phase(search, 1, search->start + check_end * usable);
    check(search);
    if (search->exhaustive && was_cut(search)) {
        search->ending = EVCOLL_OUT_OF_TIME;
    }
    return !search->failed;
}
