/* Chooses the algorithm for a call: forced, then the user's table, then the built-in one. A choice
 * that is illegal for the call, or whose component is not there, gives way to the next. */
#ifndef EVCOLL_DECISION_SELECT_H
#define EVCOLL_DECISION_SELECT_H

#include "core/decision/table.h"

typedef enum {
    EVCOLL_FROM_INFO,   /* the communicator's own MPI_Info */
    EVCOLL_FROM_FORCED, /* coll_<component>_<collective>_algorithm */
    EVCOLL_FROM_LEARNT, /* by this job or an earlier one: coll_evcoll_learn */
    EVCOLL_FROM_TABLE,
    EVCOLL_FROM_BUILTIN,
    EVCOLL_SOURCES /* as a decision's source: no rule matched, so stock runs */
} evcoll_source_t;

extern const char *const evcoll_source_names[EVCOLL_SOURCES + 1];

enum {
    /* From here on, a way that avoids the host repays what it takes to start. */
    EVCOLL_LONG_DEVICE_BLOCK = 65536
};

/* Any buffer may be on a device, and only its own rank knows. These hold for all calls. */
typedef struct {
    bool hidden;       /* Open MPI would take device memory for the host's */
    bool reachable;    /* its messages can go straight from one device to another */
    bool served_below; /* stock has collectives that run on the GPUs */
} evcoll_gpus_t;

/* Forced algorithms are tables too, with one open rule each. */
typedef struct {
    const evcoll_table_t *tables[EVCOLL_SOURCES]; /* borrowed; any may be NULL */
    unsigned components;                          /* one bit per evcoll_component_t in use */
    evcoll_network_class_t network;               /* the job's */
    /* The call is one that Open MPI may get wrong, so a table's stock gives way. */
    bool stock_is_wrong;
    evcoll_gpus_t gpus;
} evcoll_policy_t;

typedef struct {
    evcoll_choice_t choice;
    evcoll_source_t source;
    size_t rule;             /* its index in that source's table */
    evcoll_interval_t bytes; /* sizes around this one that get the same decision */
    bool polls_devices;      /* stock runs instead, if the ranks find their buffers on devices */
    /* The first matching choice that gave way, and why; no objection if there was none. The
     * built-in table's rules for a component that is not in use do not count. */
    const evcoll_algorithm_t *passed_over;
    const char *objection;
} evcoll_decision_t;

/* Walks the tables. A caller keeps the answer for as long as sizes stay within its `bytes`. */
evcoll_decision_t evcoll_decide(const evcoll_policy_t *policy, const evcoll_shape_t *shape,
                                evcoll_mode_t mode);

/* The two questions that evcoll_decide asks of each rule: which of its conditions the call fails
 * ("bytes"), and why its choice may not serve. Each gives NULL, or text that lives forever. */
const char *evcoll_rule_mismatch(const evcoll_rule_t *rule, const evcoll_policy_t *policy,
                                 const evcoll_shape_t *shape, evcoll_mode_t mode);
const char *evcoll_rule_objection(const evcoll_rule_t *rule, const evcoll_policy_t *policy,
                                  const evcoll_shape_t *shape);

#endif
