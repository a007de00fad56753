/* An allreduce that works round one late member (after StragglAR, arXiv 2505.23523).
 *
 * The punctual members reduce-scatter among themselves while they wait. The late one then sends
 * each of them a part, and they send the finished parts to all. That leaves m on each link after
 * the last arrival, instead of nearly 2 m. With nobody late, or several, it is a ring.
 *
 * Each member says "here" to all, and later casts one vote: for nobody once it has heard from all,
 * or for the only one missing once its patience is over. A member is late if all the others voted
 * for it. All see the same votes, and none needs the late one's to know that it is late. */
#include "coll_adapt/pattern.h"

enum {
    NOBODY = -1,
    UNDECIDED = -2
};

typedef struct {
    evcoll_group_t group;
    evcoll_span_t data;
    evcoll_event_fn *added;
    void *state;
    uint64_t deadline;
    bool voted;
    struct {
        const evcoll_step_t *here;
        const evcoll_step_t *ballot;
        int greeting;
        int vote;
    } member[EVCOLL_MOST_VOTERS];
    int punctual[EVCOLL_MOST_VOTERS];
} poll_t;

static int own_vote(evcoll_operation_t *operation, poll_t *poll)
{
    int missing = NOBODY;
    for (int member = 0; member < poll->group.size; member++) {
        if (member == poll->group.me || poll->member[member].here->finished > 0) {
            continue;
        }
        if (missing != NOBODY) {
            return UNDECIDED;
        }
        missing = member;
    }
    const bool decided = missing == NOBODY ||
                         evcoll_time_is_up(operation, &poll->deadline, evcoll_patience(operation));
    return decided ? missing : UNDECIDED;
}

static int count_votes(const poll_t *poll)
{
    int outcome = NOBODY;
    for (int suspect = 0; suspect < poll->group.size; suspect++) {
        int against = 0;
        int unheard = 0;
        for (int voter = 0; voter < poll->group.size; voter++) {
            if (voter == suspect) {
                continue;
            }
            if (voter != poll->group.me && poll->member[voter].ballot->finished == 0) {
                unheard++;
            } else if (poll->member[voter].vote == suspect) {
                against++;
            }
        }
        if (against == poll->group.size - 1) {
            return suspect;
        }
        if (against + unheard == poll->group.size - 1) {
            outcome = UNDECIDED;
        }
    }
    return outcome;
}

static void add_without(evcoll_operation_t *operation, poll_t *poll, int late)
{
    const int count = poll->group.size - 1;
    for (int i = 0; i < count; i++) {
        poll->punctual[i] = evcoll_member(&poll->group, i < late ? i : i + 1);
    }
    const evcoll_group_t punctual = evcoll_group_of(operation, poll->punctual, count);
    if (punctual.me < 0) {
        for (int i = 0; i < count; i++) {
            const evcoll_span_t part = evcoll_part(operation, poll->data, i, count);
            evcoll_send(operation, poll->punctual[i], part);
            evcoll_receive(operation, poll->punctual[i], part);
        }
        return;
    }
    const int straggler = evcoll_member(&poll->group, late);
    const evcoll_span_t mine = evcoll_part(operation, poll->data, punctual.me, count);
    const evcoll_span_t term = evcoll_scratch(operation, mine);
    evcoll_direct_scatter(operation, &punctual, poll->data, poll->data);
    evcoll_receive(operation, straggler, term);
    evcoll_reduce(operation, mine, mine, term);
    evcoll_send(operation, straggler, mine);
    evcoll_direct_gather(operation, &punctual, poll->data);
}

static bool try_to_decide(evcoll_operation_t *operation, void *state)
{
    poll_t *poll = state;
    const evcoll_group_t *group = &poll->group;
    if (!poll->voted) {
        int *vote = &poll->member[group->me].vote;
        *vote = own_vote(operation, poll);
        if (*vote == UNDECIDED) {
            return false;
        }
        for (int offset = 1; offset < group->size; offset++) {
            const int peer = evcoll_member(group, evcoll_neighbour(group, offset));
            evcoll_tell(operation, peer, vote, sizeof *vote);
        }
        poll->voted = true;
    }
    const int late = count_votes(poll);
    if (late == UNDECIDED) {
        return false;
    }
    if (late == NOBODY) {
        evcoll_allreduce(operation, &evcoll_ring_pattern, group, poll->data, poll->data);
        evcoll_keep_pace(operation);
    } else {
        add_without(operation, poll, late);
    }
    poll->added(operation, poll->state);
    return true;
}

void evcoll_straggler_allreduce(evcoll_operation_t *operation, const evcoll_group_t *group,
                                evcoll_span_t data, evcoll_event_fn *added, void *state)
{
    /* Two members could each find the other late, and would gain nothing. */
    if (group->me < 0 || group->size < 3) {
        evcoll_allreduce(operation, &evcoll_ring_pattern, group, data, data);
        added(operation, state);
        return;
    }
    poll_t *poll = evcoll_allocate(operation, sizeof *poll);
    if (poll == NULL) {
        return;
    }
    *poll = (poll_t){.group = *group, .data = data, .added = added, .state = state};
    for (int offset = 1; offset < group->size; offset++) {
        const int member = evcoll_neighbour(group, offset);
        const int peer = evcoll_member(group, member);
        evcoll_step_t *greeting =
            evcoll_tell(operation, peer, &poll->member[group->me].greeting, sizeof(int));
        /* A member is here when its first segment is. */
        if (greeting != NULL) {
            evcoll_step_reads(operation, greeting, data);
        }
        poll->member[member].here =
            evcoll_hear(operation, peer, &poll->member[member].greeting, sizeof(int));
        poll->member[member].ballot =
            evcoll_hear(operation, peer, &poll->member[member].vote, sizeof(int));
    }
    evcoll_await(operation, try_to_decide, poll);
}
