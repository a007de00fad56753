/* The search picks the best of many noisy readings, so its winners look better than they are. A
 * comparison times one proposed choice against the built-in one afresh, in pairs of turns. The
 * pairs are taken in several sittings, each in a launch of its own, since what wins in one launch
 * may lose in the next. For that reason a win is also timed again, as long as the run lasts.
 * Nothing is learnt from them: they only let a rule in or keep it out. */
#ifndef EVCOLL_TUNING_COMPARISON_H
#define EVCOLL_TUNING_COMPARISON_H

#include "tuning/model/point.h"

enum {
    EVCOLL_FIRM_SITTINGS = 3,
    /* In each of those, one fewer if the case is plain. A later one doubles the pairs so far. */
    EVCOLL_SITTING_PAIRS = 3,
    EVCOLL_MOST_PAIRS = 72,
    EVCOLL_COMPARISON_CHAINS = 1021
};

/* That a choice is faster than the built-in one on a call. */
typedef struct {
    evcoll_shape_t shape;
    evcoll_mode_t mode;
    evcoll_choice_t choice;
} evcoll_lead_claim_t;

typedef struct {
    double lead; /* the built-in choice's log time minus the other's, with its handicap */
    size_t sitting;
} evcoll_pair_t;

typedef struct {
    evcoll_lead_claim_t claim;
    evcoll_pair_t *pairs;
    size_t count;
    size_t earlier; /* in its chain: that one's index plus one, or 0 */
} evcoll_paired_times_t;

typedef struct {
    enum {
        EVCOLL_OPEN,
        EVCOLL_WON,
        EVCOLL_EVEN, /* the same choice or, without noise, no slower and hardly faster */
        EVCOLL_LOST  /* not faster by enough to matter, or not allowed there */
    } state;
    double lead;
    double least_lead; /* its lower confidence bound */
    bool plain;        /* one way or the other, the lead is far beyond the scatter of a pair */
    size_t pairs;
    size_t sittings;
    size_t latest;       /* the number of its last sitting */
    double latest_lead;  /* the median there */
    double pairs_needed; /* in all, for a win, if the lead and the noise stay as they are */
} evcoll_verdict_t;

/* Takes the pairs of a round for confirmation. */
void evcoll_comparisons_add(evcoll_measurements_t *measured, const evcoll_round_t *round);

/* Steps through the comparisons of a series, from NULL to NULL. */
evcoll_paired_times_t *evcoll_next_comparison(const evcoll_measurements_t *measured,
                                              const evcoll_shape_t *series,
                                              const evcoll_paired_times_t *after);

/* Whether both are about the same call, and their choices do the same there. */
bool evcoll_same_claim(const evcoll_lead_claim_t *a, const evcoll_lead_claim_t *b);

/* If no choice is really faster, the chance that any of a run's comparisons is won is under 5%.
 * `noise` is what one reading is expected to scatter by. */
evcoll_verdict_t evcoll_judge(const evcoll_measurements_t *measured,
                              const evcoll_lead_claim_t *claim, double noise);

#endif
