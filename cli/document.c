/* Used by the build, and not installed: prints a man page or the bash completion from the
 * subcommands' tables.
 *
 *   document evcoll.1 | evcoll-COMMAND.1 | evcoll.bash */
#include "config.h"
#include "folders.h"

#include "cli/help.h"
#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>

/* Prints `text` as roff text after `markup`. Each line of it is a paragraph. */
static void roff(const char *markup, const char *text)
{
    printf("%s\\&", markup);
    for (; *text; text++) {
        if (*text == '\n' && text[1] != '\n' && text[1])
            fputs("\n.PP\n\\&", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text != '\n')
            putchar(*text);
    }
    putchar('\n');
}

static void man_item(const char *term, const char *help)
{
    roff(".TP\n\\fB", term);
    roff("\\fR", help);
}

static void man_start(const char *name, const evcoll_command_t *command, const char *synopsis)
{
    printf(".TH %s 1 \"\" \"evcoll %s\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", name,
           PACKAGE_VERSION, name, command->summary);
    roff(".SH SYNOPSIS\n", synopsis);
    roff(".SH DESCRIPTION\n", command->description);
}

static void man_end(const evcoll_command_t *command)
{
    puts(".SH EXAMPLES");
    for (const evcoll_example_t *example = command->examples; example->line; example++)
        man_item(example->line, example->help);
    puts(".SH SEE ALSO");
    if (command != &evcoll_overview)
        puts(".BR evcoll (1),");
    puts(".BR mpirun (1),\n.BR ompi_info (1)");
    roff(".PP\n", "The full manual is in " EVCOLL_DOCDIR ".");
}

static void man_overview(void)
{
    man_start("evcoll", &evcoll_overview, "evcoll COMMAND [OPTION]...\nevcoll --help | --version");
    puts(".SH COMMANDS");
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++) {
        printf(".TP\n.BR evcoll\\-%s (1)\n", (*command)->name);
        roff("", (*command)->summary);
    }
    puts(".SH EXIT STATUS");
    man_item("0", "Success. evcoll run exits with its command's status instead.");
    man_item("1", "Failure.");
    man_item("2", "A mistake on the command line.");
    man_item("77", "Hosts cannot be emulated, because namespaces are not allowed.");
    man_item("130", "Interrupted.");
    puts(".SH ENVIRONMENT");
    man_item("NO_COLOR", "Turns colour off. Without a terminal there is none anyway.");
    man_end(&evcoll_overview);
}

static void man_command(const char *name, const evcoll_command_t *command)
{
    char synopsis[2 * sizeof(evcoll_label_t)];
    snprintf(synopsis, sizeof synopsis, "evcoll %s%s", command->name,
             evcoll_synopsis(command).text);
    man_start(name, command, synopsis);
    puts(".SH OPTIONS");
    for (const evcoll_option_t *option = command->options; option && option->name; option++)
        man_item(evcoll_option_label(option).text, option->help);
    man_item(evcoll_option_label(&evcoll_help_option).text, evcoll_help_option.help);
    man_end(command);
}

/* One arm of a case on the word before the cursor, or on a word that is being skipped. */
static void complete_value(const char *command, const evcoll_option_t *option)
{
    printf("    '%s --%s'", command, option->name);
    if (option->letter)
        printf(" | '%s -%c'", command, option->letter);
    if (option->choices)
        printf(") echo '%s' ;;\n", option->choices);
    else if (strcmp(option->value, "FILE") == 0 || strcmp(option->value, "DIR") == 0)
        printf(") echo %s ;;\n", option->value);
    else
        puts(") ;;");
}

/* The functions that cli/completion.bash, which follows them, asks about the subcommands. */
static void completion(void)
{
    printf(
        "# bash completion for evcoll\n\n_evcoll_words() {\n    case $1 in\n    '' | help) echo");
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts(" help --help --version ;;");
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++) {
        printf("    %s) echo --help", (*command)->name);
        for (const evcoll_option_t *option = (*command)->options; option && option->name; option++)
            printf(" --%s", option->name);
        puts(" ;;");
    }
    puts("    esac\n}\n\n_evcoll_values() {\n    case \"$1 $2\" in");
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++) {
        for (const evcoll_option_t *option = (*command)->options; option && option->name;
             option++) {
            if (option->value)
                complete_value((*command)->name, option);
        }
    }
    puts("    *) return 1 ;;\n    esac\n}\n");
}

static bool print_document(const char *file)
{
    if (strcmp(file, "evcoll.bash") == 0) {
        completion();
        return true;
    }
    if (strcmp(file, "evcoll.1") == 0) {
        man_overview();
        return true;
    }
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++) {
        char name[64];
        const int length = snprintf(name, sizeof name, "evcoll-%s", (*command)->name);
        if (strncmp(file, name, (size_t) length) == 0 && strcmp(file + length, ".1") == 0) {
            man_command(name, *command);
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !print_document(argv[1]))
        return evcoll_complain("name one of evcoll.1, evcoll-COMMAND.1 and evcoll.bash");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
