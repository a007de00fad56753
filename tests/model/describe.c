/* Prints a job and its conditions, for whoever has to debug them. */
#include "tests/model/scenario.h"

static void describe_ranks(FILE *out, const model_job_t *job)
{
    evcoll_layout_t layout;
    if (!evcoll_layout_init(&layout, job->hosts, job->ranks)) {
        return;
    }
    fprintf(out, "  %d ranks:", job->ranks);
    for (int node = 0; node < layout.nodes; node++) {
        for (int at = layout.first[node]; at < layout.first[node + 1]; at++) {
            fprintf(out, "%s%d", at == layout.first[node] ? " {" : ",", layout.by_node[at]);
        }
        fputc('}', out);
    }
    evcoll_layout_destroy(&layout);
    if (job->topology != NULL) {
        fprintf(out, "\n  places in \"%s\":", job->topology);
        for (const evcoll_place_t *place = job->places; place < job->places + job->ranks; place++) {
            fprintf(out, " %d/%d/%d", place->level[0], place->level[1], place->level[2]);
        }
    }
    fputc('\n', out);
}

static void describe_call(FILE *out, int index, const model_call_t *call)
{
    fprintf(out, "  call %d: %s %s %s, %zu bytes, root %d", index, evcoll_mode_names[call->mode],
            evcoll_collective_name(model_collective(call)), evcoll_choice_label(&call->choice).text,
            call->bytes, call->root);
    if (model_reduces(call)) {
        fprintf(out, ", elements of %zu, %s order", call->element, evcoll_order_names[call->order]);
    }
    if (model_is_uneven(call)) {
        static const char *const counts[] = {"even", "ragged", "skewed", "sparse"};
        static const char *const displacements[] = {"dense", "shuffled", "mixed"};
        fprintf(out, ", %s counts, %s blocks", counts[call->counts],
                displacements[call->displacements]);
    }
    if (call->spare != 0) {
        fprintf(out, ", %zu bytes to spare", call->spare);
    }
    fputs(call->in_place ? ", in place" : "", out);
    if (call->context != 0) {
        fprintf(out, ", request %d", call->context);
    }
    fputc('\n', out);
}

static void describe_conditions(FILE *out, const model_job_t *job,
                                const model_conditions_t *conditions)
{
    static const char *const how_often[] = {"never", "sometimes", "always"};
    const evcoll_geometry_t *geometry = &conditions->geometry;
    if (conditions->sharing == MODEL_NO_MEMORY) {
        fprintf(out, "  no shared memory\n");
    } else {
        fprintf(out, "  shared memory: %zu slots, %zu blocks of %zu bytes, single copy %s\n",
                geometry->slots, geometry->blocks, geometry->block_bytes,
                conditions->single_copy ? "on" : "off");
    }
    if (conditions->sharing >= MODEL_SET_UP) {
        fprintf(out, "  set up %s; rank %d, if any, has one queue, and rank %d no single copy\n",
                conditions->sharing == MODEL_SET_UP ? "at once" : "when it pays",
                conditions->cramped, conditions->refused);
    }
    fprintf(out, "  viewed: %s; staging: %zu bytes; calls for a routine: %d\n",
            how_often[conditions->viewing], job->staging_bytes, conditions->calls_for_routine);
    fprintf(out, "  buffered: %s; inline: %s; resting: %s; preempted: 1 in %d\n",
            how_often[conditions->buffering], how_often[conditions->inlining],
            how_often[conditions->resting], conditions->preemption);
    bool any = false;
    for (int rank = 0; rank < job->ranks; rank++) {
        if (conditions->held[rank]) {
            fprintf(out, "%s %d", any ? "" : "  held back: rank", rank);
            any = true;
        }
    }
    if (any) {
        fprintf(out, ", before call %d\n", conditions->held_call);
    }
    if (conditions->failing_step != 0) {
        fprintf(out, "  step %d fails\n", conditions->failing_step);
    }
    if (conditions->failing_allocation != 0) {
        fprintf(out, "  allocation %d fails\n", conditions->failing_allocation);
    }
}

void model_describe(FILE *out, const model_job_t *job, const model_conditions_t *conditions)
{
    describe_ranks(out, job);
    bool described[MODEL_MOST_CONTEXTS] = {false};
    for (int index = 0; index < job->calls; index++) {
        const int request = job->call[index].context;
        if (described[request]) {
            fprintf(out, "  call %d: request %d again\n", index, request);
        } else {
            describe_call(out, index, &job->call[index]);
        }
        described[request] = request != 0;
    }
    describe_conditions(out, job, conditions);
}
