/* The progress thread's life. It is woken through an eventfd, so that only the thread itself ever
 * touches its event loop. */
#include "core/openmpi/worker.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/openmpi/machine.h"

struct evcoll_worker {
    evcoll_work_fn *work;
    struct hwloc_topology *topology;
    struct event_base *loop;
    struct event *woken;
    int alarm;
    _Atomic bool stopping; /* the write to `alarm` publishes it */
    pthread_t thread;
};

static void on_alarm(evutil_socket_t alarm, short what, void *argument)
{
    (void) what;
    evcoll_worker_t *worker = argument;
    eventfd_t rings = 0;
    (void) eventfd_read(alarm, &rings);
    worker->work(&worker->stopping);
    if (atomic_load_explicit(&worker->stopping, memory_order_relaxed)) {
        event_base_loopbreak(worker->loop);
    }
}

static void *run(void *argument)
{
    evcoll_worker_t *worker = argument;
    (void) pthread_setname_np(pthread_self(), "evcoll");
    evcoll_machine_place_helper(worker->topology);
    event_base_dispatch(worker->loop);
    return NULL;
}

/* The program's signals are not for this thread, but its own faults are. */
static bool create_thread(evcoll_worker_t *worker)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const int error = pthread_create(&worker->thread, NULL, run, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

static void destroy(evcoll_worker_t *worker)
{
    if (worker->woken != NULL) {
        event_free(worker->woken);
    }
    if (worker->loop != NULL) {
        event_base_free(worker->loop);
    }
    if (worker->alarm >= 0) {
        close(worker->alarm);
    }
    free(worker);
}

evcoll_worker_t *evcoll_worker_start(evcoll_work_fn *work, struct hwloc_topology *topology)
{
    evcoll_worker_t *worker = calloc(1, sizeof *worker);
    if (worker == NULL) {
        return NULL;
    }
    worker->work = work;
    worker->topology = topology;
    worker->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    worker->loop = event_base_new();
    if (worker->alarm >= 0 && worker->loop != NULL) {
        worker->woken =
            event_new(worker->loop, worker->alarm, EV_READ | EV_PERSIST, on_alarm, worker);
    }
    if (worker->woken == NULL || event_add(worker->woken, NULL) != 0 || !create_thread(worker)) {
        destroy(worker);
        return NULL;
    }
    return worker;
}

void evcoll_worker_wake(evcoll_worker_t *worker)
{
    (void) eventfd_write(worker->alarm, 1);
}

void evcoll_worker_stop(evcoll_worker_t *worker)
{
    if (worker == NULL) {
        return;
    }
    atomic_store_explicit(&worker->stopping, true, memory_order_relaxed);
    evcoll_worker_wake(worker);
    pthread_join(worker->thread, NULL);
    destroy(worker);
}
