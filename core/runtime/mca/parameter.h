/* An MCA parameter, and the text that Open MPI gives for it. */
#ifndef EVCOLL_RUNTIME_MCA_PARAMETER_H
#define EVCOLL_RUNTIME_MCA_PARAMETER_H

#include "core/decision/words.h"

/* An MCA parameter. One of the two pointers says where Open MPI keeps its value. */
typedef struct {
    const char *name;
    char **text;
    int *number;
    char *initial;
    bool (*read)(const char *text, evcoll_error_t *error); /* a text, into evcoll_settings */
    bool *flag; /* or else where it goes as true or false */
    const char *help;
    bool for_tuners; /* listed only at ompi_info's higher levels */
} evcoll_mca_parameter_t;

/* Finds the default in the setting's place, and stores there the value of coll_OWNER_NAME. */
typedef void evcoll_declare_t(const char *owner, const evcoll_mca_parameter_t *setting);

/* Whether the text says anything. NULL is allowed. */
bool evcoll_is_set(const char *text);
/* Open MPI leaves the quotes of a parameter file in the value. The result lasts until the next
 * call. */
const char *evcoll_unquoted(const char *text);
/* Says in `first` that coll_OWNER_NAME is ignored, unless that has an earlier mistake. */
void evcoll_ignore_parameter(evcoll_error_t *first, const char *owner, const char *name,
                             const evcoll_error_t *cause);

#endif
