#include "core/engine/algorithm.h"

#include "core/engine/numbers.h"

const char *evcoll_algorithm_objection(const evcoll_algorithm_t *algorithm,
                                       const evcoll_shape_t *shape)
{
    if (algorithm->collective != shape->collective) {
        return "it serves another collective";
    }
    if (algorithm->commutative_only && shape->order == EVCOLL_RANK_ORDER) {
        return "the operation is not commutative";
    }
    if (algorithm->exact_only && shape->order != EVCOLL_ANY_ORDER) {
        return "timing would change the result";
    }
    if (algorithm->most_ranks != 0 && shape->ranks > algorithm->most_ranks) {
        return "there are too many ranks";
    }
    if (algorithm->most_nodes != 0 && shape->nodes > algorithm->most_nodes) {
        return algorithm->most_nodes == 1 ? "there is more than one node"
                                          : "there are too many nodes";
    }
    return NULL;
}

evcoll_choice_t evcoll_usual_choice(const evcoll_algorithm_t *algorithm)
{
    evcoll_choice_t choice = {.algorithm = algorithm};
    for (size_t i = 0; algorithm != NULL && i < EVCOLL_PARAMETERS; i++) {
        choice.parameter[i] = algorithm->range[i].usual;
    }
    return choice;
}

size_t evcoll_segment_count(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    if (choice->algorithm == NULL || choice->algorithm->segment == NULL || shape->bytes == 0) {
        return 1;
    }
    return evcoll_divide_up(shape->bytes, choice->algorithm->segment(choice, shape));
}

size_t evcoll_plain_segment(const evcoll_choice_t *choice, const evcoll_shape_t *shape)
{
    (void) shape;
    return choice->parameter[EVCOLL_SEGMENT_SIZE];
}
