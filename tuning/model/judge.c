/* A one-sided paired t-test, with Bonferroni's correction for the number of comparisons and for the
 * times that each is looked at. That shows a lead on average. Launches differ by more than the
 * pairs of one do, so the worst sittings must also leave room for a still worse one. */
#include "tuning/model/measurements.h"

#include <math.h>
#include <stdlib.h>

#include "tuning/model/array.h"

static const double false_win_chance = 0.05;
static const double looks = 5;           /* as the pairs double from 6 to the most */
static const double expected_weight = 3; /* of the expected noise, in degrees of freedom */
static const double wildest = 2.5;       /* standard deviations by which a pair can pull */
static const double plain_lead = 5;      /* in the same unit */
static const double deviation_per_mad = 1.4826;

bool evcoll_same_claim(const evcoll_lead_claim_t *a, const evcoll_lead_claim_t *b)
{
    if (a->shape.bytes != b->shape.bytes || a->mode != b->mode ||
        !evcoll_same_series(&a->shape, &b->shape)) {
        return false;
    }
    const evcoll_choice_t one = evcoll_effective_choice(&a->choice, &a->shape);
    const evcoll_choice_t other = evcoll_effective_choice(&b->choice, &b->shape);
    return evcoll_same_choice(&one, &other);
}

static size_t chain_of(const evcoll_shape_t *series)
{
    const size_t group = (size_t) series->ranks * 31 + (size_t) series->nodes;
    return ((group * EVCOLL_COLLECTIVES + series->collective) * EVCOLL_ORDERS + series->order) %
           EVCOLL_COMPARISON_CHAINS;
}

evcoll_paired_times_t *evcoll_next_comparison(const evcoll_measurements_t *measured,
                                              const evcoll_shape_t *series,
                                              const evcoll_paired_times_t *after)
{
    size_t next = after != NULL ? after->earlier : measured->chains[chain_of(series)];
    while (next > 0 && !evcoll_same_series(&measured->comparisons[next - 1].claim.shape, series)) {
        next = measured->comparisons[next - 1].earlier;
    }
    return next > 0 ? &measured->comparisons[next - 1] : NULL;
}

static evcoll_paired_times_t *find(const evcoll_measurements_t *measured,
                                   const evcoll_lead_claim_t *claim)
{
    evcoll_paired_times_t *known = NULL;
    do {
        known = evcoll_next_comparison(measured, &claim->shape, known);
    } while (known != NULL && !evcoll_same_claim(&known->claim, claim));
    return known;
}

/* The claim's call with the built-in choice. */
static evcoll_lead_claim_t rival_of(const evcoll_measurements_t *measured,
                                    evcoll_lead_claim_t claim)
{
    claim.choice = evcoll_decision_under(measured, NULL, &claim.shape, claim.mode).choice;
    return claim;
}

/* A round of an earlier version, whose built-in choice was another, counts for nothing. */
void evcoll_comparisons_add(evcoll_measurements_t *measured, const evcoll_round_t *round)
{
    const evcoll_turn_t *turns = round->turns;
    if (round->count != 2 || turns[0].outcome != EVCOLL_TIMED || turns[1].outcome != EVCOLL_TIMED) {
        return;
    }
    for (int own = 0; own < 2; own++) {
        const evcoll_lead_claim_t claim = {round->shape, round->mode, turns[own].choice};
        const evcoll_lead_claim_t other = {round->shape, round->mode, turns[!own].choice};
        const evcoll_lead_claim_t rival = rival_of(measured, claim);
        if (!evcoll_same_claim(&other, &rival)) {
            continue;
        }
        evcoll_paired_times_t *comparison = find(measured, &claim);
        if (comparison == NULL) {
            size_t *chain = &measured->chains[chain_of(&claim.shape)];
            EVCOLL_APPEND(measured->comparisons, measured->comparison_count,
                          ((evcoll_paired_times_t){.claim = claim, .earlier = *chain}));
            *chain = measured->comparison_count;
            comparison = &measured->comparisons[*chain - 1];
        }
        const double seconds =
            turns[own].seconds + evcoll_handicap(measured, &round->shape, turns[own].seconds);
        const evcoll_pair_t pair = {log(turns[!own].seconds / seconds), round->sitting};
        EVCOLL_APPEND(comparison->pairs, comparison->count, pair);
    }
}

static double median_lead(const evcoll_pair_t *pairs, size_t count, double centre, bool distance)
{
    double *values = evcoll_array_create(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = distance ? fabs(pairs[i].lead - centre) : pairs[i].lead;
    }
    const double median = evcoll_estimate(values, count).median;
    free(values);
    return median;
}

/* Puts the sittings into the verdict, and gives the median leads of the two worst. */
static void survey_sittings(const evcoll_paired_times_t *comparison, evcoll_verdict_t *verdict,
                            double worst[2])
{
    worst[0] = worst[1] = INFINITY;
    const evcoll_pair_t *pairs = comparison->pairs;
    for (size_t first = 0, end = 0; first < comparison->count; first = end) {
        while (end < comparison->count && pairs[end].sitting == pairs[first].sitting) {
            end++;
        }
        const double lead = median_lead(pairs + first, end - first, 0, false);
        verdict->latest = pairs[first].sitting;
        verdict->latest_lead = lead;
        /* One that was cut short after a single pair proves nothing. */
        if (end - first > 1) {
            worst[1] = fmin(worst[1], fmax(worst[0], lead));
            worst[0] = fmin(worst[0], lead);
            verdict->sittings++;
        }
    }
}

/* The value that Student's t exceeds with this chance, by Wallace's approximation. */
static double critical_t(double chance, double freedom)
{
    double low = 0, high = 10;
    while (high - low > 0.01) {
        const double z = (low + high) / 2;
        *(erfc(z / M_SQRT2) / 2 > chance ? &low : &high) = z;
    }
    const double z = high * (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(z * z / freedom));
}

static evcoll_verdict_t judge_pairs(const evcoll_paired_times_t *comparison, double comparisons,
                                    double noise, double margin)
{
    const double count = (double) comparison->count, expected = M_SQRT2 * noise;
    const double median = median_lead(comparison->pairs, comparison->count, 0, false);
    const double mad = median_lead(comparison->pairs, comparison->count, median, true);
    const double reach = wildest * fmax(deviation_per_mad * mad, expected);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        const double off = fmax(fmin(comparison->pairs[i].lead - median, reach), -reach);
        sum += off;
        squares += off * off;
    }
    squares = fmax(squares - sum * sum / count, 0);
    /* A few pairs can agree by chance, so the expected noise may raise their scatter. */
    const double freedom = count - 1 + expected_weight;
    const double variance = fmax(squares / fmax(count - 1, 1),
                                 (squares + expected_weight * expected * expected) / freedom);
    const double error = sqrt(variance / count);
    const double allowance = critical_t(false_win_chance / comparisons / looks, freedom) * error;

    evcoll_verdict_t verdict = {.lead = median + sum / count, .pairs = comparison->count};
    verdict.plain = fabs(verdict.lead) > plain_lead * sqrt(variance);
    verdict.least_lead = verdict.lead - allowance;
    verdict.pairs_needed =
        verdict.lead > margin ? count * pow(allowance / verdict.lead, 2) : INFINITY;
    double worst[2];
    survey_sittings(comparison, &verdict, worst);
    /* Robson and Whitlock's estimate of where a distribution ends. It counts for less as more
     * sittings fail to find anything worse. */
    const double doubt =
        fmin((EVCOLL_FIRM_SITTINGS - 1) / fmax((double) verdict.sittings - 1, 1), 1);
    const double lowest = worst[0] - doubt * (worst[1] - worst[0]);
    if (worst[0] <= 0 || (verdict.sittings > 0 && verdict.lead + error < margin)) {
        verdict.state = EVCOLL_LOST;
    } else if (verdict.sittings >= EVCOLL_FIRM_SITTINGS && verdict.lead > margin &&
               verdict.least_lead > 0 && lowest > 0) {
        verdict.state = EVCOLL_WON;
    }
    return verdict;
}

/* Without noise one reading of each is proof, whenever it was taken. */
static evcoll_verdict_t judge_exactly(const evcoll_measurements_t *measured,
                                      const evcoll_lead_claim_t *claim, double margin)
{
    const evcoll_paired_times_t *comparison = find(measured, claim);
    const evcoll_point_t *point = evcoll_find_point(measured, &claim->shape);
    const evcoll_entry_t *entry = evcoll_point_entry(point, &claim->choice);
    const evcoll_entry_t *builtin = evcoll_builtin_entry(point);
    if (comparison == NULL && (!entry || !builtin || point->purpose == EVCOLL_FOR_CHECK)) {
        return (evcoll_verdict_t){.state = EVCOLL_OPEN};
    }
    const double lead =
        comparison != NULL ? comparison->pairs[0].lead : builtin->log_time - entry->log_time;
    const double rounding = 1e-4;
    const bool even = lead > -rounding && margin <= EVCOLL_INDIFFERENCE;
    return (evcoll_verdict_t){.state = lead > margin ? EVCOLL_WON
                                       : even        ? EVCOLL_EVEN
                                                     : EVCOLL_LOST,
                              .lead = lead,
                              .least_lead = lead};
}

evcoll_verdict_t evcoll_judge(const evcoll_measurements_t *measured,
                              const evcoll_lead_claim_t *claim, double noise)
{
    const evcoll_lead_claim_t rival = rival_of(measured, *claim);
    if (evcoll_is_excluded(measured, &claim->choice) ||
        !evcoll_is_safe(measured, &claim->choice, &claim->shape)) {
        return (evcoll_verdict_t){.state = EVCOLL_LOST};
    }
    if (evcoll_same_claim(claim, &rival)) {
        return (evcoll_verdict_t){.state = EVCOLL_EVEN};
    }
    if (evcoll_is_excluded(measured, &rival.choice)) {
        return (evcoll_verdict_t){.state = EVCOLL_WON};
    }
    const double margin = evcoll_gives_up_tolerance(measured, &rival.choice, &claim->choice)
                              ? EVCOLL_TOLERANCE_WORTH
                              : EVCOLL_INDIFFERENCE;
    if (measured->conditions.site.simulated) {
        /* The simulator has one time for all forms of a call. */
        const evcoll_lead_claim_t blocking = {claim->shape, EVCOLL_BLOCKING, claim->choice};
        const evcoll_lead_claim_t timed_rival = rival_of(measured, blocking);
        return evcoll_same_choice(&timed_rival.choice, &rival.choice)
                   ? judge_exactly(measured, &blocking, margin)
                   : (evcoll_verdict_t){.state = EVCOLL_LOST};
    }
    const evcoll_paired_times_t *comparison = find(measured, claim);
    return comparison != NULL
               ? judge_pairs(comparison, (double) measured->comparison_count, noise, margin)
               : (evcoll_verdict_t){.state = EVCOLL_OPEN};
}
