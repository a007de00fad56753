/* The parameters that force an algorithm: coll_COMPONENT_COLLECTIVE_algorithm, and one for each
 * parameter that the component's algorithms for that collective take. */
#ifndef EVCOLL_RUNTIME_MCA_FORCING_H
#define EVCOLL_RUNTIME_MCA_FORCING_H

#include "core/decision/table.h"
#include "core/runtime/mca/parameter.h"

enum {
    EVCOLL_MOST_FORCING_NAMES = EVCOLL_COLLECTIVES * (EVCOLL_PARAMETERS + 1) /* of a component */
};

void evcoll_forcing_declare(evcoll_component_t component, evcoll_declare_t *declare);
/* Their full names, even if they have not been declared. Returns how many there are. */
size_t evcoll_forcing_names(evcoll_component_t component, evcoll_label_t *names);
/* Adds a rule for each forced algorithm. A bad value is left out, and told in `first` if that is
 * empty. False without memory. */
bool evcoll_forcing_read(evcoll_component_t component, evcoll_table_t *forced,
                         evcoll_error_t *first);

#endif
