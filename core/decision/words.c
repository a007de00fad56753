/* Messages for the user, and matching what the user typed against a list of words. */
#include "core/decision/words.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_WORD = 64,
    SHORTEST_ABBREVIATION = 3,
    LETTERS_PER_SLIP = 3, /* how many typing errors still count as a misspelling */
};

/* Not a function, since it takes the arguments of the one that it stands in. */
#define PRINT(text, size, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (void) vsnprintf(text, size, format, arguments);                                           \
        va_end(arguments);                                                                         \
        make_printable(text);                                                                      \
    } while (0)

static void make_printable(char *text)
{
    for (; *text; text++) {
        if ((unsigned char) *text < ' ' || *text == '\x7f')
            *text = '?';
    }
}

evcoll_label_t evcoll_label(const char *format, ...)
{
    evcoll_label_t label = {""};
    PRINT(label.text, sizeof label.text, format);
    return label;
}

bool evcoll_fail(evcoll_error_t *error, const char *format, ...)
{
    PRINT(error->text, sizeof error->text, format);
    return false;
}

bool evcoll_fail_before(evcoll_error_t *error, const char *format, ...)
{
    const evcoll_error_t cause = *error;
    PRINT(error->text, sizeof error->text, format);
    return evcoll_fail_after(error, "%s", cause.text);
}

bool evcoll_fail_after(evcoll_error_t *error, const char *format, ...)
{
    const size_t used = strlen(error->text);
    PRINT(error->text + used, sizeof error->text - used, format);
    return false;
}

/* Not tolower: in a Turkish locale, which the application may have set, 'I' does not become 'i'. */
static int fold(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool evcoll_same_word(const char *text, const char *word)
{
    if (*text <= ' ') /* as all blanks are */
        text += strspn(text, EVCOLL_BLANKS);
    for (; *word && fold(*text) == fold(*word); word++)
        text++;
    return !*word && !text[strspn(text, EVCOLL_BLANKS)];
}

/* Letters to insert, delete, replace or swap with a neighbour (optimal string alignment). */
static size_t slips(const char *text, const char *word)
{
    const size_t rows = strnlen(text, LONGEST_WORD);
    const size_t columns = strnlen(word, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best,
                           (size_t) cost[i - 1][j - 1] + (fold(text[i - 1]) != fold(word[j - 1])));
            }
            if (i > 1 && j > 1 && fold(text[i - 1]) == fold(word[j - 2]) &&
                fold(text[i - 2]) == fold(word[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char) best;
        }
    }
    return cost[rows][columns];
}

const char *evcoll_nearest_word(const char *text, const char *const *words, size_t count)
{
    size_t nearest = 0;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const size_t distance = slips(text, words[i]);
        if (distance < fewest) {
            fewest = distance;
            nearest = i;
        }
    }
    return words[nearest];
}

const char *evcoll_closest_word(const char *text, const char *const *words, size_t count)
{
    const size_t length = strlen(text);
    if (count == 0)
        return NULL;
    const char *nearest = evcoll_nearest_word(text, words, count);
    if (slips(text, nearest) <= MIN(length, LONGEST_WORD) / LETTERS_PER_SLIP)
        return nearest;
    for (size_t i = 0; i < count; i++) {
        if (length >= SHORTEST_ABBREVIATION && strcasestr(words[i], text))
            return words[i];
    }
    return NULL;
}

bool evcoll_parse_word(const char *text, const char *kind, const char *const *words, size_t count,
                       unsigned *index, evcoll_error_t *error)
{
    for (unsigned i = 0; i < count; i++) {
        if (evcoll_same_word(text, words[i])) {
            *index = i;
            return true;
        }
    }
    evcoll_fail(error, "unknown %s \"%.*s\"", kind, LONGEST_WORD, text);
    const char *closest = evcoll_closest_word(text, words, count);
    if (closest)
        evcoll_fail_after(error, " (did you mean \"%s\"?)", closest);
    evcoll_fail_after(error, "; valid choices: %s", count ? words[0] : "none");
    for (size_t i = 1; i < count; i++)
        evcoll_fail_after(error, ", %s", words[i]);
    return false;
}

bool evcoll_parse_flag(const char *text, bool *flag, evcoll_error_t *error)
{
    static const char *const off_on[] = {"false", "true", "f",   "t",  "no",       "yes",
                                         "n",     "y",    "off", "on", "disabled", "enabled"};
    char *end;
    const long number = strtol(text, &end, 10);
    unsigned index = number != 0;
    if ((end == text || !evcoll_same_word(end, "")) &&
        !evcoll_parse_word(text, "", off_on, sizeof off_on / sizeof *off_on, &index, error))
        return evcoll_fail(error, "\"%.*s\" is neither true nor false; write 1 or 0", LONGEST_WORD,
                           text);
    *flag = index % 2 == 1;
    return true;
}
