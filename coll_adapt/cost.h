/* The terms in which algorithms state their cost: pipelines of stages that overlap. */
#ifndef EVCOLL_ADAPT_COST_H
#define EVCOLL_ADAPT_COST_H

#include "core/engine/algorithm.h"

/* Seconds. */
typedef struct {
    double first;  /* for one segment to pass through */
    double period; /* between segments, once the pipeline is full */
} evcoll_cost_t;

/* One stage's circumstances. */
typedef struct {
    const evcoll_machine_t *machine;
    const evcoll_choice_t *choice;
    evcoll_link_t link;
    int members;
    int sharers;   /* senders on one node's link at the same time */
    double bytes;  /* of a segment */
    bool combines; /* what it receives */
} evcoll_stage_model_t;

/* A stage that carries the choice's whole segments, with one sender per link. */
evcoll_stage_model_t evcoll_stage_model(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                                        const evcoll_machine_t *machine, evcoll_link_t link,
                                        int members);

/* One hop in which each member sends and receives `count` messages of `bytes`. */
evcoll_cost_t evcoll_hop_cost(const evcoll_stage_model_t *model, double count, double bytes);

/* Hops in turn over the same links, and stages that use different means and so overlap. */
evcoll_cost_t evcoll_cost_times(evcoll_cost_t cost, double times);
evcoll_cost_t evcoll_cost_sum(evcoll_cost_t a, evcoll_cost_t b);
evcoll_cost_t evcoll_cost_overlap(evcoll_cost_t a, evcoll_cost_t b);

/* The whole message through such a pipeline. */
double evcoll_pipeline_seconds(const evcoll_choice_t *choice, const evcoll_shape_t *shape,
                               evcoll_cost_t cost);

/* The least r with radix^r >= members. */
int evcoll_rounds(int members, int radix);

#endif
