/* Decides who serves a call, and has it served. These return MPI error codes. */
#ifndef EVCOLL_OPENMPI_DISPATCH_H
#define EVCOLL_OPENMPI_DISPATCH_H

#include "core/openmpi/below.h"
#include "core/openmpi/plan.h"

/* Any call. */
int evcoll_dispatch(evcoll_module_t *module, const evcoll_arguments_t *arguments,
                    const evcoll_form_t *form);

/* evcoll_run on the module's lane, which the caller holds, for a plan that has a tally. */
int evcoll_run_measured(evcoll_lane_t *lane, const evcoll_plan_t *plan, const evcoll_call_t *call);

static inline void evcoll_count_served(evcoll_module_t *module, const evcoll_plan_t *plan,
                                       evcoll_collective_t collective)
{
    module->served_calls[collective]++;
    atomic_store_explicit(&module->last_choice, &plan->choice, memory_order_relaxed);
}

EVCOLL_INLINE int evcoll_run_plan(evcoll_module_t *module, const evcoll_plan_t *plan,
                                  evcoll_call_t *call)
{
    evcoll_lane_t *lane = module->lane;
    evcoll_count_served(module, plan, call->collective);
    call->order = plan->order;
    evcoll_lane_hold(lane);
    const int status = OPAL_LIKELY(plan->tally == NULL)
                           ? evcoll_run(lane->context, call, &plan->choice)
                           : evcoll_run_measured(lane, plan, call);
    evcoll_lane_release(lane);
    return OPAL_LIKELY(status == EVCOLL_OK) ? MPI_SUCCESS : evcoll_mpi_error(status);
}

/* A blocking call, with a short cut for one that is like the last and needs no staging. */
EVCOLL_INLINE int evcoll_dispatch_blocking(evcoll_module_t *module, evcoll_arguments_t arguments)
{
    const evcoll_plan_t *plan = module->plans[arguments.collective];
    evcoll_call_t call = evcoll_call_of(&arguments);
    if (OPAL_LIKELY(
            plan != NULL &&
            evcoll_plan_fits(plan, evcoll_plan_kind(EVCOLL_BLOCKING, call.order), call.bytes) &&
            plan->choice.algorithm != NULL && evcoll_plans_hold(module) &&
            evcoll_use_directly(&call, &arguments, module->comm->c_my_rank))) {
        return evcoll_run_plan(module, plan, &call);
    }
    /* A copy, so that only this path has to put the arguments in memory. */
    const evcoll_arguments_t stored = arguments;
    return evcoll_dispatch(module, &stored, &(const evcoll_form_t){.mode = EVCOLL_BLOCKING});
}

#endif
