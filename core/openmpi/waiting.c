/* Open MPI's wait functions spin, even on a core that the awaited rank needs. It calls them through
 * a table, so these step in front: they wait in evcoll's way for evcoll's requests, and leave all
 * else, statuses and errors included, to the originals. */
#include "core/openmpi/waiting.h"

#include "core/openmpi/progress.h"
#include "core/openmpi/request.h"

static ompi_request_fns_t original;

/* One step of waiting for something on the lane. */
static void attend(evcoll_lane_t *lane, evcoll_idle_t *idle)
{
    if (!evcoll_lane_try(lane)) {
        idle->bell = NULL;
        evcoll_wait(&evcoll_waiter, idle);
        return;
    }
    const bool stuck = !evcoll_lane_advance(lane, idle) && evcoll_lane_busy(lane);
    /* Another thread may want to start an operation meanwhile. If there is none, holding on keeps
     * progress from finishing the request just before this one goes to sleep. */
    const bool shared = opal_using_threads();
    if (shared) {
        evcoll_lane_release(lane);
    }
    if (stuck) {
        evcoll_wait(&evcoll_waiter, idle);
    }
    if (!shared) {
        evcoll_lane_release(lane);
    }
}

static void await(const ompi_request_t *request)
{
    evcoll_lane_t *lane = evcoll_request_lane(request);
    evcoll_idle_t idle = {0};
    while (lane != NULL && !REQUEST_COMPLETE(request)) {
        attend(lane, &idle);
    }
}

/* The lane to attend until one of the requests is complete. NULL if one is, or if one is not
 * evcoll's: sleeping would delay that. */
static evcoll_lane_t *lane_for_any(size_t count, ompi_request_t *const *requests)
{
    evcoll_lane_t *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (requests[i]->req_state == OMPI_REQUEST_INACTIVE) {
            continue;
        }
        evcoll_lane_t *lane = evcoll_request_lane(requests[i]);
        if (lane == NULL || REQUEST_COMPLETE(requests[i])) {
            return NULL;
        }
        first = first != NULL ? first : lane;
    }
    return first;
}

static void await_any(size_t count, ompi_request_t *const *requests)
{
    evcoll_idle_t idle = {0};
    evcoll_lane_t *lane = NULL;
    while ((lane = lane_for_any(count, requests)) != NULL) {
        attend(lane, &idle);
    }
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    await(*request);
    return original.req_wait(request, status);
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    for (size_t i = 0; i < count; i++) {
        await(requests[i]);
    }
    return original.req_wait_all(count, requests, statuses);
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    await_any(count, requests);
    return original.req_wait_any(count, requests, index, status);
}

static int wait_some(size_t count, ompi_request_t **requests, int *finished, int *indices,
                     ompi_status_public_t *statuses)
{
    await_any(count, requests);
    return original.req_wait_some(count, requests, finished, indices, statuses);
}

void evcoll_waiting_install(void)
{
    if (original.req_wait != NULL) {
        return;
    }
    original = ompi_request_functions;
    ompi_request_functions.req_wait = wait_one;
    ompi_request_functions.req_wait_all = wait_all;
    ompi_request_functions.req_wait_any = wait_any;
    ompi_request_functions.req_wait_some = wait_some;
}

/* If somebody else has since stepped in front, these stay, as does the library. */
void evcoll_waiting_remove(void)
{
    if (ompi_request_functions.req_wait == wait_one) {
        ompi_request_functions = original;
        original.req_wait = NULL;
    }
}
