/* A routine is a short operation that needs no message, and whose steps are run in the order of
 * their list. A context keeps the routines of calls that recur, so such a call is neither described
 * nor built again. It uses the same slots as any other way of running, so each rank decides for
 * itself. */
#ifndef EVCOLL_ENGINE_ROUTINE_H
#define EVCOLL_ENGINE_ROUTINE_H

#include "core/engine/inline.h"
#include "core/engine/operation.h"

/* Building a routine costs as much as three direct calls. The checker makes this small. */
#ifndef EVCOLL_CALLS_FOR_ROUTINE
#define EVCOLL_CALLS_FOR_ROUTINE 8
#endif

enum {
    EVCOLL_HABIT_BITS = 5,
    EVCOLL_HABITS = 1 << EVCOLL_HABIT_BITS,
    EVCOLL_MOST_CREDIT = 16
};

/* All that a builder can learn from a call without a view, whose blocks are equal. */
typedef struct {
    uint64_t kind; /* the collective, the order, how the buffers overlap, and the root */
    size_t bytes;
    size_t element;
} evcoll_pattern_t;

/* Calls that are alike. Each adds to the credit, and each other call that falls on the same place
 * in the context's table takes one away, so the commonest of them stays. */
struct evcoll_habit {
    evcoll_pattern_t pattern;
    evcoll_choice_t choice;
    evcoll_operation_t *routine; /* NULL unless it is ready for use */
    int credit;
    bool taken_up; /* it has a routine, or cannot have one */
    bool lent;     /* its operation is running, so it must stay */
};

EVCOLL_INLINE bool evcoll_is_plain(const evcoll_call_t *call)
{
    return call->view == NULL && !call->overwrites && call->input_blocks == NULL &&
           call->output_blocks == NULL;
}

EVCOLL_INLINE evcoll_pattern_t evcoll_pattern_of(const evcoll_context_t *context,
                                                 const evcoll_call_t *call)
{
    const uintptr_t gap = (uintptr_t) call->input - (uintptr_t) call->output;
    const uintptr_t own_block = (size_t) context->rank * call->bytes;
    /* Builders may compare the two addresses only in these ways; evcoll_input has some. */
    const uint64_t overlap = call->output == NULL ? 1
                             : gap == 0           ? 2
                             : gap == own_block   ? 3
                             : gap == -own_block  ? 4
                                                  : 0;
    const uint64_t kind = call->collective | call->order << 8 | overlap << 16;
    return (evcoll_pattern_t){kind | (uint64_t) call->root << 32, call->bytes, call->element};
}

/* Roots that take turns get places that follow each other. */
EVCOLL_INLINE evcoll_habit_t *evcoll_place_of(const evcoll_context_t *context,
                                              evcoll_pattern_t pattern)
{
    const uint32_t golden = 0x9e3779b1;
    const uint32_t mixed = (uint32_t) (pattern.kind + (pattern.bytes + pattern.element) * golden);
    const uint64_t place = (mixed * golden >> (32 - EVCOLL_HABIT_BITS)) + (pattern.kind >> 32);
    return &context->habits[place % EVCOLL_HABITS];
}

EVCOLL_INLINE bool evcoll_habit_is(const evcoll_habit_t *habit, evcoll_pattern_t pattern,
                                   const evcoll_choice_t *choice)
{
    size_t differs = 0;
#pragma GCC unroll 8
    for (int i = 0; i < EVCOLL_PARAMETERS; i++) {
        differs |= habit->choice.parameter[i] ^ choice->parameter[i];
    }
    return habit->pattern.kind == pattern.kind && habit->pattern.bytes == pattern.bytes &&
           habit->pattern.element == pattern.element &&
           habit->choice.algorithm == choice->algorithm && differs == 0;
}

/* The routine for such a call, pointed at its buffers; NULL if none is ready. Only builders read
 * the addresses in an operation's `call`, so those stay as they were. */
EVCOLL_INLINE evcoll_operation_t *evcoll_find_routine(const evcoll_context_t *context,
                                                      const evcoll_call_t *call,
                                                      const evcoll_choice_t *choice)
{
    if (context->habits == NULL || !evcoll_is_plain(call)) {
        return NULL;
    }
    const evcoll_pattern_t pattern = evcoll_pattern_of(context, call);
    evcoll_habit_t *habit = evcoll_place_of(context, pattern);
    evcoll_operation_t *routine = habit->routine;
    if (routine == NULL || !evcoll_habit_is(habit, pattern, choice)) {
        return NULL;
    }
    habit->credit = EVCOLL_MOST_CREDIT;
    if (call->bytes != 0) {
        routine->input.address = (char *) call->input;
        routine->output.address = call->output;
    }
    routine->call.combine = call->combine;
    routine->call.operand = call->operand;
    return routine;
}

/* Counts a call that has no routine. Returns its habit if one is now due, and otherwise NULL. */
evcoll_habit_t *evcoll_note_call(evcoll_context_t *context, const evcoll_call_t *call,
                                 const evcoll_choice_t *choice);
/* Until evcoll_keep_routine, nobody else gets the habit's operation. */
void evcoll_lend(evcoll_habit_t *habit, evcoll_operation_t *operation);
/* For an operation that has been lent and is over. False if it is not worth keeping. */
bool evcoll_keep_routine(evcoll_operation_t *operation);
void evcoll_forget_routines(evcoll_context_t *context);

/* Whether the described operation's list of steps may be run in order. */
bool evcoll_may_go_in_order(const evcoll_operation_t *operation);

/* For a routine that is alone in a context that has not failed. The first is a blocking call, and
 * the other two are its halves. Starting works through `allowance` bytes at most, and says whether
 * that was all. The others return the outcome. */
int evcoll_run_routine(evcoll_operation_t *routine);
bool evcoll_start_routine(evcoll_operation_t *routine, size_t allowance);
int evcoll_finish_routine(evcoll_operation_t *routine);

/* evcoll_run for a call that has no routine. */
int evcoll_run_afresh(evcoll_context_t *context, const evcoll_call_t *call,
                      const evcoll_choice_t *choice);

/* evcoll_run, for a caller that knows much of the call when it is compiled. */
EVCOLL_INLINE int evcoll_run_inline(evcoll_context_t *context, const evcoll_call_t *call,
                                    const evcoll_choice_t *choice)
{
    const bool ready =
        context->status == EVCOLL_OK && context->active == NULL && context->queue == NULL;
    evcoll_operation_t *routine = ready ? evcoll_find_routine(context, call, choice) : NULL;
    if (__builtin_expect(routine != NULL, true)) {
        return evcoll_run_routine(routine);
    }
    const evcoll_call_t copy = *call; /* so that the caller's can stay in registers */
    return evcoll_run_afresh(context, &copy, choice);
}

EVCOLL_INLINE void evcoll_routine_rewind(evcoll_operation_t *routine)
{
    routine->awake = routine->steps;
    routine->unfinished = 1;
    for (evcoll_step_t *step = routine->steps; step != NULL; step = step->next) {
        step->finished = 0;
    }
}

/* Goes on to the first step that has to wait. A step without messages fails only by setting the
 * operation's status. */
EVCOLL_INLINE void evcoll_routine_pass(evcoll_operation_t *routine)
{
    evcoll_context_t *context = routine->context;
    evcoll_step_t *step = routine->awake;
    for (; step != NULL && routine->status == EVCOLL_OK; step = step->next) {
        if (step->weight > context->allowance || step->advance(routine, step, 1) != EVCOLL_OK) {
            routine->awake = step;
            return;
        }
        context->allowance -= step->weight;
        context->moved = true;
    }
    routine->unfinished = 0;
}

#endif
