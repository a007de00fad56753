/* Finds the rules of a table that no call can get. */
#ifndef EVCOLL_DECISION_REACH_H
#define EVCOLL_DECISION_REACH_H

#include "core/decision/table.h"

typedef enum {
    EVCOLL_REACHED,
    EVCOLL_IN_RESERVE, /* reached only in jobs that leave out another rule's component */
    EVCOLL_UNREACHABLE
} evcoll_reach_t;

/* Unless the rule is reached, `why` names it and gives the cause. In doubt, a rule is reached. */
evcoll_reach_t evcoll_rule_reach(const evcoll_table_t *table, size_t index, evcoll_error_t *why);

#endif
