/* The checker's command: runs seeded schedules of every registered algorithm. See README.md. */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/model/checker.h"
#include "tests/model/sanitizer.h"

enum {
    QUICK_SCHEDULES = MODEL_ADDRESS_SANITIZER ? 10000 : 50000,
    LONG_SCHEDULES = 1000000,
    EXIT_USAGE = 2,
    /* For a rank that loops without calling out: no single seed takes nearly this long. */
    WATCHDOG_SECONDS = 300,
    SEEDS_PER_WATCH = 256
};

typedef struct {
    uint64_t seed;
    uint64_t schedules;
    uint64_t most_ranks;
    uint64_t most_calls;
    uint64_t faults;
    const char *only;
} settings_t;

static const char usage[] =
    "usage: explore [OPTION]...\n"
    "  --schedules N  how many to run (1000000 with EVCOLL_LONG=1)\n"
    "  --first SEED   the seed to start from\n"
    "  --replay SEED  run that seed alone, and print every event\n"
    "  --only TEXT    algorithms whose label contains TEXT, as in evhan:bcast:chain\n"
    "  --ranks N      at most this many ranks\n"
    "  --calls N      at most this many calls in a schedule\n"
    "  --faults N     stop after this many faults (1)\n";

static char replay_command[512];
static volatile uint64_t current_seed;

/* Safe in a signal handler. */
static void print_replay_command(void)
{
    char digits[24];
    char *first = digits + sizeof digits;
    *--first = '\n';
    uint64_t rest = current_seed;
    do {
        *--first = (char) ('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (write(STDOUT_FILENO, replay_command, strlen(replay_command)) > 0) {
        (void) !write(STDOUT_FILENO, first, (size_t) (digits + sizeof digits - first));
    }
}

static void die(int signal)
{
    print_replay_command();
    raise(signal);
}

/* A crash names its seed too, even one that has used up a rank's stack. */
static void catch_crashes(void)
{
    const struct sigaction action = {.sa_handler = die, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
#if MODEL_ADDRESS_SANITIZER
    __sanitizer_set_death_callback(print_replay_command);
#else
    static char stack[64 * 1024];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
#endif
}

static uint64_t read_number(const char *text, uint64_t least)
{
    char *end;
    const uint64_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || number < least) {
        fprintf(stderr, "explore: expected a whole number from %" PRIu64 " up, not \"%s\"\n", least,
                text);
        exit(EXIT_USAGE);
    }
    return number;
}

static void read_option(settings_t *settings, int option)
{
    switch (option) {
    case 's':
        settings->schedules = read_number(optarg, 1);
        break;
    case 'p':
        model_trace = stdout;
        settings->schedules = 1;
        /* fall through */
    case 'f':
        settings->seed = read_number(optarg, 0);
        break;
    case 'o':
        settings->only = optarg;
        break;
    case 'r':
        settings->most_ranks = read_number(optarg, 2);
        break;
    case 'c':
        settings->most_calls = read_number(optarg, 1);
        break;
    case 'k':
        settings->faults = read_number(optarg, 1);
        break;
    default:
        fputs(usage, option == 'h' ? stdout : stderr);
        exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
    }
}

static settings_t read_settings(int argc, char **argv)
{
    static const struct option options[] = {
        {"schedules", required_argument, NULL, 's'},
        {"first", required_argument, NULL, 'f'},
        {"replay", required_argument, NULL, 'p'},
        {"only", required_argument, NULL, 'o'},
        {"ranks", required_argument, NULL, 'r'},
        {"calls", required_argument, NULL, 'c'},
        {"faults", required_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    settings_t settings = {1,
                           model_long_mode() ? LONG_SCHEDULES : QUICK_SCHEDULES,
                           MODEL_MOST_RANKS,
                           MODEL_MOST_CALLS,
                           1,
                           ""};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        read_option(&settings, option);
    }
    if (optind < argc) {
        read_option(&settings, '?');
    }
    return settings;
}

/* What a seed draws depends on the menu, so its replay repeats the options that narrow it. */
static model_menu_t narrow_menu(const settings_t *settings, const char *program)
{
    model_menu_t menu = model_menu(settings->only);
    FILE *command = fmemopen(replay_command, sizeof replay_command, "w");
    if (menu.count == 0 || command == NULL) {
        fprintf(stderr, "explore: no algorithm's label contains \"%s\"\n", settings->only);
        exit(EXIT_USAGE);
    }
    fprintf(command, "  replay: %s", program);
    if (settings->only[0] != '\0') {
        fprintf(command, " --only %s", settings->only);
    }
    if (settings->most_ranks < MODEL_MOST_RANKS) {
        menu.most_ranks = (int) settings->most_ranks;
        fprintf(command, " --ranks %d", menu.most_ranks);
    }
    if (settings->most_calls < MODEL_MOST_CALLS) {
        menu.most_calls = (int) settings->most_calls;
        fprintf(command, " --calls %d", menu.most_calls);
    }
    fputs(" --replay ", command);
    fclose(command);
    return menu;
}

int main(int argc, char **argv)
{
    const settings_t settings = read_settings(argc, argv);
    const model_menu_t menu = narrow_menu(&settings, argv[0]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    catch_crashes();

    uint64_t schedules = 0;
    uint64_t faults = 0;
    uint64_t seeds = 0;
    for (; schedules < settings.schedules && faults < settings.faults; seeds++) {
        if (seeds % SEEDS_PER_WATCH == 0) {
            alarm(WATCHDOG_SECONDS);
        }
        current_seed = settings.seed + seeds;
        if (model_explore(&menu, current_seed, &schedules, stdout) != MODEL_NO_FAULT) {
            print_replay_command();
            faults++;
        }
    }
    printf("%" PRIu64 " schedules of %d algorithms from seeds %" PRIu64 " to %" PRIu64
           "; faults: %" PRIu64 "\n",
           schedules, menu.count, settings.seed, settings.seed + seeds - 1, faults);
    return faults == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
