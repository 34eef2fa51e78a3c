// Each event is scored inside the critical section. With the fix only the bin's increment is.
#include "corpus.h"

static long bins[16];

KERNEL int score_event(int event) {
  COMPUTE(2);
  return event % 16;
}

KERNEL void fill_histogram(bool fixed) {
#pragma omp parallel for
  for (int event = 0; event < 208; event++) {
    int bin = fixed ? score_event(event) : 0;
#pragma omp critical
    bins[fixed ? bin : score_event(event)]++;
  }
}

int main(int argc, char **argv) {
  long long start = now_ns();
  fill_histogram(is_fixed(argc, argv));
  print_elapsed(start);
  return bins[0] != 13;
}
