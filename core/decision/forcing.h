/* Turns the settings coll_<component>_<collective>_algorithm, ..._segment_size and so on into
 * rules. The plugins and evcoll explain both use it, so they cannot disagree. */
#ifndef EVCOLL_DECISION_FORCING_H
#define EVCOLL_DECISION_FORCING_H

#include "core/decision/table.h"

/* The settings' values; NULL, empty or "auto" where there is none. */
typedef struct {
    char *algorithm;
    char *parameter[EVCOLL_PARAMETERS];
} evcoll_forcing_t;

typedef struct {
    evcoll_forcing_t of[EVCOLL_COMPONENTS][EVCOLL_COLLECTIVES];
} evcoll_forcings_t;

int evcoll_default_priority(evcoll_component_t component);

/* "coll_evhan_bcast_window"; for EVCOLL_PARAMETERS, "coll_evhan_bcast_algorithm". */
evcoll_label_t evcoll_forcing_name(evcoll_component_t component, evcoll_collective_t collective,
                                   evcoll_parameter_t parameter);

/* One open rule for each algorithm that the `components` (a bit each) force, those of the higher
 * priority first, with the setting's name as its note. A wrong setting is ignored, and described in
 * `complaint` if that is still empty. NULL without memory. */
evcoll_table_t *evcoll_forced_table(const evcoll_forcings_t *given, unsigned components,
                                    const int priority[EVCOLL_COMPONENTS],
                                    evcoll_error_t *complaint);

#endif
