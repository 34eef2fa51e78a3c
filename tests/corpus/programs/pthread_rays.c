// The glass is all in worker 1's strip of the picture. The fix interleaves the lines.
#include "corpus.h"

static bool fixed;
static pthread_barrier_t frame_done;

KERNEL void trace_rays(int bounces) { COMPUTE(bounces * 2); }
KERNEL void tone_map(void) { COMPUTE(5); }

static void *worker(void *argument) {
  long strip = (long)argument;
  name_thread("worker", strip);
  for (int frame = 0; frame < 10; frame++) {
    trace_rays(fixed ? 8 : SHARE(strip == 1, 8, 6));
    tone_map();
    pthread_barrier_wait(&frame_done);
  }
  return NULL;
}

int main(int argc, char **argv) {
  fixed = is_fixed(argc, argv);
  pthread_barrier_init(&frame_done, NULL, WORKERS);
  long long start = now_ns();
  run_threads(WORKERS, worker);
  print_elapsed(start);
}
