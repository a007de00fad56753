/* Plans just the calls that a program's coll_evcoll_report recorded. */
#ifndef EVCOLL_TUNING_PROFILE_H
#define EVCOLL_TUNING_PROFILE_H

#include "tuning/plan.h"

/* Fills in an empty plan from scope->profile. */
bool evcoll_plan_profile(evcoll_plan_t *plan, const evcoll_scope_t *scope,
                         const evcoll_conditions_t *conditions, evcoll_error_t *error);

#endif
