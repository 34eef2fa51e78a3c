// The cells are sorted on one thread between the parallel loops. The fix sorts in parallel.
// Decoy: pushing the particles takes longer, but all threads share it evenly.
#include "corpus.h"

#include <omnitrace/user.h>

static void push_particles(void) {
#pragma omp parallel for
  for (int tile = 0; tile < 16 * WORKERS; tile++) COMPUTE(2.25);
}

static void sort_cells(bool in_parallel) {
  if (in_parallel) {
#pragma omp parallel for
    for (int bucket = 0; bucket < 64; bucket++) COMPUTE(0.5);
  } else {
    for (int bucket = 0; bucket < 64; bucket++) COMPUTE(0.5);
  }
}

int main(int argc, char **argv) {
  print_thread("main");
  long long start = now_ns();
  for (int step = 0; step < 8; step++) {
    MARKED("push_particles", push_particles());
    MARKED("sort_cells", sort_cells(is_fixed(argc, argv)));
  }
  print_elapsed(start);
}
