/* Messages. MPI's matching order is kept; arrival, buffering and completion are left to chance.
 *
 * A buffer belongs to the transport from the post until the engine sees the outcome, and received
 * bytes appear only then. */
#include <stdlib.h>
#include <string.h>

#include "tests/model/world.h"

enum {
    LANES = 256
};

struct model_request {
    TAILQ_ENTRY(model_request) link; /* in `queue` */
    model_requests_t *queue;         /* NULL if in none */
    model_request_t *next_made;
    model_request_t *next_spare;
    int references; /* the engine's handle, each scheduled event, and a queue */

    evcoll_message_t message;
    model_rank_t *owner;
    model_endpoint_t *endpoint; /* NULL once the engine has let go */
    bool sends;
    bool buffered;
    int status;
    model_claim_t claim;
    unsigned char *data; /* what was sent */
    size_t capacity;
};

static model_world_t *const world = &model_world;
static model_request_t *made;
static model_request_t *spare;
static int steps;
/* The latest arrival so far, by a hash of source, destination and tag. */
static uint64_t lanes[LANES];
static bool all_spare;

void model_network_reset(void)
{
    steps = 0;
    memset(lanes, 0, sizeof lanes);
    if (!all_spare) {
        spare = made;
        for (model_request_t *request = made; request != NULL; request = request->next_made) {
            request->next_spare = request->next_made;
        }
    }
    all_spare = false;
    for (int rank = 0; rank < world->job->ranks; rank++) {
        TAILQ_INIT(&world->ranks[rank].posted);
        TAILQ_INIT(&world->ranks[rank].unexpected);
    }
}

bool model_step_fails(void)
{
    return ++steps == world->conditions->failing_step;
}

static bool carries_data(const model_request_t *request)
{
    return request->message.bytes > 0 &&
           (request->message.control || !world->conditions->geometry.hollow);
}

static void drop(model_request_t *request)
{
    if (--request->references == 0) {
        request->next_spare = spare;
        spare = request;
    }
}

static void enqueue(model_requests_t *queue, model_request_t *request)
{
    request->references++;
    request->queue = queue;
    TAILQ_INSERT_TAIL(queue, request, link);
}

/* The caller inherits the queue's reference. */
static void dequeue(model_request_t *request)
{
    TAILQ_REMOVE(request->queue, request, link);
    request->queue = NULL;
}

static uint64_t after_delay(void)
{
    return world->now + model_magnitude(&world->random, world->conditions->network_bits);
}

static void complete(void *subject, uint32_t fails)
{
    model_request_t *request = subject;
    model_rank_t *owner = request->owner;
    request->status = fails ? MODEL_INJECTED_ERROR : EVCOLL_OK;
    if (request->endpoint != NULL && owner->state == MODEL_ASLEEP && owner->causes.on_network) {
        model_make_runnable(owner);
    }
    drop(request);
}

static void complete_later(model_request_t *request, bool fails)
{
    request->references++;
    model_schedule(after_delay(), complete, request, fails);
}

static bool matches(const model_request_t *send, const model_request_t *receive)
{
    return send->message.tag == receive->message.tag &&
           (receive->message.peer == EVCOLL_ANY_PEER || receive->message.peer == send->owner->rank);
}

static bool has_room_to_spare(void)
{
    for (int call = 0; call < world->job->calls; call++) {
        if (world->job->call[call].spare != 0) {
            return true;
        }
    }
    return false;
}

static void transfer(model_request_t *send, model_request_t *receive)
{
    const size_t bytes = send->message.bytes;
    MODEL_TRACE("message %d -> %d, tag %d, matches", send->owner->rank, receive->owner->rank,
                send->message.tag);
    const bool fits =
        bytes == receive->message.bytes || (bytes < receive->message.bytes && has_room_to_spare());
    if (!fits || send->message.control != receive->message.control) {
        model_fail(MODEL_UNMATCHED,
                   "%zu bytes%s from rank %d meet a receive of %zu%s at %d, tag %d", bytes,
                   send->message.control ? " of control" : "", send->owner->rank,
                   receive->message.bytes, receive->message.control ? " of control" : "",
                   receive->owner->rank, send->message.tag);
        return;
    }
    receive->message.bytes = bytes;
    if (carries_data(send)) {
        memcpy(receive->data, send->data, bytes);
    }
    if (send->owner->node != receive->owner->node && !send->message.control) {
        world->outcome.traffic[receive->owner->node].bytes_in += bytes;
        world->outcome.traffic[send->owner->node].bytes_out += bytes;
        world->outcome.traffic[send->owner->node].messages_out++;
    }
    if (!send->buffered) {
        complete_later(send, false);
    }
}

static void arrive(void *subject, uint32_t argument)
{
    (void) argument;
    model_request_t *send = subject;
    model_rank_t *destination = &world->ranks[send->message.peer];
    model_request_t *receive = TAILQ_FIRST(&destination->posted);
    while (receive != NULL && !matches(send, receive)) {
        receive = TAILQ_NEXT(receive, link);
    }
    if (receive == NULL) {
        enqueue(&destination->unexpected, send);
    } else {
        dequeue(receive);
        transfer(send, receive);
        complete_later(receive, false);
        drop(receive);
    }
    drop(send);
}

static void check_envelope(const model_endpoint_t *endpoint, const evcoll_message_t *message,
                           bool sends)
{
    const int least_peer = sends ? 0 : EVCOLL_ANY_PEER;
    if (message->peer < least_peer || message->peer >= world->job->ranks) {
        model_fail(MODEL_MISUSE, "there is no rank %d", message->peer);
    }
    if (message->tag < endpoint->first_tag ||
        message->tag - endpoint->first_tag >= endpoint->tags) {
        model_fail(MODEL_MISUSE, "tag %d is not among the context's %d from %d", message->tag,
                   endpoint->tags, endpoint->first_tag);
    }
}

static model_request_t *open_request(evcoll_transport_t *self, const evcoll_message_t *message,
                                     bool sends)
{
    model_endpoint_t *endpoint = (model_endpoint_t *) self;
    MODEL_TRACE("%s %d, tag %d: %zu bytes at %s%s%s", sends ? "sends to" : "receives from",
                message->peer, message->tag, message->bytes,
                model_address_label(message->address).text, message->control ? ", control" : "",
                message->synchronous ? ", synchronous" : "");
    check_envelope(endpoint, message, sends);
    if (spare == NULL) {
        spare = model_resize(NULL, sizeof *spare);
        *spare = (model_request_t){.next_made = made};
        made = spare;
    }
    model_request_t *request = spare;
    spare = request->next_spare;
    request->queue = NULL;
    request->references = 1;
    request->message = *message;
    request->owner = world->running;
    request->endpoint = endpoint;
    request->sends = sends;
    request->status = EVCOLL_PENDING;
    endpoint->handles++;
    if (carries_data(request) && request->capacity < message->bytes) {
        request->capacity = message->bytes;
        request->data = model_resize(request->data, message->bytes);
    }
    model_access(world->running, message->address, message->bytes, !sends,
                 sends ? "a send" : "a receive", &request->claim);
    return request;
}

static void close_request(model_request_t *request)
{
    model_release(&request->claim);
    request->endpoint->handles--;
    request->endpoint = NULL;
    drop(request);
}

/* Tells the engine how the request stands. */
static int report(model_request_t *request)
{
    const evcoll_message_t *message = &request->message;
    const int status = request->status;
    if (status == EVCOLL_PENDING) {
        return status;
    }
    MODEL_TRACE("sees its %s %d, tag %d, %s", request->sends ? "send to" : "receive from",
                message->peer, message->tag, status == EVCOLL_OK ? "finish" : "fail");
    if (status != EVCOLL_OK) {
        request->endpoint->injected = status;
    } else if (carries_data(request) && !request->sends) {
        memcpy(message->address, request->data, message->bytes);
    } else if (carries_data(request) &&
               memcmp(message->address, request->data, message->bytes) != 0) {
        model_fail(MODEL_OVERLAP, "%s changed while it was being sent to rank %d",
                   model_address_label(message->address).text, message->peer);
    }
    close_request(request);
    return status;
}

static int finish_posting(model_request_t *request, int status)
{
    if (model_happens(world->conditions->inlining)) {
        request->status = status;
    } else {
        complete_later(request, status != EVCOLL_OK);
    }
    return report(request);
}

/* A failure lasts, as a broken connection does: a later message cannot take the lost one's place.
 */
static bool link_fails(bool *broken)
{
    *broken |= model_step_fails();
    return *broken;
}

int model_send(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    model_request_t *send = open_request(self, message, true);
    *handle = send;
    if (link_fails(&((model_endpoint_t *) self)->cannot_send)) {
        return finish_posting(send, MODEL_INJECTED_ERROR);
    }
    if (carries_data(send)) {
        memcpy(send->data, message->address, message->bytes);
    }
    const uint64_t key = (uint64_t) message->tag << 32 | send->owner->rank << 16 | message->peer;
    uint64_t *lane = &lanes[model_hash(key) % LANES];
    const uint64_t arrival = after_delay();
    *lane = arrival > *lane ? arrival : *lane + 1;
    send->references++;
    model_schedule(*lane, arrive, send, 0);
    send->buffered = !message->synchronous && model_happens(world->conditions->buffering);
    return send->buffered ? finish_posting(send, EVCOLL_OK) : EVCOLL_PENDING;
}

int model_receive(evcoll_transport_t *self, const evcoll_message_t *message, void **handle)
{
    model_request_t *receive = open_request(self, message, false);
    *handle = receive;
    if (link_fails(&((model_endpoint_t *) self)->cannot_receive)) {
        return finish_posting(receive, MODEL_INJECTED_ERROR);
    }
    model_request_t *send = TAILQ_FIRST(&receive->owner->unexpected);
    while (send != NULL && !matches(send, receive)) {
        send = TAILQ_NEXT(send, link);
    }
    if (send == NULL) {
        enqueue(&receive->owner->posted, receive);
        return EVCOLL_PENDING;
    }
    dequeue(send);
    transfer(send, receive);
    drop(send);
    if (receive->message.bytes != message->bytes) { /* which only a test can tell */
        receive->status = EVCOLL_OK;
        return EVCOLL_PENDING;
    }
    return finish_posting(receive, EVCOLL_OK);
}

static model_request_t *live_request(const evcoll_transport_t *self, void *handle)
{
    model_request_t *request = handle;
    if (request->endpoint != (const model_endpoint_t *) self) {
        model_fail(MODEL_MISUSE, "a handle is used after its end");
    }
    return request;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): unequal lengths are a fault here. */
int model_test(evcoll_transport_t *self, void *handle, size_t *sent)
{
    if (model_preemption_due(false)) {
        model_preempt();
    }
    model_request_t *request = live_request(self, handle);
    if (sent != NULL) {
        *sent = request->message.bytes;
    }
    return report(request);
}

void model_abandon(evcoll_transport_t *self, void *handle, bool sends)
{
    model_request_t *request = live_request(self, handle);
    MODEL_TRACE("abandons its message with %d, tag %d", request->message.peer,
                request->message.tag);
    if (request->endpoint->injected == 0 && !request->owner->starved) {
        model_fail(MODEL_MISUSE, "a message is abandoned although nothing has failed");
    }
    if (sends != request->sends) {
        model_fail(MODEL_MISUSE, "a send and a receive are confused");
    }
    if (!request->sends && request->queue != NULL) {
        dequeue(request);
        drop(request);
    }
    close_request(request);
}

void model_check_all_matched(void)
{
    for (int rank = 0; rank < world->job->ranks; rank++) {
        const model_request_t *send = TAILQ_FIRST(&world->ranks[rank].unexpected);
        if (send != NULL) {
            model_fail(MODEL_UNMATCHED, "rank %d never receives %zu bytes from rank %d, tag %d",
                       rank, send->message.bytes, send->owner->rank, send->message.tag);
        }
    }
    all_spare = world->outcome.fault == MODEL_NO_FAULT;
}

void model_describe_messages(FILE *out, const model_rank_t *rank)
{
    const model_request_t *request;
    TAILQ_FOREACH(request, &rank->posted, link)
    {
        fprintf(out, "      awaits %zu bytes from %d, tag %d\n", request->message.bytes,
                request->message.peer, request->message.tag);
    }
    TAILQ_FOREACH(request, &rank->unexpected, link)
    {
        fprintf(out, "      has not asked for %zu bytes from %d, tag %d\n", request->message.bytes,
                request->owner->rank, request->message.tag);
    }
}
