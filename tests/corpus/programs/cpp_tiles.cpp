// Of three workers, the first gets the remainder of the tiles on top of its share. The fix spreads the remainder.
// Decoy: a background thread computes for longer than any of them, until it is told to stop.
#include "corpus.h"

#include <omnitrace/user.h>

#include <atomic>
#include <thread>
#include <vector>

static std::atomic<bool> closing;

KERNEL void prefetch_neighbours() { COMPUTE(1); }

int main(int argc, char **argv) {
  bool fixed = is_fixed(argc, argv);
  long long start = now_ns();
  std::thread background([] {
    name_thread("prefetch", 0);
    while (!closing) prefetch_neighbours();
  });
  std::vector<std::thread> workers;
  for (int number = 0; number < 3; number++) {
    workers.emplace_back([=] {
      name_thread("worker", number);
      for (int tiles = fixed ? 10 : number == 0 ? 22 : 4; tiles > 0; tiles--) MARKED("fetch_tile", nap(20));
    });
  }
  for (auto &worker : workers) worker.join();
  closing = true;
  background.join();
  print_elapsed(start);
}
