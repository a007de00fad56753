/* Makes and caches decisions, and brings info keys into force. */
#include "core/runtime/decisions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/decision/hash.h"
#include "core/decision/ladder.h"
#include "core/runtime/learnt.h"
#include "core/runtime/report/notice.h"
#include "core/runtime/settings.h"

/* Holds up the stream until the ranks have compared their keys. */
typedef struct {
    evcoll_task_t task;
    evcoll_key_ballot_t ballot;
    evcoll_communicator_t *communicator;
    evcoll_keys_t *keys;
    evcoll_error_t error; /* about the first key that was bad */
} proposal_t;

static void drop_keys(const evcoll_communicator_t *self, evcoll_keys_t *keys)
{
    if (keys != self->agreed && keys != self->settled) {
        evcoll_keys_free(keys);
    }
}

static bool await_verdict(evcoll_task_t *task)
{
    proposal_t *proposal = (proposal_t *) task;
    evcoll_communicator_t *self = proposal->communicator;
    const evcoll_vote_t *verdict = &proposal->ballot.vote;
    evcoll_agreement_advance();
    if (!atomic_load_explicit(&proposal->ballot.closed, memory_order_acquire)) {
        return false;
    }
    /* A rank that was absent knows of no change, so then the earlier keys stay. */
    if (proposal->ballot.status != EVCOLL_OK) {
        self->stream->status = proposal->ballot.status;
    } else if (!verdict->absent) {
        if (verdict->rank_in_error == (uint32_t) self->voter.rank) {
            evcoll_notice("a communicator's info keys are ignored: %s", proposal->error.text);
        }
        evcoll_keys_t *earlier = self->agreed;
        const bool good = !verdict->differ && verdict->rank_in_error == UINT32_MAX;
        self->agreed = good ? proposal->keys : NULL;
        drop_keys(self, earlier);
        evcoll_hierarchy_hasten(self->stream->context);
    }
    if (self->proposed == proposal->keys) {
        self->proposed = NULL;
    }
    drop_keys(self, proposal->keys);
    free(proposal);
    return true;
}

evcoll_label_t evcoll_info_key_name(int key)
{
    return key == EVCOLL_TABLE_KEY ? evcoll_label("evcoll_table")
                                   : evcoll_algorithm_key((evcoll_collective_t) key);
}

void evcoll_check_info_key(const char *name)
{
    evcoll_label_t labels[EVCOLL_INFO_KEYS];
    const char *names[EVCOLL_INFO_KEYS];
    const char *meant = NULL;
    for (int key = 0; key < EVCOLL_INFO_KEYS; key++) {
        labels[key] = evcoll_info_key_name(key);
        names[key] = labels[key].text;
        if (strcmp(name, names[key]) == 0) {
            return;
        }
        /* A key that had to be shortened is far from the one that the others suggest. */
        if (strcmp(name, evcoll_label("%s_algorithm", names[key]).text) == 0) {
            meant = names[key];
        }
    }
    meant = meant != NULL ? meant : evcoll_closest_word(name, names, EVCOLL_INFO_KEYS);
    evcoll_notice("the info key %s is ignored, as there is no such key%s",
                  evcoll_label("%s", name).text,
                  meant != NULL ? evcoll_label("; did you mean %s?", meant).text : "");
}

static bool read_key(evcoll_keys_t *keys, int key, const char *value, evcoll_error_t *error)
{
    if (value == NULL || evcoll_same_word(value, key == EVCOLL_TABLE_KEY ? "none" : "auto")) {
        return true;
    }
    if (key == EVCOLL_TABLE_KEY) {
        keys->table = evcoll_table_read(value, error);
        return keys->table != NULL;
    }
    evcoll_rule_t rule = evcoll_open_rule((evcoll_collective_t) key);
    return evcoll_parse_choice(value, rule.collective, &rule.choice, error) &&
           evcoll_table_append(keys->forced, &rule, error);
}

int evcoll_propose_keys(evcoll_communicator_t *self,
                        const char *(*get)(void *comm, int key, evcoll_error_t *room))
{
    evcoll_error_t room;
    proposal_t *proposal = malloc(sizeof *proposal);
    evcoll_keys_t *keys = calloc(1, sizeof *keys);
    if (proposal == NULL || keys == NULL ||
        (keys->forced = evcoll_table_create("info", &room)) == NULL) {
        free(proposal);
        free(keys);
        return EVCOLL_NO_MEMORY;
    }
    *proposal = (proposal_t){.task.run = await_verdict, .communicator = self, .keys = keys};
    bool good = true;
    for (int key = 0; good && key < EVCOLL_INFO_KEYS; key++) {
        good = read_key(keys, key, get(self->voter.comm, key, &room), &proposal->error) ||
               evcoll_fail_before(&proposal->error, "%s: ", evcoll_info_key_name(key).text);
    }
    const evcoll_vote_t vote = {.fingerprint =
                                    evcoll_hash_number(evcoll_table_fingerprint(keys->forced),
                                                       evcoll_table_fingerprint(keys->table)),
                                .rank_in_error = good ? UINT32_MAX : (uint32_t) self->voter.rank};
    evcoll_ballot_open(&proposal->ballot, &self->voter, vote);
    evcoll_communicator_forget_decisions(self);
    self->unsettled = true;
    self->provisional = true;
    evcoll_stream_hold(self->stream);
    self->proposed = keys;
    evcoll_stream_submit(self->stream, &proposal->task);
    evcoll_stream_release(self->stream);
    return EVCOLL_OK;
}

/* Catches up with the ballots. Only a nonblocking call cannot wait for them. */
static int follow_ballots(evcoll_communicator_t *self, evcoll_mode_t mode)
{
    evcoll_stream_hold(self->stream);
    int status = self->stream->status;
    if (mode != EVCOLL_NONBLOCKING) {
        status = evcoll_stream_drain(self->stream);
        evcoll_keys_t *earlier = self->settled;
        self->settled = self->agreed;
        self->unsettled = false;
        drop_keys(self, earlier);
    }
    if (!self->unsettled || (self->provisional && self->proposed == NULL)) {
        self->provisional = false;
        evcoll_communicator_forget_decisions(self);
    }
    evcoll_stream_release(self->stream);
    return status;
}

static evcoll_shape_t shape_of(const evcoll_communicator_t *self, evcoll_collective_t collective,
                               evcoll_order_t order, size_t bytes)
{
    const bool relaxed = order == EVCOLL_FIXED_ORDER && !self->job->reproducible;
    return (evcoll_shape_t){.collective = collective,
                            .order = relaxed ? EVCOLL_ANY_ORDER : order,
                            .bytes = bytes,
                            .ranks = self->voter.ranks,
                            .nodes = self->layout.nodes,
                            .ranks_per_node = self->layout.most_per_node};
}

static evcoll_policy_t policy_of(const evcoll_communicator_t *self, evcoll_call_kind_t kind)
{
    evcoll_policy_t policy = self->job->policy;
    policy.components = self->components;
    policy.stock_is_wrong = kind.stock_is_wrong;
    return policy;
}

/* The call's subject, and the decision that its lesson starts from. The subject's sizes are those
 * for which all three decisions hold, within a factor of two. Short bcasts are parted only where
 * their ranks could not differ anyway, and go by the decisions for the least of them. */
static evcoll_decision_t find_subject(const evcoll_communicator_t *self,
                                      const evcoll_shape_t *shape, evcoll_call_kind_t kind,
                                      evcoll_subject_t *subject)
{
    const evcoll_policy_t policy = policy_of(self, kind);
    evcoll_policy_t with_learnt = policy;
    evcoll_policy_t without_table = policy;
    with_learnt.tables[EVCOLL_FROM_LEARNT] = evcoll_learnt_table();
    without_table.tables[EVCOLL_FROM_TABLE] = NULL;

    const bool short_bcast =
        evcoll_descriptors[shape->collective]->one_buffer && shape->bytes < EVCOLL_SHORT_BCAST;
    evcoll_interval_t sizes = evcoll_size_range(shape->bytes);
    evcoll_shape_t sample = *shape;
    if (short_bcast) {
        sizes = evcoll_overlap(evcoll_short_bcasts_alike(&policy, shape, kind.mode),
                               evcoll_short_bcasts_alike(&with_learnt, shape, kind.mode));
        sample.bytes = sizes.least;
    }
    const evcoll_decision_t given = evcoll_decide(&policy, &sample, kind.mode);
    const evcoll_decision_t learnt = evcoll_decide(&with_learnt, &sample, kind.mode);
    const evcoll_decision_t builtin = evcoll_decide(&without_table, &sample, kind.mode);
    if (!short_bcast) {
        sizes = evcoll_overlap(evcoll_overlap(sizes, given.bytes),
                               evcoll_overlap(learnt.bytes, builtin.bytes));
    }
    *subject = (evcoll_subject_t){.shape = *shape,
                                  .sizes = sizes,
                                  .mode = kind.mode,
                                  .network = self->job->survey.network,
                                  .components = self->components,
                                  .stock_is_wrong = kind.stock_is_wrong || policy.gpus.hidden,
                                  .keeps_bits =
                                      shape->order != EVCOLL_ANY_ORDER && self->job->reproducible,
                                  .symmetric = kind.symmetric,
                                  .given = given.choice,
                                  .builtin = builtin.choice};
    subject->shape.bytes = sizes.most;
    /* Whatever the file says, learning changes no bit of a result. */
    evcoll_decision_t first = evcoll_keeps_bits(subject, &learnt.choice) ? learnt : given;
    subject->first = first.choice;
    first.bytes = sizes;
    return first;
}

static bool has_table(const evcoll_keys_t *keys)
{
    return keys != NULL && keys->table != NULL;
}

static evcoll_decision_t look_up(const evcoll_communicator_t *self, const evcoll_keys_t *keys,
                                 const evcoll_shape_t *shape, evcoll_call_kind_t kind)
{
    evcoll_policy_t policy = policy_of(self, kind);
    if (keys != NULL) {
        policy.tables[EVCOLL_FROM_INFO] = keys->forced;
    }
    if (has_table(keys)) {
        policy.tables[EVCOLL_FROM_TABLE] = keys->table;
    }
    const evcoll_decision_t decision = evcoll_decide(&policy, shape, kind.mode);
    if (self->learner == NULL || has_table(keys) || decision.source <= EVCOLL_FROM_FORCED) {
        return decision;
    }
    evcoll_decision_t first = find_subject(self, shape, kind, &(evcoll_subject_t){0});
    first.bytes = evcoll_overlap(first.bytes, decision.bytes);
    return first;
}

/* Ranks hear a verdict at different times, and a call cannot go to the fallback later, when that
 * may have had other calls. So only settled keys say whether a call goes there. */
static evcoll_decision_t decide(const evcoll_communicator_t *self, const evcoll_keys_t *keys,
                                const evcoll_shape_t *shape, evcoll_call_kind_t kind)
{
    const evcoll_decision_t settled = look_up(self, self->settled, shape, kind);
    if (keys == self->settled || settled.choice.algorithm == NULL) {
        return settled;
    }
    const evcoll_decision_t keyed = look_up(self, keys, shape, kind);
    evcoll_decision_t decision = keyed.choice.algorithm != NULL ? keyed : settled;
    decision.bytes = evcoll_overlap(settled.bytes, keyed.bytes);
    return decision;
}

/* With the stream held. Whoever names an algorithm, or gives a communicator a table, gets just
 * that. A persistent request has its graph for good, and stock's requests cannot be timed. Sets
 * `lesson` only if there is one. False without memory. */
static bool find_lesson(const evcoll_communicator_t *self, const evcoll_decision_t *decision,
                        const evcoll_shape_t *shape, evcoll_call_kind_t kind,
                        evcoll_lesson_t **lesson)
{
    if (self->learner == NULL || decision->source <= EVCOLL_FROM_FORCED ||
        has_table(self->agreed) || has_table(self->settled) || kind.mode == EVCOLL_PERSISTENT ||
        (kind.mode == EVCOLL_NONBLOCKING && decision->choice.algorithm == NULL)) {
        return true;
    }
    evcoll_subject_t subject;
    (void) find_subject(self, shape, kind, &subject);
    *lesson = evcoll_learner_lesson(self->learner, &subject, shape->bytes);
    return *lesson != NULL;
}

bool evcoll_final_choice(const evcoll_communicator_t *self, const evcoll_call_t *call,
                         evcoll_call_kind_t kind, evcoll_choice_t *choice, evcoll_lesson_t **lesson)
{
    const evcoll_shape_t shape = shape_of(self, call->collective, kind.order, call->bytes);
    const evcoll_decision_t decision = decide(self, self->agreed, &shape, kind);
    *choice = decision.choice;
    return find_lesson(self, &decision, &shape, kind, lesson);
}

static void explain(const evcoll_decision_t *decision, evcoll_row_key_t *key)
{
    if (decision->objection != NULL) {
        snprintf(key->reason, sizeof key->reason, "%.60s gave way: %s",
                 evcoll_algorithm_label(decision->passed_over).text, decision->objection);
    } else if (decision->source == EVCOLL_SOURCES && decision->polls_devices) {
        snprintf(key->reason, sizeof key->reason, "the buffers may be on GPUs");
    } else if (decision->choice.algorithm == NULL) {
        snprintf(key->reason, sizeof key->reason, "%s",
                 decision->source == EVCOLL_SOURCES ? "no rule matches" : "stock was chosen");
    }
}

static void log_decision(const evcoll_decision_t *decision, const evcoll_row_key_t *key)
{
    char source[64] = "";
    if (decision->source > EVCOLL_FROM_FORCED && decision->source < EVCOLL_SOURCES) {
        snprintf(source, sizeof source, " rule %zu", decision->rule + 1);
    }
    const evcoll_label_t sizes =
        evcoll_label(", bytes %s", evcoll_interval_label(decision->bytes, true).text);
    evcoll_notice("%s %s%s, order %s, %d ranks on %d node%s: %s (source: %s%s%s%s)",
                  evcoll_mode_names[key->mode], evcoll_collective_name(key->collective),
                  evcoll_has_size(key->collective) ? sizes.text : "",
                  evcoll_order_names[key->order], key->ranks, key->nodes,
                  key->nodes == 1 ? "" : "s", key->choice.text, evcoll_source_names[key->source],
                  source, key->reason[0] != '\0' ? "; " : "", key->reason);
}

/* Tells the report, and unless the decision follows a lesson the log. False without memory. */
static bool record(evcoll_communicator_t *self, evcoll_cached_decision_t *cached,
                   evcoll_decision_t *decision, const evcoll_shape_t *shape)
{
    evcoll_row_key_t key;
    evcoll_row_key_init(&key, shape, cached->kind.mode, &decision->choice, self->disabled_reason);
    key.source = decision->source;
    if (self->disabled_reason == NULL) {
        explain(decision, &key);
    }
    if (evcoll_settings.verbose && self->voter.rank == 0 && cached->lesson == NULL) {
        log_decision(decision, &key);
    }
    if (!self->job->report) {
        return true;
    }
    if (decision->choice.algorithm == NULL && evcoll_library.component_below != NULL) {
        evcoll_row_key_set_component(
            &key, evcoll_library.component_below(self->voter.comm, shape->collective, key.mode));
    }
    decision->bytes = evcoll_overlap(decision->bytes, evcoll_size_range(shape->bytes));
    cached->tally = evcoll_tally_for(&self->tallies, &key, self->identity);
    return cached->tally != NULL;
}

/* Gives a blocking call's decision the choice that its lesson is at. False without memory. */
static bool follow_lesson(evcoll_communicator_t *self, evcoll_cached_decision_t *cached)
{
    const evcoll_subject_t *subject = &cached->lesson->subject;
    if (evcoll_same_choice(&cached->choice, &cached->lesson->choice)) {
        return true;
    }
    cached->choice = cached->lesson->choice;
    evcoll_decision_t decision = {.choice = cached->choice,
                                  .source = evcoll_same_choice(&cached->choice, &subject->first)
                                                ? cached->source
                                                : EVCOLL_FROM_LEARNT};
    evcoll_shape_t shape = subject->shape;
    shape.bytes = cached->least;
    return !self->job->report || record(self, cached, &decision, &shape);
}

static void allow_wildcards(evcoll_communicator_t *self)
{
    if (!self->wildcards) {
        self->wildcards = true;
        evcoll_library.allow_wildcards(self->voter.comm);
    }
}

int evcoll_begin_attempt(evcoll_communicator_t *self, const evcoll_cached_decision_t *decision,
                         evcoll_attempt_t *attempt)
{
    evcoll_lesson_t *lesson = attempt->lesson = decision->lesson;
    int status = evcoll_learner_enter(self->learner, attempt);
    for (evcoll_cached_decision_t *each = self->decisions[lesson->subject.shape.collective];
         status == EVCOLL_OK && each != NULL; each = each->next) {
        status = each->lesson != lesson || follow_lesson(self, each) ? status : EVCOLL_NO_MEMORY;
    }
    if (lesson->choice.algorithm != NULL && lesson->choice.algorithm->tolerant) {
        allow_wildcards(self);
    }
    return status == EVCOLL_OK ? status : evcoll_communicator_fail(self, status);
}

int evcoll_end_attempt(evcoll_communicator_t *self, const evcoll_attempt_t *attempt, bool failed)
{
    const int status = evcoll_learner_leave(self->learner, attempt, failed);
    return status == EVCOLL_OK ? status : evcoll_communicator_fail(self, status);
}

/* Apart, so that finding a decision does not pay for its registers. */
__attribute__((noinline)) static evcoll_cached_decision_t *
make_decision(evcoll_communicator_t *self, evcoll_collective_t collective, evcoll_call_kind_t kind,
              size_t bytes)
{
    evcoll_cached_decision_t *cached = malloc(sizeof *cached);
    if (cached == NULL) {
        return NULL;
    }
    const evcoll_shape_t shape = shape_of(self, collective, kind.order, bytes);
    evcoll_decision_t decision = {.source = EVCOLL_SOURCES, .bytes = {0, SIZE_MAX}};
    evcoll_lesson_t *lesson = NULL;
    bool made = true;
    if (self->learner != NULL) {
        evcoll_learners_let_go();
    }
    if (self->disabled_reason == NULL) {
        evcoll_stream_hold(self->stream);
        decision = decide(self, self->proposed ? self->proposed : self->agreed, &shape, kind);
        made = self->provisional || find_lesson(self, &decision, &shape, kind, &lesson);
        evcoll_stream_release(self->stream);
    }
    const bool explicit = decision.source <= EVCOLL_FROM_FORCED;
    const bool polls = decision.polls_devices && (decision.choice.algorithm || lesson);
    const bool plain = !polls && (self->learner == NULL || (explicit && !self->provisional));
    *cached = (evcoll_cached_decision_t){.kind = kind,
                                         .plain_mode = plain ? kind.mode : EVCOLL_MODES,
                                         .order = shape.order,
                                         .explicit = explicit,
                                         .deferred = self->provisional || lesson != NULL,
                                         .devices = polls ? &self->devices[collective] : NULL,
                                         .source = decision.source,
                                         .choice = decision.choice};
    made = made && (!(evcoll_settings.verbose || self->job->report) ||
                    record(self, cached, &decision, &shape));
    /* No decision is for an empty message. */
    cached->least = decision.bytes.least == 0 && bytes > 0 ? 1 : decision.bytes.least;
    cached->span = decision.bytes.most - cached->least;
    cached->lesson = lesson;
    if (!made || (lesson != NULL && kind.mode == EVCOLL_BLOCKING && !follow_lesson(self, cached))) {
        free(cached);
        return NULL;
    }
    /* Those that follow the order of arrival listen for whoever comes. */
    const evcoll_algorithm_t *algorithm = decision.choice.algorithm;
    if (algorithm != NULL &&
        (algorithm->tolerant || (cached->deferred && kind.mode == EVCOLL_NONBLOCKING))) {
        allow_wildcards(self);
    }
    return cached;
}

const evcoll_cached_decision_t *evcoll_decide_call(evcoll_communicator_t *self,
                                                   evcoll_collective_t collective,
                                                   evcoll_call_kind_t kind, size_t bytes)
{
    const int status = self->unsettled ? follow_ballots(self, kind.mode) : EVCOLL_OK;
    evcoll_cached_decision_t **first = &self->decisions[collective];
    evcoll_cached_decision_t **link = first;
    while (*link != NULL && !evcoll_decision_fits(*link, kind, bytes)) {
        link = &(*link)->next;
    }
    if (*link == NULL) {
        *link = make_decision(self, collective, kind, bytes);
    }
    evcoll_cached_decision_t *decision = *link;
    if (status != EVCOLL_OK || decision == NULL) {
        evcoll_communicator_fail(self, status != EVCOLL_OK ? status : EVCOLL_NO_MEMORY);
        return NULL;
    }
    *link = decision->next;
    decision->next = *first;
    *first = decision;
    return decision;
}
