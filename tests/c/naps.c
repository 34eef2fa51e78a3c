/* Usage: MS0 MS1 ... Rank N spends MSN in `compute`, and with BARRIER set waits until the slowest would be done.
 * BARRIER=mpi gives the wait MPI's category. Ranks never meet, so they need no launcher. */
#include <omnitrace/omnitrace.h>

#include "check.h"

int main(int argc, char **argv) {
  const long own = atol(argv[1 + atoi(getenv("PMI_RANK"))]);
  long longest = 0;
  for (int i = 1; i < argc; i++) longest = atol(argv[i]) > longest ? atol(argv[i]) : longest;
  OK(omnitrace_push_region("step"));
  OK(omnitrace_push_region("compute"));
  sleep_ms(own);
  OK(omnitrace_pop_region("compute"));
  if (getenv("BARRIER")) {
    const int is_mpi = strcmp(getenv("BARRIER"), "mpi") == 0;
    OK(omnitrace_push_region("exchange"));
    OK(omnitrace_push_category_region(is_mpi ? OMNITRACE_CATEGORY_MPI : OMNITRACE_CATEGORY_USER, "MPI_Barrier", NULL, 0));
    sleep_ms(longest - own);
    OK(omnitrace_pop_region("MPI_Barrier"));
    OK(omnitrace_pop_region("exchange"));
  }
  OK(omnitrace_pop_region("step"));
  for (int i = 0; i < 1000; i++) REGION("tail");
}
