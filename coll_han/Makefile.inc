# evhan: the node's topology, its shared memory, and the algorithms.
ENGINE_SOURCES += \
    coll_han/hierarchy.c coll_han/setup.c coll_han/setup.h \
    coll_han/topology/cluster.c coll_han/topology/cluster.h \
    coll_han/shm/arrival_set.c coll_han/shm/arrival_set.h coll_han/shm/election.c \
    coll_han/shm/election.h coll_han/shm/fifo.h coll_han/shm/fold.c coll_han/shm/lease.c \
    coll_han/shm/move.h coll_han/shm/node.h coll_han/shm/pool.c coll_han/shm/pool.h \
    coll_han/shm/short.c coll_han/shm/single_copy.c coll_han/shm/copy.c coll_han/shm/stages.h \
    coll_han/shm/pair.c \
    coll_han/algorithms/allgather.c coll_han/algorithms/gather.c coll_han/algorithms/pairwise.c \
    coll_han/algorithms/reduce_scatter.c coll_han/algorithms/scan.c \
    coll_han/algorithms/aggregate.c coll_han/algorithms/allreduce.c coll_han/algorithms/alltoall.c \
    coll_han/algorithms/grid.c coll_han/algorithms/stripes.c coll_han/algorithms/transpose.c \
    coll_han/algorithms/lanes.c coll_han/algorithms/level_cost.c coll_han/algorithms/levels.c \
    coll_han/algorithms/levels.h coll_han/algorithms/list.c coll_han/algorithms/list.h \
    coll_han/algorithms/rooted.c coll_han/algorithms/route.c coll_han/algorithms/route.h \
    coll_han/algorithms/tolerant.h coll_han/algorithms/tolerant_allreduce.c \
    coll_han/algorithms/tolerant_rooted.c
libcore_a_SOURCES += coll_han/topology/locate.c \
    core/runtime/hierarchy.h core/runtime/region.c core/runtime/region.h
UNIT_TESTS += tests/unit/test_locate tests/unit/test_pool
