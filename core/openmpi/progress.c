/* While evcoll has unfinished requests, and only then, it has a callback in opal_progress and
 * stands in front of Open MPI's wait functions. Those spin, even on a core that the awaited rank
 * needs. These wait in evcoll's way for evcoll's requests, and leave all else, statuses and errors
 * included, to the originals. */
#include "core/openmpi/progress.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>

#include "core/openmpi/request.h"
#include "core/openmpi/waits.h"
#include "core/runtime/energy.h"
#include "core/runtime/report/consumption.h"
#include "core/runtime/settings.h"
#include "core/runtime/worker.h"
#include "opal/runtime/opal_progress.h"

/* An older libevent, such as Open MPI 4.1's private copy, cannot list its events. */
#if LIBEVENT_VERSION_NUMBER < 0x02010000 || defined EVCOLL_PRIVATE_LIBEVENT
#define event_base_foreach_event(base, function, argument) ((void) (function), -1)
#endif

enum {
    MOST_SOCKETS = 1024,
    NANOSECONDS = 1000 * 1000 * 1000,
    LINGER_PASSES = 16, /* with nothing to do; they cost about as much as hooking in again */
    LISTEN_PASSES = 8   /* of Open MPI's low-priority ones, per look at the clock */
};

static ompi_request_fns_t original;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for hooking in and out */
static _Atomic bool hooked;
static _Atomic unsigned empty_passes;
static _Thread_local bool moved; /* a stream has, in this thread's pass through opal_progress */

/* The stream to attend until one of the requests is complete. NULL if one is, or if one is not
 * evcoll's: sleeping would delay that. */
EVCOLL_INLINE evcoll_stream_t *stream_for_any(size_t count, ompi_request_t *const *requests)
{
    evcoll_stream_t *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (requests[i]->req_state == OMPI_REQUEST_INACTIVE) {
            continue;
        }
        evcoll_stream_t *stream = evcoll_mpi_request_stream(requests[i]);
        if (stream == NULL || REQUEST_COMPLETE(requests[i])) {
            return NULL;
        }
        first = first != NULL ? first : stream;
    }
    return first;
}

/* The wait is of the kind of its first active request. */
static void begin_waiting(size_t count, ompi_request_t *const *requests)
{
    size_t first = 0;
    while (first + 1 < count && requests[first]->req_state == OMPI_REQUEST_INACTIVE) {
        first++;
    }
    const evcoll_request_t *request = evcoll_mpi_request_inner(requests[first]);
    evcoll_energy_begin(request->communicator, &request->call, EVCOLL_NONBLOCKING);
}

EVCOLL_INLINE void await_any(size_t count, ompi_request_t *const *requests)
{
    evcoll_stream_t *stream = stream_for_any(count, requests);
    if (stream == NULL) {
        return;
    }
    const int saved_errno = errno;
    const evcoll_stopwatch_t stopwatch = evcoll_time_wait(count, requests);
    const bool accounts = evcoll_energy_matters();
    if (accounts) {
        begin_waiting(count, requests);
    }
    if (count > 1 || !evcoll_stream_await_routine(stream)) {
        evcoll_idle_t idle = {0};
        do {
            evcoll_stream_await(stream, &idle);
        } while (count == 1 ? !REQUEST_COMPLETE(*requests)
                            : (stream = stream_for_any(count, requests)) != NULL);
    }
    evcoll_stopwatch_stop(&stopwatch);
    if (accounts) {
        evcoll_energy_end();
    }
    errno = saved_errno;
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    await_any(1, request);
    return original.req_wait(request, status);
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    for (size_t i = 0; i < count; i++) {
        await_any(1, &requests[i]);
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

static const ompi_request_fns_t wrappers = {.req_wait = wait_one,
                                            .req_wait_all = wait_all,
                                            .req_wait_any = wait_any,
                                            .req_wait_some = wait_some};

/* Other threads may be calling them, which is safe with either. If somebody else has stepped in
 * front, the table is theirs. */
static void replace_waits(const ompi_request_fns_t *from, const ompi_request_fns_t *to)
{
    if (ompi_request_functions.req_wait == from->req_wait) {
        ompi_request_functions.req_wait = to->req_wait;
        ompi_request_functions.req_wait_all = to->req_wait_all;
        ompi_request_functions.req_wait_any = to->req_wait_any;
        ompi_request_functions.req_wait_some = to->req_wait_some;
    }
}

static int on_progress(void);

/* Whoever makes a stream busy then reads `hooked`, and whoever clears that then looks at the
 * streams: in sequential consistency one of them sees the other. */
static void hook_in(void)
{
    atomic_store_explicit(&empty_passes, 0, memory_order_relaxed);
    if (!atomic_load_explicit(&hooked, memory_order_seq_cst)) {
        pthread_mutex_lock(&lock);
        opal_progress_register(on_progress);
        replace_waits(&original, &wrappers);
        atomic_store_explicit(&hooked, true, memory_order_seq_cst);
        pthread_mutex_unlock(&lock);
    }
    evcoll_worker_wake();
}

static void hook_out(void)
{
    pthread_mutex_lock(&lock);
    atomic_store_explicit(&hooked, false, memory_order_seq_cst);
    if (evcoll_streams_busy()) {
        atomic_store_explicit(&hooked, true, memory_order_seq_cst);
    } else {
        opal_progress_unregister(on_progress);
        replace_waits(&wrappers, &original);
    }
    pthread_mutex_unlock(&lock);
}

/* A count that threads may race for, since it need not be exact. */
static unsigned count_roughly(_Atomic unsigned *counter)
{
    const unsigned count = atomic_load_explicit(counter, memory_order_relaxed) + 1;
    atomic_store_explicit(counter, count, memory_order_relaxed);
    return count;
}

static int on_progress(void)
{
    if (!evcoll_streams_busy()) {
        if (count_roughly(&empty_passes) > LINGER_PASSES) {
            hook_out();
        }
        return 0;
    }
    const int saved_errno = errno;
    const bool events = evcoll_streams_advance();
    moved |= events;
    errno = saved_errno;
    return events;
}

/* The one thing that evcoll does at all times. It runs in every eighth pass. */
static int listen_for_ballots(void)
{
    static _Atomic unsigned passes;
    if (count_roughly(&passes) % LISTEN_PASSES == 0) {
        evcoll_agreement_listen();
    }
    return 0;
}

/* By the user, or by mpirun when it has put more ranks on a node than that has cores. */
static bool is_told_to_yield(void)
{
    return opal_progress_yield_when_idle;
}

/* Whether to yield is for evcoll_wait to decide. Whoever turns that off turns it on again. */
static bool progress_without_yielding(void)
{
    const bool yields = opal_progress_yield_when_idle;
    if (yields) {
        opal_progress_set_yield_when_idle(false);
    }
    listen_for_ballots(); /* a rank that sleeps between passes would be slow to answer */
    moved = false;
    const int events = evcoll_open_mpi_progress();
    if (yields) {
        opal_progress_set_yield_when_idle(true);
    }
    return moved || events > 0;
}

typedef struct {
    struct pollfd sockets[MOST_SOCKETS];
    nfds_t count;
} watch_t;

static int add_socket(const struct event_base *base, const struct event *event, void *argument)
{
    (void) base;
    watch_t *watch = argument;
    const short wanted = event_get_events(event);
    if ((wanted & (EV_READ | EV_WRITE)) == 0) {
        return 0;
    }
    if (watch->count == MOST_SOCKETS) {
        return 1;
    }
    watch->sockets[watch->count++] = (struct pollfd){
        .fd = event_get_fd(event),
        .events = (short) ((wanted & EV_READ ? POLLIN : 0) | (wanted & EV_WRITE ? POLLOUT : 0)),
    };
    return 0;
}

/* Polls the descriptors of Open MPI's event loop from outside. Blocking in the loop itself would
 * collide with other threads in opal_progress, whose guard is private, and with 4.1's poll back end
 * it would round every sleep up to a millisecond. */
static evcoll_nap_t sleep_on_sockets(uint64_t nanoseconds)
{
    watch_t watch;
    watch.count = 0;
    if (event_base_foreach_event(opal_sync_event_base, add_socket, &watch) != 0 ||
        watch.count == 0) {
        return EVCOLL_NO_SOCKETS;
    }
    const struct timespec limit = {(time_t) (nanoseconds / NANOSECONDS),
                                   (long) (nanoseconds % NANOSECONDS)};
    return ppoll(watch.sockets, watch.count, &limit, NULL) > 0 ? EVCOLL_WOKEN : EVCOLL_TIMED_OUT;
}

void evcoll_progress_open(evcoll_library_t *library, evcoll_wait_policy_t policy)
{
    library->waiter = (evcoll_waiter_t){
        .policy = policy,
        .progress = progress_without_yielding,
        .sleep_on_sockets = sleep_on_sockets,
        .saves_energy = evcoll_settings.save_energy && policy == EVCOLL_WAIT_AUTO,
        .oversubscribed = is_told_to_yield,
        .stalled = evcoll_settings.report ? evcoll_consumption_stalled : NULL,
    };
    library->want_progress = hook_in;
    original = ompi_request_functions;
    opal_progress_register_lp(listen_for_ballots);
}

void evcoll_progress_close(void)
{
    opal_progress_unregister(listen_for_ballots);
    evcoll_streams_forget();
    hook_out();
}
