# evhan's algorithms.
ENGINE_SOURCES += \
    coll_han/aggregate.c coll_han/algorithms.c coll_han/algorithms.h coll_han/allreduce.c \
    coll_han/alltoall.c coll_han/cluster.c coll_han/cluster.h coll_han/election.c \
    coll_han/election.h coll_han/fold.c coll_han/lanes.c coll_han/level_cost.c coll_han/levels.c \
    coll_han/levels.h coll_han/move.h coll_han/node.c coll_han/node.h coll_han/parcel.c \
    coll_han/region.c coll_han/region.h coll_han/ring.c coll_han/ring.h coll_han/roll.c \
    coll_han/roll.h coll_han/rooted.c coll_han/route.c coll_han/route.h coll_han/setup.c \
    coll_han/setup.h coll_han/single_copy.c coll_han/stages.c coll_han/stages.h \
    coll_han/tolerant.h coll_han/tolerant_allreduce.c coll_han/tolerant_rooted.c \
    coll_han/topology.c
