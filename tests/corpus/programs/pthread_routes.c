// Searches only read the map, but take its lock for writing. The fix takes it for reading.
#include "corpus.h"

static bool fixed;
static pthread_rwlock_t map_lock = PTHREAD_RWLOCK_INITIALIZER;

KERNEL void search_route(void) { COMPUTE(4); }
KERNEL void format_reply(void) { COMPUTE(1); }

static void *server(void *argument) {
  name_thread("server", (long)argument);
  for (int request = 0; request < 112 / WORKERS; request++) {
    (fixed ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&map_lock);
    search_route();
    pthread_rwlock_unlock(&map_lock);
    format_reply();
  }
  return NULL;
}

int main(int argc, char **argv) {
  fixed = is_fixed(argc, argv);
  long long start = now_ns();
  run_threads(WORKERS, server);
  print_elapsed(start);
}
