/* Writes the tuner's report: a summary, then for each collective a map of the winners, time against
 * size, and the model against the measurements. */
#include "tuning/html/page.h"

#include <math.h>

#include "tuning/html/plot.h"
#include "tuning/model/array.h"
#include "tuning/model/measurements.h"

#define LOSS_COLOUR "#b2182b"

/* A speed-up under this is shown as a loss. */
static const double least_even = 0.95;

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>evcoll tuning report</title>\n<style>\n"
    "body{font:15px/1.45 sans-serif;color:#222;background:#fff;max-width:1160px;margin:2em auto;"
    "padding:0 1em}\n"
    "h2{border-bottom:1px solid #ccc;margin-top:2em}svg{width:570px;max-width:100%;height:auto}\n"
    "table{border-collapse:collapse;margin-bottom:.8em}.wide{overflow-x:auto}\n"
    /* Where two choices are the same, the line below still shows. */
    "path[stroke=\"" EVCOLL_COLOUR_STOCK
    "\"]{stroke-width:7;stroke-opacity:.55;stroke-linejoin:round}\n"
    "path[stroke=\"" EVCOLL_COLOUR_EVCOLL "\"]{stroke-width:4;stroke-linejoin:round}\n"
    "nav a{margin-right:.8em}\n"
    ".map th,.map td{font-size:14px;padding:.3em .45em;text-align:center;white-space:nowrap;"
    "border:2px solid #fff}\n"
    ".map .unseen{outline:1px dashed #222;outline-offset:-3px}\n"
    ".map .loss,.key.loss{background:" LOSS_COLOUR "!important;color:#fff}\n"
    ".key{display:inline-block;padding:.15em .6em;margin:.15em;font-size:13px}\n"
    ".simulated{background:#fff3cd;padding:.6em 1em}.note{color:#555;font-size:13px}\n"
    "</style></head><body>\n<h1>evcoll tuning report</h1>\n";

/* Light enough for black text, and none is red. Cells carry a letter too, so colours may repeat. */
static const char *const tints[] = {"#a9d5f5", "#ffd591", "#a8e0c8", "#c9c3f0",
                                    "#f5f0a0", "#b5e8ee", "#dcc7aa", "#cfe3a3"};
#define STOCK_TINT "#e2e2e2"

/* One collective's points: series by series, the largest group first, and in each by size. */
typedef struct {
    const evcoll_measurements_t *measured;
    const evcoll_table_t *table;
    const evcoll_point_t **points;
    size_t count;
} page_section_t;

static int compare_points(const void *a, const void *b)
{
    return evcoll_compare_shapes(&(*(const evcoll_point_t *const *) a)->shape,
                                 &(*(const evcoll_point_t *const *) b)->shape);
}

/* 0 if the choice was not measured. */
static double seconds_of(const evcoll_point_t *point, evcoll_choice_t choice)
{
    const evcoll_entry_t *entry = evcoll_point_entry(point, &choice);
    return entry != NULL ? exp(entry->log_time) : 0;
}

static evcoll_label_t series_label(const evcoll_shape_t *shape)
{
    const evcoll_label_t order = evcoll_label(", %s order", evcoll_order_names[shape->order]);
    return evcoll_label("%d ranks on %d node%s%s", shape->ranks, shape->nodes,
                        shape->nodes == 1 ? "" : "s",
                        evcoll_reduces(shape->collective) ? order.text : "");
}

/* Ends an opening tag with the algorithm's colour, and gives its letter. */
static void print_key(FILE *out, evcoll_choices_t *keys, const evcoll_algorithm_t *algorithm)
{
    const size_t number = evcoll_choices_add(keys, &(evcoll_choice_t){.algorithm = algorithm});
    const char *tint = tints[number % (sizeof tints / sizeof *tints)];
    fprintf(out, " style=\"background:%s\"><b>%c</b>", algorithm != NULL ? tint : STOCK_TINT,
            (int) ('A' + number % 26));
}

/* 0 unless both were measured. */
static double speed_up(const evcoll_point_t *point, evcoll_choice_t choice, evcoll_choice_t rival)
{
    return seconds_of(point, choice) > 0 ? seconds_of(point, rival) / seconds_of(point, choice) : 0;
}

static bool is_loss(double ratio)
{
    return ratio > 0 && ratio < least_even;
}

static void print_cell(FILE *out, evcoll_choices_t *keys, const evcoll_point_t *point,
                       evcoll_choice_t choice)
{
    const double seconds = seconds_of(point, choice);
    const double ratios[] = {speed_up(point, choice, point->builtin),
                             speed_up(point, choice, (evcoll_choice_t){0})};
    fprintf(
        out, "<td class=\"%s%s\" title=\"%s, %s\"", evcoll_is_held_out(point) ? "unseen" : "seen",
        is_loss(ratios[0]) || is_loss(ratios[1]) ? " loss" : "", evcoll_choice_label(&choice).text,
        seconds > 0 ? evcoll_axis_label(EVCOLL_AXIS_SECONDS, seconds).text : "not timed");
    print_key(out, keys, choice.algorithm);
    for (int i = 0; i < 2; i++) {
        fprintf(out, ratios[i] > 0 ? "<br>%.2f&times;" : "<br>-", ratios[i]);
    }
    fputs("</td>", out);
}

/* One table, with a column for each size and a row for each series that has any of them. */
static void print_band(FILE *out, evcoll_choices_t *keys, const page_section_t *section,
                       const double *sizes, size_t columns)
{
    fputs("<div class=\"wide\"><table class=\"map\">\n<tr><th></th>", out);
    for (size_t column = 0; column < columns; column++) {
        fprintf(out, "<th>%s</th>", evcoll_axis_label(EVCOLL_AXIS_BYTES, sizes[column]).text);
    }
    for (size_t i = 0; i < section->count;) {
        evcoll_shape_t shape = section->points[i]->shape;
        if ((double) shape.bytes < sizes[0] || (double) shape.bytes > sizes[columns - 1]) {
            i++;
            continue;
        }
        fprintf(out, "</tr>\n<tr><th>%s</th>", series_label(&shape).text);
        for (size_t column = 0; column < columns; column++) {
            shape.bytes = (size_t) sizes[column];
            if (i < section->count &&
                evcoll_compare_shapes(&section->points[i]->shape, &shape) == 0) {
                print_cell(out, keys, section->points[i++],
                           evcoll_choice_under(section->measured, section->table, &shape));
            } else {
                fputs("<td></td>", out);
            }
        }
    }
    fputs("</tr>\n</table></div>\n", out);
}

static void print_map(FILE *out, const page_section_t *section)
{
    const size_t most_columns = 12; /* that fit the page's width */
    evcoll_choices_t keys = {0};
    double *sizes = evcoll_array_create(section->count, sizeof *sizes);
    for (size_t i = 0; i < section->count; i++) {
        sizes[i] = (double) section->points[i]->shape.bytes;
    }
    evcoll_estimate(sizes, section->count); /* which sorts them */
    size_t columns = 0;
    for (size_t i = 0; i < section->count; i++) {
        if (i == 0 || sizes[i] > sizes[columns - 1]) {
            sizes[columns++] = sizes[i];
        }
    }
    fputs("<h3>What the table chooses</h3>\n", out);
    const size_t bands = (columns + most_columns - 1) / most_columns;
    for (size_t band = 0; band < bands; band++) {
        const size_t first = band * columns / bands, end = (band + 1) * columns / bands;
        print_band(out, &keys, section, sizes + first, end - first);
    }
    fputs("<p>", out);
    for (size_t i = 0; i < keys.count; i++) {
        fputs("<span class=\"key\"", out);
        print_key(out, &keys, keys.items[i].algorithm);
        fprintf(out, " %s</span>", evcoll_algorithm_label(keys.items[i].algorithm).text);
    }
    fputs(
        "<span class=\"key loss\">a loss: under 0.95&times; of either</span></p>\n"
        "<p class=\"note\">The upper figure is the speed-up over the built-in choice, and the "
        "lower "
        "that over stock. Dashed cells were held out; the others were searched on, which flatters "
        "them. Point at a cell for its parameters and time.</p>\n",
        out);
    free(sizes);
    free(keys.items);
}

static void print_times(FILE *out, const page_section_t *section)
{
    fputs("<h3>Time against size</h3>\n<p class=\"note\">Sizes were timed at different moments, so "
          "all lines zigzag together where the machine's speed changed.</p>\n",
          out);
    for (size_t i = 0; i < section->count;) {
        const evcoll_shape_t *series = &section->points[i]->shape;
        evcoll_plot_t plot = {series_label(series),
                              {{"size", EVCOLL_AXIS_BYTES}, {"time", EVCOLL_AXIS_SECONDS}},
                              {{.name = "stock", EVCOLL_COLOUR_STOCK},
                               {.name = "built-in", EVCOLL_COLOUR_EVCOLL},
                               {.name = "tuned", EVCOLL_COLOUR_TUNED}}};
        evcoll_plot_t gains = {
            plot.title,
            {{"size", EVCOLL_AXIS_BYTES}, {"speed-up over built-in", EVCOLL_AXIS_COUNT}},
            {{.name = "tuned", EVCOLL_COLOUR_TUNED},
             {.name = "even", EVCOLL_COLOUR_REFERENCE, EVCOLL_PLOT_DASHES},
             {.name = "loss", LOSS_COLOUR, EVCOLL_PLOT_MARKS}}};
        for (; i < section->count && evcoll_same_series(&section->points[i]->shape, series); i++) {
            const evcoll_point_t *point = section->points[i];
            const evcoll_choice_t choices[] = {
                {0},
                point->builtin,
                evcoll_choice_under(section->measured, section->table, &point->shape)};
            for (size_t j = 0; j < EVCOLL_MOST_SERIES; j++) {
                evcoll_plot_add(&plot, j, (double) point->shape.bytes,
                                seconds_of(point, choices[j]));
            }
            const double gain = speed_up(point, choices[2], point->builtin);
            evcoll_plot_add(&gains, 0, (double) point->shape.bytes, gain);
            evcoll_plot_add(&gains, 1, (double) point->shape.bytes, 1);
            evcoll_plot_add(&gains, 2, (double) point->shape.bytes, is_loss(gain) ? gain : 0);
        }
        evcoll_plot_finish(out, &plot, 0, 0);
        evcoll_plot_finish(out, &gains, 0, 0);
    }
}

static void print_model(FILE *out, const evcoll_measurements_t *measured,
                        const evcoll_machine_t *machine, evcoll_collective_t collective)
{
    evcoll_plot_t plot = {
        evcoll_label("%s", evcoll_collective_name(collective)),
        {{"predicted", EVCOLL_AXIS_SECONDS},
         {measured->conditions.site.simulated ? "simulated" : "measured", EVCOLL_AXIS_SECONDS}},
        {{.name = "a candidate", EVCOLL_COLOUR_EVCOLL, EVCOLL_PLOT_DOTS},
         {.name = "a perfect model", EVCOLL_COLOUR_REFERENCE, EVCOLL_PLOT_DASHES}}};
    double *misses = NULL, least = INFINITY, most = 0;
    size_t count = 0;
    for (size_t i = 0; i < measured->point_count; i++) {
        const evcoll_point_t *point = measured->points[i];
        for (size_t j = 0; point->shape.collective == collective && j < point->entry_count; j++) {
            const evcoll_choice_t *choice = &point->entries[j].choice;
            if (evcoll_has_cost(choice)) {
                const double predicted = choice->algorithm->cost(choice, &point->shape, machine);
                const double seconds = exp(point->entries[j].log_time);
                evcoll_plot_add(&plot, 0, predicted, seconds);
                EVCOLL_APPEND(misses, count, fabs(predicted / seconds - 1));
                least = fmin(least, seconds);
                most = fmax(most, seconds);
            }
        }
    }
    if (count > 0) {
        const double median = evcoll_estimate(misses, count).median; /* which sorts them */
        evcoll_plot_add(&plot, 1, least, least);
        evcoll_plot_add(&plot, 1, most, most);
        fputs("<h3>Model against measurement</h3>\n", out);
        evcoll_plot_finish(out, &plot, 0, 0);
        fprintf(out,
                "<p class=\"note\">Of %zu predictions, half are within %.0f%% of the measurement "
                "and nine tenths within %.0f%%. The model picks what to measure, and carries wins "
                "on to more nodes.</p>\n",
                count, 100 * median, 100 * misses[count * 9 / 10]);
    }
    free(misses);
}

static void print_section(FILE *out, page_section_t section, const evcoll_machine_t *machine,
                          evcoll_collective_t collective)
{
    for (size_t i = 0; i < section.measured->point_count; i++) {
        const evcoll_point_t *point = section.measured->points[i];
        if (point->shape.collective == collective && point->purpose != EVCOLL_FOR_TASK) {
            EVCOLL_APPEND(section.points, section.count, point);
        }
    }
    if (section.count > 0) {
        const char *name = evcoll_collective_name(collective);
        qsort((void *) section.points, section.count, sizeof *section.points, compare_points);
        fprintf(out, "<h2 id=\"%s\">%s</h2>\n", name, name);
        print_map(out, &section);
        if (evcoll_has_data(collective)) {
            print_times(out, &section);
        }
        print_model(out, section.measured, machine, collective);
    }
    free((void *) section.points);
}

void evcoll_print_page(FILE *out, const evcoll_measurements_t *measured,
                       const evcoll_learnt_t *learnt)
{
    const evcoll_conditions_t *conditions = &measured->conditions;
    const evcoll_model_t model = evcoll_fit_model(&measured->probe);
    const char *simulated = "<p class=\"simulated\">Every time on this page is simulated.</p>\n";
    fprintf(out, "%s%s<pre class=\"wide\">", head, conditions->site.simulated ? simulated : "");
    const evcoll_label_t machine = evcoll_conditions_label(conditions);
    const char *const facts[][2] = {{"Date", conditions->date.text},
                                    {"Processor", conditions->site.processor.text},
                                    {"Open MPI", conditions->site.open_mpi.text},
                                    {"Machine", machine.text}};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        fprintf(out, "%s: ", facts[i][0]);
        evcoll_print_escaped(out, facts[i][1][0] != '\0' ? facts[i][1] : "-");
        fputc('\n', out);
    }
    evcoll_print_findings(out, measured, learnt);
    fputs("</pre>\n<nav>", out);
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        const char *name = evcoll_collective_name(collective);
        if (learnt->coverage[collective].leaves > 0) {
            fprintf(out, "<a href=\"#%s\">%s</a>\n", name, name);
        }
    }
    fputs("</nav>\n", out);
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        print_section(out, (page_section_t){measured, learnt->checked, NULL, 0}, &model.machine,
                      collective);
    }
    fputs("</body></html>\n", out);
}
