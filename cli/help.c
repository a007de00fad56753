/* Prints --help from the subcommands' tables. */
#include "cli/help.h"

#include "cli/terminal.h"

#include <stdarg.h>
#include <string.h>

enum {
    WIDTH = 80,
    OPTION_HELP_COLUMN = 26,
    SUMMARY_COLUMN = 13,
    EXAMPLE_HELP_COLUMN = 6
};

const evcoll_command_t evcoll_overview = {
    .summary = "faster collectives for Open MPI",
    .description =
        "evcoll makes an unmodified MPI program's bcast, reduce, allreduce, alltoall and "
        "barrier faster, through two Open MPI plugins: evadapt and evhan.",
    .examples =
        (const evcoll_example_t[]){
            {"evcoll run mpirun -np 4 ./program", "Run a program with evcoll."},
            {"evcoll bench", "See what it gains on this machine."},
            {"evcoll help bench", "Read about one command."},
            {0},
        },
};

const evcoll_option_t evcoll_help_option = {.name = "help", .letter = 'h', .help = "Print help."};

bool evcoll_asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

__attribute__((format(printf, 2, 3))) static void append(evcoll_label_t *label, const char *format,
                                                         ...)
{
    const size_t used = strlen(label->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label->text + used, sizeof label->text - used, format, arguments);
    va_end(arguments);
}

evcoll_label_t evcoll_synopsis(const evcoll_command_t *command)
{
    evcoll_label_t label = {""};
    if (command->options)
        append(&label, " [OPTION]...");
    if (command->takes == EVCOLL_TAKES_LAUNCHER)
        append(&label, " [-- LAUNCHER...]");
    else if (command->takes == EVCOLL_TAKES_COMMAND)
        append(&label, " COMMAND...");
    else if (command->takes == EVCOLL_TAKES_WORDS)
        append(&label, " %s", command->operands);
    return label;
}

evcoll_label_t evcoll_option_label(const evcoll_option_t *option)
{
    evcoll_label_t label = {""};
    if (option->letter)
        append(&label, "-%c, ", option->letter);
    append(&label, "--%s", option->name);
    if (option->value)
        append(&label, " %s", option->value);
    return label;
}

/* Continues a line that has reached `column`. Each line of `text` is a paragraph. */
static void wrap(FILE *stream, const char *text, int column, int margin)
{
    if (column > 0 && column + 2 > margin) {
        fputc('\n', stream);
        column = 0;
    }
    while (*text) {
        const int length = (int) strcspn(text, " \n");
        if (column > margin && column + 1 + length > WIDTH) {
            fputc('\n', stream);
            column = 0;
        }
        const int gap = column > margin ? 1 : margin - column;
        column += fprintf(stream, "%*s%.*s", gap, "", length, text);
        text += length;
        const size_t blanks = strspn(text, " \n");
        if (memchr(text, '\n', blanks) && text[blanks]) {
            fputs("\n\n", stream);
            column = 0;
        }
        text += blanks;
    }
    fputc('\n', stream);
}

static void heading(FILE *stream, const char *before, const char *title, const char *after)
{
    fprintf(stream, "%s%s%s:%s%s", before, evcoll_colour(stream, EVCOLL_BOLD), title,
            evcoll_colour(stream, EVCOLL_PLAIN), after);
}

static void print_option(const evcoll_option_t *option)
{
    const int column =
        printf("%*s%s", option->letter ? 2 : 6, "", evcoll_option_label(option).text);
    wrap(stdout, option->help, column, OPTION_HELP_COLUMN);
}

static void print_examples(FILE *stream, const evcoll_example_t *examples)
{
    heading(stream, "\n", "Examples", "\n");
    for (const evcoll_example_t *example = examples; example->line; example++) {
        fprintf(stream, "  %s\n", example->line);
        wrap(stream, example->help, 0, EXAMPLE_HELP_COLUMN);
    }
}

void evcoll_print_overview(FILE *stream)
{
    heading(stream, "", "Usage", " evcoll COMMAND [OPTION]...\n       evcoll --version\n\n");
    wrap(stream, evcoll_overview.description, 0, 0);
    heading(stream, "\n", "Commands", "\n");
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++)
        wrap(stream, (*command)->summary, fprintf(stream, "  %s", (*command)->name),
             SUMMARY_COLUMN);
    print_examples(stream, evcoll_overview.examples);
}

void evcoll_print_help(const evcoll_command_t *command)
{
    heading(stdout, "", "Usage", " ");
    printf("evcoll %s%s\n\n", command->name, evcoll_synopsis(command).text);
    wrap(stdout, command->description, 0, 0);
    heading(stdout, "\n", "Options", "\n");
    for (const evcoll_option_t *option = command->options; option && option->name; option++)
        print_option(option);
    print_option(&evcoll_help_option);
    print_examples(stdout, command->examples);
}
