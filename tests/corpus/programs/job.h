// The start and the end of an MPI program. Its time is taken between two barriers.
#pragma once

#include "corpus.h"

#include <mpi.h>

static int rank, ranks;
static bool fixed;
static long long job_start;

static inline void begin_job(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  fixed = is_fixed(argc, argv);
  MPI_Barrier(MPI_COMM_WORLD);
  job_start = now_ns();
}

static inline void end_job(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) print_elapsed(job_start);
  MPI_Finalize();
}

static inline void reduce_residual(MPI_Comm communicator) {
  double residual = rank;
  MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, communicator);
}
