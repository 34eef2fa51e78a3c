// Three handlers fetch what the cache lacks with the cache locked. The fix fetches first.
// Decoy: four threads that ship logs in the background wait for their own lock far longer, but nobody waits for them.
#include "corpus.h"

#include <omnitrace/user.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

static std::mutex cache_mutex, log_mutex;
static std::atomic<bool> closing;

static void ship_logs(int number) {
  name_thread("shipper", number);
  while (!closing) {
    std::lock_guard lock(log_mutex);
    if (!closing) MARKED("ship_logs", nap(3));
  }
}

static void handle_requests(int number, bool fixed) {
  name_thread("handler", number);
  for (int request = 0; request < 30; request++) {
    MARKED("read_request", nap(1));
    if (fixed) MARKED("fetch_from_origin", nap(5));
    std::lock_guard lock(cache_mutex);
    if (!fixed) MARKED("fetch_from_origin", nap(5));
  }
}

int main(int argc, char **argv) {
  long long start = now_ns();
  std::vector<std::thread> shippers, handlers;
  for (int number = 0; number < 4; number++) shippers.emplace_back(ship_logs, number);
  for (int number = 0; number < 3; number++) handlers.emplace_back(handle_requests, number, is_fixed(argc, argv));
  for (auto &handler : handlers) handler.join();
  closing = true;
  for (auto &shipper : shippers) shipper.join();
  print_elapsed(start);
}
