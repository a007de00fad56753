/* Completes many trials through each of MPI's wait and test functions. */
#include <stdlib.h>

#include "tests/mpi/support/trial.h"

/* Calls the function once, and lists the requests that it completed. `next` is the first that has
 * not been reported. */
static int poll_requests(evcoll_completion_t how, MPI_Request *requests, int count, int next,
                         int *completed)
{
    int found = 1;
    completed[0] = next;
    switch (how) {
    case EVCOLL_BY_WAIT:
        MPI_Wait(&requests[next], MPI_STATUS_IGNORE);
        return 1;
    case EVCOLL_BY_TEST:
        MPI_Test(&requests[next], &found, MPI_STATUS_IGNORE);
        return found != 0;
    case EVCOLL_BY_GET_STATUS:
        MPI_Request_get_status(requests[next], &found, MPI_STATUS_IGNORE);
        if (found) {
            MPI_Test(&requests[next], &found, MPI_STATUS_IGNORE);
            EXPECT(found, "MPI_Test contradicts MPI_Request_get_status");
        }
        return found != 0;
    case EVCOLL_BY_WAITANY:
        MPI_Waitany(count, requests, completed, MPI_STATUS_IGNORE);
        return 1;
    case EVCOLL_BY_TESTANY:
        MPI_Testany(count, requests, completed, &found, MPI_STATUS_IGNORE);
        return found != 0;
    case EVCOLL_BY_WAITSOME:
        MPI_Waitsome(count, requests, &found, completed, MPI_STATUSES_IGNORE);
        return found;
    case EVCOLL_BY_TESTSOME:
        MPI_Testsome(count, requests, &found, completed, MPI_STATUSES_IGNORE);
        return found;
    case EVCOLL_BY_WAITALL:
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        break;
    default:
        MPI_Testall(count, requests, &found, MPI_STATUSES_IGNORE);
        break;
    }
    for (int i = 0; i < count; i++) {
        completed[i] = i;
    }
    return found ? count : 0;
}

void evcoll_trials_complete(evcoll_trial_t *const *trials, size_t count, evcoll_completion_t how,
                            evcoll_dice_t *dice)
{
    size_t *order = evcoll_test_allocate(count, sizeof *order);
    MPI_Request *requests = evcoll_test_allocate(count, sizeof(MPI_Request));
    int *completed = evcoll_test_allocate(count, sizeof *completed);
    bool *reported = evcoll_test_allocate(count, sizeof *reported);
    evcoll_roll_order(dice, order, count);
    for (size_t i = 0; i < count; i++) {
        requests[i] = *evcoll_trial_request(trials[order[i]]);
        if (i == 0) { /* as a Fortran program would hold it */
            requests[i] = MPI_Request_f2c(MPI_Request_c2f(requests[i]));
        }
    }

    for (size_t done = 0; done < count;) {
        evcoll_doing("completing %zu of %zu requests in way %d", count - done, count, (int) how);
        int found = 0;
        while (found == 0) {
            found = poll_requests(how, requests, (int) count, (int) done, completed);
        }
        EXPECT(found != MPI_UNDEFINED, "requests vanished without being reported");
        for (int i = 0; i < found; i++, done++) {
            const int index = completed[i];
            EXPECT(index != MPI_UNDEFINED, "requests vanished without being reported");
            EXPECT(!reported[index], "a request was reported twice");
            reported[index] = true;
            *evcoll_trial_request(trials[order[index]]) = requests[index];
            evcoll_trial_check(trials[order[index]]);
        }
    }
    free(order);
    free(requests);
    free(completed);
    free(reported);
}
