/* Plans: the decisions that a communicator has made, kept for the calls that follow. */
#ifndef EVCOLL_OPENMPI_PLAN_H
#define EVCOLL_OPENMPI_PLAN_H

#include "core/openmpi/module.h"

struct evcoll_plan {
    /* The calls that it is for. */
    unsigned kind;
    size_t least;
    size_t span; /* sizes go up to least + span */

    evcoll_order_t order;  /* that they get */
    evcoll_tally_t *tally; /* NULL without a report */
    evcoll_choice_t choice;
    /* While info keys are unsettled: what serves the call if the ranks turn out to disagree. */
    evcoll_choice_t fallback;
    evcoll_plan_t *next;
};

/* `order` is the one that the call needs to be reproducible. */
static inline unsigned evcoll_plan_kind(evcoll_mode_t mode, evcoll_order_t order)
{
    return (unsigned) mode * EVCOLL_ORDERS + (unsigned) order;
}

static inline bool evcoll_plan_fits(const evcoll_plan_t *plan, unsigned kind, size_t bytes)
{
    return plan->kind == kind && bytes - plan->least <= plan->span;
}

/* False once MPI_Comm_set_info may have changed what the plans should say. */
static inline bool evcoll_plans_hold(const evcoll_module_t *module)
{
    return module->overtaking == (module->comm->c_assertions & module->overtaking_bit) &&
           module->info_size == evcoll_info_size(module->comm);
}

/* Finds or makes the call's plan, and readies the module to carry it out. That is local, unless
 * info keys have changed; and in EVCOLL_NONBLOCKING it never waits. The plan lasts until the next
 * call. NULL after setting the module's error. */
const evcoll_plan_t *evcoll_plan(evcoll_module_t *module, const evcoll_call_t *call,
                                 evcoll_mode_t mode);
void evcoll_plans_forget(evcoll_module_t *module);

/* For a call that could not be started here, though it may have been on other ranks: all later
 * ones fail too. Returns the error. */
int evcoll_plans_fail(evcoll_module_t *module, int error);

#endif
