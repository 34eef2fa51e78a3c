/* With -DLARGE, `CALL` names the form of a call that has large counts. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LARGE
#define CALL(name) MPI_##name##_c
typedef MPI_Count count_t;
typedef MPI_Aint place_t;
#else
#define CALL(name) MPI_##name
typedef int count_t;
typedef int place_t;
#endif

#if MPI_VERSION >= 4
#define PERSISTENT(name) CALL(name##_init)
#else
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#endif

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "not so: %s\n", #condition), exit(1)))

/* GCC takes MPICH's constant for an array that is too short. */
MPI_Status *volatile ignored_statuses = MPI_STATUSES_IGNORE;

static inline int start(void) {
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}
