/* The values that are worth trying for each parameter, and which of them differ on a call. */
#include "core/decision/ladder.h"

#include <stdlib.h>
#include <string.h>

#include "core/engine/numbers.h"

const evcoll_ladder_t evcoll_ladders[EVCOLL_PARAMETERS] = {
    [EVCOLL_SEGMENT_SIZE] = {4, 2, 2}, [EVCOLL_WINDOW] = {4, 1, 1},
    [EVCOLL_RADIX] = {2, 2, 3},        [EVCOLL_SENDERS] = {2, 2, 4},
    [EVCOLL_CHUNK_SIZE] = {4, 1, 1},   [EVCOLL_PATIENCE] = {4, 1, 1},
    [EVCOLL_PEERS] = {4, 2, 2},
};

size_t evcoll_rung(const evcoll_range_t *range, const evcoll_ladder_t *ladder, int index)
{
    size_t value = range->usual;
    for (int step = 0; step < abs(index); step++) {
        value = index > 0 ? value * ladder->factor : value / ladder->factor;
    }
    return evcoll_min(evcoll_max(value, range->least), range->most);
}

bool evcoll_same_choice(const evcoll_choice_t *a, const evcoll_choice_t *b)
{
    return a->algorithm == b->algorithm &&
           memcmp(a->parameter, b->parameter, sizeof a->parameter) == 0;
}

static size_t smallest_piece(const evcoll_choice_t *choice)
{
    const size_t segment = choice->parameter[EVCOLL_SEGMENT_SIZE];
    const size_t chunk = choice->parameter[EVCOLL_CHUNK_SIZE];
    return chunk != 0 && chunk < segment ? chunk : segment;
}

/* Whether a larger value of the parameter would change nothing. */
static bool saturated(const evcoll_choice_t *choice, evcoll_parameter_t parameter,
                      const evcoll_shape_t *shape)
{
    const size_t value = choice->parameter[parameter];
    const bool hierarchical = choice->algorithm->component == EVCOLL_HAN;
    const bool without_messages = hierarchical && shape->nodes == 1;
    const size_t blocks = evcoll_most_blocks(shape->collective, shape->ranks);
    switch (parameter) {
    case EVCOLL_SEGMENT_SIZE:
        return choice->algorithm->segment != NULL ? evcoll_segment_count(choice, shape) == 1
                                                  : value >= shape->bytes * blocks;
    case EVCOLL_WINDOW:
        /* Without segments of the whole call, it counts the pieces of a block. */
        return choice->algorithm->segment != NULL ? value >= evcoll_segment_count(choice, shape)
                                                  : value * smallest_piece(choice) >= shape->bytes;
    case EVCOLL_RADIX:
        return value >= (size_t) (hierarchical ? shape->nodes : shape->ranks);
    case EVCOLL_SENDERS:
        return value >= (size_t) shape->ranks_per_node;
    case EVCOLL_CHUNK_SIZE:
        return value >= shape->bytes * blocks || shape->ranks_per_node == 1;
    case EVCOLL_PEERS:
        return value >= (size_t) shape->ranks - 1 || without_messages;
    default:
        return without_messages;
    }
}

evcoll_choice_t evcoll_effective_choice(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    evcoll_choice_t effective = *choice;
    for (evcoll_parameter_t p = 0; p < EVCOLL_PARAMETERS; p++) {
        if (choice->algorithm == NULL || choice->parameter[p] == 0 ||
            !saturated(choice, p, shape)) {
            continue;
        }
        /* The lowest rung, from the usual one up, that is saturated too. */
        evcoll_choice_t other = *choice;
        for (int index = 0; index <= evcoll_ladders[p].above; index++) {
            other.parameter[p] =
                evcoll_rung(&choice->algorithm->range[p], &evcoll_ladders[p], index);
            if (saturated(&other, p, shape)) {
                effective.parameter[p] = other.parameter[p];
                break;
            }
        }
    }
    return effective;
}
