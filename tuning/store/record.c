/* Converts the tuner's facts to and from JSON. */
#include "tuning/store/store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuning/model/array.h"
#include "tuning/tuned/tuned.h"

static const char *const purposes[EVCOLL_PURPOSES] = {"task", "check", "training", "confirmation"};
static const char *const outcomes[EVCOLL_OUTCOMES] = {"untimed", "timed", "wrong", "hung",
                                                      "crashed"};
static const char *const targets[] = {"evcoll", "tuned"};

json_t *evcoll_load_record(const char *text, size_t flags)
{
    const char mark[] = "\xef\xbb\xbf";
    return json_loads(strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text, flags,
                      NULL);
}

static bool unpack(json_t *json, evcoll_error_t *error, const char *format, ...)
{
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    const int status = json_vunpack_ex(json, &problem, 0, format, arguments);
    va_end(arguments);
    return status == 0 || evcoll_fail(error, "%s", problem.text);
}

json_t *evcoll_conditions_json(const evcoll_conditions_t *conditions)
{
    const evcoll_site_t *site = &conditions->site;
    const evcoll_label_t skew = evcoll_skew_label(&conditions->skew);
    json_t *ranks = json_array();
    for (int node = 0; node < site->nodes; node++) {
        json_array_append_new(ranks, json_integer(site->ranks[node]));
    }
    return json_pack(
        "{ss ss sb ss* so so so so sb sb ss* so}", "date", conditions->date.text, "target",
        targets[conditions->target], "commutative", conditions->commutative, "skew",
        conditions->skew.pattern == EVCOLL_SKEW_NONE ? NULL : skew.text, "machine",
        evcoll_json_text(site->kind.text), "host", evcoll_json_text(site->host.text), "processor",
        evcoll_json_text(site->processor.text), "open_mpi", evcoll_json_text(site->open_mpi.text),
        "simulated", site->simulated, "roaming", site->roaming, "network",
        site->network_known ? evcoll_network_names[site->network] : NULL, "node_ranks", ranks);
}

bool evcoll_same_conditions(const evcoll_conditions_t *then, const evcoll_conditions_t *now)
{
    evcoll_conditions_t alike = *now;
    alike.date = then->date;
    alike.site.host = then->site.host;
    alike.site.roaming = then->site.roaming; /* which the first release did not record */
    alike.site.network_known &= then->site.network_known;
    json_t *first = evcoll_conditions_json(then), *second = evcoll_conditions_json(&alike);
    const bool same = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return same;
}

bool evcoll_read_site(json_t *json, evcoll_site_t *site, evcoll_error_t *error)
{
    const json_int_t most_ranks = 1 << 16;
    const json_t *ranks = json_object_get(json, "node_ranks");
    *site = (evcoll_site_t){.kind = evcoll_label("%s", evcoll_text_at(json, "machine")),
                            .host = evcoll_label("%s", evcoll_text_at(json, "host")),
                            .processor = evcoll_label("%s", evcoll_text_at(json, "processor")),
                            .open_mpi = evcoll_label("%s", evcoll_text_at(json, "open_mpi")),
                            .simulated = evcoll_flag_at(json, "simulated"),
                            .roaming = evcoll_flag_at(json, "roaming")};
    const char *network = evcoll_text_at(json, "network");
    site->network_known = *network != '\0';
    site->network = json_array_size(ranks) == 1 ? EVCOLL_FAST_NETWORK : EVCOLL_SLOW_NETWORK;
    if (site->network_known && !evcoll_parse_word(network, "network", evcoll_network_names,
                                                  EVCOLL_NETWORKS, &site->network, error)) {
        return false;
    }
    if (json_array_size(ranks) == 0 || json_array_size(ranks) > EVCOLL_MOST_TUNED_NODES) {
        return evcoll_fail(error, "the tuner takes 1 to %d nodes", EVCOLL_MOST_TUNED_NODES);
    }
    for (; (size_t) site->nodes < json_array_size(ranks); site->nodes++) {
        const json_int_t count = json_integer_value(json_array_get(ranks, (size_t) site->nodes));
        if (count < 1 || count > most_ranks) {
            return evcoll_fail(error, "node %d has no valid number of ranks", site->nodes);
        }
        site->ranks[site->nodes] = (int) count;
    }
    return true;
}

bool evcoll_read_conditions(json_t *json, evcoll_conditions_t *conditions, evcoll_error_t *error)
{
    const char *skew = evcoll_text_at(json, "skew");
    unsigned target = 0;
    const bool known =
        evcoll_parse_word(evcoll_text_at(json, "target"), "target", targets, 2, &target, error);
    *conditions = (evcoll_conditions_t){.target = (evcoll_target_t) target,
                                        .commutative = evcoll_flag_at(json, "commutative"),
                                        .date = evcoll_label("%s", evcoll_text_at(json, "date"))};
    return known && (*skew == '\0' || evcoll_parse_skew(skew, &conditions->skew, error)) &&
           evcoll_read_site(json, &conditions->site, error);
}

static bool read_curve(const json_t *link, const char *key, double *times, evcoll_error_t *error)
{
    for (size_t i = 0; i < EVCOLL_PROBE_SIZES && link != NULL; i++) {
        times[i] = json_number_value(json_array_get(json_object_get(link, key), i));
        if (times[i] <= 0) {
            return evcoll_fail(error, "\"%s\" needs %d positive times", key, EVCOLL_PROBE_SIZES);
        }
    }
    return true;
}

static bool read_probe(json_t *json, evcoll_probe_t *probe, evcoll_error_t *error)
{
    *probe = (evcoll_probe_t){0};
    bool ok =
        unpack(json, error, "{sF sF sF}", "wire_per_byte", &probe->wire_per_byte, "copy_per_byte",
               &probe->copy_per_byte, "reduce_per_byte", &probe->reduce_per_byte);
    for (evcoll_link_t link = 0; ok && link < EVCOLL_LINKS; link++) {
        const json_t *from = json_object_get(json, evcoll_link_name(link));
        evcoll_curves_t *to = &probe->links[link];
        ok = read_curve(from, "latency", to->latency, error) &&
             read_curve(from, "gap", to->gap, error);
        to->overheads =
            json_number_value(json_array_get(json_object_get(from, "send_overhead"), 0)) +
            json_number_value(json_array_get(json_object_get(from, "receive_overhead"), 0));
    }
    /* The wire is at least as fast as one sender has shown it to be. */
    const int last = EVCOLL_PROBE_SIZES - 1;
    const double gap = probe->links[EVCOLL_LINK_NETWORK].gap[last];
    probe->wire_per_byte = fmin(probe->wire_per_byte, gap / (double) evcoll_probe_size(last));
    return ok && (probe->links[EVCOLL_LINK_LOCAL].gap[0] > 0 || gap > 0 ||
                  evcoll_fail(error, "the probe has neither a \"local\" nor a \"network\" link"));
}

json_t *evcoll_round_json(const evcoll_round_t *round)
{
    const evcoll_shape_t *shape = &round->shape;
    json_t *turns = json_array();
    for (const evcoll_turn_t *turn = round->turns; turn < round->turns + round->count; turn++) {
        json_array_append_new(turns,
                              json_pack("[ssff]", evcoll_choice_label(&turn->choice).text,
                                        outcomes[turn->outcome], turn->seconds, turn->spent));
    }
    json_t *json =
        json_pack("{ss ss ss sI si si si sf sf so}", "purpose", purposes[round->purpose],
                  "collective", evcoll_collective_name(shape->collective), "order",
                  evcoll_order_names[shape->order], "bytes", (json_int_t) shape->bytes, "ranks",
                  shape->ranks, "nodes", shape->nodes, "ranks_per_node", shape->ranks_per_node,
                  "weight", round->weight, "elapsed", round->elapsed, "turns", turns);
    if (round->purpose == EVCOLL_FOR_CONFIRMATION) {
        json_object_update_new(json, json_pack("{ss sI}", "mode", evcoll_mode_names[round->mode],
                                               "sitting", (json_int_t) round->sitting));
    }
    return json;
}

bool evcoll_read_series(json_t *json, evcoll_shape_t *shape, evcoll_error_t *error)
{
    const char *collective = "", *order = "";
    if (!unpack(json, error, "{ss ss si si si}", "collective", &collective, "order", &order,
                "ranks", &shape->ranks, "nodes", &shape->nodes, "ranks_per_node",
                &shape->ranks_per_node) ||
        !evcoll_parse_collective(collective, &shape->collective, error) ||
        !evcoll_parse_word(order, "order", evcoll_order_names, EVCOLL_ORDERS, &shape->order,
                           error)) {
        return false;
    }
    return (shape->nodes >= 1 && shape->ranks_per_node >= 1 && shape->ranks >= shape->nodes &&
            shape->ranks >= shape->ranks_per_node) ||
           evcoll_fail(error, "its ranks, nodes and ranks per node do not fit together");
}

static bool read_turn(json_t *json, evcoll_round_t *round, evcoll_error_t *error)
{
    const char *choice = "", *outcome = "";
    evcoll_turn_t turn = {0};
    unsigned index = 0;
    if (!unpack(json, error, "[ssFF]", &choice, &outcome, &turn.seconds, &turn.spent) ||
        !evcoll_parse_word(outcome, "outcome", outcomes, EVCOLL_OUTCOMES, &index, error)) {
        return false;
    }
    turn.outcome = (evcoll_outcome_t) index;
    if (evcoll_parse_any_choice(choice, round->shape.collective, &turn.choice, error)) {
        EVCOLL_APPEND(round->turns, round->count, turn);
    }
    return turn.outcome != EVCOLL_TIMED || turn.seconds > 0 ||
           evcoll_fail(error, "the time of %s is not positive", choice);
}

bool evcoll_read_record(json_t *json, evcoll_measurements_t *measured, evcoll_error_t *error)
{
    if (json_object_get(json, "probe") != NULL) {
        measured->probed = read_probe(json_object_get(json, "probe"), &measured->probe, error);
        return measured->probed;
    }
    const char *purpose = "", *mode = evcoll_mode_names[EVCOLL_BLOCKING];
    json_int_t bytes = 0, sitting = 0;
    json_t *turns = NULL;
    unsigned index = 0;
    evcoll_round_t round = {0};
    bool ok =
        (json != NULL || evcoll_fail(error, "it is not JSON")) &&
        unpack(json, error, "{ss sI sF so s?F s?s s?I}", "purpose", &purpose, "bytes", &bytes,
               "weight", &round.weight, "turns", &turns, "elapsed", &round.elapsed, "mode", &mode,
               "sitting", &sitting) &&
        evcoll_parse_word(mode, "mode", evcoll_mode_names, EVCOLL_MODES, &round.mode, error) &&
        evcoll_parse_word(purpose, "purpose", purposes, EVCOLL_PURPOSES, &index, error) &&
        evcoll_read_series(json, &round.shape, error) &&
        ((bytes >= 0 && bytes <= EVCOLL_MOST_TUNED_BYTES && round.weight > 0) ||
         evcoll_fail(error, "its size or weight is out of range"));
    round.purpose = (evcoll_purpose_t) index;
    round.shape.bytes = (size_t) bytes;
    round.sitting = (size_t) sitting;
    for (size_t i = 0; ok && i < json_array_size(turns); i++) {
        ok = read_turn(json_array_get(turns, i), &round, error);
    }
    if (ok) {
        evcoll_measurements_add(measured, &round);
    }
    free(round.turns);
    return ok;
}
