/* The evcoll command: finds the subcommand and runs it. */
#include "config.h"

#include "cli/help.h"
#include "cli/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const evcoll_command_t *find_command(const char *name)
{
    const char *words[EVCOLL_MOST_WORDS] = {"help", "--help", "--version"};
    size_t count = 3;
    for (const evcoll_command_t *const *command = evcoll_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        words[count++] = (*command)->name;
    }
    const char *kind = name[0] == '-' ? "option" : "command";
    const char *closest = evcoll_closest_word(name, words, count);
    if (closest)
        evcoll_usage_error(NULL, "unknown %s '%s' (did you mean '%s'?)", kind, name, closest);
    evcoll_usage_error(NULL, "unknown %s '%s'", kind, name);
}

static int dispatch(char **words)
{
    if (!words[0]) {
        evcoll_print_overview(stderr);
        return EVCOLL_EXIT_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("evcoll %s\nbuilt for Open MPI %s\n", PACKAGE_VERSION, EVCOLL_OMPI_VERSION);
        return EXIT_SUCCESS;
    }
    if (evcoll_asks_for_help(words[0]) || strcmp(words[0], "help") == 0) {
        if (words[1] && !evcoll_asks_for_help(words[1]) && strcmp(words[1], "help") != 0)
            evcoll_print_help(find_command(words[1]));
        else
            evcoll_print_overview(stdout);
        return EXIT_SUCCESS;
    }
    return find_command(words[0])->run(words + 1);
}

int main(int argc, char **argv)
{
    const int status = dispatch(argc > 0 ? argv + 1 : argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return evcoll_complain("cannot write the output: %s", strerror(errno));
    return status;
}
