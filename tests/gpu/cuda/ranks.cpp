// Usage: ranks FAULT. Four processes train on the stand-in's GPUs, and call a profiler as NCCL does.
#include <dlfcn.h>
#include <omnitrace/user.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>

#include "err.h"
#include "profiler.h"
#include "stand_in.h"

constexpr int RANKS = 4, STEPS = 20, FAULTY = 2;
constexpr uint64_t TRANSFER_NS = 2000000;

// When each rank's kernel has begun, for each operation.
static std::atomic<uint64_t> (*arrivals)[RANKS];
static const ncclProfiler_v4_t *profiler;
static void *context;
static int rank, events, operations;

static void tell(ncclProfilerEventDescr_v4_t event) {
  if (!(events & event.type)) return;
  void *handle;
  event.rank = rank;
  if (profiler->startEvent(context, &handle, &event) || (handle && profiler->stopEvent(handle))) abort();
}

static void tell_collective(const char *name, uint64_t sequence, size_t count) {
  ncclProfilerEventDescr_v4_t event = {};
  event.type = ncclProfileColl;
  event.coll.func = name, event.coll.seqNumber = sequence, event.coll.count = count;
  event.coll.datatype = "ncclBfloat16", event.coll.algo = "RING", event.coll.proto = "SIMPLE";
  tell(event);
}

static void launch_collective(uint32_t stream) {
  const auto end_ns = [all = arrivals[operations++]](uint64_t begin_ns) -> uint64_t {
    all[rank] = begin_ns;
    for (int other = 0; other < RANKS; other++) {
      if (!all[other]) return 0;
      begin_ns = std::max<uint64_t>(begin_ns, all[other]);
    }
    return begin_ns + TRANSFER_NS;
  };
  launch({"ncclDevKernel_Generic", end_ns, stream});
}

static void step(const std::string &fault, int number) {
  const bool is_faulty = rank == FAULTY;
  omnitrace_user_push_region("load");
  sleep_ms(is_faulty && fault == "host" ? 35 : 5);
  if (is_faulty && number == 5 && fault == "hang") puts("hung"), fflush(stdout), pause();
  if (is_faulty && number == 5 && fault == "exit") puts("gone"), exit(0);
  omnitrace_user_pop_region("load");
  launch(lasting("forward", is_faulty && fault == "device" ? 70 : 40));
  launch_collective(fault == "hidden" ? 8 : 7);
  tell_collective("AllReduce", number, 5000000);
  synchronize();
}

// Two operations in one kernel, and a send.
static void gather() {
  launch_collective(7);
  tell_collective("AllGather", 0, 500000);
  tell_collective("AllGather", 1, 500000);
  launch(lasting("ncclDevKernel_SendRecv", 1));
  ncclProfilerEventDescr_v4_t event = {};
  event.type = ncclProfileP2p;
  event.p2p.func = "Send", event.p2p.count = 1000, event.p2p.datatype = "ncclFloat8e4m3", event.p2p.peer = 3 - rank;
  tell(event);
  synchronize();
}

static void run_rank(const std::string &fault) {
  start_driver();
  if (const char *plugin = getenv("NCCL_PROFILER_PLUGIN")) {
    profiler = static_cast<ncclProfiler_v4_t *>(dlsym(dlopen(plugin, RTLD_NOW), "ncclProfiler_v4"));
    if (profiler->init(&context, &events, nullptr, 0xabc, 1, RANKS, rank, nullptr)) abort();
  }
  gather();
  for (int number = 0; number < STEPS; number++) step(fault, number);
  if (profiler) profiler->finalize(context);
}

int main(int, char **words) {
  void *shared = mmap(nullptr, 1 << 16, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  arrivals = static_cast<decltype(arrivals)>(shared);
  for (rank = 0; rank < RANKS; rank++)
    if (!fork()) return run_rank(words[1]), 0;
  for (int status; wait(&status) > 0;)
    if (status) return 1;
}
