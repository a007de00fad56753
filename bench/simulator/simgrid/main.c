/* The simulator's helper program: answers each line of its input with a line of output.
 *
 * SimGrid can run only once in a process, and reports faults by aborting it. So every simulation
 * has a child process of its own. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/simulator/simgrid/contenders.h"
#include "bench/simulator/simgrid/world.h"

static _Noreturn void simulate(const char *request, int complaints)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(complaints, STDERR_FILENO);

    const evcoll_simulation_t *simulation = &evcoll_world.simulation;
    evcoll_error_t error;
    if (!evcoll_decode_simulation(request, &evcoll_world.simulation, &error)) {
        evcoll_world_fail("%s", error.text);
    }
    evcoll_world_open();
    if (simulation->messages > 0) {
        evcoll_deploy_probe();
    } else if (simulation->simulated.choice.algorithm != NULL) {
        evcoll_deploy_engine();
    } else {
        evcoll_deploy_stock();
    }
    evcoll_world_run();
}

/* SimGrid's first line names the cause, and a backtrace follows. */
static bool explain(int status, int complaints, evcoll_error_t *error)
{
    char text[sizeof error->text] = "";
    const char *cause = text;
    if (pread(complaints, text, sizeof text - 1, 0) > 0) {
        cause += strspn(text, "\n");
        return evcoll_fail(error, "SimGrid stopped: %.*s", (int) strcspn(cause, "\n"), cause);
    }
    return evcoll_fail(error, "the simulation stopped (%s); it may need more memory than there is",
                       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer");
}

/* False if the child has not answered. */
static bool serve(const char *request, evcoll_error_t *error)
{
    const int complaints = memfd_create("stderr", 0);
    const pid_t child = complaints >= 0 ? fork() : -1;
    if (child == 0) {
        simulate(request, complaints);
    }
    int status = 0;
    const bool answered = child < 0 || waitpid(child, &status, 0) < 0
                              ? evcoll_fail(error, "cannot start a simulation: %s", strerror(errno))
                              : status == 0 || explain(status, complaints, error);
    if (complaints >= 0) {
        close(complaints);
    }
    return answered;
}

int main(void)
{
    char *request = NULL;
    size_t room = 0;
    bool listened_to = true;
    while (listened_to && getline(&request, &room, stdin) > 0) {
        evcoll_error_t error;
        if (!serve(request, &error)) {
            char *failure = evcoll_encode_simulation_failure(&error);
            listened_to = failure != NULL && fputs(failure, stdout) >= 0 && fflush(stdout) == 0;
            free(failure);
        }
    }
    free(request);
    return listened_to ? EXIT_SUCCESS : EXIT_FAILURE;
}
