/* Two ranks make every collective operation that moves data: blocking, not blocking, and persistent. */
#include "forms.h"

static MPI_Request request;

#define EACH_FORM(blocking, immediate, ...)                   \
  CALL(blocking)(__VA_ARGS__);                                \
  CALL(immediate)(__VA_ARGS__, &request);                     \
  MPI_Wait(&request, MPI_STATUS_IGNORE);                      \
  PERSISTENT(blocking)(__VA_ARGS__, MPI_INFO_NULL, &request); \
  for (int turn = 0; turn < 2; turn++) {                      \
    MPI_Start(&request);                                      \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                    \
  }                                                           \
  MPI_Request_free(&request)

int main(void) {
  static int out[100], in[100];
  int rank = start(), is_root = rank == 1, other = 1 - rank;
  MPI_Comm world = MPI_COMM_WORLD, pair;
  /* Rank 0 has 2 elements, and rank 1 has 5. */
  count_t counts[] = {2, 5}, own[] = {counts[rank], counts[rank]};
  place_t places[] = {0, 40};
  MPI_Aint addresses[] = {0, 40};
  MPI_Datatype type = MPI_INT, root_type = is_root ? type : MPI_DATATYPE_NULL;
  MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT}, own_types[] = {types[rank], types[rank]};

  EACH_FORM(Bcast, Ibcast, in, 3, type, 1, world);
  EACH_FORM(Reduce, Ireduce, out, in, 3, type, MPI_SUM, 1, world);
  EACH_FORM(Allreduce, Iallreduce, MPI_IN_PLACE, in, 3, type, MPI_SUM, world);
  EACH_FORM(Reduce_scatter_block, Ireduce_scatter_block, out, in, 3, type, MPI_SUM, world);
  EACH_FORM(Reduce_scatter, Ireduce_scatter, out, in, counts, type, MPI_SUM, world);
  EACH_FORM(Scan, Iscan, out, in, 3, type, MPI_SUM, world);
  EACH_FORM(Exscan, Iexscan, out, in, 3, type, MPI_SUM, world);
  EACH_FORM(Gather, Igather, is_root ? MPI_IN_PLACE : out, is_root ? 0 : 3, type, in, 3, root_type, 1, world);
  EACH_FORM(Gatherv, Igatherv, is_root ? MPI_IN_PLACE : out, is_root ? 0 : 2, type, in, is_root ? counts : NULL,
            places, root_type, 1, world);
  EACH_FORM(Allgather, Iallgather, out, 3, type, in, 3, type, world);
  EACH_FORM(Allgatherv, Iallgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, type, world);
  EACH_FORM(Scatter, Iscatter, out, 3, root_type, in, 3, type, 1, world);
  EACH_FORM(Scatterv, Iscatterv, out, is_root ? counts : NULL, places, root_type, in, counts[rank], type, 1, world);
  EACH_FORM(Alltoall, Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, type, world);
  EACH_FORM(Alltoallv, Ialltoallv, out, counts, places, type, in, own, places, type, world);
  EACH_FORM(Alltoallw, Ialltoallw, out, counts, places, types, in, own, places, own_types, world);

  int weight = 1;
  MPI_Dist_graph_create_adjacent(world, 1, &other, &weight, 1, &other, &weight, MPI_INFO_NULL, 0, &pair);
  EACH_FORM(Neighbor_allgather, Ineighbor_allgather, out, 3, type, in, 3, type, pair);
  EACH_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, out, counts[rank], type, in, counts + other, places, type, pair);
  EACH_FORM(Neighbor_alltoall, Ineighbor_alltoall, out, 3, type, in, 3, type, pair);
  EACH_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, out, own, places, type, in, counts + other, places, type, pair);
  EACH_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, out, own, addresses, own_types, in, counts + other, addresses,
            types + other, pair);
  return MPI_Finalize();
}
