/* Jansson does the parsing. One pass before it enforces the limits, notes where rules start, and
 * names the slips for which Jansson could only say "invalid token". */
#include "core/decision/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "core/decision/table.h"

typedef struct {
    const char *at;
    const char *end;
    int line;
    int depth;
    bool in_list;   /* whether the container last opened at depth 2 is a list */
    int comma_line; /* of a comma that only blanks have followed; otherwise 0 */
} scanner_t;

typedef struct {
    const char *start;
    const char *cause;
} slip_t;

static const char utf16[] = "the file is in UTF-16; save it as UTF-8";
static const char classic[] =
    "this looks like a rules file for Open MPI's own coll_tuned or coll_han; an evcoll table is "
    "JSON, and `evcoll autotune -o FILE` writes one";
static const char comment[] =
    "JSON has no comments; remove this one, or put its text in a \"note\"";
static const char not_finite[] = "JSON has no NaN or Infinity; a range without an end is \"1K..\"";
static const char quotes[] = "JSON needs straight double quotes (\") around keys and text";

/* What a file must not start with. */
static const slip_t wrong_files[] = {
    {"\xff\xfe", utf16},
    {"\xfe\xff", utf16},
    {"\x1f\x8b", "the file is compressed; unpack it with gunzip"},
};

/* What must not appear outside strings. */
static const slip_t slips[] = {
    {"//", comment},
    {"/*", comment},
    {"#", comment},
    {"'", quotes},
    {"\xe2\x80\x9c", quotes},
    {"\xe2\x80\x9d", quotes},
    {"\xe2\x80\x98", quotes},
    {"\xc2\xa0", "there is a no-break space; replace it with an ordinary one"},
    {"```", "remove the Markdown fence (```) around the table"},
    {"NaN", not_finite},
    {"Infinity", not_finite},
    {"..", "a range needs quotes, as in \"1K..4M\""},
};

static bool sees(const scanner_t *scanner, const char *text)
{
    const size_t length = strlen(text);
    return length <= (size_t) (scanner->end - scanner->at) &&
           memcmp(scanner->at, text, length) == 0;
}

static const char *find_slip(const scanner_t *scanner, const slip_t *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (*scanner->at == list[i].start[0] && sees(scanner, list[i].start))
            return list[i].cause;
    }
    return NULL;
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Why the text cannot be a table at all, or NULL. */
static const char *judge_start(scanner_t scanner)
{
    /* Open MPI's rules files often open with comments. */
    bool in_comment = false;
    for (; scanner.at < scanner.end; scanner.at++) {
        in_comment = *scanner.at == '#' || (in_comment && *scanner.at != '\n');
        if (!in_comment && !is_blank(*scanner.at))
            break;
    }
    if (scanner.at == scanner.end)
        return "the file is empty; the smallest table is {\"version\": 1, \"rules\": []}";
    if (is_digit(*scanner.at) || sees(&scanner, "rule-file-version"))
        return classic;
    if (*scanner.at == '[')
        return "a table is an object; put {\"version\": 1, \"rules\": ...} around the list";
    return find_slip(&scanner, wrong_files, sizeof wrong_files / sizeof wrong_files[0]);
}

/* The functions below return the cause of a failure, or NULL. */

/* Stops on the closing quote. */
static const char *scan_string(scanner_t *scanner)
{
    for (scanner->at++; scanner->at < scanner->end && *scanner->at != '\n'; scanner->at++) {
        if (*scanner->at == '"')
            return NULL;
        if (*scanner->at == '\\' && scanner->at + 1 < scanner->end)
            scanner->at++;
    }
    return "a closing quote (\") is missing";
}

static const char *scan_opening(scanner_t *scanner, evcoll_document_t *document)
{
    _Static_assert(EVCOLL_TABLE_MOST_NESTING == 16, "the message states the limit");
    if (++scanner->depth > EVCOLL_TABLE_MOST_NESTING)
        return "lists and objects are nested more than 16 deep; is it the right file?";
    if (scanner->depth == 2)
        scanner->in_list = *scanner->at == '[';
    if (scanner->depth == 3 && scanner->in_list && *scanner->at == '{') {
        _Static_assert(EVCOLL_TABLE_MOST_RULES == 10000, "the message states the limit");
        if (document->line_count == EVCOLL_TABLE_MOST_RULES)
            return "a table may have at most 10000 rules; merge some";
        document->lines[document->line_count++] = scanner->line;
    }
    return NULL;
}

static const char *scan_token(scanner_t *scanner, evcoll_document_t *document)
{
    const int comma_line = scanner->comma_line;
    scanner->comma_line = *scanner->at == ',' ? scanner->line : 0;
    switch (*scanner->at) {
    case '"':
        return scan_string(scanner);
    case '{':
    case '[':
        return scan_opening(scanner, document);
    case '}':
    case ']':
        scanner->depth--;
        if (!comma_line)
            return NULL;
        scanner->line = comma_line;
        return "JSON allows no comma after the last item; remove the trailing comma";
    case '\0':
        return "there is a zero byte; a table is text, in UTF-8";
    default:
        if (is_digit(scanner->at[0]) && scanner->at + 1 < scanner->end && scanner->at[1] &&
            strchr("KMGkmg", scanner->at[1]))
            return "a size with a unit needs quotes, as in \"64K\"";
        return find_slip(scanner, slips, sizeof slips / sizeof slips[0]);
    }
}

static const char *scan(scanner_t *scanner, evcoll_document_t *document)
{
    for (; scanner->at < scanner->end; scanner->at++) {
        scanner->line += *scanner->at == '\n';
        const char *cause = is_blank(*scanner->at) ? NULL : scan_token(scanner, document);
        if (cause)
            return cause;
    }
    return NULL;
}

static const char *advice(const json_error_t *failure)
{
    switch (json_error_code(failure)) {
    case json_error_duplicate_key:
        return "keep one";
    case json_error_invalid_utf8:
        return "save the file as UTF-8";
    case json_error_premature_end_of_input:
        return "the file is cut short, or a closing bracket is missing";
    case json_error_end_of_input_expected:
        return "remove what follows the table's closing brace";
    case json_error_null_character:
        return "remove the \\u0000";
    case json_error_numeric_overflow:
        return "write a smaller number";
    default:
        return "this is not valid JSON: look for a missing comma, quote or bracket just before";
    }
}

bool evcoll_document_open(evcoll_document_t *document, const char *text, size_t length,
                          const char *origin, evcoll_error_t *error)
{
    *document = (evcoll_document_t){.root = NULL};
    if (length > EVCOLL_TABLE_MOST_BYTES)
        return evcoll_fail(error, "%s is larger than the limit of %s bytes", origin,
                           evcoll_size_label(EVCOLL_TABLE_MOST_BYTES).text);
    scanner_t scanner = {.at = text, .end = text + length, .line = 1};
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (sees(&scanner, byte_order_mark))
        scanner.at += strlen(byte_order_mark);
    const char *start = scanner.at;
    const char *cause = judge_start(scanner);
    if (cause)
        return evcoll_fail(error, "%s: %s", origin, cause);

    document->lines = malloc(EVCOLL_TABLE_MOST_RULES * sizeof *document->lines);
    if (!document->lines)
        return evcoll_fail(error, "%s: out of memory", origin);
    cause = scan(&scanner, document);
    if (cause)
        return evcoll_fail(error, "%s, line %d: %s", origin, scanner.line, cause);

    json_error_t failure;
    document->root =
        json_loadb(start, (size_t) (scanner.end - start), JSON_REJECT_DUPLICATES, &failure);
    return document->root || evcoll_fail(error, "%s, line %d: %s; %s", origin, failure.line,
                                         failure.text, advice(&failure));
}

void evcoll_document_close(evcoll_document_t *document)
{
    json_decref(document->root);
    free(document->lines);
}
