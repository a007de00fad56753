/* Times the comparisons that the proposals need, sitting by sitting. One that is begun and not
 * finished is of no use, so a sitting begins only as many as the time that is left can finish. */
#include "tuning/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/learn/lattice.h"

enum {
    /* While calls wait to be tuned, a close comparison gets no more. */
    HURRIED_PAIRS = 2 * EVCOLL_FIRM_SITTINGS * EVCOLL_SITTING_PAIRS,
    /* In a sitting that goes against a choice which has clearly led so far. */
    DOUBTING_PAIRS = 7,
    AUDIT_EVERY = 4,   /* sittings */
    MOST_SITTINGS = 40 /* only guards against a back end that cannot time some calls */
};

/* Of the budget. A launch that takes longer is not repeated. */
static const double longest_launch = 0.07;

/* In the order in which a sitting takes them. */
typedef enum {
    CLAIM_BEGUN,
    CLAIM_NEW,
    CLAIM_CLOSE,
    CLAIM_WON, /* audited now and then: a machine may keep to one state for many launches */
    CLAIM_STAGES
} claim_stage_t;

static claim_stage_t stage_of(const evcoll_open_claim_t *open)
{
    const size_t sittings = open->verdict.sittings;
    if (open->verdict.state == EVCOLL_WON) {
        return CLAIM_WON;
    }
    return sittings == 0 ? CLAIM_NEW : sittings < EVCOLL_FIRM_SITTINGS ? CLAIM_BEGUN : CLAIM_CLOSE;
}

/* Group by group as they were trained, since a back end takes long to change its group. The close
 * ones that are nearest to a win come first; of the others, those with the most to gain. Audits
 * begin with the oldest. */
static int sooner_first(const void *a, const void *b)
{
    const evcoll_open_claim_t *left = a, *right = b;
    if (stage_of(left) != stage_of(right)) {
        return (int) stage_of(left) - (int) stage_of(right);
    }
    if (stage_of(left) == CLAIM_WON && left->verdict.latest != right->verdict.latest) {
        return left->verdict.latest < right->verdict.latest ? -1 : 1;
    }
    if (left->claim.mode != right->claim.mode) {
        return (int) left->claim.mode - (int) right->claim.mode;
    }
    if (left->seniority != right->seniority) {
        return left->seniority < right->seniority ? -1 : 1;
    }
    const double order = stage_of(left) == CLAIM_CLOSE
                             ? left->verdict.pairs_needed - right->verdict.pairs_needed
                             : right->gain - left->gain;
    if (order != 0 && evcoll_same_group(&left->claim.shape, &right->claim.shape)) {
        return order < 0 ? -1 : 1;
    }
    return evcoll_compare_shapes(&left->claim.shape, &right->claim.shape);
}

/* Leaves out those that could not be won in `most_pairs`, with some room for bad luck so far, and
 * the wins that were timed in the last `recent` sittings. */
static evcoll_open_claims_t open_claims(const evcoll_measurements_t *measured,
                                        const evcoll_proposals_t *proposals, size_t most_pairs,
                                        size_t recent)
{
    evcoll_open_claims_t open = {0};
    for (size_t i = 0; i < proposals->count; i++) {
        evcoll_add_open_claims(&open, measured, &proposals->items[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < open.count; i++) {
        const evcoll_verdict_t *verdict = &open.items[i].verdict;
        const bool hopeless =
            verdict->pairs >= most_pairs || verdict->pairs_needed > 2.0 * (double) most_pairs;
        const claim_stage_t stage = stage_of(&open.items[i]);
        if (stage == CLAIM_WON ? verdict->latest + recent <= measured->sittings
                               : stage != CLAIM_CLOSE || !hopeless) {
            open.items[kept++] = open.items[i];
        }
    }
    open.count = kept;
    if (kept > 0) {
        qsort(open.items, kept, sizeof *open.items, sooner_first);
    }
    return open;
}

/* Whether the sitting's `pairs` so far are enough. One bad sitting ends a claim, so noise alone
 * should not make one. */
static bool has_seen_enough(const evcoll_measurements_t *measured, const evcoll_open_claim_t *open,
                            size_t pairs)
{
    const claim_stage_t stage = stage_of(open);
    const evcoll_verdict_t now = evcoll_judge(measured, &open->claim, open->noise);
    if (measured->conditions.site.simulated) {
        return true;
    }
    /* Of two pairs, one that was disturbed still halves the median. */
    const double expected = pairs < EVCOLL_SITTING_PAIRS ? 0.75 : 0.5;
    if (open->verdict.lead > M_SQRT2 * open->noise && pairs < DOUBTING_PAIRS &&
        now.latest_lead < expected * open->verdict.lead) {
        return false;
    }
    const size_t usual = EVCOLL_SITTING_PAIRS - (now.plain || stage == CLAIM_WON);
    return pairs >= (stage == CLAIM_CLOSE ? open->verdict.pairs : usual);
}

static void compare(evcoll_search_t *search, const evcoll_open_claim_t *open, size_t sitting)
{
    const evcoll_measurements_t *measured = search->measured;
    const evcoll_lead_claim_t *claim = &open->claim;
    const evcoll_choice_t sides[] = {
        claim->choice, evcoll_decision_under(measured, NULL, &claim->shape, claim->mode).choice};
    const bool exact = measured->conditions.site.simulated;
    const size_t faults = measured->fault_count;
    /* Two proposals may share a post. */
    if (evcoll_judge(measured, claim, open->noise).pairs > open->verdict.pairs) {
        return;
    }
    for (size_t pairs = 0; evcoll_can_measure(search) && measured->fault_count == faults &&
                           (pairs == 0 || !has_seen_enough(measured, open, pairs));
         pairs++) {
        /* They take turns at going first. */
        const size_t number = open->verdict.pairs + pairs, first = number % 2;
        evcoll_turn_t turns[] = {{.choice = sides[first]}, {.choice = sides[!first]}};
        evcoll_round_t round = {claim->shape,
                                EVCOLL_FOR_CONFIRMATION,
                                1,
                                turns,
                                2,
                                .mode = exact ? EVCOLL_BLOCKING : claim->mode,
                                .sitting = sitting};
        evcoll_run_round(search, &round, number);
    }
}

static double launch_seconds(const evcoll_search_t *search)
{
    const evcoll_backend_t *backend = search->backend;
    return backend->restart != NULL && backend->launch_seconds <= longest_launch * search->budget
               ? backend->launch_seconds
               : 0;
}

/* For the later stages, given the seconds that the begun ones have just taken and may take
 * once more. New ones will take theirs again in each later sitting. */
static double allowance(const evcoll_search_t *search, claim_stage_t stage, double owed)
{
    const double left = search->deadline - evcoll_search_clock(search), spare = 1.15;
    if (search->measured->conditions.site.simulated) {
        return left;
    }
    if (stage == CLAIM_NEW) {
        return (left - owed - (EVCOLL_FIRM_SITTINGS - 1) * launch_seconds(search)) /
               (spare * EVCOLL_FIRM_SITTINGS);
    }
    const double spare_seconds =
        left - (EVCOLL_FIRM_SITTINGS - 1) * (spare * owed + (owed > 0) * launch_seconds(search));
    return stage == CLAIM_WON ? fmin(spare_seconds, launch_seconds(search)) : spare_seconds;
}

/* Returns how many it had no time for. */
static size_t sit(evcoll_search_t *search, const evcoll_open_claims_t *open)
{
    const size_t sitting = search->measured->sittings + 1;
    const double start = evcoll_search_clock(search);
    size_t next = 0, skipped = 0;
    for (claim_stage_t stage = 0; stage < CLAIM_STAGES; stage++) {
        const double now = evcoll_search_clock(search);
        const double until =
            stage == CLAIM_BEGUN ? INFINITY : now + allowance(search, stage, now - start);
        for (; next < open->count && stage_of(&open->items[next]) == stage; next++) {
            if (evcoll_search_clock(search) < until && evcoll_can_measure(search)) {
                compare(search, &open->items[next], sitting);
            } else {
                skipped += stage != CLAIM_WON;
            }
        }
    }
    return skipped;
}

static size_t pairs_taken(const evcoll_measurements_t *measured)
{
    size_t pairs = 0;
    for (size_t i = 0; i < measured->comparison_count; i++) {
        pairs += measured->comparisons[i].count;
    }
    return pairs;
}

static size_t count_undecided(const evcoll_open_claims_t *open)
{
    size_t count = 0;
    while (count < open->count && stage_of(&open->items[count]) != CLAIM_WON) {
        count++;
    }
    return count;
}

/* Whether a sitting after a new launch could finish any of the undecided ones. */
static bool is_worth_a_launch(const evcoll_search_t *search, const evcoll_open_claims_t *open)
{
    const bool only_new = stage_of(&open->items[0]) == CLAIM_NEW &&
                          stage_of(&open->items[count_undecided(open) - 1]) == CLAIM_NEW;
    return search->deadline - evcoll_search_clock(search) >
           (only_new ? EVCOLL_FIRM_SITTINGS + 1 : 1) * launch_seconds(search);
}

size_t evcoll_confirm(evcoll_search_t *search, bool hurried)
{
    const evcoll_measurements_t *measured = search->measured;
    const evcoll_proposals_t proposals = evcoll_propose(measured, false);
    search->activity = "confirming";
    size_t unfinished = 0;
    bool going = true;
    for (int number = 0; going && number < MOST_SITTINGS; number++) {
        const evcoll_open_claims_t open = open_claims(
            measured, &proposals, hurried ? HURRIED_PAIRS : EVCOLL_MOST_PAIRS, AUDIT_EVERY);
        const size_t before = pairs_taken(measured), faults = measured->fault_count;
        unfinished = count_undecided(&open);
        going = unfinished > 0 && evcoll_can_measure(search) && is_worth_a_launch(search, &open);
        if (going && number > 0 && launch_seconds(search) > 0) {
            search->failed = !search->backend->restart(search->backend, &search->error);
        }
        if (going) {
            unfinished = sit(search, &open);
            going = pairs_taken(measured) > before || measured->fault_count > faults;
        }
        free(open.items);
    }
    free(proposals.items);
    return unfinished;
}

void evcoll_audit(evcoll_search_t *search)
{
    const evcoll_measurements_t *measured = search->measured;
    evcoll_proposals_t proposals = evcoll_propose(measured, false);
    evcoll_add_earlier_proposals(&proposals, measured);
    const evcoll_open_claims_t open = open_claims(measured, &proposals, 0, 0);
    const size_t first = count_undecided(&open), sitting = measured->sittings + 1;
    search->activity = "confirming";
    if (first < open.count && launch_seconds(search) > 0 &&
        search->deadline - evcoll_search_clock(search) > launch_seconds(search)) {
        search->failed =
            search->failed || !search->backend->restart(search->backend, &search->error);
    }
    for (size_t i = first; i < open.count; i++) {
        compare(search, &open.items[i], sitting);
    }
    free(open.items);
    free(proposals.items);
}
