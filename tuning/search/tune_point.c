/* The first race is between the winners of similar calls and each algorithm's best predicted
 * setting. Later ones try the settings next to the leaders', and algorithms that were pruned by a
 * prediction that the results have since put in doubt. */
#include "tuning/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/model/array.h"
#include "tuning/model/measurements.h"

enum {
    TASK_SEGMENTS = 2,       /* in the shorter of two tasks; the longer has four times as many */
    WORTHWHILE_SEGMENTS = 64 /* from here on, both tasks cost little beside one whole call */
};

/* All of these are logarithms of a ratio of times. */
static const double assumed_error = 0.3; /* counts as two observations */
static const double least_margin = 0.1;
static const double pipeline_margin = 0.15;
static const double contention = 0.15; /* an algorithm this close to the leader may overtake it */
static const double step_price = 0.02; /* breaks the model's ties in favour of usual settings */
/* A precedent is a similar call on which two candidates have met. The model carries its result
 * here, with this much doubt for each unit of distance. */
static const double farthest_precedent = 6.5;
static const double doubt_of_algorithm = 0.03;
static const double doubt_of_setting = 0.005;
static const double doubt_without_model = 0.2; /* nothing then says how the lead changes */

typedef struct {
    evcoll_search_t *search;
    const evcoll_shape_t *shape;
    const evcoll_point_t *point; /* NULL until it has been measured */
    evcoll_choices_t candidates;
    double *predicted; /* by candidate; NAN without a cost function */
    evcoll_choices_t entrants;
    evcoll_choice_t champion; /* the leader here or, before the first race, on a similar call */
    /* From the predictions and the results so far: */
    double offset; /* of results from predictions */
    double error_sum;
    double error_count;
    double noise;
} point_search_t;

static void judge_predictions(point_search_t *here)
{
    double *misses = evcoll_array_create(here->candidates.count, sizeof *misses);
    size_t count = 0;
    for (size_t i = 0; i < here->candidates.count; i++) {
        const evcoll_entry_t *entry = evcoll_point_entry(here->point, &here->candidates.items[i]);
        if (entry != NULL && !isnan(here->predicted[i])) {
            misses[count++] = entry->log_time - here->predicted[i];
        }
    }
    here->offset = evcoll_estimate(misses, count).median;
    here->error_count = fmax((double) count - 1, 0);
    here->error_sum = 0;
    for (size_t i = 0; i < count; i++) {
        here->error_sum += fabs(misses[i] - here->offset);
    }
    here->noise = here->point != NULL ? here->point->noise : 0;
    free(misses);
}

/* About two standard deviations of the error so far, or of that on this call if it is larger.
 * Noise adds to it, since a prediction may rest on one reading. */
static double margin(const point_search_t *here)
{
    const evcoll_collective_t collective = here->shape->collective;
    const double overall = (here->search->error_sum[collective] + 2 * assumed_error) /
                           (here->search->error_count[collective] + 2);
    const double own = here->error_count > 0 ? here->error_sum / here->error_count : 0;
    return fmax(2.5 * fmax(overall, own), least_margin) + 2 * here->noise;
}

/* Times a short and a longer run of the candidate's pipeline, where that is much cheaper than the
 * call itself. Says whether its prediction rests on such runs. */
static bool time_tasks(point_search_t *here, size_t candidate)
{
    const evcoll_choice_t *choice = &here->candidates.items[candidate];
    const evcoll_measurements_t *measured = here->search->measured;
    const size_t segments = evcoll_segment_count(choice, here->shape);
    if (segments < WORTHWHILE_SEGMENTS) {
        return false;
    }
    if (isnan(evcoll_predict_pipeline(measured, here->shape, choice))) {
        evcoll_shape_t task = *here->shape;
        const double segment = (double) task.bytes / (double) segments;
        task.bytes = (size_t) exp2(round(log2(TASK_SEGMENTS * segment)));
        evcoll_time_task(here->search, &task, choice);
        task.bytes *= 4;
        evcoll_time_task(here->search, &task, choice);
        here->predicted[candidate] =
            evcoll_predict(measured, &here->search->model.machine, here->shape, choice);
    }
    return !isnan(evcoll_predict_pipeline(measured, here->shape, choice));
}

/* Whether the nearest precedent says that the choice cannot get ahead of the reference by `needed`.
 * What is passed over gains no new precedent, so it is tried again farther on. Stock runs other
 * algorithms on other ranks, so only the same ranks set a precedent for it. */
static bool lost_before(const point_search_t *here, const evcoll_choice_t *choice,
                        const evcoll_choice_t *reference, double needed)
{
    const evcoll_measurements_t *measured = here->search->measured;
    const evcoll_machine_t *machine = &here->search->model.machine;
    const bool modelled = evcoll_has_cost(choice) && evcoll_has_cost(reference);
    const double doubt = !modelled                                   ? doubt_without_model
                         : choice->algorithm == reference->algorithm ? doubt_of_setting
                                                                     : doubt_of_algorithm;
    double nearest = farthest_precedent;
    bool lost = false;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        const double distance = evcoll_shape_distance(&point->shape, here->shape);
        if (point->shape.collective != here->shape->collective || distance >= nearest ||
            point->purpose != EVCOLL_FOR_TRAINING ||
            (!modelled && !evcoll_same_group(&point->shape, here->shape))) {
            continue;
        }
        const evcoll_entry_t *own = evcoll_point_entry(point, choice);
        const evcoll_entry_t *other = evcoll_point_entry(point, reference);
        if (own != NULL && other != NULL && own != other) {
            const double change =
                modelled ? evcoll_modelled_lead(machine, here->shape, choice, reference) -
                               evcoll_modelled_lead(machine, &point->shape, choice, reference)
                         : 0;
            const double hope = other->log_time - own->log_time + change + doubt * distance +
                                evcoll_standard_error(point, own, other);
            nearest = distance;
            lost = hope < needed + EVCOLL_INDIFFERENCE;
        }
    }
    return lost;
}

/* Enters the candidate unless it cannot reach `best`, which is on the predictions' scale. */
static void consider(point_search_t *here, size_t candidate, double best)
{
    const evcoll_choice_t *choice = &here->candidates.items[candidate];
    const double *predicted = &here->predicted[candidate];
    const bool pruned =
        evcoll_point_entry(here->point, choice) == NULL && isfinite(best) &&
        (*predicted > best + margin(here) || lost_before(here, choice, &here->champion, 0) ||
         (!isnan(*predicted) && time_tasks(here, candidate) &&
          *predicted > best + fmax(margin(here) / 2, pipeline_margin)));
    if (!pruned) {
        evcoll_choices_add(&here->entrants, choice);
    }
}

/* One algorithm's candidates lie side by side, from `first`; returns where they end. Considers the
 * one with the best prediction, and if the algorithm is near the leader, those next to its fastest.
 */
static size_t consider_algorithm(point_search_t *here, size_t first, double best,
                                 const evcoll_entry_t *leader)
{
    const evcoll_choice_t *all = here->candidates.items;
    const evcoll_choice_t usual = evcoll_usual_choice(all[first].algorithm);
    const evcoll_entry_t *fastest = NULL;
    size_t end = first, favourite = first;
    double best_score = INFINITY;
    for (; end < here->candidates.count && all[end].algorithm == usual.algorithm; end++) {
        const double score =
            here->predicted[end] + step_price * evcoll_choice_distance(&all[end], &usual);
        favourite = score < best_score ? end : favourite;
        best_score = fmin(best_score, score);
        const evcoll_entry_t *entry = evcoll_point_entry(here->point, &all[end]);
        fastest = entry && (!fastest || entry->log_time < fastest->log_time) ? entry : fastest;
    }
    /* Tasks are smaller calls, so timing them moves none of this call's entries. */
    consider(here, favourite, here->search->thorough ? INFINITY : best);
    const bool near = leader && fastest && fastest->log_time <= leader->log_time + contention;
    for (size_t i = first; near && i < end; i++) {
        if (evcoll_choice_distance(&all[i], &fastest->choice) <= 1 &&
            (evcoll_point_entry(here->point, &all[i]) != NULL ||
             !lost_before(here, &all[i], &fastest->choice, fastest->log_time - leader->log_time))) {
            consider(here, i, best);
        }
    }
    return end;
}

/* From the sizes on both sides, and from the most similar call of another series. */
static void enter_similar_winners(point_search_t *here)
{
    const evcoll_measurements_t *measured = here->search->measured;
    const evcoll_point_t *similar[] = {evcoll_adjacent_point(measured, here->shape, false),
                                       evcoll_adjacent_point(measured, here->shape, true), NULL};
    double closest = INFINITY;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        const double distance = evcoll_shape_distance(&point->shape, here->shape);
        if (distance < closest && point->shape.collective == here->shape->collective &&
            !evcoll_same_series(&point->shape, here->shape) && evcoll_is_trained(point)) {
            closest = distance;
            similar[2] = point;
        }
    }
    for (size_t i = 0; i < sizeof similar / sizeof *similar; i++) {
        if (similar[i] != NULL) {
            here->champion = evcoll_point_leader(similar[i])->choice;
            evcoll_choices_add(&here->entrants, &evcoll_point_leader(similar[i])->choice);
        }
    }
}

void evcoll_tune_point(evcoll_search_t *search, const evcoll_weighted_call_t *call, int passes,
                       double until)
{
    point_search_t here = {.search = search,
                           .shape = &call->shape,
                           .point = evcoll_find_point(search->measured, &call->shape),
                           .candidates = evcoll_candidates(&search->space, &call->shape)};
    here.predicted = evcoll_array_create(here.candidates.count, sizeof *here.predicted);
    double best = INFINITY;
    for (size_t i = 0; i < here.candidates.count; i++) {
        here.predicted[i] = evcoll_predict(search->measured, &search->model.machine, here.shape,
                                           &here.candidates.items[i]);
        best = fmin(best, here.predicted[i]);
    }
    enter_similar_winners(&here);
    const evcoll_entry_t *leader = NULL;
    double previous = INFINITY;
    for (int pass = 0; pass <= passes; pass++) {
        const size_t before = here.entrants.count;
        /* The first candidate is stock, which has no settings and no prediction. */
        if (evcoll_is_safe(search->measured, &here.candidates.items[0], here.shape)) {
            consider(&here, 0, search->thorough ? INFINITY : best);
        }
        for (size_t first = 1; first < here.candidates.count;) {
            first = consider_algorithm(&here, first, best, leader);
        }
        if (pass > 0 && here.entrants.count == before) {
            break;
        }
        search->hurry_from = until;
        evcoll_race(search, call, &here.entrants, 0);
        search->hurry_from = INFINITY;
        here.point = evcoll_find_point(search->measured, here.shape);
        judge_predictions(&here);
        leader = evcoll_point_leader(here.point);
        if (leader == NULL || evcoll_search_clock(search) > until) {
            break;
        }
        if (pass > 0 && here.point->exact &&
            previous - leader->log_time < EVCOLL_INDIFFERENCE / 2) {
            break;
        }
        previous = leader->log_time;
        best = leader->log_time - here.offset;
        here.champion = leader->choice;
    }
    search->error_sum[here.shape->collective] += here.error_sum;
    search->error_count[here.shape->collective] += here.error_count;
    free(here.entrants.items);
    free(here.predicted);
    free(here.candidates.items);
}
