/* Decides who serves a communicator's calls, from its keys and the job's tables, and keeps the
 * answers. Everything that they depend on is the same on all ranks. */
#ifndef EVCOLL_RUNTIME_DECISIONS_H
#define EVCOLL_RUNTIME_DECISIONS_H

#include "core/runtime/communicator.h"

static inline bool evcoll_decision_covers(const evcoll_cached_decision_t *decision,
                                          evcoll_call_kind_t kind, size_t bytes)
{
    return decision->kind.order == kind.order &&
           decision->kind.stock_is_wrong == kind.stock_is_wrong &&
           bytes - decision->least <= decision->span;
}

static inline bool evcoll_fits_learning(const evcoll_cached_decision_t *decision,
                                        evcoll_call_kind_t kind)
{
    return decision->kind.mode == kind.mode && decision->kind.symmetric == kind.symmetric;
}

static inline bool evcoll_decision_fits(const evcoll_cached_decision_t *decision,
                                        evcoll_call_kind_t kind, size_t bytes)
{
    return evcoll_decision_covers(decision, kind, bytes) &&
           (decision->plain_mode == kind.mode || evcoll_fits_learning(decision, kind));
}

/* For a blocking call: whether the decision fits, and can be followed as it is. If so, the call
 * has been counted in its lesson or towards the next poll, and must either be made or be taken
 * back. */
static inline bool evcoll_decision_serves(const evcoll_cached_decision_t *decision,
                                          evcoll_call_kind_t kind, size_t bytes)
{
    if (!evcoll_decision_covers(decision, kind, bytes)) {
        return false;
    }
    if (__builtin_expect(decision->plain_mode == kind.mode, true)) {
        return true;
    }
    if (!evcoll_fits_learning(decision, kind)) {
        return false;
    }
    if (decision->devices != NULL) {
        const bool skips = decision->lesson == NULL && decision->devices->to_skip > 0;
        decision->devices->to_skip -= skips;
        return skips;
    }
    if (decision->lesson == NULL || decision->lesson->coasting == 0) {
        return false;
    }
    decision->lesson->coasting--;
    return true;
}

static inline void evcoll_decision_take_back(const evcoll_cached_decision_t *decision)
{
    if (decision->lesson != NULL) {
        decision->lesson->coasting++;
    } else if (decision->devices != NULL) {
        decision->devices->to_skip++;
    }
}

/* Info keys are numbered like the collectives whose algorithms they force. The table's is last. */
enum {
    EVCOLL_TABLE_KEY = EVCOLL_COLLECTIVES,
    EVCOLL_INFO_KEYS
};

evcoll_label_t evcoll_info_key_name(int key);
/* Gives a notice unless the name is one of those. */
void evcoll_check_info_key(const char *name);

/* Reads the keys, which apply from the next call on if all ranks turn out to have been given the
 * same. `get` gives a key's value, or NULL. Never waits. Returns a status. */
int evcoll_propose_keys(evcoll_communicator_t *self,
                        const char *(*get)(void *comm, int key, evcoll_error_t *room));

/* Finds or makes the decision for a call that its voter has passed. Waits only for a ballot, and
 * never in a nonblocking call. The answer lasts until the next; NULL if the communicator has
 * failed. */
const evcoll_cached_decision_t *evcoll_decide_call(evcoll_communicator_t *self,
                                                   evcoll_collective_t collective,
                                                   evcoll_call_kind_t kind, size_t bytes);

/* Round a blocking call whose decision has a lesson. The first brings the decision's choice up to
 * date. Both return a status, and fail the communicator unless that is EVCOLL_OK. */
int evcoll_begin_attempt(evcoll_communicator_t *self, const evcoll_cached_decision_t *decision,
                         evcoll_attempt_t *attempt);
int evcoll_end_attempt(evcoll_communicator_t *self, const evcoll_attempt_t *attempt, bool failed);

/* With the stream held, for a nonblocking call that was decided provisionally: its choice and its
 * lesson, now that the ballots before it are closed. Never stock. False without memory. */
bool evcoll_final_choice(const evcoll_communicator_t *self, const evcoll_call_t *call,
                         evcoll_call_kind_t kind, evcoll_choice_t *choice,
                         evcoll_lesson_t **lesson);

#endif
