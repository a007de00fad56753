#include "core/runtime/mca/spelling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_meant_for_evcoll(const char *name)
{
    static const char *const starts[] = {"coll_ev", "evcoll", "evhan", "evadapt"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        if (evcoll_same_word(evcoll_label("%.*s", (int) strlen(starts[i]), name).text, starts[i])) {
            return true;
        }
    }
    return false;
}

/* Open MPI reads the priorities itself, and takes "5O" for 5 and "high" for 0. */
static void check_priority(const char *name, const char *value, evcoll_error_t *first)
{
    value += strspn(value, "=" EVCOLL_BLANKS);
    char *end = NULL;
    const long number = strtol(value, &end, 0);
    if (end == value || !(evcoll_same_word(end, "") || end[strspn(end, EVCOLL_BLANKS)] == '#')) {
        evcoll_fail(first, "%s is %.*s, which is no whole number, so Open MPI has read it as %ld",
                    name, (int) strcspn(value, "\r\n"), value, number);
    }
}

/* Open MPI passes over a name that nobody has declared. `text` starts with one. */
static void check_name(const evcoll_vocabulary_t *vocabulary, const char *text, const char *place,
                       evcoll_error_t *first)
{
    text += strncmp(text, "ompi_", strlen("ompi_")) == 0 ? strlen("ompi_") : 0; /* the long form */
    const evcoll_label_t name = evcoll_label("%.*s", (int) strcspn(text, "=" EVCOLL_BLANKS), text);
    if (first->text[0] != '\0' || !is_meant_for_evcoll(name.text)) {
        return;
    }
    const char **names = malloc(vocabulary->most * sizeof *names);
    evcoll_label_t *labels = malloc(vocabulary->most * sizeof *labels);
    const size_t count = names != NULL && labels != NULL ? vocabulary->list(labels) : 0;
    bool known = false;
    for (size_t i = 0; i < count; i++) {
        names[i] = labels[i].text;
        known = known || strcmp(name.text, names[i]) == 0;
    }
    if (count > 0 && !known) {
        evcoll_fail(first, "%s%s%s is ignored: there is no such parameter; the nearest is %s",
                    name.text, place != NULL ? " in " : "", place != NULL ? place : "",
                    evcoll_nearest_word(name.text, names, count));
    } else if (known && strstr(name.text, "_priority") != NULL) {
        check_priority(name.text, text + strlen(name.text), first);
    }
    free((void *) names);
    free(labels);
}

void evcoll_check_parameter_file(const evcoll_vocabulary_t *vocabulary, const char *path,
                                 evcoll_error_t *first)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    while (file != NULL && getline(&line, &room, file) > 0) {
        const char *name = line + strspn(line, EVCOLL_BLANKS);
        if (*name == '-' && strstr(name, "-mca") != NULL) { /* --mca NAME VALUE */
            name = strstr(name, "-mca") + strlen("-mca");
        }
        check_name(vocabulary, name + strspn(name, EVCOLL_BLANKS), path, first);
    }
    free(line);
    if (file != NULL) {
        (void) fclose(file);
    }
}

void evcoll_check_environment(const evcoll_vocabulary_t *vocabulary, evcoll_error_t *first)
{
    static const char prefix[] = "OMPI_MCA_";
    for (char **variable = environ; variable != NULL && *variable != NULL; variable++) {
        if (strncmp(*variable, prefix, strlen(prefix)) == 0) {
            check_name(vocabulary, *variable + strlen(prefix), NULL, first);
        }
    }
}
