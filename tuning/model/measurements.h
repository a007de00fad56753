/* Everything known about one machine: the conditions, the probe, and the points measured so far.
 * A table is a function of this alone. */
#ifndef EVCOLL_TUNING_MEASUREMENTS_H
#define EVCOLL_TUNING_MEASUREMENTS_H

#include "bench/timing/skew.h"
#include "core/decision/select.h"
#include "tuning/model/comparison.h"
#include "tuning/model/links.h"
#include "tuning/model/point.h"

enum {
    EVCOLL_MOST_TUNED_NODES = 4096,
    EVCOLL_MOST_TUNED_BYTES = 1 << 30,
    EVCOLL_TINY_SIZE = 8, /* what suits such a message suits all smaller ones */
    /* Measured sizes that are farther apart than this factor say nothing about those between. */
    EVCOLL_WIDEST_GAP = 16
};

typedef struct {
    evcoll_label_t kind; /* "real hosts", "emulated hosts, 1 Gbit/s", "simulated: ..." */
    evcoll_label_t host; /* these three are the first node's; empty in a simulation */
    evcoll_label_t processor;
    evcoll_label_t open_mpi;
    bool simulated;
    bool roaming;                   /* ranks that share a machine may move between its cores */
    evcoll_network_class_t network; /* by which the built-in table chooses */
    bool network_known;             /* not in the files of version 0.1, nor for coll_tuned */
    int nodes;
    int ranks[EVCOLL_MOST_TUNED_NODES]; /* on each */
} evcoll_site_t;

typedef enum {
    EVCOLL_TARGET_EVCOLL,
    EVCOLL_TARGET_TUNED /* Open MPI's coll_tuned */
} evcoll_target_t;

/* Times can be compared only if these are the same, but for the date and the names of hosts. */
typedef struct {
    evcoll_site_t site;
    evcoll_target_t target;
    bool commutative; /* for coll_tuned: the user vouches for every reduction */
    evcoll_skew_t skew;
    evcoll_label_t date;
} evcoll_conditions_t;

typedef struct {
    evcoll_shape_t shape;
    evcoll_choice_t choice;
    evcoll_outcome_t outcome;
} evcoll_fault_t;

/* Starts with `conditions` and `builtin` set, and the rest zero. Its points refer to it. */
struct evcoll_measurements {
    evcoll_conditions_t conditions;
    const evcoll_table_t *builtin; /* borrowed; ignored for coll_tuned, whose default is stock */
    bool probed;
    evcoll_probe_t probe;
    evcoll_point_t **points; /* which never move */
    size_t point_count;
    evcoll_fault_t *faults;
    size_t fault_count;
    evcoll_paired_times_t *comparisons;
    size_t comparison_count;
    size_t chains[EVCOLL_COMPARISON_CHAINS]; /* by a hash of the series; see `earlier` */
    size_t sittings;
    double spent[EVCOLL_PURPOSES]; /* seconds of measuring */
    double elapsed;                /* with launching, the probe and learning; over all runs */
};

void evcoll_measurements_add(evcoll_measurements_t *measured, const evcoll_round_t *round);
void evcoll_measurements_destroy(evcoll_measurements_t *measured);
/* Of all the runs. The files of version 0.1 have only the time of the turns. */
double evcoll_total_seconds(const evcoll_measurements_t *measured);

/* NULL if nothing was measured for the call. */
evcoll_point_t *evcoll_find_point(const evcoll_measurements_t *measured,
                                  const evcoll_shape_t *shape);
/* Whether a table can be learnt from it: it is for training, and the built-in choice was timed or
 * has failed. NULL is not. */
bool evcoll_is_trained(const evcoll_point_t *point);
/* Whether it is for a check, and no comparison happens to be about the same call. */
bool evcoll_is_held_out(const evcoll_point_t *point);
/* A trained point of the same series with the nearest size above, or else below; or NULL. */
const evcoll_point_t *evcoll_adjacent_point(const evcoll_measurements_t *measured,
                                            const evcoll_shape_t *shape, bool above);
/* How much a single reading scatters on a typical training point of these collectives, one bit
 * each. */
double evcoll_typical_noise(const evcoll_measurements_t *measured, unsigned collectives);

/* An algorithm that has once given wrong data, hung or crashed is never tried or chosen again. */
bool evcoll_is_excluded(const evcoll_measurements_t *measured, const evcoll_choice_t *choice);
/* Whether a rule may give such calls that choice, whatever their datatypes and operations. */
bool evcoll_is_safe(const evcoll_measurements_t *measured, const evcoll_choice_t *choice,
                    const evcoll_shape_t *shape);

/* What a call gets under `table`; if that is NULL, the built-in choice. */
evcoll_decision_t evcoll_decision_under(const evcoll_measurements_t *measured,
                                        const evcoll_table_t *table, const evcoll_shape_t *shape,
                                        evcoll_mode_t mode);
/* Likewise, a blocking one. */
evcoll_choice_t evcoll_choice_under(const evcoll_measurements_t *measured,
                                    const evcoll_table_t *table, const evcoll_shape_t *shape);
/* If not, one choice has to serve calls of all sizes. */
bool evcoll_rules_see_size(const evcoll_conditions_t *conditions, evcoll_collective_t collective);

/* The nearest size, downwards or upwards, of whole elements. */
size_t evcoll_measurable_size(evcoll_collective_t collective, size_t bytes, bool up);
/* Up to which a collective is tuned by default. */
size_t evcoll_usual_largest_size(const evcoll_site_t *site, evcoll_collective_t collective);

/* The sub-communicator of at most `ranks_per_node` ranks from each of the first `nodes` nodes. */
evcoll_shape_t evcoll_site_group(const evcoll_site_t *site, int nodes, int ranks_per_node);
evcoll_shape_t evcoll_site_whole(const evcoll_site_t *site);
/* The job's skew in a smaller group: a late rank or node that it lacks becomes its last. */
evcoll_skew_t evcoll_group_skew(evcoll_skew_t skew, const evcoll_shape_t *group);
/* "4x4", or "4 nodes, 14 ranks" if they are uneven. */
evcoll_label_t evcoll_group_label(evcoll_shape_t group);
/* "allreduce of 64K on 4x4", with the order if it is "any". */
evcoll_label_t evcoll_call_label(const evcoll_shape_t *shape);
/* "4x4, real hosts, --skew root:1ms" */
evcoll_label_t evcoll_conditions_label(const evcoll_conditions_t *conditions);

/* The seconds by which a choice that took so many counts as slower when it meets the built-in one:
 * what it may owe to where the ranks happened to run. */
double evcoll_handicap(const evcoll_measurements_t *measured, const evcoll_shape_t *shape,
                       double seconds);
/* The entry's lead, with that handicap, over the built-in choice, which must have been timed. */
double evcoll_lasting_lead(const evcoll_point_t *point, const evcoll_entry_t *entry);

/* The fastest entry that is significantly ahead of the built-in choice, either on this point alone
 * or together with the neighbouring sizes; NULL if the built-in choice stands. If that has failed,
 * the leader. */
const evcoll_entry_t *evcoll_winner(const evcoll_point_t *point);

/* Whether both were measured on the point, and the choice must not replace the built-in one. */
bool evcoll_loses(const evcoll_point_t *point, const evcoll_choice_t *choice);

/* Whether replacing the one choice by the other gives up tolerance of late ranks that was not
 * measured. */
bool evcoll_gives_up_tolerance(const evcoll_measurements_t *measured,
                               const evcoll_choice_t *builtin, const evcoll_choice_t *choice);

static inline bool evcoll_has_cost(const evcoll_choice_t *choice)
{
    return choice->algorithm != NULL && choice->algorithm->cost != NULL;
}

/* Predicts the logarithm of a choice's seconds from other calls; NAN without a cost function. */
double evcoll_predict(const evcoll_measurements_t *measured, const evcoll_machine_t *machine,
                      const evcoll_shape_t *shape, const evcoll_choice_t *choice);

/* The same from two smaller calls that filled the same pipeline; NAN without those. */
double evcoll_predict_pipeline(const evcoll_measurements_t *measured, const evcoll_shape_t *shape,
                               const evcoll_choice_t *choice);

/* The rival's log time minus the choice's, by their cost functions alone. */
double evcoll_modelled_lead(const evcoll_machine_t *machine, const evcoll_shape_t *shape,
                            const evcoll_choice_t *choice, const evcoll_choice_t *rival);

/* Whether the model is sure that a claim which holds with this `lead` also holds on all numbers of
 * nodes from its own up to `most_nodes`, at all these sizes. */
bool evcoll_carries(const evcoll_measurements_t *measured, const evcoll_machine_t *machine,
                    const evcoll_lead_claim_t *claim, double lead, evcoll_interval_t sizes,
                    int most_nodes);

#endif
