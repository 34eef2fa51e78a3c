// Three stages hand blocks on through semaphores, and the middle one is slow. The fix moves work to the other two.
#include "corpus.h"

#include <omnitrace/user.h>
#include <semaphore.h>

static bool fixed;
static sem_t filled[2], vacant[2];

static void *stage(void *argument) {
  static const char *const names[] = {"download", "scan", "upload"};
  long number = (long)argument;
  name_thread("stage", number);
  for (int block = 0; block < 60; block++) {
    if (number > 0) sem_wait(&filled[number - 1]), sem_post(&vacant[number - 1]);
    MARKED(names[number], nap(fixed ? 4 : number == 1 ? 8 : 2));
    if (number < 2) sem_wait(&vacant[number]), sem_post(&filled[number]);
  }
  return NULL;
}

int main(int argc, char **argv) {
  fixed = is_fixed(argc, argv);
  for (int queue = 0; queue < 2; queue++) sem_init(&filled[queue], 0, 0), sem_init(&vacant[queue], 0, 4);
  long long start = now_ns();
  run_threads(3, stage);
  print_elapsed(start);
}
