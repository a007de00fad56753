/* The subcommands, in the order that --help lists them. */
#include "cli/command.h"

extern const evcoll_command_t evcoll_run_command;
extern const evcoll_command_t evcoll_env_command;
extern const evcoll_command_t evcoll_bench_command;
extern const evcoll_command_t evcoll_autotune_command;
extern const evcoll_command_t evcoll_explain_command;
extern const evcoll_command_t evcoll_doctor_command;

const evcoll_command_t *const evcoll_commands[] = {
    &evcoll_run_command,
    &evcoll_env_command,
    &evcoll_bench_command,
    &evcoll_autotune_command,
    &evcoll_explain_command,
    &evcoll_doctor_command,
    NULL,
};
