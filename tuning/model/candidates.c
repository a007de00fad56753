/* Each parameter takes the values of a geometric ladder through its usual value. */
#include "tuning/model/candidates.h"

#include <math.h>

#include "tuning/model/array.h"
#include "tuning/tuned/tuned.h"

size_t evcoll_choices_add(evcoll_choices_t *choices, const evcoll_choice_t *choice)
{
    for (size_t i = 0; i < choices->count; i++) {
        if (evcoll_same_choice(&choices->items[i], choice)) {
            return i;
        }
    }
    EVCOLL_APPEND(choices->items, choices->count, *choice);
    return choices->count - 1;
}

/* Adds `choice` with every combination of the parameters from `parameter` on. */
static void add_variants(evcoll_choices_t *choices, const evcoll_ladder_t *steps,
                         evcoll_choice_t choice, evcoll_parameter_t parameter)
{
    if (parameter == EVCOLL_PARAMETERS) {
        EVCOLL_APPEND(choices->items, choices->count, choice);
        return;
    }
    add_variants(choices, steps, choice, parameter + 1);
    const evcoll_range_t *range = &choice.algorithm->range[parameter];
    for (int index = -steps[parameter].below; index <= steps[parameter].above; index++) {
        const size_t value = evcoll_rung(range, &steps[parameter], index);
        if (value != range->usual && value != choice.parameter[parameter]) {
            choice.parameter[parameter] = value;
            add_variants(choices, steps, choice, parameter + 1);
        }
    }
}

void evcoll_add_settings(evcoll_choices_t *choices, const evcoll_algorithm_t *algorithm,
                         const evcoll_ladder_t steps[EVCOLL_PARAMETERS])
{
    add_variants(choices, steps, evcoll_usual_choice(algorithm), 0);
}

/* Short segments pay where they fill a pipeline sooner or stay under an eager limit. In a long
 * buffer they only add overhead, and are slow to time. */
static bool is_shredded(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    const size_t most_segments = 1024, segment = choice->parameter[EVCOLL_SEGMENT_SIZE];
    return segment < choice->algorithm->range[EVCOLL_SEGMENT_SIZE].usual &&
           shape->bytes * evcoll_most_blocks(shape->collective, shape->ranks) >
               most_segments * segment;
}

evcoll_choices_t evcoll_candidates(const evcoll_space_t *space, const evcoll_shape_t *shape)
{
    evcoll_shape_t strictest = *shape;
    if (space->keep_rank_order && shape->order != EVCOLL_ANY_ORDER) {
        strictest.order = EVCOLL_RANK_ORDER;
    }
    evcoll_ladder_t steps[EVCOLL_PARAMETERS] = {0};
    for (evcoll_parameter_t p = 0; p < EVCOLL_PARAMETERS; p++) {
        steps[p] = space->varied & 1U << p ? evcoll_ladders[p] : steps[p];
    }
    evcoll_choices_t settings = {0}, choices = {0};
    const evcoll_algorithm_t *algorithm = NULL;
    for (size_t i = 0; (algorithm = space->algorithm_at(i)) != NULL; i++) {
        if (algorithm->collective == shape->collective &&
            evcoll_algorithm_objection(algorithm, &strictest) == NULL) {
            evcoll_add_settings(&settings, algorithm, steps);
        }
    }
    evcoll_choices_add(&choices, &(evcoll_choice_t){0});
    for (size_t i = 0; i < settings.count; i++) {
        const evcoll_choice_t choice = evcoll_effective_choice(&settings.items[i], shape);
        if (!evcoll_needs_equal_datatypes(&choice) && !is_shredded(&choice, shape)) {
            evcoll_choices_add(&choices, &choice);
        }
    }
    free(settings.items);
    return choices;
}

double evcoll_choice_distance(const evcoll_choice_t *a, const evcoll_choice_t *b)
{
    double steps = 0;
    for (evcoll_parameter_t p = 0; p < EVCOLL_PARAMETERS; p++) {
        if (a->parameter[p] != b->parameter[p] && a->parameter[p] > 0 && b->parameter[p] > 0) {
            const double ratio = (double) a->parameter[p] / (double) b->parameter[p];
            /* A rung that the range cut short still counts as one. */
            steps += fmax(fabs(log2(ratio)) / log2((double) evcoll_ladders[p].factor), 1);
        }
    }
    return steps;
}
