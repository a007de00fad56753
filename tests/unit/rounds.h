/* Made-up rounds of timings, for the tests of the tuner's parts. */
#ifndef EVCOLL_TESTS_ROUNDS_H
#define EVCOLL_TESTS_ROUNDS_H

#include "tests/unit/unit.h"
#include "tuning/model/measurements.h"

static inline evcoll_choice_t choice_of(evcoll_collective_t collective, const char *text)
{
    evcoll_choice_t choice;
    assert_true(evcoll_parse_choice(text, collective, &choice, &(evcoll_error_t){""}));
    return choice;
}

static inline void add_round(evcoll_measurements_t *measured, size_t bytes, evcoll_turn_t *turns,
                             size_t count)
{
    const evcoll_shape_t shape = {EVCOLL_BCAST, EVCOLL_ANY_ORDER, bytes, 4, 4, 1};
    evcoll_measurements_add(
        measured, &(evcoll_round_t){shape, EVCOLL_FOR_TRAINING, 1, turns, .count = count});
}

#endif
