/* Confirms a proposal along the sizes of one series. A post is a size at which its choice is
 * compared with the built-in one, and a span is a run of posts on which it won. */
#ifndef EVCOLL_TUNING_ROW_H
#define EVCOLL_TUNING_ROW_H

#include "tuning/model/measurements.h"

typedef struct {
    size_t bytes;
    evcoll_verdict_t verdict;
} evcoll_post_t;

typedef struct {
    evcoll_interval_t sizes;
    bool won; /* otherwise all its posts are even, and it only joins its neighbours into one rule */
} evcoll_won_span_t;

/* Starts all zero; free `items`. They ascend. */
typedef struct {
    evcoll_won_span_t *items;
    size_t count;
} evcoll_spans_t;

/* The caller sets the first part, and frees `posts`. */
typedef struct {
    const evcoll_measurements_t *measured;
    evcoll_lead_claim_t claim; /* without its size */
    evcoll_interval_t sizes;   /* of the rule */
    size_t anchor;             /* a size that is worth a rule even alone */
    double noise;

    evcoll_post_t *posts; /* they ascend */
    size_t count;
} evcoll_confirmation_row_t;

/* Places and judges the posts: both edges, sizes at most a factor of four apart between them, and
 * both sides of each change in the built-in choice or in the metric. Where a span ends between two
 * posts, it adds one there. So timing the open posts may lead to more. */
void evcoll_place_posts(evcoll_confirmation_row_t *row);

/* Appends the row's spans. Where rules cannot see sizes, that is all sizes or none. */
void evcoll_add_spans(evcoll_spans_t *spans, const evcoll_confirmation_row_t *row);

/* Turns the verdicts into those that the model gives for up to so many nodes. */
void evcoll_carry_row(evcoll_confirmation_row_t *row, const evcoll_machine_t *machine,
                      int most_nodes);

#endif
