/* Turns one collective's measurements into the examples that a tree is learnt from. A label is a
 * choice that a leaf may make. */
#ifndef EVCOLL_TUNING_EXAMPLES_H
#define EVCOLL_TUNING_EXAMPLES_H

#include "tuning/learn/tree.h"
#include "tuning/model/measurements.h"

enum {
    EVCOLL_BUILTIN_LABEL = 0, /* no rule: whatever the built-in table says */
    EVCOLL_MOST_LEAVES = 50
};

typedef struct {
    const evcoll_measurements_t *measured;
    evcoll_choices_t choices; /* of the labels from 1 on */
    evcoll_training_set_t set;
    size_t trained;                             /* how many training points there are */
    evcoll_interval_t range[EVCOLL_ATTRIBUTES]; /* of those */
} evcoll_examples_t;

/* From the training points. A label is ruled out where it was not measured, unless `guess`: then
 * its penalty there is guessed from where it was. */
evcoll_examples_t evcoll_examples_make(const evcoll_measurements_t *measured,
                                       evcoll_collective_t collective, bool guess);
void evcoll_examples_destroy(evcoll_examples_t *examples);

static inline const evcoll_choice_t *evcoll_label_choice(const evcoll_examples_t *examples,
                                                         size_t label, const evcoll_point_t *point)
{
    return label == EVCOLL_BUILTIN_LABEL ? &point->builtin : &examples->choices.items[label - 1];
}

#endif
