/* Memory that the processes of one node share, in a file that never has a name: nobody else can
 * open it, and nothing is left however the job ends. The functions return 0 or an errno. */
#ifndef EVCOLL_HAN_REGION_H
#define EVCOLL_HAN_REGION_H

#include <stddef.h>
#include <stdint.h>

/* How other processes find the file, for as long as its creator keeps it open. */
typedef struct {
    int64_t process;
    int64_t descriptor;
    uint64_t device;
    uint64_t inode;
} evcoll_region_key_t;

typedef struct {
    int descriptor; /* negative once closed */
    void *address;  /* NULL until mapped */
    size_t bytes;
} evcoll_region_t;

int evcoll_region_create(evcoll_region_t *region, const char *directory, size_t bytes,
                         evcoll_region_key_t *key);
int evcoll_region_open(evcoll_region_t *region, const evcoll_region_key_t *key, size_t bytes);
/* Maps it all, and reserves the pages of one part, which puts them near the calling thread. No part
 * may be touched before someone has reserved it. */
int evcoll_region_map(evcoll_region_t *region, size_t offset, size_t bytes);
/* Once all of it is reserved: closes the file, and takes the page faults now. */
void evcoll_region_seal(evcoll_region_t *region);
void evcoll_region_destroy(evcoll_region_t *region);

#endif
