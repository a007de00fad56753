/* Messages for the user, and matching what the user typed against a list of words. */
#include "core/decision/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_WORD = 64,
    SHORTEST_ABBREVIATION = 3,
    LETTERS_PER_SLIP = 3, /* how many typing errors still count as a misspelling */
};

__attribute__((format(printf, 3, 0))) static void print_at(evcoll_error_t *error, size_t offset,
                                                           const char *format, va_list arguments)
{
    (void) vsnprintf(error->text + offset, sizeof error->text - offset, format, arguments);
    for (char *letter = error->text + offset; *letter; letter++) {
        if ((unsigned char) *letter < ' ' || *letter == '\x7f')
            *letter = '?';
    }
}

bool evcoll_fail(evcoll_error_t *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_at(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool evcoll_fail_before(evcoll_error_t *error, const char *format, ...)
{
    const evcoll_error_t cause = *error;
    va_list arguments;
    va_start(arguments, format);
    print_at(error, 0, format, arguments);
    va_end(arguments);
    return evcoll_fail_after(error, "%s", cause.text);
}

bool evcoll_fail_after(evcoll_error_t *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_at(error, strlen(error->text), format, arguments);
    va_end(arguments);
    return false;
}

/* Not tolower: in a Turkish locale, which the application may have set, 'I' does not become 'i'. */
static int fold(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static size_t common_prefix(const char *text, const char *word)
{
    size_t length = 0;
    while (text[length] && fold(text[length]) == fold(word[length]))
        length++;
    return length;
}

bool evcoll_same_word(const char *text, const char *word)
{
    text += strspn(text, " \t");
    const size_t length = common_prefix(text, word);
    return !word[length] && !text[length + strspn(text + length, " \t")];
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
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
                best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = smaller(best, cost[i - 1][j - 1] + (fold(text[i - 1]) != fold(word[j - 1])));
            }
            if (i > 1 && j > 1 && fold(text[i - 1]) == fold(word[j - 2]) &&
                fold(text[i - 2]) == fold(word[j - 1]))
                best = smaller(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char) best;
        }
    }
    return cost[rows][columns];
}

const char *evcoll_closest_word(const char *text, const char *const *words, size_t count)
{
    const size_t length = strlen(text);
    const char *closest = NULL;
    size_t fewest = smaller(length, LONGEST_WORD) / LETTERS_PER_SLIP + 1;
    for (size_t i = 0; i < count; i++) {
        const size_t distance = slips(text, words[i]);
        if (distance < fewest) {
            fewest = distance;
            closest = words[i];
        }
    }
    for (size_t i = 0; !closest && i < count; i++) {
        if (length >= SHORTEST_ABBREVIATION && strcasestr(words[i], text))
            closest = words[i];
    }
    return closest;
}

bool evcoll_parse_word(const char *text, const char *kind, const char *const *words, size_t count,
                       size_t *index, evcoll_error_t *error)
{
    for (size_t i = 0; i < count; i++) {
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
