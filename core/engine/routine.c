/* Finds out which calls recur, keeps their routines, and runs one that has its context to itself.
 */
#include "core/engine/routine.h"

#include <stdlib.h>

enum {
    MOST_KEPT_SCRATCH = 8192
};

/* Only then has an algorithm steps that reach other ranks without messages. */
static bool shares_memory(const evcoll_context_t *context, const evcoll_choice_t *choice)
{
    return context->extension != NULL && context->extension->settle != NULL &&
           choice->algorithm->component == EVCOLL_HAN;
}

bool evcoll_may_go_in_order(const evcoll_operation_t *operation)
{
    const evcoll_algorithm_t *algorithm = operation->choice.algorithm;
    return shares_memory(operation->context, &operation->choice) && algorithm->direct != NULL &&
           operation->call.view == NULL && !operation->call.overwrites &&
           algorithm->direct(operation);
}

static void discard(evcoll_operation_t *routine)
{
    if (routine != NULL) {
        evcoll_arena_destroy(&routine->arena);
        free(routine);
    }
}

evcoll_habit_t *evcoll_note_call(evcoll_context_t *context, const evcoll_call_t *call,
                                 const evcoll_choice_t *choice)
{
    if (!shares_memory(context, choice) || choice->algorithm->direct == NULL ||
        !evcoll_is_plain(call)) {
        return NULL;
    }
    if (context->habits == NULL &&
        (context->habits = calloc(EVCOLL_HABITS, sizeof *context->habits)) == NULL) {
        return NULL;
    }
    const evcoll_pattern_t pattern = evcoll_pattern_of(context, call);
    evcoll_habit_t *habit = evcoll_place_of(context, pattern);
    if (!evcoll_habit_is(habit, pattern, choice)) {
        if (habit->lent || --habit->credit > 0) {
            return NULL;
        }
        discard(habit->routine);
        *habit = (evcoll_habit_t){.pattern = pattern, .choice = *choice};
    }
    habit->credit += habit->credit < EVCOLL_MOST_CREDIT;
    return !habit->taken_up && habit->credit >= EVCOLL_CALLS_FOR_ROUTINE ? habit : NULL;
}

void evcoll_lend(evcoll_habit_t *habit, evcoll_operation_t *operation)
{
    operation->habit = habit;
    habit->routine = NULL;
    habit->taken_up = true;
    habit->lent = true;
}

bool evcoll_keep_routine(evcoll_operation_t *operation)
{
    evcoll_habit_t *habit = operation->habit;
    const bool kept = operation->is_routine && operation->status == EVCOLL_OK &&
                      operation->scratch_bytes <= MOST_KEPT_SCRATCH;
    habit->routine = kept ? operation : NULL;
    habit->lent = false;
    return kept;
}

void evcoll_forget_routines(evcoll_context_t *context)
{
    for (size_t i = 0; context->habits != NULL && i < EVCOLL_HABITS; i++) {
        discard(context->habits[i].routine);
    }
    free(context->habits);
}

EVCOLL_INLINE void enter(evcoll_context_t *context, evcoll_operation_t *routine)
{
    routine->sequence = context->sequence++;
    context->active = routine;
    routine->next = NULL;
    evcoll_begin(routine);
    evcoll_routine_rewind(routine);
}

EVCOLL_INLINE void leave(evcoll_context_t *context, const evcoll_operation_t *routine)
{
    context->active = NULL;
    context->status = routine->status;
    evcoll_settle(routine);
}

/* With `moved`, the other ranks have yet to hear how far it has come. */
EVCOLL_INLINE int finish(evcoll_context_t *context, evcoll_operation_t *routine, bool moved)
{
    evcoll_idle_t idle = {0};
    context->idle = &idle;
    context->allowance = SIZE_MAX;
    context->moved = moved;
    for (evcoll_routine_pass(routine); routine->unfinished > 0; evcoll_routine_pass(routine)) {
        if (context->moved) {
            evcoll_settle(routine);
            context->moved = false;
            idle.polls = idle.changes = 0;
        } else {
            context->transport->idle(context->transport, &idle);
        }
    }
    context->idle = NULL;
    leave(context, routine);
    return evcoll_outcome_of(routine);
}

int evcoll_run_routine(evcoll_operation_t *routine)
{
    evcoll_context_t *context = routine->context;
    enter(context, routine);
    return finish(context, routine, true);
}

int evcoll_finish_routine(evcoll_operation_t *routine)
{
    return finish(routine->context, routine, false);
}

bool evcoll_start_routine(evcoll_operation_t *routine, size_t allowance)
{
    evcoll_context_t *context = routine->context;
    evcoll_idle_t idle = {0};
    enter(context, routine);
    context->idle = &idle;
    context->allowance = allowance;
    evcoll_routine_pass(routine);
    context->idle = NULL;
    if (routine->unfinished > 0) {
        evcoll_settle(routine);
        return false;
    }
    leave(context, routine);
    return true;
}
