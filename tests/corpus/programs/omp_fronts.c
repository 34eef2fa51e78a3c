// One task factors a front that is larger than all the others together. The fix cuts it into panels.
#include "corpus.h"

#include <omnitrace/user.h>

int main(int argc, char **argv) {
  int panels = is_fixed(argc, argv) ? 44 : 1;
  long long start = now_ns();
#pragma omp parallel
#pragma omp single
  {
    for (int panel = 0; panel < panels; panel++) {
#pragma omp task
      {
        if (panel == 0) print_thread("largest-front");
        MARKED("factor_front", COMPUTE(440.0 / panels));
      }
    }
    for (int front = 0; front < 15 * WORKERS; front++) {
#pragma omp task
      MARKED("factor_front", COMPUTE(4));
    }
  }
  print_elapsed(start);
}
