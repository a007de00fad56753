/* The state of one run, and what the checker's parts offer each other. */
#ifndef EVCOLL_MODEL_WORLD_H
#define EVCOLL_MODEL_WORLD_H

#include <sys/queue.h>

#include "core/runtime/learning/lesson.h"
#include "tests/model/checker.h"
#include "tests/model/coroutine.h"

/* Memory that a message or a suspended copy is using. */
typedef struct model_claim {
    LIST_ENTRY(model_claim) link;
    uintptr_t begin;
    uintptr_t end; /* equal to `begin` while nothing is claimed */
    bool writes;
    int rank;
    const char *use;
} model_claim_t;
typedef LIST_HEAD(model_claims, model_claim) model_claims_t;

typedef struct model_request model_request_t;
typedef TAILQ_HEAD(model_requests, model_request) model_requests_t;

typedef enum {
    MODEL_UNSTARTED,
    MODEL_STARTED,
    MODEL_FINISHED,
    MODEL_FAILED
} model_progress_t;

/* One rank's end of one context. */
typedef struct {
    evcoll_transport_t transport; /* first, so that `self` points to the endpoint */
    evcoll_context_t *context;
    int first_tag;
    int tags;
    int handles; /* that the engine holds */
    bool cannot_send;
    bool cannot_receive;
    int injected;             /* the error that the transport has reported, if any */
    bool failed;              /* a call has returned an error */
    evcoll_operation_t *plan; /* of a persistent context */
    int latest;               /* the call that it last started, or -1 */
} model_endpoint_t;

typedef enum {
    MODEL_RUNNABLE,
    MODEL_ASLEEP, /* in the engine, until one of its causes */
    MODEL_RESTING,
    MODEL_HELD,
    MODEL_DONE
} model_state_t;

/* What ends a sleep. */
typedef struct {
    uint64_t deadline;
    bool on_network;
    int bells;
    uint32_t changes[MODEL_MOST_CONTEXTS];
    evcoll_doorbell_t *bell[MODEL_MOST_CONTEXTS];
    uint32_t rings[MODEL_MOST_CONTEXTS];
} model_causes_t;

typedef struct {
    int rank;
    int node;
    model_state_t state;
    model_causes_t causes;
    uint32_t naps;  /* tells a stale alarm from a live one */
    int slowness;   /* bits added to its delays */
    bool preempted; /* since it last went idle, so what it has polled may be out of date */
    bool repolling; /* and has changed nothing since: let it finish */
    bool may_block;
    bool may_allocate;
    bool starved; /* an allocation of its was refused */

    model_requests_t posted;     /* receives without a message */
    model_requests_t unexpected; /* messages without a receive */
    model_claims_t claims;       /* on its private memory */

    model_endpoint_t endpoint[MODEL_MOST_CONTEXTS];
    int issued; /* calls that it has started */
    int outstanding;
    int queued[MODEL_MOST_CALLS]; /* nonblocking calls, of which `launched` have had their choice */
    int queue_length;
    int launched;
    size_t worked; /* bytes copied and combined */
    unsigned char progress[MODEL_MOST_CALLS];
} model_rank_t;

typedef struct {
    const model_job_t *job;
    const model_conditions_t *conditions;
    evcoll_layout_t layout;
    int contexts;
    int poll_context; /* or -1 */
    model_random_t random;
    uint64_t now;
    model_rank_t *running;         /* NULL on the main stack */
    bool out_of_step;              /* a call has failed, so other ranks may wait for ever */
    int started[MODEL_MOST_CALLS]; /* by how many ranks */
    int finished[MODEL_MOST_CALLS];
    uint64_t digests[MODEL_MOST_CALLS]; /* the sum so far, where ranks get different reductions */
    model_outcome_t outcome;
    model_rank_t ranks[MODEL_MOST_RANKS];
} model_world_t;

extern model_world_t model_world;

/* checker.c */

/* Records the run's first fault. On a rank's stack it never returns. */
__attribute__((format(printf, 2, 3))) void model_fail(model_fault_t fault, const char *format, ...);
__attribute__((format(printf, 1, 2))) void model_log(const char *format, ...);
#define MODEL_TRACE(...) (model_trace != NULL ? model_log(__VA_ARGS__) : (void) 0)
bool model_happens(model_frequency_t frequency);
/* realloc for the checker's own memory; aborts without any. */
void *model_resize(void *block, size_t bytes);

/* scheduler.c */

typedef void model_event_fn(void *subject, uint32_t argument);

void model_scheduler_reset(void (*program)(void));
/* Until nothing more can happen, or a fault. */
void model_scheduler_run(void);
void model_schedule(uint64_t time, model_event_fn *happen, void *subject, uint32_t argument);
void model_make_runnable(model_rank_t *rank);
/* For the running rank: lets the others run, for a while or until made runnable. */
void model_pause(void);
void model_suspend(model_state_t state);
/* Whether the running rank should be preempted at this access, and doing so. */
bool model_preemption_due(bool writes);
void model_preempt(void);
void model_add_causes(model_causes_t *causes, const evcoll_idle_t *idle);
/* Sleeps, unless the rank has to poll again first. */
void model_sleep(const model_causes_t *causes);
uint64_t model_now(evcoll_transport_t *self);
void model_wake(evcoll_transport_t *self, evcoll_doorbell_t *bell, uint32_t change);

/* network.c */

enum {
    MODEL_INJECTED_ERROR = -77
};

void model_network_reset(void);
int model_send(evcoll_transport_t *self, const evcoll_message_t *message, void **handle);
int model_receive(evcoll_transport_t *self, const evcoll_message_t *message, void **handle);
int model_test(evcoll_transport_t *self, void *handle, size_t *sent);
void model_abandon(evcoll_transport_t *self, void *handle, bool sends);
/* Counts a step, and says whether it is the one to fail. */
bool model_step_fails(void);
void model_check_all_matched(void);
void model_describe_messages(FILE *out, const model_rank_t *rank);

/* memory.c */

void model_memory_reset(void);
/* The running rank's call number `index`, in its buffers. */
evcoll_call_t model_user_call(int index);
/* The same as the engine gets it: with some of its buffers, perhaps, behind a view. */
evcoll_call_t model_viewed_call(int index);
/* The region of a rank, by its place in the layout's `by_node`. */
char *model_region(int place);
bool model_is_shared(const void *address);
evcoll_geometry_t model_geometry(int rank);
/* Faults unless the running rank may make this access to memory that `owner` can address. With a
 * `claim`, the access lasts until model_release. */
void model_access(model_rank_t *owner, const void *address, size_t bytes, bool writes,
                  const char *use, model_claim_t *claim);
void model_release(model_claim_t *claim);
/* Faults if the running rank's memory, which it is giving up, is still in use. */
void model_check_unclaimed(const void *address, size_t bytes);
evcoll_label_t model_address_label(const void *address);
void model_copy(evcoll_transport_t *self, void *to, const void *from, size_t bytes,
                evcoll_reader_t reader);
bool model_copy_from(evcoll_transport_t *self, int process, void *to, const void *from,
                     size_t bytes);

/* heap.c */

/* Frees what the ranks of the last run still held. */
void model_heap_reset(void);
void model_check_no_leak(void);
/* Names an address without showing it, as it differs between runs of one seed. */
evcoll_label_t model_heap_label(const void *address);

/* learning.c */

void model_learning_reset(void);
/* For the running rank's calls on the communicator, in their order. NULL: ask again later. */
const evcoll_choice_t *model_choose(int index);
/* When a call has ended. True if it has started a poll, which it must wait for. */
bool model_learn_from(int index);
/* About that call's subject, or with -1 about any. */
bool model_is_polling(int index);
void model_learning_end(void);

/* program.c */

/* The life of the running rank. */
void model_program(void);

#endif
