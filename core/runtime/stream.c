/* Streams, and the list of those with unfinished work.
 *
 * The list takes no lock. A walker takes all of it at once and puts back the streams that are still
 * busy, so concurrent and nested walkers never meet. */
#include "core/runtime/stream.h"

#include <stdlib.h>

static _Atomic(evcoll_stream_t *) list;
static _Atomic unsigned listed; /* counts the streams that walkers have taken too */

static void push(evcoll_stream_t *stream)
{
    stream->next = atomic_load_explicit(&list, memory_order_relaxed);
    /* Publishes `next`. */
    while (!atomic_compare_exchange_weak_explicit(&list, &stream->next, stream,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

evcoll_stream_t *evcoll_stream_open(void *comm, evcoll_context_options_t options)
{
    evcoll_stream_t *stream = malloc(sizeof *stream);
    if (stream == NULL) {
        return NULL;
    }
    *stream = (evcoll_stream_t){0};
    evcoll_endpoint_init(&stream->endpoint, comm);
    options.transport = &stream->endpoint.transport;
    stream->context = evcoll_context_create(&options);
    if (stream->context == NULL) {
        free(stream);
        return NULL;
    }
    return stream;
}

/* A closed stream is freed by its owner, or by progress if that still had it listed. */
static void let_go(evcoll_stream_t *stream)
{
    if (stream->context == NULL && !stream->listed) {
        free(stream);
    } else {
        evcoll_stream_release(stream);
    }
}

void evcoll_stream_close(evcoll_stream_t *stream)
{
    if (stream == NULL) {
        return;
    }
    evcoll_stream_hold(stream);
    evcoll_context_destroy(stream->context);
    stream->context = NULL;
    let_go(stream);
}

static bool is_busy(const evcoll_stream_t *stream)
{
    return stream->context != NULL &&
           (stream->first != NULL || evcoll_context_busy(stream->context));
}

static bool run_tasks(evcoll_stream_t *stream)
{
    bool moved = false;
    while (stream->first != NULL) {
        evcoll_task_t *next = stream->first->next; /* a task that is done may be gone */
        if (!stream->first->run(stream->first)) {
            break;
        }
        stream->first = next;
        moved = true;
    }
    return moved;
}

static bool advance(evcoll_stream_t *stream, evcoll_idle_t *idle)
{
    bool moved = run_tasks(stream);
    moved = evcoll_advance(stream->context, idle) || moved;
    idle->on_network |= stream->first != NULL;
    if (moved) {
        idle->polls = 0;
    }
    return moved;
}

void evcoll_stream_submit(evcoll_stream_t *stream, evcoll_task_t *task)
{
    task->next = NULL;
    *(stream->first == NULL ? &stream->first : &stream->last->next) = task;
    stream->last = task;
    run_tasks(stream);
    evcoll_advance_briefly(stream->context);
    if (stream->listed || !is_busy(stream)) {
        return;
    }
    stream->listed = true;
    const bool first = atomic_fetch_add_explicit(&listed, 1, memory_order_seq_cst) == 0;
    push(stream);
    if (first) {
        evcoll_library.want_progress();
    }
}

int evcoll_stream_drain(evcoll_stream_t *stream)
{
    evcoll_idle_t idle = {0};
    while (stream->first != NULL) {
        if (!advance(stream, &idle)) {
            evcoll_wait(&evcoll_library.waiter, &idle);
        }
    }
    return stream->status;
}

void evcoll_stream_await(evcoll_stream_t *stream, evcoll_idle_t *idle)
{
    if (!evcoll_stream_try(stream)) {
        idle->bell = NULL;
        evcoll_wait(&evcoll_library.waiter, idle);
        return;
    }
    const bool stuck = !advance(stream, idle) && is_busy(stream);
    /* Another thread may want to start an operation meanwhile. If there is none, holding on keeps
     * progress from finishing the request just before this one goes to sleep. */
    const bool shared = *evcoll_library.threaded;
    if (shared) {
        evcoll_stream_release(stream);
    }
    if (stuck) {
        evcoll_wait(&evcoll_library.waiter, idle);
    }
    if (!shared) {
        evcoll_stream_release(stream);
    }
}

bool evcoll_stream_await_routine(evcoll_stream_t *stream)
{
    /* Another thread may want to start an operation meanwhile. */
    if (*evcoll_library.threaded || !evcoll_stream_try(stream)) {
        return false;
    }
    const bool finished = stream->first == NULL && evcoll_finish_if_routine(stream->context);
    evcoll_stream_release(stream);
    return finished;
}

bool evcoll_streams_advance(void)
{
    bool moved = false;
    evcoll_stream_t *next = atomic_exchange_explicit(&list, NULL, memory_order_acquire);
    for (evcoll_stream_t *stream = next; stream != NULL; stream = next) {
        next = stream->next;
        if (!evcoll_stream_try(stream)) {
            push(stream);
            continue;
        }
        moved |= is_busy(stream) && advance(stream, &(evcoll_idle_t){0});
        stream->listed = is_busy(stream);
        if (stream->listed) {
            push(stream);
        } else {
            atomic_fetch_sub_explicit(&listed, 1, memory_order_seq_cst);
        }
        let_go(stream);
    }
    return moved;
}

bool evcoll_streams_busy(void)
{
    return atomic_load_explicit(&listed, memory_order_seq_cst) != 0;
}

void evcoll_streams_forget(void)
{
    evcoll_stream_t *next = atomic_exchange_explicit(&list, NULL, memory_order_acquire);
    for (evcoll_stream_t *stream = next; stream != NULL; stream = next) {
        next = stream->next;
        stream->listed = false;
        let_go(stream);
    }
    atomic_store_explicit(&listed, 0, memory_order_relaxed);
}
