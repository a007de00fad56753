/* The region: doorbell, ballots, then each rank's desk and rings. */
#include "coll_han/ring.h"

#include <stdlib.h>

enum {
    PAGE = 4096,
    /* Rings hold 2 MiB if the budget allows. They lose slots, then slot size, then slots again. */
    MOST_SLOTS = 64,
    ENOUGH_SLOTS = 16,
    FEWEST_SLOTS = 4,
    LARGEST_SLOT = 32768,
    SMALL_SLOT = 4096
};

static size_t slot_pitch(const evcoll_geometry_t *geometry)
{
    const size_t payload = geometry->hollow ? 0 : geometry->slot_bytes;
    return evcoll_round_up(EVCOLL_CACHE_LINE + payload,
                           geometry->hollow ? EVCOLL_CACHE_LINE : EVCOLL_APART);
}

size_t evcoll_desk_bytes(const evcoll_geometry_t *geometry)
{
    const size_t rings = EVCOLL_CHANNELS * geometry->slots * slot_pitch(geometry);
    return evcoll_round_up(sizeof(evcoll_desk_t) + rings, geometry->hollow ? EVCOLL_APART : PAGE);
}

size_t evcoll_header_bytes(const evcoll_geometry_t *geometry, int ballots)
{
    const size_t words = (size_t) ballots * EVCOLL_CHANNELS * geometry->slots;
    return evcoll_round_up(EVCOLL_APART + words * sizeof(uint64_t), PAGE);
}

size_t evcoll_bytes_per_rank(const evcoll_geometry_t *geometry)
{
    const int ballots = 2; /* at most one cluster's, and its own for roll calls */
    return evcoll_desk_bytes(geometry) + evcoll_header_bytes(geometry, ballots);
}

bool evcoll_hierarchy_geometry(size_t affordable, size_t largest_call, evcoll_geometry_t *geometry)
{
    *geometry = (evcoll_geometry_t){.slots = MOST_SLOTS, .slot_bytes = LARGEST_SLOT};
    if (largest_call != 0) {
        geometry->slot_bytes =
            evcoll_min(LARGEST_SLOT, evcoll_round_up(largest_call, EVCOLL_CACHE_LINE));
        while (geometry->slots > ENOUGH_SLOTS &&
               geometry->slots * geometry->slot_bytes / 4 >= largest_call) {
            geometry->slots /= 2;
        }
    }
    while (evcoll_bytes_per_rank(geometry) > affordable) {
        if (geometry->slots <= ENOUGH_SLOTS && geometry->slot_bytes > SMALL_SLOT) {
            geometry->slot_bytes = evcoll_round_up(geometry->slot_bytes / 2, EVCOLL_CACHE_LINE);
        } else if (geometry->slots > FEWEST_SLOTS) {
            geometry->slots /= 2;
        } else {
            return false;
        }
    }
    return true;
}

bool evcoll_rings_init(evcoll_rings_t *rings, void *region, const evcoll_geometry_t *geometry,
                       int ballots, int size, int me)
{
    *rings = (evcoll_rings_t){.geometry = *geometry,
                              .size = size,
                              .me = me,
                              .bell = region,
                              .ballots = (_Atomic uint64_t *) ((char *) region + EVCOLL_APART),
                              .desks = (char *) region + evcoll_header_bytes(geometry, ballots),
                              .desk_pitch = evcoll_desk_bytes(geometry),
                              .slot_pitch = slot_pitch(geometry),
                              .spare = malloc(geometry->hollow ? 1 : geometry->slot_bytes)};
    rings->reader_words = evcoll_divide_up((size_t) size, EVCOLL_WORD_BITS);
    bool complete = rings->spare != NULL;
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        rings->channel[channel].seen = calloc((size_t) size, sizeof(uint64_t));
        rings->channel[channel].tenants =
            calloc(geometry->slots * (1 + rings->reader_words), sizeof(uint64_t));
        complete &= rings->channel[channel].seen != NULL && rings->channel[channel].tenants != NULL;
    }
    if (!complete) {
        evcoll_rings_destroy(rings);
    }
    return complete;
}

void evcoll_rings_destroy(evcoll_rings_t *rings)
{
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        free(rings->channel[channel].seen);
        free(rings->channel[channel].tenants);
    }
    free(rings->spare);
    *rings = (evcoll_rings_t){0};
}

bool evcoll_ranks_passed(evcoll_rings_t *rings, evcoll_channel_t channel, evcoll_ranks_t ranks,
                         uint64_t end)
{
    for (int i = 0; i < ranks.count; i++) {
        if (!evcoll_rank_passed(rings, channel, ranks.ranks[i], end)) {
            return false;
        }
    }
    return true;
}

bool evcoll_ballots_are_free(evcoll_rings_t *rings, evcoll_channel_t channel,
                             evcoll_ranks_t readers, uint64_t position)
{
    const uint64_t slots = rings->geometry.slots;
    return position < slots || evcoll_ranks_passed(rings, channel, readers, position - slots + 1);
}
