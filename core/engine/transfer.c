/* Steps that send and receive messages. */
#include "core/engine/engine.h"
#include "core/engine/steps.h"

enum {
    BUCKETS = 32,
    /* After this many messages to a peer one is synchronous, so that a rank that runs ahead cannot
     * fill the peer's memory with unexpected messages. */
    CONFIRM_EVERY = 64,
    OTHER_TAGS = 128,
    /* A receive from any peer must not catch a later operation's message. An operation without a
     * root holds all ranks together. Each root waits for every node, and no rank gets a FIFO's
     * length ahead of its node, as it waits for its ballots to be free. So ranks stay within
     * EVCOLL_MOST_ACTIVE tolerant operations per rank, plus two FIFOs, of each other. */
    OPEN_TAGS = 1 << 15,
    PERSISTENT_OPEN_TAGS = 2, /* with one root, they stay within one */
    /* A transport copies a message up to about this long when it is posted, and a longer one later.
     */
    EAGER_BYTES = 32768,
    OPEN_TAG = -1
};

struct evcoll_transfer {
    evcoll_step_t step;
    evcoll_span_t span;
    void *words; /* instead of the span, for a message that steers */
    /* If the span is behind a view: a piece for each segment of the window, which travels instead.
     */
    char *pieces;
    int peer;
    int number; /* among the operation's transfers in this direction with this peer; or OPEN_TAG */
    bool sends;
    size_t window;
    size_t in_flight; /* the segments after the finished ones */
    evcoll_transfer_t *next;
    void *handles[]; /* by segment, modulo the window; NULL if it finished at once */
};

/* Between two ranks: enough for a ring, which sends to its neighbour twice per member. */
static int tags_per_operation(int ranks)
{
    return 2 * (ranks < EVCOLL_LONGEST_RING ? ranks : EVCOLL_LONGEST_RING) + OTHER_TAGS;
}

static int open_tags(bool persistent)
{
    return persistent ? PERSISTENT_OPEN_TAGS : OPEN_TAGS;
}

int evcoll_context_tags(int ranks, bool persistent)
{
    return open_tags(persistent) +
           (persistent ? 1 : EVCOLL_MOST_ACTIVE) * tags_per_operation(ranks);
}

int evcoll_operation_first_tag(const evcoll_operation_t *operation)
{
    const evcoll_context_t *context = operation->context;
    return context->first_tag + open_tags(context->persistent) +
           (int) evcoll_epoch(operation) * tags_per_operation(context->layout->ranks);
}

void evcoll_transfers_take_open_tag(evcoll_operation_t *operation)
{
    evcoll_context_t *context = operation->context;
    const uint64_t turn = context->tolerant_sequence++ % open_tags(context->persistent);
    operation->open_tag = context->first_tag + (int) turn;
}

bool evcoll_counts_differ(evcoll_operation_t *operation, const evcoll_span_t *span, size_t theirs,
                          bool one_piece)
{
    const bool in_step = one_piece && span->length == operation->call.bytes &&
                         evcoll_descriptors[operation->call.collective]->one_buffer;
    operation->root_bytes = theirs;
    operation->status = in_step ? operation->status : EVCOLL_TRUNCATED;
    return in_step;
}

static char *piece_for(const evcoll_transfer_t *transfer, size_t segment)
{
    return transfer->pieces + segment % transfer->window * transfer->span.length;
}

static int unpack(evcoll_operation_t *operation, const evcoll_transfer_t *transfer, size_t segment,
                  size_t bytes)
{
    evcoll_copy_viewed(operation, evcoll_span_address(&transfer->span, segment),
                       piece_for(transfer, segment), bytes, transfer->span.buffer->reader);
    return operation->status;
}

/* The peer's acknowledgement queues behind all that the peer has sent. In an exchange, a rank that
 * asked for one earlier than its peer would leave its link idle meanwhile. So a long message asks
 * at the same segments whatever came before it, and a shorter one at its end. */
static bool must_confirm(const evcoll_operation_t *operation, const evcoll_transfer_t *transfer,
                         size_t segment, unsigned unconfirmed)
{
    return unconfirmed >= CONFIRM_EVERY &&
           (unconfirmed >= 2 * CONFIRM_EVERY || (segment + 1) % CONFIRM_EVERY == 0 ||
            transfer->words != NULL ||
            segment + 1 >= evcoll_span_segments(operation, &transfer->span));
}

static int post(evcoll_operation_t *operation, const evcoll_transfer_t *transfer, size_t segment,
                void **handle)
{
    evcoll_context_t *context = operation->context;
    evcoll_message_t message = {.address = transfer->words,
                                .bytes = transfer->span.length,
                                .peer = transfer->peer,
                                .tag = operation->open_tag,
                                .control = transfer->words != NULL};
    if (transfer->number != OPEN_TAG) {
        message.tag = evcoll_operation_first_tag(operation) + transfer->number;
    }
    if (!message.control) {
        message.address = evcoll_span_address(&transfer->span, segment);
        message.bytes = evcoll_span_length(operation, &transfer->span, segment);
    }
    if (message.bytes == 0 && operation->call.bytes != 0 && !operation->open_ended) {
        return EVCOLL_OK;
    }
    const char *data = message.address;
    if (transfer->pieces != NULL) {
        message.address = piece_for(transfer, segment);
    }
    if (!transfer->sends) {
        const int status = context->transport->receive(context->transport, &message, handle);
        return status == EVCOLL_OK && transfer->pieces != NULL
                   ? unpack(operation, transfer, segment, message.bytes)
                   : status;
    }
    if (operation->root_bytes < operation->call.bytes && !message.control) {
        message.bytes = operation->root_bytes;
    }
    if (transfer->pieces != NULL) {
        evcoll_copy_viewed(operation, message.address, data, message.bytes, EVCOLL_READ_HERE);
        if (operation->status != EVCOLL_OK) {
            return operation->status;
        }
    }
    if (must_confirm(operation, transfer, segment, ++context->unconfirmed[message.peer])) {
        context->unconfirmed[message.peer] = 0;
        message.synchronous = true;
    }
    return context->transport->send(context->transport, &message, handle);
}

static int test(evcoll_operation_t *operation, evcoll_transfer_t *transfer, void *handle)
{
    evcoll_transport_t *transport = operation->context->transport;
    const size_t room = evcoll_span_length(operation, &transfer->span, transfer->step.finished);
    size_t sent = room;
    int status = transport->test(transport, handle, transfer->sends ? NULL : &sent);
    if (status == EVCOLL_OK && transfer->pieces != NULL && !transfer->sends) {
        status = unpack(operation, transfer, transfer->step.finished, evcoll_min(sent, room));
    }
    if (status == EVCOLL_OK && sent < room && operation->open_ended) {
        transfer->step.finished = evcoll_span_segments(operation, &transfer->span) - 1;
        return EVCOLL_OK;
    }
    if (status == EVCOLL_OK && sent != room &&
        !evcoll_counts_differ(operation, &transfer->span, sent, transfer->words == NULL)) {
        return EVCOLL_TRUNCATED;
    }
    return status;
}

static int advance_transfer(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed)
{
    evcoll_transfer_t *transfer = (evcoll_transfer_t *) step;
    evcoll_context_t *context = operation->context;

    while (transfer->in_flight < transfer->window &&
           step->finished + transfer->in_flight < allowed) {
        const size_t segment = step->finished + transfer->in_flight;
        void *handle = NULL;
        const int status = post(operation, transfer, segment, &handle);
        if (status != EVCOLL_OK && status != EVCOLL_PENDING) {
            return status;
        }
        transfer->handles[segment % transfer->window] = status == EVCOLL_PENDING ? handle : NULL;
        transfer->in_flight++;
        context->moved = true;
        /* One send per turn, so that peers share the link segment by segment. */
        if (transfer->sends) {
            break;
        }
    }
    while (transfer->in_flight > 0) {
        void **handle = &transfer->handles[step->finished % transfer->window];
        const int status = *handle != NULL ? test(operation, transfer, *handle) : EVCOLL_OK;
        if (status == EVCOLL_PENDING) {
            context->idle->on_network = true;
            return status;
        }
        *handle = NULL;
        if (status != EVCOLL_OK) {
            return status;
        }
        transfer->in_flight--;
        step->finished++;
    }
    return EVCOLL_OK;
}

/* `last` starts a list of earlier transfers, newest first. */
static int next_number(const evcoll_transfer_t *last, int peer, bool sends)
{
    while (last != NULL &&
           (last->peer != peer || last->sends != sends || last->number == OPEN_TAG)) {
        last = last->next;
    }
    return last != NULL ? last->number + 1 : 0;
}

static evcoll_transfer_t *add_transfer(evcoll_operation_t *operation, int peer, bool sends,
                                       size_t window, bool open)
{
    if (operation->transfers == NULL) {
        operation->transfers = evcoll_allocate(operation, BUCKETS * sizeof(evcoll_transfer_t *));
    }
    evcoll_transfer_t *transfer =
        evcoll_step_add(operation, sizeof *transfer + window * sizeof(void *), advance_transfer);
    if (transfer == NULL || operation->transfers == NULL) {
        return NULL;
    }
    evcoll_transfer_t **bucket = &operation->transfers[(unsigned) peer % BUCKETS];
    transfer->peer = peer;
    transfer->sends = sends;
    transfer->window = window;
    transfer->number = open ? OPEN_TAG : next_number(*bucket, peer, sends);
    transfer->next = *bucket;
    *bucket = transfer;
    return transfer;
}

static bool conflicts(const evcoll_operation_t *operation, const evcoll_transfer_t *transfer,
                      const evcoll_span_t *span, bool writes)
{
    const evcoll_span_t *its = &transfer->span;
    return its->buffer == span->buffer && (writes || !transfer->sends) &&
           (operation->call.bytes == 0 ||
            evcoll_max(its->offset, span->offset) <
                evcoll_min(its->offset + its->length, span->offset + span->length));
}

bool evcoll_transfers_poll(evcoll_operation_t *operation)
{
    bool pending = false;
    for (evcoll_transfer_t *transfer = operation->posted;
         transfer != NULL && operation->status == EVCOLL_OK; transfer = transfer->next) {
        const int status = transfer->handles[0] != NULL
                               ? test(operation, transfer, transfer->handles[0])
                               : EVCOLL_OK;
        if (status == EVCOLL_PENDING) {
            pending = true;
        } else {
            transfer->handles[0] = NULL;
            operation->status = status;
        }
    }
    return pending && operation->status == EVCOLL_OK;
}

void evcoll_transfers_await(evcoll_operation_t *operation, const evcoll_span_t *span, bool writes)
{
    evcoll_transport_t *transport = operation->context->transport;
    for (const evcoll_transfer_t *transfer = operation->posted; transfer != NULL;
         transfer = transfer->next) {
        if (transfer->handles[0] == NULL ||
            (span != NULL && !conflicts(operation, transfer, span, writes))) {
            continue;
        }
        evcoll_idle_t idle = {.on_network = true};
        while (evcoll_transfers_poll(operation) && transfer->handles[0] != NULL) {
            transport->idle(transport, &idle);
        }
    }
}

static void post_directly(evcoll_operation_t *operation, int peer, bool sends, evcoll_span_t span)
{
    if (!evcoll_direct_access(operation, span, !sends)) {
        return;
    }
    evcoll_transfer_t *transfer =
        evcoll_arena_take(&operation->arena, sizeof *transfer + sizeof(void *));
    const bool viewed = evcoll_is_viewed(operation, evcoll_span_address(&span, 0));
    char *piece = viewed ? evcoll_take_scratch(operation, span.length) : NULL;
    if (transfer == NULL || (viewed && piece == NULL)) {
        operation->status = EVCOLL_NO_MEMORY;
        return;
    }
    transfer->pieces = piece;
    transfer->window = 1;
    transfer->step.finished = 0;
    transfer->span = span;
    transfer->words = NULL;
    transfer->peer = peer;
    transfer->sends = sends;
    transfer->number = next_number(operation->posted, peer, sends);
    transfer->next = operation->posted;
    operation->posted = transfer;
    void *handle = NULL;
    const int status = post(operation, transfer, 0, &handle);
    transfer->handles[0] = status == EVCOLL_PENDING ? handle : NULL;
    operation->status = status == EVCOLL_PENDING ? EVCOLL_OK : status;
}

static evcoll_step_t *add_payload(evcoll_operation_t *operation, int peer, bool sends,
                                  evcoll_span_t span)
{
    if (operation->direct) {
        post_directly(operation, peer, sends, span);
        return NULL;
    }
    /* A receive past the end of a block would catch a later operation's message. */
    size_t window = operation->open_ended && !sends
                        ? 1
                        : evcoll_min(operation->window, evcoll_span_segments(operation, &span));
    char *pieces = NULL;
    if (span.length != 0 && evcoll_is_viewed(operation, evcoll_span_address(&span, 0))) {
        /* Enough to keep a link busy, and few enough to stay in the cache. */
        const size_t enough = evcoll_max(4 * EVCOLL_LEAST_PIECE / span.length, 2);
        window = evcoll_affordable_depth(operation, span.length, evcoll_min(window, enough));
        pieces = evcoll_take_scratch(operation, window * span.length);
    }
    evcoll_transfer_t *transfer = add_transfer(operation, peer, sends, window, false);
    if (transfer == NULL) {
        return NULL;
    }
    transfer->span = span;
    transfer->pieces = pieces;
    (sends ? evcoll_step_reads : evcoll_step_writes)(operation, &transfer->step, span);
    transfer->step.weight = pieces != NULL ? span.length : evcoll_min(span.length, EAGER_BYTES);
    return &transfer->step;
}

evcoll_step_t *evcoll_send(evcoll_operation_t *operation, int peer, evcoll_span_t from)
{
    return add_payload(operation, peer, true, from);
}

void evcoll_receive(evcoll_operation_t *operation, int peer, evcoll_span_t to)
{
    add_payload(operation, peer, false, to);
}

static evcoll_step_t *add_words(evcoll_transfer_t *transfer, const void *words, size_t bytes)
{
    if (transfer == NULL) {
        return NULL;
    }
    transfer->step.segments = 1;
    transfer->words = (void *) words;
    transfer->span.length = bytes;
    return &transfer->step;
}

evcoll_step_t *evcoll_send_control(evcoll_operation_t *operation, int peer, const void *words,
                                   size_t bytes)
{
    return add_words(add_transfer(operation, peer, true, 1, false), words, bytes);
}

void evcoll_send_unsolicited(evcoll_operation_t *operation, int peer, const void *words,
                             size_t bytes)
{
    add_words(add_transfer(operation, peer, true, 1, true), words, bytes);
}

evcoll_step_t *evcoll_receive_control(evcoll_operation_t *operation, int peer, void *words,
                                      size_t bytes)
{
    return add_words(add_transfer(operation, peer, false, 1, peer == EVCOLL_ANY_PEER), words,
                     bytes);
}

void evcoll_transfers_abandon(evcoll_operation_t *operation)
{
    evcoll_transport_t *transport = operation->context->transport;
    for (evcoll_transfer_t *transfer = operation->posted; transfer != NULL;
         transfer = transfer->next) {
        if (transfer->handles[0] != NULL) {
            transport->abandon(transport, transfer->handles[0], transfer->sends);
        }
    }
    for (evcoll_step_t *step = operation->direct ? NULL : operation->steps; step != NULL;
         step = step->next) {
        if (step->advance != advance_transfer) {
            continue;
        }
        evcoll_transfer_t *transfer = (evcoll_transfer_t *) step;
        /* Newest first, so that no later receive can catch an earlier one's message. */
        for (; transfer->in_flight > 0; transfer->in_flight--) {
            const size_t segment = step->finished + transfer->in_flight - 1;
            void *handle = transfer->handles[segment % transfer->window];
            if (handle != NULL) {
                transport->abandon(transport, handle, transfer->sends);
            }
        }
    }
}
