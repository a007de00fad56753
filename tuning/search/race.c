/* Who runs in the next round is decided afresh from all readings, so a candidate that one lucky
 * reading of the leader has pushed out comes back when that reading is put right. */
#include "tuning/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/model/array.h"

/* A candidate stays while it may be better than the leader by this many standard errors. */
static const double reach = 1.5;
/* A loss by more than this, 50%, needs no second reading. */
static const double clear_loss = 0.4;

void evcoll_run_round(evcoll_search_t *search, evcoll_round_t *round, size_t number)
{
    search->rounds++;
    search->failed =
        !search->backend->measure(search->backend, round, number, search->deadline, &search->error);
    const size_t asked = round->count;
    round->count = 0;
    for (size_t i = 0; i < asked; i++) {
        round->turns[round->count] = round->turns[i];
        round->count += round->turns[i].outcome != EVCOLL_UNTIMED;
    }
    if (round->count > 0) {
        round->elapsed = evcoll_search_clock(search) - search->recorded;
        search->recorded += round->elapsed;
        search->fruitful_rounds++;
        evcoll_measurements_add(search->measured, round);
        search->failed |=
            !evcoll_journal_append(&search->journal, evcoll_round_json(round), &search->error);
    }
    if (search->after_round != NULL) {
        search->after_round(search, &round->shape);
    }
}

/* Shuffles the runners. */
static void run_round(evcoll_search_t *search, const evcoll_weighted_call_t *call,
                      evcoll_choices_t runners)
{
    evcoll_round_t round = {call->shape, call->purpose, call->weight,
                            evcoll_array_create(runners.count, sizeof *round.turns),
                            .count = runners.count};
    for (size_t i = runners.count; i > 0; i--) {
        const size_t j = (size_t) (evcoll_uniform(i, search->rounds) * (double) i);
        round.turns[i - 1].choice = runners.items[j];
        runners.items[j] = runners.items[i - 1];
    }
    const evcoll_point_t *point = evcoll_find_point(search->measured, &call->shape);
    evcoll_run_round(search, &round, point != NULL ? point->rounds : 0);
    free(round.turns);
}

/* A lead over the built-in choice is of no use until it is significant. Rounds for two are cheap,
 * so a lead that holds up gets twice as many. */
static bool lead_is_unproven(const evcoll_point_t *point, const evcoll_entry_t *leader,
                             const evcoll_entry_t *builtin)
{
    const evcoll_estimate_t lead = evcoll_paired_lead(point, leader, builtin);
    return builtin->samples < 3 * EVCOLL_MOST_SAMPLES &&
           evcoll_lasting_lead(point, leader) > EVCOLL_INDIFFERENCE &&
           !evcoll_point_beats(point, leader, builtin) &&
           lead.samples < (size_t) (lead.median > point->noise ? 2 : 1) * EVCOLL_MOST_SAMPLES;
}

static bool runs_again(const evcoll_search_t *search, const evcoll_point_t *point,
                       const evcoll_entry_t *entry)
{
    const evcoll_entry_t *leader = evcoll_point_leader(point);
    if (point->exact || search->exhaustive || leader == NULL || entry == leader) {
        return !point->exact &&
               entry->samples < (search->exhaustive ? EVCOLL_MOST_SAMPLES : EVCOLL_FIRM_SAMPLES);
    }
    const double behind = entry->log_time - leader->log_time;
    const bool hurried =
        entry->samples >= EVCOLL_FIRM_SAMPLES && evcoll_search_clock(search) > search->hurry_from;
    if (entry == evcoll_builtin_entry(point) && lead_is_unproven(point, leader, entry)) {
        if (!hurried || evcoll_lasting_lead(point, leader) > M_SQRT2 * point->noise) {
            return true;
        }
    }
    if (hurried) {
        return false;
    }
    const double margin = reach * evcoll_standard_error(point, entry, leader);
    return (entry->samples < EVCOLL_MOST_SAMPLES && behind - margin < -EVCOLL_INDIFFERENCE) ||
           (entry->samples == 1 && behind < fmax(clear_loss / 2, fmin(clear_loss, 2 * margin)));
}

/* The first `given` of the field owe the built-in choice `pairings` rounds. After the first round,
 * a choice without an entry is one that the back end cannot time. */
static evcoll_choices_t line_up(const evcoll_search_t *search, const evcoll_weighted_call_t *call,
                                const evcoll_choices_t *field, size_t given, size_t pairings,
                                bool first)
{
    const evcoll_point_t *point = evcoll_find_point(search->measured, &call->shape);
    const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
    evcoll_choices_t runners = {0};
    for (size_t i = 0; i < field->count; i++) {
        const evcoll_choice_t *choice = &field->items[i];
        const evcoll_entry_t *entry = evcoll_point_entry(point, choice);
        if (i < given && entry != NULL && builtin != NULL && entry != builtin && !point->exact &&
            evcoll_paired_lead(point, entry, builtin).samples < pairings) {
            evcoll_choices_add(&runners, choice);
            evcoll_choices_add(&runners, &builtin->choice);
        } else if (entry != NULL ? runs_again(search, point, entry)
                                 : first && !evcoll_is_excluded(search->measured, choice)) {
            evcoll_choices_add(&runners, choice);
        }
    }
    /* The leader is the yardstick that ties a round to the earlier ones. A point that has served
     * another purpose needs one round to be recorded for this one. */
    const evcoll_entry_t *leader = evcoll_point_leader(point);
    if (leader != NULL &&
        ((runners.count > 0 && !point->exact) || (first && point->purpose < call->purpose) ||
         runs_again(search, point, leader))) {
        evcoll_choices_add(&runners, &leader->choice);
    }
    return runners;
}

static void enter(evcoll_choices_t *field, evcoll_choice_t choice, const evcoll_shape_t *shape)
{
    if (choice.algorithm == NULL || evcoll_algorithm_objection(choice.algorithm, shape) == NULL) {
        choice = evcoll_effective_choice(&choice, shape);
        evcoll_choices_add(field, &choice);
    }
}

void evcoll_race(evcoll_search_t *search, const evcoll_weighted_call_t *call,
                 const evcoll_choices_t *entrants, size_t pairings)
{
    evcoll_choices_t field = {0};
    for (size_t i = 0; i < entrants->count; i++) {
        enter(&field, entrants->items[i], &call->shape);
    }
    const size_t given = field.count;
    enter(&field, evcoll_choice_under(search->measured, NULL, &call->shape), &call->shape);
    if (call->purpose == EVCOLL_FOR_CHECK) {
        enter(&field, (evcoll_choice_t){0}, &call->shape);
    }

    /* The limit only guards against a back end that keeps refusing one entrant. */
    for (int number = 0; number < 3 * EVCOLL_MOST_SAMPLES && evcoll_can_measure(search); number++) {
        const evcoll_choices_t runners =
            line_up(search, call, &field, given, pairings, number == 0);
        if (runners.count == 0) {
            break;
        }
        run_round(search, call, runners);
        free(runners.items);
    }
    free(field.items);
}

void evcoll_time_task(evcoll_search_t *search, const evcoll_shape_t *shape,
                      const evcoll_choice_t *choice)
{
    evcoll_choice_t effective = evcoll_effective_choice(choice, shape);
    if (evcoll_can_measure(search) && !evcoll_is_excluded(search->measured, choice) &&
        evcoll_point_entry(evcoll_find_point(search->measured, shape), choice) == NULL) {
        run_round(search, &(evcoll_weighted_call_t){*shape, EVCOLL_FOR_TASK, 1},
                  (evcoll_choices_t){&effective, 1});
    }
}
