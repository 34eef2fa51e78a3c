// Documents are parsed with the index locked. The fix locks it only to insert.
// Decoy: two spare threads wait on a condition for the whole run.
#include "corpus.h"

#include <omnitrace/user.h>

static bool fixed, closing;
static long entries;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER, state_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t state_changed = PTHREAD_COND_INITIALIZER;

static void *spare(void *unused) {
  pthread_mutex_lock(&state_lock);
  while (!closing) MARKED("await_query", pthread_cond_wait(&state_changed, &state_lock));
  pthread_mutex_unlock(&state_lock);
  return unused;
}

static void *indexer(void *argument) {
  name_thread("indexer", (long)argument);
  for (int document = 0; document < 120 / WORKERS; document++) {
    MARKED("decompress", COMPUTE(1));
    if (fixed) MARKED("parse_document", COMPUTE(3.5));
    pthread_mutex_lock(&index_lock);
    if (!fixed) MARKED("parse_document", COMPUTE(3.5));
    entries++;
    pthread_mutex_unlock(&index_lock);
  }
  return NULL;
}

int main(int argc, char **argv) {
  fixed = is_fixed(argc, argv);
  long long start = now_ns();
  pthread_t spares[2];
  for (int i = 0; i < 2; i++) pthread_create(&spares[i], NULL, spare, NULL);
  run_threads(WORKERS, indexer);
  pthread_mutex_lock(&state_lock);
  closing = true;
  pthread_cond_broadcast(&state_changed);
  pthread_mutex_unlock(&state_lock);
  for (int i = 0; i < 2; i++) pthread_join(spares[i], NULL);
  print_elapsed(start);
  return entries != 120;
}
