/* Usage: computes MILLISECONDS. It has no regions, and spends that much CPU time. */
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
  while (argc > 1 && clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000))
    for (volatile int turn = 0; turn < 100000; turn++) continue;
  return 0;
}
