/* Two choices' times cross smoothly, or jump where one of them changes its protocol. Either way a
 * choice that wins on two posts near each other wins between them, if its rival is the same. */
#include "tuning/learn/row.h"

#include <math.h>
#include <string.h>

#include "bench/timing/trial.h"
#include "tuning/model/array.h"

enum {
    /* Times powers of the factor: no size that is trained on, and none that is held out. */
    FIRST_INNER_POST = 20,
    POST_FACTOR = 4
};

/* Posts nearer than these factors get none between them. */
static const double exact_resolution = 1.2;
static const double noisy_resolution = 1.5;

static bool sees_size(const evcoll_confirmation_row_t *row)
{
    return evcoll_rules_see_size(&row->measured->conditions, row->claim.shape.collective);
}

/* Unless it is there already or lies outside the edges. Says whether it was added. */
static bool add_post(evcoll_confirmation_row_t *row, size_t bytes, bool only_if_decided)
{
    size_t at = 0;
    while (at < row->count && row->posts[at].bytes < bytes) {
        at++;
    }
    if (at < row->count ? at == 0 || row->posts[at].bytes == bytes : row->count > 1) {
        return false;
    }
    evcoll_lead_claim_t claim = row->claim;
    claim.shape.bytes = bytes;
    const evcoll_post_t post = {bytes, evcoll_judge(row->measured, &claim, row->noise)};
    if (only_if_decided && post.verdict.state == EVCOLL_OPEN) {
        return false;
    }
    EVCOLL_APPEND(row->posts, row->count, post);
    memmove(&row->posts[at + 1], &row->posts[at], (row->count - 1 - at) * sizeof post);
    row->posts[at] = post;
    return true;
}

static bool passes(const evcoll_confirmation_row_t *row, size_t index)
{
    return index < row->count && (row->posts[index].verdict.state == EVCOLL_WON ||
                                  row->posts[index].verdict.state == EVCOLL_EVEN);
}

/* Enough to look for the sizes beside it that win too. */
static bool gains(const evcoll_confirmation_row_t *row, size_t index)
{
    const double worthwhile = 0.05;
    return passes(row, index) && row->posts[index].verdict.lead > worthwhile;
}

/* Lost, or still open after the sittings in which a clear win shows. */
static bool falters(const evcoll_confirmation_row_t *row, size_t index)
{
    return index >= row->count || row->posts[index].verdict.state == EVCOLL_LOST ||
           (!passes(row, index) && row->posts[index].verdict.sittings >= EVCOLL_FIRM_SITTINGS);
}

/* Between this post and the next, rounded to an eighth of a power of two. */
static bool add_middle(evcoll_confirmation_row_t *row, size_t index)
{
    const double low = (double) row->posts[index].bytes,
                 high = (double) row->posts[index + 1].bytes;
    const bool exact = row->measured->conditions.site.simulated;
    if (high <= low * (exact ? exact_resolution : noisy_resolution)) {
        return false;
    }
    const double middle = sqrt(low * high), grain = exp2(fmax(floor(log2(middle)) - 3, 2));
    return add_post(row, (size_t) (round(middle / grain) * grain), false);
}

static void add_builtin_changes(evcoll_confirmation_row_t *row, evcoll_interval_t edges)
{
    evcoll_shape_t shape = row->claim.shape;
    for (shape.bytes = edges.least;;) {
        const size_t last =
            evcoll_decision_under(row->measured, NULL, &shape, row->claim.mode).bytes.most;
        if (last >= edges.most) {
            return;
        }
        evcoll_lead_claim_t sides[2] = {row->claim, row->claim};
        shape.bytes = evcoll_measurable_size(shape.collective, last + 1, true);
        for (int above = 0; above < 2; above++) {
            sides[above].shape.bytes = last + (size_t) above;
            sides[above].choice =
                evcoll_decision_under(row->measured, NULL, &sides[above].shape, row->claim.mode)
                    .choice;
            sides[above].shape = shape;
        }
        if (!evcoll_same_claim(&sides[0], &sides[1])) {
            add_post(row, evcoll_measurable_size(shape.collective, last, false), false);
            add_post(row, shape.bytes, false);
        }
    }
}

/* Below some size calls are timed in loops, and from it on singly. Those are two contests. */
static void add_metric_change(evcoll_confirmation_row_t *row)
{
    const evcoll_conditions_t *conditions = &row->measured->conditions;
    if (row->claim.shape.nodes > 1 && !conditions->site.simulated &&
        conditions->skew.pattern == EVCOLL_SKEW_NONE) {
        const evcoll_collective_t collective = row->claim.shape.collective;
        add_post(row, evcoll_measurable_size(collective, EVCOLL_SPAN_FROM - 1, false), false);
        add_post(row, EVCOLL_SPAN_FROM, false);
    }
}

/* The sizes that stand for the rule's first and last. */
static evcoll_interval_t edges_of(const evcoll_confirmation_row_t *row)
{
    const evcoll_collective_t collective = row->claim.shape.collective;
    evcoll_interval_t sizes = row->sizes;
    if (!sees_size(row)) {
        sizes = (evcoll_interval_t){
            0, evcoll_usual_largest_size(&row->measured->conditions.site, collective)};
        sizes.most = row->anchor > sizes.most ? row->anchor : sizes.most;
    }
    if (sizes.least < EVCOLL_TINY_SIZE) {
        sizes.least = sizes.most < EVCOLL_TINY_SIZE ? sizes.most : EVCOLL_TINY_SIZE;
    }
    return (evcoll_interval_t){evcoll_measurable_size(collective, sizes.least, true),
                               evcoll_measurable_size(collective, sizes.most, false)};
}

/* With noise the posts are fixed, so that one that was begun stays. Without, a training point is
 * a post that costs nothing. */
static void fill_gaps(evcoll_confirmation_row_t *row, evcoll_interval_t edges)
{
    const evcoll_measurements_t *measured = row->measured;
    evcoll_shape_t shape = row->claim.shape;
    shape.bytes = edges.least;
    const evcoll_point_t *point =
        measured->conditions.site.simulated ? evcoll_adjacent_point(measured, &shape, true) : NULL;
    for (size_t bytes = FIRST_INNER_POST; point == NULL && bytes < edges.most;
         bytes *= POST_FACTOR) {
        add_post(row, bytes, false);
    }
    for (; point != NULL && point->shape.bytes < edges.most;
         point = evcoll_adjacent_point(measured, &point->shape, true)) {
        add_post(row, point->shape.bytes, true);
    }
    for (size_t i = 0; i + 1 < row->count;) {
        i += row->posts[i + 1].bytes <= POST_FACTOR * row->posts[i].bytes || !add_middle(row, i);
    }
}

void evcoll_place_posts(evcoll_confirmation_row_t *row)
{
    const evcoll_measurements_t *measured = row->measured;
    const evcoll_interval_t edges = edges_of(row);
    if (edges.least > edges.most) {
        return;
    }
    add_post(row, edges.least, false);
    if (!add_post(row, edges.most, false)) {
        return;
    }
    add_post(row, row->anchor, false);
    if (sees_size(row)) {
        add_builtin_changes(row, edges);
        add_metric_change(row);
    }
    /* What is known from an earlier proposal counts too, the losses above all. */
    for (const evcoll_paired_times_t *known = NULL;
         (known = evcoll_next_comparison(measured, &row->claim.shape, known)) != NULL;) {
        add_post(row, known->claim.shape.bytes, true);
    }
    fill_gaps(row, edges);
    for (size_t i = 0; i + 1 < row->count && sees_size(row);) {
        const bool ends =
            (gains(row, i) && falters(row, i + 1)) || (falters(row, i) && gains(row, i + 1));
        const bool lacks_middle = row->count == 2 || (passes(row, i) && passes(row, i + 1) &&
                                                      !passes(row, i - 1) && !passes(row, i + 2));
        i = (ends || lacks_middle) && add_middle(row, i) ? 0 : i + 1;
    }
}

void evcoll_add_spans(evcoll_spans_t *spans, const evcoll_confirmation_row_t *row)
{
    for (size_t first = 0, end = 0; first < row->count; first = ++end) {
        bool won = false;
        for (; passes(row, end); end++) {
            won |= row->posts[end].verdict.state == EVCOLL_WON;
        }
        const bool whole = first == 0 && end == row->count;
        const bool worthwhile = end - first > 1 || row->posts[first].bytes == row->anchor;
        if (whole || (won && worthwhile && sees_size(row))) {
            const evcoll_interval_t span = {first == 0 ? row->sizes.least : row->posts[first].bytes,
                                            end == row->count ? row->sizes.most
                                                              : row->posts[end - 1].bytes};
            EVCOLL_APPEND(spans->items, spans->count, ((evcoll_won_span_t){span, won}));
        }
    }
}

void evcoll_carry_row(evcoll_confirmation_row_t *row, const evcoll_machine_t *machine,
                      int most_nodes)
{
    evcoll_lead_claim_t claim = row->claim;
    for (size_t i = 0; i < row->count; i++) {
        evcoll_verdict_t *verdict = &row->posts[i].verdict;
        claim.shape.bytes = row->posts[i].bytes;
        /* A post answers for the sizes from it up to the next, if that may still be in its span. */
        const evcoll_interval_t sizes = {claim.shape.bytes, passes(row, i + 1)
                                                                ? row->posts[i + 1].bytes - 1
                                                                : claim.shape.bytes};
        if (verdict->state != EVCOLL_WON ||
            !evcoll_carries(row->measured, machine, &claim, verdict->least_lead, sizes,
                            most_nodes)) {
            verdict->state = EVCOLL_LOST;
        }
    }
}
