/* Measures a workload within a budget, on any back end. */
#ifndef EVCOLL_TUNING_SEARCH_H
#define EVCOLL_TUNING_SEARCH_H

#include "tuning/search/backend.h"
#include "tuning/search/workload.h"
#include "tuning/store/store.h"

enum {
    EVCOLL_MOST_SAMPLES = 7, /* but for the leader and the built-in choice */
    EVCOLL_FIRM_SAMPLES = 3  /* behind a choice that goes into a table */
};

/* Why a search has stopped. */
typedef enum {
    EVCOLL_SETTLED,        /* more time would change nothing */
    EVCOLL_SPENT_ON_CLOSE, /* all was tuned, and the rest of the budget went on close decisions */
    EVCOLL_OUT_OF_TIME,
    EVCOLL_TOO_LONG /* time is left, but too little for any of the work that remains */
} evcoll_ending_t;

/* What all races of one run share. The caller sets the first part, and the rest starts at zero. */
typedef struct evcoll_search evcoll_search_t;
struct evcoll_search {
    evcoll_backend_t *backend;
    evcoll_measurements_t *measured;
    evcoll_journal_t journal;
    evcoll_workload_t workload;
    evcoll_space_t space;
    double budget;   /* seconds on the back end's clock; may be INFINITY */
    bool exhaustive; /* prune nothing, and drop nothing early */
    /* May be NULL. */
    void (*after_round)(const evcoll_search_t *search, const evcoll_shape_t *shape);

    evcoll_model_t model;
    /* How far predictions have been off, relative to the others for the same call. */
    double error_sum[EVCOLL_COLLECTIVES];
    double error_count[EVCOLL_COLLECTIVES];
    const char *activity; /* "measuring" */
    double start;         /* on the back end's clock, after the probe */
    double deadline;      /* of the present phase */
    double hurry_from;    /* then the present call has had its share, and only clear leads count */
    double recorded;      /* up to when the measurements account for the time */
    double work;          /* of the whole workload, and of what is behind us, in no fixed unit */
    double work_done;
    size_t rounds;          /* run so far */
    size_t fruitful_rounds; /* of those, in which something was measured */
    bool thorough;          /* with time to spare, no algorithm is left untried */
    bool cut;               /* the present phase has left something out for lack of time */

    evcoll_ending_t ending;
    size_t untuned;     /* training calls of the workload that have no result */
    size_t unconfirmed; /* comparisons that there was no time for */
    bool failed;        /* nothing more will be measured; `error` says why */
    evcoll_error_t error;
};

/* The candidates that suit the conditions. `varied` is as in the result, or 0 for the usual. */
evcoll_space_t evcoll_space_for(const evcoll_conditions_t *conditions, unsigned varied);

/* Adds to the measurements and the journal what they lack, the probe first. False if it has failed.
 */
bool evcoll_search(evcoll_search_t *search);

/* The rest is for the search's own files. */

static inline double evcoll_search_clock(const evcoll_search_t *search)
{
    return search->backend->clock(search->backend);
}

static inline bool evcoll_can_measure(const evcoll_search_t *search)
{
    return !search->failed && evcoll_search_clock(search) < search->deadline;
}

/* The phases of training; see train.c. Each ends at the deadline. */
void evcoll_train_all(evcoll_search_t *search);
void evcoll_sharpen(evcoll_search_t *search);
void evcoll_consolidate(evcoll_search_t *search);

/* If the workload's call `next` is for training, swaps it with the one in the rest of its group
 * that promises the most gain for its effort. `hopes` has a place for each call, and starts all
 * zero. */
void evcoll_bring_forward_promising(const evcoll_search_t *search, size_t next, double *hopes);
double evcoll_effort(const evcoll_search_t *search, const evcoll_weighted_call_t *call);
/* Sets `cut` if not. */
bool evcoll_has_time_for(evcoll_search_t *search, const evcoll_shape_t *shape);
void evcoll_race_all(evcoll_search_t *search, const evcoll_weighted_call_t *call);

/* Times the round's turns, and saves what was measured even if the back end fails. */
void evcoll_run_round(evcoll_search_t *search, evcoll_round_t *round, size_t number);

/* Compares the present proposals with the built-in choices until the deadline, or until that can
 * decide no more. Returns how many comparisons there was no time for. */
size_t evcoll_confirm(evcoll_search_t *search, bool hurried);
/* Gives the comparisons that were won one more sitting. */
void evcoll_audit(evcoll_search_t *search);

/* Finds the best candidate for a call while measuring few. Races the favourites, then in up to
 * `passes` further races whatever the results suggest, as long as the back end's clock is before
 * `until`. */
void evcoll_tune_point(evcoll_search_t *search, const evcoll_weighted_call_t *call, int passes,
                       double until);

/* Times the entrants, the built-in choice and, in a check, stock in shuffled rounds, until the
 * winner is clear. Earlier readings count, so a race that is already decided measures nothing. Each
 * entrant meets the built-in choice in at least `pairings` rounds. */
void evcoll_race(evcoll_search_t *search, const evcoll_weighted_call_t *call,
                 const evcoll_choices_t *entrants, size_t pairings);

/* One sample of one choice, as a pipeline task, unless there is one. */
void evcoll_time_task(evcoll_search_t *search, const evcoll_shape_t *shape,
                      const evcoll_choice_t *choice);

#endif
