// The main thread waits once on each of the standard library's means, for a thread named after it.
#include "turns.h"

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

template <typename Hold, typename Release, typename Wait>
static void wait_for(const char *name, Hold hold, Release release, Wait wait) {
  int is_held = 0, waits = 0;
  std::thread thread([&] {
    name_thread(name);
    hold();
    set(&is_held, 1);
    until_set(&waits);
    until_asleep(getpid());
    releases(name);
    release();
  });
  until_set(&is_held);
  set(&waits, 1);
  wait();
  thread.join();
}

int main() {
  std::mutex mutex;
  std::shared_mutex shared;
  std::condition_variable condition;
  std::promise<void> promise;
  std::atomic<int> flag;
  const auto nothing = [] {};
  wait_for("mutex", [&] { mutex.lock(); }, [&] { mutex.unlock(); }, [&] { std::lock_guard lock(mutex); });
  wait_for("shared_mutex", [&] { shared.lock(); }, [&] { shared.unlock(); }, [&] { std::shared_lock lock(shared); });
  wait_for("condition", nothing, [&] { condition.notify_one(); }, [&] {
    std::unique_lock lock(mutex);
    condition.wait_for(lock, std::chrono::minutes(1));
  });
  wait_for("future", nothing, [&] { promise.set_value(); }, [&] { promise.get_future().get(); });
  wait_for("atomic", nothing, [&] { flag = 1, flag.notify_all(); }, [&] { flag.wait(0); });
}
