/* A budget may be too short for the workload, so the calls go in the order of their likely gains.
 * At first only the model knows: the built-in table was derived for usual machines, and may be
 * wrong where the probed one favours another choice. Each tuned call then speaks for those like it,
 * so a win is followed up and a collective without any is left for later. */
#include "tuning/search/search.h"

#include <math.h>
#include <stdlib.h>

/* These three are logarithms of a ratio of times. */
static const double least_hope = 0.05;
static const double hope_without_model = 0.15;
static const double largest_gain = 0.7;
static const double trust_in_model = 0.5; /* the share of its gain that is expected to be real */
/* Each unit of distance weakens a tuned call's word by this factor. The model's counts as much as
 * that of a call that is 8 times as large. */
static const double fading = 0.7;
static const double weight_of_model = 0.35;

static double modelled_gain(const evcoll_search_t *search, const evcoll_shape_t *shape)
{
    const evcoll_choice_t builtin = evcoll_choice_under(search->measured, NULL, shape);
    if (!evcoll_has_cost(&builtin)) {
        return hope_without_model;
    }
    evcoll_space_t coarse = search->space;
    coarse.varied &= 1U << EVCOLL_SEGMENT_SIZE | 1U << EVCOLL_RADIX;
    const evcoll_choices_t all = evcoll_candidates(&coarse, shape);
    double gain = 0;
    for (const evcoll_choice_t *choice = all.items; choice < all.items + all.count; choice++) {
        if (evcoll_has_cost(choice)) {
            gain =
                fmax(gain, evcoll_modelled_lead(&search->model.machine, shape, choice, &builtin));
        }
    }
    free(all.items);
    return least_hope + trust_in_model * fmin(gain, largest_gain);
}

static double measured_gain(const evcoll_point_t *point)
{
    const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
    const evcoll_entry_t *leader = evcoll_point_leader(point);
    /* Without a built-in choice that works, any other is a gain. */
    if (builtin == NULL) {
        return largest_gain;
    }
    const double gain =
        evcoll_lasting_lead(point, leader) - evcoll_standard_error(point, leader, builtin);
    return fmin(fmax(gain, 0), largest_gain);
}

static double promise(const evcoll_search_t *search, const evcoll_weighted_call_t *call,
                      double hope)
{
    const evcoll_measurements_t *measured = search->measured;
    double sum = weight_of_model * hope, weights = weight_of_model;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        if (point->shape.collective != call->shape.collective || !evcoll_is_trained(point)) {
            continue;
        }
        const double distance = evcoll_shape_distance(&point->shape, &call->shape);
        /* An earlier cycle has tuned it, and all the others are more urgent. */
        if (distance == 0) {
            return 0;
        }
        sum += pow(fading, distance) * measured_gain(point);
        weights += pow(fading, distance);
    }
    /* One rule has to win at all sizes there, which takes several calls' time and seldom happens.
     */
    const bool sized = evcoll_rules_see_size(&measured->conditions, call->shape.collective);
    const double share = sized || !evcoll_has_data(call->shape.collective) ? 1 : 0.25;
    return share * sum / weights * call->weight / evcoll_effort(search, call);
}

void evcoll_bring_forward_promising(const evcoll_search_t *search, size_t next, double *hopes)
{
    evcoll_weighted_call_t *calls = search->workload.calls;
    const evcoll_weighted_call_t first = calls[next];
    size_t best = next;
    double most = 0;
    for (size_t i = next; first.purpose == EVCOLL_FOR_TRAINING && i < search->workload.count &&
                          evcoll_same_group(&calls[i].shape, &first.shape);
         i++) {
        if (calls[i].purpose == EVCOLL_FOR_TRAINING) {
            hopes[i] = hopes[i] > 0 ? hopes[i] : modelled_gain(search, &calls[i].shape);
            const double own = promise(search, &calls[i], hopes[i]);
            best = own > most ? i : best;
            most = fmax(most, own);
        }
    }
    calls[next] = calls[best];
    calls[best] = first;
    hopes[best] = hopes[next];
}
