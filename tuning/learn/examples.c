/* A label's penalty on a point is its time over the best time, minus one. The rules on when a table
 * may depart from the built-in choice are all expressed in these penalties. */
#include "tuning/learn/examples.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/model/array.h"
#include "tuning/model/measurements.h"

static const double ruled_out = 1000;
static const double tie_penalty = 0.002; /* so that a tie keeps the built-in choice */
static const double shortlist = 0.05;    /* a choice that is never this near the best is no label */
static const double loss_per_doubling = 0.015;
static const double doubled_penalty = 0.1; /* without noise, this one counts twice */
static const double least_leaf_price = 0.02;

/* As on the most similar point where the choice was measured, and worse the less similar that is.
 */
static double guessed_penalty(const evcoll_measurements_t *measured, const evcoll_choice_t *choice,
                              const evcoll_shape_t *shape)
{
    double closest = INFINITY, behind = 0;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *other = measured->points[i];
        const bool alike =
            other->shape.collective == shape->collective && other->purpose == EVCOLL_FOR_TRAINING;
        const double distance = alike ? evcoll_shape_distance(&other->shape, shape) : INFINITY;
        const evcoll_entry_t *entry = distance < closest ? evcoll_point_entry(other, choice) : NULL;
        if (entry != NULL && evcoll_is_trained(other)) {
            closest = distance;
            behind = entry->log_time - evcoll_point_leader(other)->log_time;
        }
    }
    return expm1(behind + loss_per_doubling * closest);
}

/* The new row allows only the built-in choice, which is what a hole needs. Returns its penalties.
 */
static double *add_row(evcoll_examples_t *examples, evcoll_shape_t shape,
                       const evcoll_point_t *point)
{
    const evcoll_example_row_t row = {
        shape, evcoll_array_create(examples->set.labels, sizeof *row.penalty), point};
    for (size_t label = 1; label < examples->set.labels; label++) {
        row.penalty[label] = ruled_out;
    }
    EVCOLL_APPEND(examples->set.rows, examples->set.count, row);
    return row.penalty;
}

/* A table is judged by its worst call, so a loss counts for more the larger it surely is. */
static double weighted(const evcoll_point_t *point, double penalty)
{
    const double sure = fmax(penalty - 2 * point->noise, 0);
    return fmin((penalty + sure * sure / doubled_penalty) * point->weight, ruled_out / 2);
}

static void add_point(evcoll_examples_t *examples, const evcoll_point_t *point, bool guess)
{
    const evcoll_measurements_t *measured = examples->measured;
    const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
    /* Without a significant win, nothing counts as faster than the built-in choice. */
    const evcoll_entry_t *winner = evcoll_winner(point);
    const double best = (winner != NULL ? winner : builtin)->log_time;
    double *penalties = add_row(examples, point->shape, point);
    const double kept = builtin != NULL ? expm1(builtin->log_time - best) : INFINITY;
    penalties[EVCOLL_BUILTIN_LABEL] = weighted(point, kept);
    for (size_t label = 1; label < examples->set.labels; label++) {
        const evcoll_choice_t *choice = evcoll_label_choice(examples, label, point);
        const evcoll_entry_t *entry = evcoll_point_entry(point, choice);
        if ((entry != NULL || guess) && evcoll_is_safe(measured, choice, &point->shape) &&
            !evcoll_loses(point, choice)) {
            const double penalty = entry != NULL
                                       ? expm1(fmax(entry->log_time - best, 0)) + tie_penalty
                                       : guessed_penalty(measured, choice, &point->shape);
            penalties[label] = weighted(point, penalty);
        }
    }
}

/* Takes the point's labels, and widens the range to it. */
static void survey(evcoll_examples_t *examples, const evcoll_point_t *point)
{
    const evcoll_entry_t *winner = evcoll_winner(point);
    for (size_t i = 0; winner != NULL && i < point->entry_count; i++) {
        const evcoll_entry_t *entry = &point->entries[i];
        if (!entry->excluded && !entry->unsafe &&
            entry->log_time < winner->log_time + fmax(shortlist, point->noise / 2)) {
            evcoll_choices_add(&examples->choices, &entry->choice);
        }
    }
    for (int a = 0; a < EVCOLL_ATTRIBUTES; a++) {
        const size_t value = evcoll_attribute(&point->shape, a);
        evcoll_interval_t *range = &examples->range[a];
        range->least = examples->trained == 0 || value < range->least ? value : range->least;
        range->most = value > range->most ? value : range->most;
    }
    examples->trained++;
}

/* A size is a hole unless it was measured, or sizes on both sides were that are not too far apart.
 */
static void add_holes(evcoll_examples_t *examples, evcoll_shape_t shape)
{
    const evcoll_measurements_t *measured = examples->measured;
    const evcoll_interval_t sizes = examples->range[EVCOLL_KEY_BYTES];
    for (size_t bytes = sizes.least; bytes < 2 * sizes.most || bytes == 0;
         bytes += bytes + !bytes) {
        shape.bytes = bytes < sizes.most ? bytes : sizes.most;
        const evcoll_point_t *below = evcoll_adjacent_point(measured, &shape, false);
        const evcoll_point_t *above = evcoll_adjacent_point(measured, &shape, true);
        if (!evcoll_is_trained(evcoll_find_point(measured, &shape)) &&
            (!below || !above || above->shape.bytes > below->shape.bytes * EVCOLL_WIDEST_GAP)) {
            add_row(examples, shape, NULL);
        }
    }
}

evcoll_examples_t evcoll_examples_make(const evcoll_measurements_t *measured,
                                       evcoll_collective_t collective, bool guess)
{
    evcoll_examples_t examples = {.measured = measured};
    const evcoll_point_t **points = evcoll_array_create(measured->point_count, sizeof *points);
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        if (point->shape.collective == collective && evcoll_is_trained(point)) {
            points[examples.trained] = point;
            survey(&examples, point);
        }
    }
    /* No key is a product of others, so a leaf is a box whose edges can be timed. */
    const unsigned shapes = measured->conditions.target == EVCOLL_TARGET_TUNED
                                ? 1U << EVCOLL_KEY_RANKS
                                : 1U << EVCOLL_KEY_NODES | 1U << EVCOLL_KEY_RANKS_PER_NODE |
                                      1U << EVCOLL_ORDER_ATTRIBUTE;
    const bool sized = evcoll_rules_see_size(&measured->conditions, collective);
    examples.set = (evcoll_training_set_t){
        .labels = 1 + examples.choices.count,
        .attributes = shapes | (sized ? 1U << EVCOLL_KEY_BYTES : 0),
        .leaf_price = fmax(least_leaf_price, evcoll_typical_noise(measured, 1U << collective) / 2),
        .most_leaves = EVCOLL_MOST_LEAVES,
    };
    const evcoll_interval_t orders = examples.range[EVCOLL_ORDER_ATTRIBUTE];
    for (size_t i = 0; i < examples.trained; i++) {
        add_point(&examples, points[i], guess);
        evcoll_shape_t group = points[i]->shape;
        size_t first = 0;
        while (!evcoll_same_group(&points[first]->shape, &group)) {
            first++;
        }
        for (group.order = orders.least; first == i && group.order <= orders.most; group.order++) {
            add_holes(&examples, group);
        }
    }
    free((void *) points);
    return examples;
}

void evcoll_examples_destroy(evcoll_examples_t *examples)
{
    for (size_t row = 0; row < examples->set.count; row++) {
        free(examples->set.rows[row].penalty);
    }
    free(examples->set.rows);
    free(examples->choices.items);
}
