/* An OpenMP program that knows nothing of omnitrace. */
#include <stdio.h>

int main(void) {
  long cells[300];
  for (int turn = 0; turn < 2; turn++) {
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < 300; i++) cells[i] = i;
#pragma omp barrier
#pragma omp single nowait
      printf("%ld\n", cells[299]);
    }
  }
}
