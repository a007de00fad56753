/* Confirms a proposal over its shapes. Some of its numbers of nodes and of ranks per node, its
 * orders and its modes are the lines of a lattice, with a row of sizes wherever they cross. A rule
 * may cover a box of the lattice at the sizes that all the rows in the box have won. */
#ifndef EVCOLL_TUNING_LATTICE_H
#define EVCOLL_TUNING_LATTICE_H

#include "tuning/learn/propose.h"

/* Free `items`. */
typedef struct {
    evcoll_rule_t *items;
    size_t count;
} evcoll_rules_t;

typedef struct {
    evcoll_lead_claim_t claim;
    evcoll_verdict_t verdict;
    double noise;     /* with which it was judged */
    double gain;      /* of its proposal */
    size_t seniority; /* lower for a group that was trained earlier; highest if it never was */
} evcoll_open_claim_t;

/* Starts all zero; free `items`. */
typedef struct {
    evcoll_open_claim_t *items;
    size_t count;
} evcoll_open_claims_t;

/* The parts of the proposal that have won, the largest first, and then those that the model carries
 * on to more nodes. */
evcoll_rules_t evcoll_confirmed_rules(const evcoll_measurements_t *measured,
                                      const evcoll_proposal_t *proposal);

/* Appends the comparisons that could add to them, and with noise those that they rest on. */
void evcoll_add_open_claims(evcoll_open_claims_t *open, const evcoll_measurements_t *measured,
                            const evcoll_proposal_t *proposal);

#endif
