/* Spells the helper program's lines. Both ends come from one build, so fields go by position. */
#include "bench/simulator/protocol.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

/* A path may be any bytes, and a message may quote one or be cut inside a character, but JSON's
 * strings must be UTF-8. So text travels as a list of bytes. */
static json_t *encode_text(const char *text)
{
    json_t *bytes = json_array();
    for (; text != NULL && *text != '\0'; text++) {
        json_array_append_new(bytes, json_integer(*text));
    }
    return bytes;
}

static void decode_text(const json_t *bytes, char *text, size_t room)
{
    size_t length = 0;
    for (; length < json_array_size(bytes) && length + 1 < room; length++) {
        text[length] = (char) json_integer_value(json_array_get(bytes, length));
    }
    text[length] = '\0';
}

static char *into_line(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    char *line = NULL;
    if (text == NULL || asprintf(&line, "%s\n", text) < 0) {
        line = NULL;
    }
    free(text);
    json_decref(value);
    return line;
}

char *evcoll_encode_simulation(const evcoll_simulation_t *simulation)
{
    const evcoll_simulated_t *machine = &simulation->machine;
    const evcoll_simulated_case_t *simulated = &simulation->simulated;
    const evcoll_shape_t *shape = &simulated->shape;
    json_t *delays = json_array();
    for (int rank = 0; simulated->delays != NULL && rank < shape->ranks; rank++) {
        json_array_append_new(delays, json_real(simulated->delays[rank]));
    }
    return into_line(
        json_pack("[s [iioffffff] [iiIiii] s o i]", PACKAGE_VERSION, machine->nodes,
                  machine->ranks_per_node, encode_text(machine->platform), machine->rate,
                  machine->latency, machine->overhead, machine->shared_latency, machine->copy_rate,
                  machine->reduce_rate, (int) shape->collective, (int) shape->order,
                  (json_int_t) shape->bytes, shape->ranks, shape->nodes, shape->ranks_per_node,
                  evcoll_choice_label(&simulated->choice).text, delays, simulation->messages));
}

static bool decode_lists(const json_t *platform, const json_t *delays,
                         evcoll_simulation_t *simulation)
{
    if (json_array_size(platform) > 0) {
        char *path = malloc(json_array_size(platform) + 1);
        if (path == NULL) {
            return false;
        }
        decode_text(platform, path, json_array_size(platform) + 1);
        simulation->machine.platform = path;
    }
    const size_t ranks = (size_t) simulation->simulated.shape.ranks;
    double *seconds = calloc(ranks, sizeof *seconds);
    for (size_t rank = 0; seconds != NULL && rank < ranks; rank++) {
        seconds[rank] = json_real_value(json_array_get(delays, rank));
    }
    simulation->simulated.delays = seconds;
    return seconds != NULL;
}

bool evcoll_decode_simulation(const char *line, evcoll_simulation_t *simulation,
                              evcoll_error_t *error)
{
    *simulation = (evcoll_simulation_t){0};
    evcoll_simulated_t *machine = &simulation->machine;
    evcoll_shape_t *shape = &simulation->simulated.shape;
    const char *version;
    const char *choice;
    json_t *platform;
    json_t *delays;
    int collective;
    int order;
    json_int_t bytes;
    json_t *request = json_loads(line, 0, NULL);
    bool valid = json_unpack(request, "[s [iioffffff] [iiIiii] s o i]", &version, &machine->nodes,
                             &machine->ranks_per_node, &platform, &machine->rate, &machine->latency,
                             &machine->overhead, &machine->shared_latency, &machine->copy_rate,
                             &machine->reduce_rate, &collective, &order, &bytes, &shape->ranks,
                             &shape->nodes, &shape->ranks_per_node, &choice, &delays,
                             &simulation->messages) == 0 &&
                 strcmp(version, PACKAGE_VERSION) == 0;
    if (!valid) {
        evcoll_fail(error, "the simulator is from another version of evcoll; install both again");
    } else {
        shape->collective = (evcoll_collective_t) collective;
        shape->order = (evcoll_order_t) order;
        shape->bytes = (size_t) bytes;
        valid =
            evcoll_parse_choice(choice, shape->collective, &simulation->simulated.choice, error) &&
            (decode_lists(platform, delays, simulation) || evcoll_fail(error, "out of memory"));
    }
    json_decref(request);
    return valid;
}

char *evcoll_encode_simulated_time(const evcoll_simulated_time_t *time)
{
    return into_line(json_pack("[fffffo]", time->span, time->in_call, time->after_last, time->floor,
                               time->cost, encode_text(time->refusal.text)));
}

char *evcoll_encode_simulation_failure(const evcoll_error_t *error)
{
    return into_line(json_pack("{so}", "failure", encode_text(error->text)));
}

bool evcoll_decode_simulated_time(const char *line, evcoll_simulated_time_t *time,
                                  evcoll_error_t *error)
{
    json_t *reply = json_loads(line, 0, NULL);
    json_t *text;
    const bool timed = json_unpack(reply, "[fffffo]", &time->span, &time->in_call,
                                   &time->after_last, &time->floor, &time->cost, &text) == 0;
    if (timed) {
        decode_text(text, time->refusal.text, sizeof time->refusal.text);
    } else if (json_unpack(reply, "{so}", "failure", &text) == 0) {
        decode_text(text, error->text, sizeof error->text);
    } else {
        evcoll_fail(error, "the simulator answered with \"%.200s\"", line);
    }
    json_decref(reply);
    return timed;
}
