/* On a noisy machine a lead of 15% proves nothing on one size, but does on five in a row. Their
 * scores are combined by Stouffer's method. */
#include "tuning/model/measurements.h"

#include <math.h>

/* Ranks that roam may share a cache for all of a run, and not in the next. On a virtual machine
 * that moved a cache line's trip by 0.2 us, and the lead of a long call by about one copy of its
 * message. So a proposed choice counts as that much slower. Where copying is most of the call, both
 * choices slow down together, and only a part of it moves the lead. */
double evcoll_handicap(const evcoll_measurements_t *measured, const evcoll_shape_t *shape,
                       double seconds)
{
    const double distant_line = 0.2e-6, most_share = 0.125;
    const double bytes =
        (double) shape->bytes * (double) evcoll_most_blocks(shape->collective, shape->ranks);
    return measured->conditions.site.roaming
               ? distant_line + fmin(bytes * measured->probe.copy_per_byte, most_share * seconds)
               : 0;
}

double evcoll_lasting_lead(const evcoll_point_t *point, const evcoll_entry_t *entry)
{
    const double seconds = exp(entry->log_time);
    return evcoll_builtin_entry(point)->log_time -
           log(seconds + evcoll_handicap(point->measured, &point->shape, seconds));
}

static bool wins_with_neighbours(const evcoll_point_t *point, const evcoll_choice_t *choice)
{
    const int neighbours = 3; /* on each side */
    double sum = 0, count = 0;
    for (int above = 0; above < 2; above++) {
        const evcoll_point_t *next = point;
        for (int i = 0; i <= neighbours && next != NULL; i++) {
            const evcoll_entry_t *builtin = evcoll_builtin_entry(next);
            const evcoll_entry_t *entry = evcoll_point_entry(next, choice);
            if (builtin != NULL && entry != NULL && entry != builtin && (i > 0 || !above)) {
                /* Capped, so that no single size carries the others. */
                const double score = evcoll_z_score(next, entry, builtin);
                sum += fmax(fmin(score, EVCOLL_SIGNIFICANCE), -EVCOLL_SIGNIFICANCE);
                count++;
            }
            next = evcoll_adjacent_point(point->measured, &next->shape, above);
        }
    }
    return sum > EVCOLL_SIGNIFICANCE * sqrt(count);
}

static bool wins(const evcoll_point_t *point, const evcoll_entry_t *entry)
{
    const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
    return builtin == NULL ||
           (evcoll_lasting_lead(point, entry) > EVCOLL_INDIFFERENCE &&
            (evcoll_point_beats(point, entry, builtin) ||
             (entry->samples > 1 && wins_with_neighbours(point, &entry->choice))));
}

const evcoll_entry_t *evcoll_winner(const evcoll_point_t *point)
{
    const evcoll_entry_t *winner = NULL;
    for (size_t i = 0; i < point->entry_count; i++) {
        const evcoll_entry_t *entry = &point->entries[i];
        if (!entry->excluded && !entry->unsafe &&
            (winner == NULL || entry->log_time < winner->log_time) && wins(point, entry)) {
            winner = entry;
        }
    }
    return winner;
}

bool evcoll_gives_up_tolerance(const evcoll_measurements_t *measured,
                               const evcoll_choice_t *builtin, const evcoll_choice_t *choice)
{
    return measured->conditions.skew.pattern == EVCOLL_SKEW_NONE && builtin->algorithm != NULL &&
           builtin->algorithm->tolerant &&
           (choice->algorithm == NULL || !choice->algorithm->tolerant);
}

bool evcoll_loses(const evcoll_point_t *point, const evcoll_choice_t *choice)
{
    const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
    const evcoll_entry_t *entry = evcoll_point_entry(point, choice);
    if (builtin == NULL || entry == NULL) {
        return false;
    }
    const double behind = entry->log_time - builtin->log_time;
    /* Less proof is asked for keeping the built-in choice than for leaving it. */
    const double margin = 2 * evcoll_standard_error(point, entry, builtin);
    if (point->purpose == EVCOLL_FOR_CHECK ||
        !evcoll_gives_up_tolerance(point->measured, &point->builtin, choice)) {
        return behind > EVCOLL_INDIFFERENCE && behind > margin;
    }
    return behind > -EVCOLL_TOLERANCE_WORTH || !wins(point, entry);
}
