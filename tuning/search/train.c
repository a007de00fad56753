/* Decides which calls are raced for training: those of the workload, the sizes between them where
 * the winner changes, and whatever the trees still need to know. */
#include "tuning/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/learn/propose.h"
#include "tuning/model/array.h"

enum {
    TRAINING_PASSES = 3,
    CONSOLIDATIONS = 8,
    EDGE_PASSES = 3,
    MOST_CLOSE_ROUNDS = 4 * EVCOLL_MOST_SAMPLES
};

/* Roughly how the time for a call grows with its size. */
static double bulk(const evcoll_shape_t *shape)
{
    const double bytes_per_overhead = 512 << 10;
    const size_t blocks = evcoll_most_blocks(shape->collective, shape->ranks);
    return 1 + (double) (shape->bytes * blocks) / bytes_per_overhead;
}

/* A check races only a few candidates. */
double evcoll_effort(const evcoll_search_t *search, const evcoll_weighted_call_t *call)
{
    return call->weight * bulk(&call->shape) *
           (call->purpose == EVCOLL_FOR_CHECK && !search->exhaustive ? 0.2 : 1);
}

/* Whether the calls that a verdict needs fit into the phase, going by the next smaller size. */
bool evcoll_has_time_for(evcoll_search_t *search, const evcoll_shape_t *shape)
{
    const int calls = 4 * EVCOLL_FIRM_SAMPLES;
    const evcoll_point_t *below = evcoll_adjacent_point(search->measured, shape, false);
    bool fits = evcoll_can_measure(search);
    if (below != NULL && !below->exact && evcoll_find_point(search->measured, shape) == NULL) {
        /* A short call's time is mostly overhead, which does not grow. */
        const double most = fmax(8, bulk(shape) / bulk(&below->shape));
        const double growth = fmin((double) shape->bytes / (double) below->shape.bytes, most);
        const double seconds = calls * growth * exp(evcoll_point_leader(below)->log_time);
        fits &= evcoll_search_clock(search) + seconds <= search->deadline;
    }
    search->cut |= !fits;
    return fits;
}

void evcoll_race_all(evcoll_search_t *search, const evcoll_weighted_call_t *call)
{
    const evcoll_choices_t all = evcoll_candidates(&search->space, &call->shape);
    evcoll_race(search, call, &all, 0);
    free(all.items);
}

static void train(evcoll_search_t *search, const evcoll_weighted_call_t *call, int passes,
                  double until)
{
    const bool fits = evcoll_has_time_for(search, &call->shape);
    if (fits && search->exhaustive) {
        evcoll_race_all(search, call);
    } else if (fits) {
        evcoll_tune_point(search, call, passes, until);
    }
}

/* Races one more choice on a training point. */
static void race_one(evcoll_search_t *search, const evcoll_point_t *point, evcoll_choice_t choice,
                     size_t pairings)
{
    search->activity = "comparing";
    evcoll_race(search, &(evcoll_weighted_call_t){point->shape, EVCOLL_FOR_TRAINING, point->weight},
                &(evcoll_choices_t){&choice, 1}, pairings);
}

/* Whether the leader of `from` is as good as any on `to`. */
static bool carries_over(const evcoll_point_t *from, const evcoll_point_t *to)
{
    const evcoll_entry_t *best = evcoll_point_leader(to);
    const evcoll_entry_t *entry = evcoll_point_entry(to, &evcoll_point_leader(from)->choice);
    /* A clear loser gets one reading, whose error is wide. That does not make it a tie. */
    const double widest_error = 0.075;
    return entry != NULL &&
           entry->log_time - best->log_time <
               2 * fmax(EVCOLL_INDIFFERENCE,
                        fmin(evcoll_standard_error(to, entry, best), widest_error));
}

/* A crossover lies between two points unless both keep the built-in choice, or both leave it for
 * one choice. That one could still lose in between, to a built-in choice that neither has seen. */
static bool needs_bisecting(const evcoll_point_t *low, const evcoll_shape_t *middle,
                            const evcoll_point_t *high)
{
    const bool low_departs = evcoll_winner(low) != NULL;
    const bool high_departs = evcoll_winner(high) != NULL;
    if (!low_departs || !high_departs) {
        return low_departs || high_departs;
    }
    const evcoll_choice_t builtin = evcoll_choice_under(low->measured, NULL, middle);
    return (!carries_over(low, high) && !carries_over(high, low)) ||
           (!evcoll_point_entry(low, &builtin) && !evcoll_point_entry(high, &builtin));
}

/* Tunes the power of two nearest to the middle between the point and the next smaller one. */
static void bisect_below(evcoll_search_t *search, const evcoll_point_t *high)
{
    const evcoll_measurements_t *measured = search->measured;
    const evcoll_point_t *low = evcoll_adjacent_point(measured, &high->shape, false);
    if (low == NULL || high->shape.bytes > low->shape.bytes * EVCOLL_WIDEST_GAP) {
        return;
    }
    evcoll_weighted_call_t call = {low->shape, EVCOLL_FOR_TRAINING,
                                   fmin(low->weight, high->weight)};
    const size_t bytes = call.shape.bytes =
        (size_t) exp2(round(log2((double) low->shape.bytes * (double) high->shape.bytes) / 2));
    if (bytes < sizeof(float) || bytes <= low->shape.bytes || bytes >= high->shape.bytes ||
        !needs_bisecting(low, &call.shape, high)) {
        return;
    }
    search->activity = "bisecting";
    /* Noise blurs the predictions, so the favourite's neighbours then get a race too. */
    train(search, &call, high->exact ? 0 : 1, INFINITY);
    const evcoll_point_t *middle = evcoll_find_point(measured, &call.shape);
    if (!evcoll_is_trained(middle)) {
        return;
    }
    /* The ends were raced before this winner was known. */
    for (int i = 0; i < 2; i++) {
        const evcoll_entry_t *winner = evcoll_winner(middle);
        if (winner != NULL && evcoll_point_entry(i == 0 ? low : high, &winner->choice) == NULL) {
            race_one(search, i == 0 ? low : high, winner->choice, 0);
        }
    }
    bisect_below(search, middle);
    bisect_below(search, high);
}

/* A leader whose lead is too small to prove on its own size is raced in full on the next ones. */
static void corroborate(evcoll_search_t *search, const evcoll_point_t *point)
{
    for (int above = 0; above < 2; above++) {
        const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
        const evcoll_entry_t *leader = evcoll_point_leader(point);
        if (builtin == NULL || leader == NULL || evcoll_winner(point) != NULL || point->exact ||
            evcoll_lasting_lead(point, leader) <= 0 || evcoll_z_score(point, leader, builtin) < 1) {
            return;
        }
        const evcoll_point_t *side = evcoll_adjacent_point(search->measured, &point->shape, above);
        const evcoll_entry_t *there = evcoll_point_entry(side, &leader->choice);
        const evcoll_entry_t *rival = evcoll_builtin_entry(side);
        if (rival != NULL && (there == NULL || !evcoll_point_beats(side, rival, there))) {
            race_one(search, side, leader->choice, EVCOLL_MOST_SAMPLES);
        }
    }
}

/* Takes the step from each training point that the group has now. */
static void refine(evcoll_search_t *search, const evcoll_shape_t *group,
                   void (*step)(evcoll_search_t *search, const evcoll_point_t *point))
{
    for (size_t i = 0, count = search->measured->point_count; i < count; i++) {
        const evcoll_point_t *point = search->measured->points[i];
        if (evcoll_same_group(&point->shape, group) && evcoll_is_trained(point)) {
            step(search, point);
        }
    }
}

static double effort_of_group(const evcoll_search_t *search, const evcoll_weighted_call_t *first)
{
    const evcoll_weighted_call_t *end = search->workload.calls + search->workload.count;
    double sum = 0;
    for (const evcoll_weighted_call_t *call = first; call < end; call++) {
        sum += evcoll_same_group(&call->shape, &first->shape) ? evcoll_effort(search, call) : 0;
    }
    return sum;
}

void evcoll_train_all(evcoll_search_t *search)
{
    /* Most points are settled early, so each may take more than its even share. */
    const double generosity = 2;
    /* A group that is hardly begun gives no rule, so it gets this share of the time that is left,
     * and time for so many calls. */
    const double least_group_share = 0.4, fewest_calls = 10;
    const double begun = evcoll_search_clock(search);
    const size_t known = search->measured->point_count;
    const double deadline = search->deadline;
    const bool may_run_out = isfinite(deadline) && search->workload.by_group && !search->exhaustive;
    evcoll_weighted_call_t *calls = search->workload.calls, *end = calls + search->workload.count;
    double work_left = search->work;
    double *hopes = evcoll_array_create(search->workload.count, sizeof *hopes);
    for (evcoll_weighted_call_t *call = calls; call < end; call++) {
        const double now = evcoll_search_clock(search);
        /* So that the first shapes cannot take all the time from the others. */
        if (search->workload.by_group && !search->exhaustive &&
            (call == calls || !evcoll_same_group(&call->shape, &call[-1].shape))) {
            const double share = generosity * effort_of_group(search, call) / work_left;
            const double pace =
                (now - begun) / fmax((double) (search->measured->point_count - known), 1);
            const double seconds =
                fmax(fmax(share, least_group_share) * (deadline - now), fewest_calls * pace);
            search->deadline = fmin(now + seconds, deadline);
        }
        if (may_run_out && evcoll_can_measure(search)) {
            evcoll_bring_forward_promising(search, (size_t) (call - calls), hopes);
        }
        if (call->purpose == EVCOLL_FOR_TRAINING) {
            search->activity = "measuring";
            train(search, call, TRAINING_PASSES,
                  now + generosity * evcoll_effort(search, call) / work_left * (deadline - now));
            work_left -= evcoll_effort(search, call);
            search->work_done = fmax(search->work_done, search->work - work_left);
        }
        const evcoll_weighted_call_t *next = call + 1;
        while (next < end && !evcoll_same_group(&next->shape, &call->shape)) {
            next++;
        }
        if (next == end) {
            refine(search, &call->shape, corroborate);
            refine(search, &call->shape, bisect_below);
            search->cut |= !evcoll_can_measure(search);
        }
    }
    search->deadline = deadline;
    free(hopes);
}

/* By how many standard errors the point's leader is ahead of the built-in choice, where more rounds
 * could yet make it a winner; otherwise 0. */
static double unproven_lead(const evcoll_point_t *point)
{
    const evcoll_entry_t *leader = evcoll_point_leader(point),
                         *builtin = evcoll_builtin_entry(point);
    const bool open = !point->exact && evcoll_is_trained(point) && builtin != NULL &&
                      evcoll_lasting_lead(point, leader) > EVCOLL_INDIFFERENCE &&
                      evcoll_winner(point) != leader &&
                      evcoll_paired_lead(point, leader, builtin).samples < MOST_CLOSE_ROUNDS;
    return open ? evcoll_z_score(point, leader, builtin) : 0;
}

/* Gives more rounds to the points whose winner is in doubt, the nearest to a win first. */
void evcoll_sharpen(evcoll_search_t *search)
{
    const evcoll_measurements_t *measured = search->measured;
    const size_t count = measured->point_count;
    double *leads = evcoll_array_create(count, sizeof *leads);
    for (size_t i = 0; i < count; i++) {
        leads[i] = unproven_lead(measured->points[i]);
    }
    for (int least = 2; least >= 0; least--) {
        for (size_t i = 0; i < count; i++) {
            if (leads[i] > least) {
                const evcoll_point_t *point = measured->points[i];
                const evcoll_entry_t *leader = evcoll_point_leader(point);
                const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
                leads[i] = 0;
                if (leader != NULL && builtin != NULL) {
                    race_one(search, point, leader->choice,
                             evcoll_paired_lead(point, leader, builtin).samples +
                                 EVCOLL_MOST_SAMPLES);
                }
            }
        }
    }
    free(leads);
}

static evcoll_choice_t proposed_choice(const evcoll_proposals_t *proposals,
                                       const evcoll_point_t *point)
{
    for (size_t i = 0; i < proposals->count; i++) {
        if (evcoll_rule_covers(&proposals->items[i].rule, &point->shape)) {
            return proposals->items[i].rule.choice;
        }
    }
    return point->builtin;
}

/* Where the proposed choice changes between the point and the next smaller one, and much depends on
 * just where, races the two choices halfway. */
static void narrow_edge(evcoll_search_t *search, const evcoll_proposals_t *proposals,
                        const evcoll_point_t *high)
{
    const double least_stake = 0.15; /* the loss at an end, times the doublings between the ends */
    const evcoll_point_t *ends[] = {evcoll_adjacent_point(search->measured, &high->shape, false),
                                    high};
    if (ends[0] == NULL || high->shape.bytes > ends[0]->shape.bytes * EVCOLL_WIDEST_GAP) {
        return;
    }
    evcoll_choice_t choices[] = {proposed_choice(proposals, ends[0]),
                                 proposed_choice(proposals, high)};
    double loss = 0;
    for (int i = 0; i < 2 && !evcoll_same_choice(&choices[0], &choices[1]); i++) {
        race_one(search, ends[i], choices[!i], 0);
        const evcoll_entry_t *own = evcoll_point_entry(ends[i], &choices[i]);
        const evcoll_entry_t *other = evcoll_point_entry(ends[i], &choices[!i]);
        if (own != NULL && other != NULL) {
            loss = fmax(loss, other->log_time - own->log_time -
                                  2 * evcoll_standard_error(ends[i], own, other));
        }
    }
    const double doublings = log2((double) high->shape.bytes / (double) ends[0]->shape.bytes);
    const double middle = (double) ends[0]->shape.bytes * exp2(doublings / 2);
    const double grain = exp2(fmax(floor(log2(middle)) - 1, 2));
    evcoll_weighted_call_t call = {high->shape, EVCOLL_FOR_TRAINING,
                                   fmin(ends[0]->weight, high->weight)};
    call.shape.bytes = (size_t) (round(middle / grain) * grain);
    if (loss * doublings > least_stake && call.shape.bytes > ends[0]->shape.bytes &&
        call.shape.bytes < high->shape.bytes && evcoll_has_time_for(search, &call.shape)) {
        evcoll_race(search, &call, &(evcoll_choices_t){choices, 2}, 0);
    }
}

/* A leaf that other shapes have made may lie wholly between the point and the next smaller one. Its
 * choice then has to meet those of the two. */
static void test_intruders(evcoll_search_t *search, const evcoll_proposals_t *proposals,
                           const evcoll_point_t *high)
{
    const evcoll_point_t *low = evcoll_adjacent_point(search->measured, &high->shape, false);
    for (size_t i = 0; i < proposals->count && low != NULL; i++) {
        const evcoll_rule_t *rule = &proposals->items[i].rule;
        evcoll_weighted_call_t call = {high->shape, EVCOLL_FOR_TRAINING,
                                       fmin(low->weight, high->weight)};
        call.shape.bytes = proposals->items[i].anchor;
        if (rule->match[EVCOLL_KEY_BYTES].least > low->shape.bytes &&
            rule->match[EVCOLL_KEY_BYTES].most < high->shape.bytes &&
            evcoll_rule_covers(rule, &call.shape) && evcoll_has_time_for(search, &call.shape)) {
            evcoll_choice_t choices[] = {rule->choice, proposed_choice(proposals, low),
                                         proposed_choice(proposals, high)};
            evcoll_race(search, &call, &(evcoll_choices_t){choices, 3}, 0);
        }
    }
}

/* Learns trees with guesses for what was not measured, and measures the choices that those make.
 * Points are kept group by group, which matters: a back end takes long to change its group. */
void evcoll_consolidate(evcoll_search_t *search)
{
    const evcoll_measurements_t *measured = search->measured;
    size_t before = SIZE_MAX;
    for (int pass = 0;
         pass < CONSOLIDATIONS && search->fruitful_rounds != before && evcoll_can_measure(search);
         pass++) {
        before = search->fruitful_rounds;
        const evcoll_proposals_t proposals = evcoll_propose(measured, true);
        for (size_t i = 0, count = measured->point_count; i < count; i++) {
            const evcoll_point_t *point = measured->points[i];
            const evcoll_choice_t choice = proposed_choice(&proposals, point);
            if (evcoll_is_trained(point) && !evcoll_same_choice(&choice, &point->builtin)) {
                race_one(search, point, choice, EVCOLL_FIRM_SAMPLES);
            }
            if (evcoll_is_trained(point) && pass < CONSOLIDATIONS - 2) {
                test_intruders(search, &proposals, point);
            }
            /* A new point lacks most choices, so later passes must be left to fill those in. */
            if (evcoll_is_trained(point) && pass < EDGE_PASSES &&
                evcoll_rules_see_size(&measured->conditions, point->shape.collective)) {
                narrow_edge(search, &proposals, point);
            }
        }
        free(proposals.items);
    }
}
