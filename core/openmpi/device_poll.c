/* Only its own rank knows where a buffer is, so the ranks tell each other in a call of one int. A
 * root speaks for all, as its buffer has a part in every block's way, and so it waits for nobody.
 *
 * Beside a long block that costs little. But where only a pair knows a block's length, the call may
 * be short. So those calls ask more and more rarely, and after one yes they all go to Open MPI. */
#include "core/openmpi/device_poll.h"

enum {
    MOST_SKIPPED = 63
};

/* Open MPI would copy the pieces of a datatype one by one, and a call in place through the host. */
bool evcoll_suits_open_mpi(const evcoll_staging_t *staging, const evcoll_call_t *call)
{
    const size_t least = evcoll_has_size(call->collective) ? 1 : EVCOLL_LONG_DEVICE_BLOCK;
    bool suits = false;
    for (size_t i = 0; i < staging->view.count; i++) {
        const evcoll_part_t *part = &staging->view.parts[i];
        suits |= part->on_device && part->bytes >= least && !evcoll_has_holes(&part->typed);
    }
    return suits && !call->overwrites;
}

static bool would_suit(const evcoll_buffers_t *buffers, evcoll_call_t call)
{
    evcoll_staging_t staging;
    const bool suits =
        evcoll_staging_init(&staging, &call, buffers) && evcoll_suits_open_mpi(&staging, &call);
    evcoll_staging_destroy(&staging);
    return suits;
}

int evcoll_poll_devices(evcoll_module_t *module, evcoll_mode_t mode,
                        const evcoll_buffers_t *buffers, evcoll_call_t call,
                        evcoll_collective_fn *make_call, bool *for_open_mpi)
{
    const bool remembers = mode == EVCOLL_BLOCKING && !evcoll_has_size(call.collective);
    evcoll_device_history_t none = {0};
    evcoll_device_history_t *history = remembers ? &module->state.devices[call.collective] : &none;
    *for_open_mpi = history->agreed;
    if (history->agreed) {
        return MPI_SUCCESS;
    }
    if (history->to_skip > 0) {
        history->to_skip--;
        return MPI_SUCCESS;
    }
    int answer = history->suited || would_suit(buffers, call);
    const bool rooted = evcoll_has_root(call.collective);
    const int error =
        make_call(module, rooted ? EVCOLL_BCAST : EVCOLL_ALLREDUCE,
                  &(evcoll_arguments_t){rooted ? &answer : MPI_IN_PLACE, 1, MPI_INT, &answer, 1,
                                        MPI_INT, rooted ? NULL : MPI_BOR, .root = call.root});
    *for_open_mpi = history->agreed = answer != 0;
    history->skipped = (uint8_t) evcoll_min(2 * (size_t) history->skipped + 1, MOST_SKIPPED);
    history->to_skip = history->agreed ? 0 : history->skipped;
    return error;
}
