/* What --help prints, and the parts of it that the man pages repeat. */
#ifndef EVCOLL_CLI_HELP_H
#define EVCOLL_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

/* evcoll itself, described like a subcommand. */
extern const evcoll_command_t evcoll_overview;
/* Every subcommand has this option besides those in its table. */
extern const evcoll_option_t evcoll_help_option;

bool evcoll_asks_for_help(const char *word);
void evcoll_print_overview(FILE *stream);
void evcoll_print_help(const evcoll_command_t *command);

/* What follows the subcommand's name: "[OPTION]... [-- LAUNCHER...]". */
evcoll_label_t evcoll_synopsis(const evcoll_command_t *command);
/* "-o, --output FILE" */
evcoll_label_t evcoll_option_label(const evcoll_option_t *option);

#endif
