/* What a run has found, as text for the terminal and for the page. */
#include "tuning/learn/learn.h"

#include <math.h>

#include "tuning/model/measurements.h"

/* Of the logarithms of speed-ups. */
typedef struct {
    double count, sum, least;
} gain_sum_t;

static void add_gain(gain_sum_t *gains, const evcoll_entry_t *chosen, const evcoll_entry_t *rival)
{
    if (chosen != NULL && rival != NULL) {
        const double lead = rival->log_time - chosen->log_time;
        gains->least = gains->count++ == 0 ? lead : fmin(gains->least, lead);
        gains->sum += lead;
    }
}

static evcoll_label_t speed_up(double logarithms, double count)
{
    return count > 0 ? evcoll_label("%.2fx", exp(logarithms / count)) : evcoll_label("-");
}

static void print_verdict(FILE *out, const evcoll_learnt_t *learnt)
{
    evcoll_coverage_t all = {0};
    for (const evcoll_coverage_t *own = learnt->coverage;
         own < learnt->coverage + EVCOLL_COLLECTIVES; own++) {
        all.proposals += own->proposals;
        all.confirmed += own->confirmed;
        all.predicted += own->predicted;
    }
    if (all.proposals > 0) {
        fprintf(out, "Proposals confirmed, in whole or in part: %zu of %zu.\n", all.confirmed,
                all.proposals);
    }
    if (all.predicted > 0) {
        fprintf(out, "Rules for more nodes than were measured, marked as predicted: %zu.\n",
                all.predicted);
    }
    if (learnt->table->count == 0) {
        fputs("Nothing was shown to be faster than the default choices, so there are no rules.\n",
              out);
    }
}

static void print_gains(FILE *out, const evcoll_measurements_t *measured,
                        const evcoll_learnt_t *learnt)
{
    gain_sum_t over_stock[EVCOLL_COLLECTIVES] = {0}, over_builtin[EVCOLL_COLLECTIVES] = {0};
    size_t losses = 0, intolerant = 0;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        const evcoll_collective_t collective = point->shape.collective;
        const evcoll_decision_t decision =
            evcoll_decision_under(measured, learnt->checked, &point->shape, EVCOLL_BLOCKING);
        const evcoll_entry_t *chosen = evcoll_point_entry(point, &decision.choice);
        const bool ruled = decision.source == EVCOLL_FROM_TABLE;
        if (evcoll_is_held_out(point)) {
            add_gain(&over_stock[collective], chosen,
                     evcoll_point_entry(point, &(evcoll_choice_t){0}));
            add_gain(&over_builtin[collective], ruled ? chosen : NULL, evcoll_builtin_entry(point));
        }
        losses += point->purpose == EVCOLL_FOR_CHECK && evcoll_loses(point, &decision.choice);
        intolerant += evcoll_is_trained(point) &&
                      evcoll_gives_up_tolerance(measured, &point->builtin, &decision.choice);
    }
    fprintf(out,
            "\n%-20s leaves  rules  held out  vs stock  ruled  vs builtin  at worst  tuned range\n",
            "collective");
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        const evcoll_coverage_t *coverage = &learnt->coverage[collective];
        const gain_sum_t *stock = &over_stock[collective], *builtin = &over_builtin[collective];
        if (coverage->leaves > 0) {
            fprintf(out, "%-20s %6zu %6zu %9.0f %9s %6.0f %11s %9s  %s\n",
                    evcoll_collective_name(collective), coverage->leaves, coverage->rules,
                    stock->count, speed_up(stock->sum, stock->count).text, builtin->count,
                    speed_up(builtin->sum, builtin->count).text,
                    speed_up(builtin->least, builtin->count > 0).text, coverage->range.text);
        }
    }
    fputs("\nSpeed-ups are geometric means over calls that played no part in making the table: "
          "against stock\nover all that were held out, and against the built-in table over those "
          "that a rule decides.\n",
          out);
    if (losses > 0) {
        fprintf(
            out,
            "A rule lost on %zu of them. It is left out of the table, and still counts in these "
            "figures.\n",
            losses);
    }
    if (intolerant > 0) {
        fprintf(out,
                "On %zu measured calls a clearly faster algorithm replaces one that tolerates late "
                "ranks.\nIf your ranks arrive unevenly, tune with --skew.\n",
                intolerant);
    }
}

void evcoll_print_findings(FILE *out, const evcoll_measurements_t *measured,
                           const evcoll_learnt_t *learnt)
{
    const double giga = 1e9, disturbed = 0.2;
    const double *spent = measured->spent, noise = evcoll_typical_noise(measured, ~0U);
    const evcoll_model_t model = evcoll_fit_model(&measured->probe);
    for (evcoll_link_t link = 0; link < EVCOLL_LINKS; link++) {
        if (model.links[link].probed) {
            fprintf(out, "  %-8s %s\n", evcoll_link_name(link),
                    evcoll_link_model_label(&model.links[link]).text);
        }
    }
    fprintf(out,
            "  core     copies %.3g GB/s, reduces %.3g GB/s\n"
            "Time: %.1f s in all; %.1f s searching, %.1f s confirming, %.1f s on held-out calls\n",
            1 / model.machine.copy_per_byte / giga, 1 / model.machine.reduce_per_byte / giga,
            evcoll_total_seconds(measured), spent[EVCOLL_FOR_TASK] + spent[EVCOLL_FOR_TRAINING],
            spent[EVCOLL_FOR_CONFIRMATION], spent[EVCOLL_FOR_CHECK]);
    if (noise > 0) {
        fprintf(out, "Noise: %.0f%% in one reading%s\n", 100 * noise,
                noise > disturbed ? ", which hides all but large gains; is something else running?"
                                  : "");
    }
    if (measured->conditions.site.roaming) {
        fputs("The ranks are unbound or in a virtual machine, so small gains may not last and make "
              "no rules.\n",
              out);
    }
    print_gains(out, measured, learnt);
    print_verdict(out, learnt);
}
