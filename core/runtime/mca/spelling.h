/* Finds the mistakes that Open MPI passes over in silence: the name of a parameter that is meant
 * for evcoll but does not exist, and a priority that is no number. Each function tells of one in
 * `first`, unless that has an earlier mistake. */
#ifndef EVCOLL_RUNTIME_MCA_SPELLING_H
#define EVCOLL_RUNTIME_MCA_SPELLING_H

#include "core/decision/words.h"

/* The right names. They are listed only if one has to be checked. */
typedef struct {
    size_t most;
    size_t (*list)(evcoll_label_t *names); /* returns how many there are */
} evcoll_vocabulary_t;

void evcoll_check_environment(const evcoll_vocabulary_t *vocabulary, evcoll_error_t *first);
void evcoll_check_parameter_file(const evcoll_vocabulary_t *vocabulary, const char *path,
                                 evcoll_error_t *first);

#endif
