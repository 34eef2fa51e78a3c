// One lock guards all shards of a catalogue while a record is written. The fix has a lock for each.
#include "corpus.h"

#include <omnitrace/user.h>
#include <omp.h>

int main(int argc, char **argv) {
  omp_lock_t locks[4];
  for (int shard = 0; shard < 4; shard++) omp_init_lock(&locks[shard]);
  long long start = now_ns();
#pragma omp parallel for
  for (int shard = 0; shard < 4; shard++) {
    omp_lock_t *lock = &locks[is_fixed(argc, argv) ? shard : 0];
    for (int record = 0; record < 20; record++) {
      MARKED("fetch_record", nap(1));
      omp_set_lock(lock);
      MARKED("write_record", nap(5));
      omp_unset_lock(lock);
    }
  }
  print_elapsed(start);
}
