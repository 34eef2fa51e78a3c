// A pool compresses files, of which one is huge. The fix queues that one in pieces.
#include "corpus.h"

#include <omnitrace/user.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

static std::mutex mutex;
static std::condition_variable queued, finished;
static std::deque<int> sizes;
static size_t unfinished;
static bool closing;

static void work(int number) {
  name_thread("pool", number);
  std::unique_lock lock(mutex);
  for (;;) {
    queued.wait(lock, [] { return closing || !sizes.empty(); });
    if (closing) return;
    int size = sizes.front();
    sizes.pop_front();
    lock.unlock();
    if (size > 100) print_thread("huge-file");
    MARKED("compress_file", COMPUTE(size));
    lock.lock();
    if (--unfinished == 0) finished.notify_one();
  }
}

int main(int argc, char **argv) {
  long long start = now_ns();
  std::vector<std::thread> pool;
  for (int number = 0; number < WORKERS; number++) pool.emplace_back(work, number);
  {
    std::unique_lock lock(mutex);
    int pieces = is_fixed(argc, argv) ? 42 : 1;
    sizes.assign(pieces, 420 / pieces);
    sizes.insert(sizes.end(), 15 * WORKERS, 4);
    unfinished = sizes.size();
    queued.notify_all();
    finished.wait(lock, [] { return unfinished == 0; });
    closing = true;
  }
  queued.notify_all();
  for (auto &thread : pool) thread.join();
  print_elapsed(start);
}
