// The shards are counted in parallel, and merged on the main thread. The fix merges in parallel too.
#include "corpus.h"

#include <future>
#include <vector>

KERNEL void count_words() { COMPUTE(130); }
KERNEL void merge_counts() { COMPUTE(320 / WORKERS); }

static void for_each_shard(void (*work)()) {
  std::vector<std::future<void>> shards;
  for (int shard = 0; shard < WORKERS; shard++) shards.push_back(std::async(std::launch::async, work));
  for (auto &shard : shards) shard.get();
}

int main(int argc, char **argv) {
  print_thread("main");
  long long start = now_ns();
  for_each_shard(count_words);
  if (is_fixed(argc, argv)) {
    for_each_shard(merge_counts);
  } else {
    for (int shard = 0; shard < WORKERS; shard++) merge_counts();
  }
  print_elapsed(start);
}
