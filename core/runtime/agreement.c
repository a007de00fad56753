/* A ballot: each rank asks its children, votes for its subtree, and passes the verdict down. A
 * question or a vote that reaches a rank without that ballot is answered as absent. */
#include "core/runtime/agreement.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/engine/call.h"
#include "core/runtime/report/notice.h"

/* Nanoseconds. */
enum {
    RARELY = 10000000, /* between looks for questions */
    OFTEN = 100000,    /* in a process that has been found absent before */
    /* An id that is in use, though by no voter, is taken this long for a communicator that is still
     * being created. Giving up too soon would only get good keys ignored. */
    CREATION = 1000000000
};

enum {
    OPENED,
    ASKING,
    VOTED,
    DECIDED
};

typedef struct envelope envelope_t;
struct envelope {
    evcoll_letter_t text;
    int peer; /* in the job */
    bool incoming;
    void *handle;                /* while it is in flight */
    evcoll_key_ballot_t *sender; /* NULL for an answer */
    uint64_t arrived;
    envelope_t *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the next two; never over a post */
static LIST_HEAD(, evcoll_voter) voters;
static LIST_HEAD(, evcoll_key_ballot) ballots;

static atomic_flag advancing = ATOMIC_FLAG_INIT; /* publishes the next two, and the open ballots */
static evcoll_endpoint_t world;
static envelope_t *letters;
static _Atomic uint64_t interval = RARELY;

void evcoll_voter_enrol(evcoll_voter_t *voter)
{
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&voters, voter, among_all);
    pthread_mutex_unlock(&lock);
}

void evcoll_voter_withdraw(evcoll_voter_t *voter)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(voter, among_all);
    pthread_mutex_unlock(&lock);
}

static void complain(void)
{
    evcoll_notice("a communicator's info keys are ignored: they, or the tables that they name, "
                  "differ between its ranks; give all ranks the same");
}

void evcoll_ballot_open(evcoll_key_ballot_t *ballot, const evcoll_voter_t *voter,
                        evcoll_vote_t vote)
{
    *ballot =
        (evcoll_key_ballot_t){.vote = vote,
                              .voter = voter,
                              .call = atomic_load_explicit(&voter->calls, memory_order_relaxed),
                              .awaited = voter->rank > 0 ? EVCOLL_QUESTION | EVCOLL_VERDICT : 0};
    for (int child = 0; child < 2 && 2 * voter->rank + 1 + child < voter->ranks; child++) {
        ballot->awaited |= EVCOLL_VOTE << child;
    }
    if (world.comm == NULL) {
        ballot->vote.absent = true;
        atomic_store_explicit(&ballot->closed, true, memory_order_relaxed);
        if (voter->rank == 0) {
            evcoll_notice("a communicator's info keys are ignored: they need MPI_Init");
        }
        return;
    }
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&ballots, ballot, among_open);
    pthread_mutex_unlock(&lock);
}

/* Returns a status, never EVCOLL_PENDING. */
static int post(envelope_t *letter)
{
    const evcoll_message_t message = {.address = &letter->text,
                                      .bytes = sizeof letter->text,
                                      .peer = letter->peer,
                                      .tag = EVCOLL_AGREEMENT_TAG};
    void *handle = NULL;
    const int status = (letter->incoming ? world.transport.receive : world.transport.send)(
        &world.transport, &message, &handle);
    letter->handle = status == EVCOLL_PENDING ? handle : NULL;
    return status == EVCOLL_PENDING ? EVCOLL_OK : status;
}

static int post_new(envelope_t draft)
{
    envelope_t *letter = malloc(sizeof *letter);
    if (letter == NULL) {
        return EVCOLL_NO_MEMORY;
    }
    *letter = draft;
    const int status = post(letter);
    if (status != EVCOLL_OK) {
        free(letter);
        return status;
    }
    letter->next = letters;
    letters = letter;
    return EVCOLL_OK;
}

static void send_to(evcoll_key_ballot_t *ballot, int rank, int kind)
{
    const evcoll_voter_t *voter = ballot->voter;
    if (ballot->status == EVCOLL_OK) {
        ballot->status = post_new(
            (envelope_t){.text = {voter->id, ballot->call, ballot->vote, kind, voter->rank, rank},
                         .peer = (int) evcoll_library.job_rank(voter->comm, rank),
                         .sender = ballot});
        ballot->unsent += ballot->status == EVCOLL_OK;
    }
}

static void send_to_children(evcoll_key_ballot_t *ballot, unsigned children, int kind)
{
    for (int child = 0; child < 2; child++) {
        if (children & EVCOLL_VOTE << child) {
            send_to(ballot, 2 * ballot->voter->rank + 1 + child, kind);
        }
    }
}

/* Sends what is due, and says whether the ballot is over. */
static bool step(evcoll_key_ballot_t *ballot)
{
    const int rank = ballot->voter->rank;
    const evcoll_vote_t *vote = &ballot->vote;
    if (ballot->phase == OPENED) {
        send_to_children(ballot, ballot->awaited, EVCOLL_QUESTION);
        ballot->phase = ASKING;
    }
    if (ballot->phase == ASKING && ballot->awaited < EVCOLL_VOTE) {
        if (rank > 0) {
            send_to(ballot, (rank - 1) / 2, EVCOLL_VOTE);
        }
        ballot->phase = VOTED;
    }
    if (ballot->phase == VOTED && ballot->awaited == 0) {
        send_to_children(ballot, ballot->voted, EVCOLL_VERDICT);
        /* A bad key is for its own rank to explain. */
        if (rank == 0 && (vote->absent || (vote->differ && vote->rank_in_error == UINT32_MAX))) {
            complain();
        } else if (ballot->orphaned) {
            send_to(ballot, 0, EVCOLL_COMPLAINT);
        }
        ballot->phase = DECIDED;
    }
    return (ballot->phase == DECIDED || ballot->status != EVCOLL_OK) && ballot->unsent == 0;
}

/* False if the ballot does not await the letter. */
static bool count(evcoll_key_ballot_t *ballot, const envelope_t *letter)
{
    const int child = letter->text.from - (2 * ballot->voter->rank + 1);
    const int kind = letter->text.kind;
    const evcoll_vote_t *theirs = &letter->text.vote;
    evcoll_vote_t *ours = &ballot->vote;
    unsigned bits = kind == EVCOLL_ABSENT ? EVCOLL_QUESTION | EVCOLL_VERDICT : (unsigned) kind;
    bits = child >= 0 ? (unsigned) EVCOLL_VOTE << child : bits;
    if ((ballot->awaited & bits) == 0) {
        return false;
    }
    ballot->awaited &= ~bits;
    if (kind == EVCOLL_ABSENT) {
        ours->absent = true;
        ballot->orphaned = child < 0;
    } else if (kind == EVCOLL_VERDICT) {
        *ours = *theirs;
    } else if (kind == EVCOLL_VOTE) {
        ballot->voted |= bits;
        ours->differ |= theirs->differ || theirs->fingerprint != ours->fingerprint;
        ours->absent |= theirs->absent;
        if (theirs->rank_in_error < ours->rank_in_error) {
            ours->rank_in_error = theirs->rank_in_error;
        }
    }
    return true;
}

/* Its sender still has the communicator, so no other with that id can have the sender in it. */
static bool is_for(const evcoll_voter_t *voter, const envelope_t *letter)
{
    return voter->id == letter->text.id && letter->text.from < voter->ranks &&
           evcoll_library.job_rank(voter->comm, letter->text.from) == (uint32_t) letter->peer;
}

/* With the lock held: whether this rank will never open the ballot that the letter is for. */
static bool has_passed(envelope_t *letter)
{
    for (const evcoll_voter_t *voter = LIST_FIRST(&voters); voter != NULL;
         voter = LIST_NEXT(voter, among_all)) {
        if (voter->id == letter->text.id) {
            return !is_for(voter, letter) ||
                   atomic_load_explicit(&voter->calls, memory_order_acquire) > letter->text.call;
        }
    }
    return !evcoll_library.id_in_use(letter->text.id) || evcoll_now() - letter->arrived > CREATION;
}

/* Says whether the letter is done with. If not, it waits, or has become its own answer. */
static bool deliver(envelope_t *letter)
{
    if (letter->text.kind == EVCOLL_COMPLAINT) {
        complain();
        return true;
    }
    pthread_mutex_lock(&lock);
    evcoll_key_ballot_t *ballot = LIST_FIRST(&ballots);
    while (ballot != NULL &&
           !(ballot->call == letter->text.call && is_for(ballot->voter, letter))) {
        ballot = LIST_NEXT(ballot, among_open);
    }
    /* A ballot asks its children before it hears them. */
    const bool early = ballot != NULL ? ballot->phase == OPENED : !has_passed(letter);
    pthread_mutex_unlock(&lock);
    if (early) {
        return false;
    }
    if ((ballot != NULL && count(ballot, letter)) ||
        !(letter->text.kind & (EVCOLL_QUESTION | EVCOLL_VOTE))) {
        return true;
    }
    atomic_store_explicit(&interval, OFTEN, memory_order_relaxed);
    letter->text.kind = EVCOLL_ABSENT;
    letter->text.from = (int) letter->text.to;
    letter->incoming = false;
    return post(letter) != EVCOLL_OK;
}

/* Returns a status. */
static int handle_letters(void)
{
    int status = EVCOLL_OK;
    int peer = EVCOLL_NO_PEER;
    while (status == EVCOLL_OK &&
           (peer = evcoll_library.probe(world.comm, EVCOLL_AGREEMENT_TAG)) != EVCOLL_NO_PEER) {
        status = post_new((envelope_t){.peer = peer, .incoming = true, .arrived = evcoll_now()});
    }
    for (envelope_t **link = &letters, *letter = NULL; (letter = *link) != NULL;) {
        const int outcome = letter->handle != NULL
                                ? world.transport.test(&world.transport, letter->handle, NULL)
                                : EVCOLL_OK;
        if (outcome != EVCOLL_PENDING) {
            letter->handle = NULL;
        }
        if (outcome == EVCOLL_PENDING ||
            (outcome == EVCOLL_OK && letter->incoming && !deliver(letter))) {
            link = &letter->next;
            continue;
        }
        status = status == EVCOLL_OK ? outcome : status;
        if (letter->sender != NULL) {
            letter->sender->unsent--;
        }
        *link = letter->next;
        free(letter);
    }
    return status;
}

void evcoll_agreement_advance(void)
{
    if (world.comm == NULL || atomic_flag_test_and_set_explicit(&advancing, memory_order_acquire)) {
        return;
    }
    const int status = handle_letters();
    /* Others only add ballots, at the front. */
    pthread_mutex_lock(&lock);
    evcoll_key_ballot_t *first = LIST_FIRST(&ballots);
    pthread_mutex_unlock(&lock);
    for (evcoll_key_ballot_t *ballot = first, *next = NULL; ballot != NULL; ballot = next) {
        next = LIST_NEXT(ballot, among_open);
        if (ballot->status == EVCOLL_OK) {
            ballot->status = status; /* the letter that was lost may have been its own */
        }
        if (step(ballot)) {
            pthread_mutex_lock(&lock);
            LIST_REMOVE(ballot, among_open);
            pthread_mutex_unlock(&lock);
            atomic_store_explicit(&ballot->closed, true, memory_order_release);
        }
    }
    atomic_flag_clear_explicit(&advancing, memory_order_release);
}

void evcoll_agreement_listen(void)
{
    static _Atomic uint64_t last;
    const uint64_t now = evcoll_now();
    if (now - atomic_load_explicit(&last, memory_order_relaxed) >
        atomic_load_explicit(&interval, memory_order_relaxed)) {
        atomic_store_explicit(&last, now, memory_order_relaxed);
        evcoll_agreement_advance();
    }
}

void evcoll_agreement_begin(void *comm)
{
    evcoll_endpoint_init(&world, comm);
}

void evcoll_agreement_end(void)
{
    evcoll_agreement_advance(); /* a complaint may be waiting */
    for (envelope_t *letter = letters; letter != NULL; letter = letters) {
        letters = letter->next;
        if (letter->handle != NULL) {
            world.transport.abandon(&world.transport, letter->handle, !letter->incoming);
        }
        free(letter);
    }
    world.comm = NULL;
    LIST_INIT(&ballots);
}
