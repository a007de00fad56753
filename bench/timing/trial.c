/* Defaults that follow from a trial, and its timings. */
#include "bench/timing/trial.h"

const char *evcoll_metric_name(evcoll_metric_t metric)
{
    static const char *const names[EVCOLL_METRICS] = {"loop", "span", "in-call", "after-last",
                                                      "transfer"};
    return names[metric];
}

const char *evcoll_data_name(evcoll_data_t data)
{
    static const char *const names[EVCOLL_DATA_KINDS] = {"float", "int"};
    return names[data];
}

const char *evcoll_overlap_name(evcoll_overlap_t overlap)
{
    static const char *const names[EVCOLL_OVERLAPS] = {"none", "pause", "busy"};
    return names[overlap];
}

const char *evcoll_count_pattern_name(evcoll_count_pattern_t counts)
{
    static const char *const names[EVCOLL_COUNT_PATTERNS] = {"even", "skewed", "sparse"};
    return names[counts];
}

size_t evcoll_trial_element(const evcoll_trial_t *trial)
{
    return trial->bytes % sizeof(float) == 0 ? sizeof(float) : 1;
}

bool evcoll_trial_is_uneven(const evcoll_trial_t *trial)
{
    return trial->counts != EVCOLL_EVEN_COUNTS &&
           evcoll_lengths(trial->collective) != EVCOLL_EQUAL_LENGTHS;
}

size_t evcoll_trial_length(const evcoll_trial_t *trial, int place, int ranks)
{
    if (!evcoll_trial_is_uneven(trial)) {
        return trial->bytes;
    }
    if (trial->counts == EVCOLL_SPARSE_COUNTS) {
        return place == 1 || place == ranks - 1 ? trial->bytes : 0;
    }
    const size_t element = evcoll_trial_element(trial);
    const size_t given = trial->bytes / element / 2 * element;
    return trial->bytes - given + (place == ranks / 2 ? given * (size_t) ranks : 0);
}

evcoll_metric_t evcoll_usual_metric(const evcoll_trial_t *trial, int nodes)
{
    if (trial->transfer > 0) {
        return EVCOLL_TRANSFER;
    }
    if (trial->skew.pattern != EVCOLL_SKEW_NONE) {
        return EVCOLL_IN_CALL;
    }
    if (trial->noise || trial->kernels) {
        return EVCOLL_LOOP;
    }
    if (trial->overlap != EVCOLL_OVERLAP_NONE) {
        return EVCOLL_SPAN;
    }
    return nodes > 1 && trial->bytes >= EVCOLL_SPAN_FROM ? EVCOLL_SPAN : EVCOLL_LOOP;
}

int evcoll_trial_threads(const evcoll_trial_t *trial)
{
    return trial->threads > 1 ? trial->threads : 1;
}

int evcoll_trial_operations(const evcoll_trial_t *trial)
{
    return evcoll_trial_threads(trial) * (trial->in_flight > 1 ? trial->in_flight : 1);
}

evcoll_shape_t evcoll_trial_shape(const evcoll_trial_t *trial, int ranks, int nodes,
                                  int ranks_per_node)
{
    const bool reduces = evcoll_reduces(trial->collective);
    const bool rounds = trial->data == EVCOLL_FLOATS && trial->bytes % sizeof(float) == 0;
    size_t total = 0;
    for (int place = 0; evcoll_trial_is_uneven(trial) && place < ranks; place++) {
        total += evcoll_trial_length(trial, place, ranks);
    }
    return (evcoll_shape_t){
        .collective = trial->collective,
        .order = reduces && rounds ? EVCOLL_FIXED_ORDER : EVCOLL_ANY_ORDER,
        .bytes = total > 0 ? (total + (size_t) ranks - 1) / (size_t) ranks : trial->bytes,
        .ranks = ranks,
        .nodes = nodes,
        .ranks_per_node = ranks_per_node,
    };
}

bool evcoll_check_trial(const evcoll_trial_t *trial, int ranks, int nodes, evcoll_error_t *error)
{
    if (trial->root >= ranks) {
        return evcoll_fail(error, "the job has no rank %d to be the root; choose one from 0 to %d",
                           trial->root, ranks - 1);
    }
    return evcoll_check_skew(&trial->skew, ranks, nodes, error);
}

void evcoll_timing_put(json_t *timing, evcoll_metric_t metric, evcoll_estimate_t estimate)
{
    json_object_set_new(timing, evcoll_metric_name(metric),
                        json_pack("[fffI]", estimate.median, estimate.low, estimate.high,
                                  (json_int_t) estimate.samples));
}

evcoll_estimate_t evcoll_timing_get(const json_t *timing, evcoll_metric_t metric)
{
    evcoll_estimate_t estimate = {0};
    json_int_t samples = 0;
    json_unpack(json_object_get(timing, evcoll_metric_name(metric)), "[FFFI]", &estimate.median,
                &estimate.low, &estimate.high, &samples);
    estimate.samples = (size_t) samples;
    return estimate;
}

bool evcoll_means_shared(const char *choice)
{
    return choice != NULL && evcoll_same_word(choice, EVCOLL_SHARED_CHOICE);
}

bool evcoll_can_time(const char *choice, evcoll_collective_t collective, evcoll_error_t *error)
{
    if (!evcoll_means_shared(choice)) {
        return evcoll_parse_choice(choice, collective, &(evcoll_choice_t){0}, error);
    }
    return collective == EVCOLL_BCAST || collective == EVCOLL_ALLREDUCE ||
           collective == EVCOLL_ALLGATHER || collective == EVCOLL_ALLGATHERV ||
           evcoll_fail(error, "only bcast, allreduce, allgather and allgatherv have a shared form; "
                              "name one with --collective");
}
