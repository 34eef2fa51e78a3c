// Every way to leave a function, or to look at the stack, other than a plain return. The argument names one.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

// The names are plain, and in the table of dynamic symbols.
#define APART extern "C" __attribute__((noinline, used))

static volatile long sink;
static std::atomic<long> destroyed;

APART long leaf(long n) { return sink = sink + n; }

struct Guard {
  __attribute__((noinline)) ~Guard() { destroyed++; }
};

APART void fails(long depth) {
  const Guard guard;
  if (depth == 0 && sink != -1) throw depth;
  if (depth > 0) fails(depth - 1);
}

APART void rethrows() {
  try {
    fails(2);
  } catch (...) {
    throw;
  }
}

APART void jumps_to_rethrows() { rethrows(); }

APART void throws() {
  long caught = 0;
  for (int round = 0; round < 500; round++) {
    try {
      jumps_to_rethrows();
    } catch (long) {
      caught++;
    }
    leaf(1);
  }
  std::printf("%ld %ld\n", caught, destroyed.load());
}

static jmp_buf landing;

APART void leaps(long depth) {
  if (depth == 0 && sink != -1) longjmp(landing, 1);
  if (depth > 0) leaps(depth - 1);
  sink = sink + 1;
}

APART void jumps() {
  static int round;
  for (round = 0; round < 500; round++) {
    if (!setjmp(landing)) leaps(2);
    leaf(1);
  }
  std::printf("%ld\n", sink);
}

static ucontext_t scheduler, coroutines[2];

APART void yields(int number) { swapcontext(&coroutines[number], &scheduler); }

APART void coroutine(int number) {
  for (int round = 0; round < 100; round++) {
    leaf(number + 1);
    yields(number);
  }
  try {
    fails(1);
  } catch (long) {
    leaf(1000);
  }
}

APART void *resumes(void *context) {
  swapcontext(&scheduler, static_cast<ucontext_t *>(context));
  return nullptr;
}

// Each turn of the second coroutine is on another thread.
APART void switches() {
  for (int number = 0; number < 2; number++) {
    getcontext(&coroutines[number]);
    coroutines[number].uc_stack = {std::malloc(1 << 16), 0, 1 << 16};
    coroutines[number].uc_link = &scheduler;
    makecontext(&coroutines[number], reinterpret_cast<void (*)()>(reinterpret_cast<void *>(coroutine)), 1, number);
  }
  for (int round = 0; round <= 100; round++) {
    pthread_t thread;
    resumes(&coroutines[0]);
    pthread_create(&thread, nullptr, resumes, &coroutines[1]);
    pthread_join(thread, nullptr);
  }
  std::printf("%ld %ld\n", sink, destroyed.load());
}

APART long pong(long n);
APART long ping(long n) { return n == 0 ? sink : pong(n - 1); }
APART long pong(long n) { return n == 0 ? sink + 1 : ping(n - 1); }

// Deeper than the limit of open regions, if these were calls.
APART void bounces() { std::printf("%ld\n", ping(100001 + sink)); }

/// The names of the program's own functions on the stack, from the innermost.
static void names_on_stack(char *names) {
  void *frames[64];
  Dl_info own, found;
  dladdr(reinterpret_cast<void *>(leaf), &own);
  for (int at = 0, count = backtrace(frames, 64); at < count; at++) {
    const bool is_own = dladdr(frames[at], &found) && found.dli_fbase == own.dli_fbase && found.dli_sname;
    if (is_own) std::strcat(std::strcat(names, found.dli_sname), " ");
  }
}

APART void prints_stack(int) {
  char names[1024] = "";
  names_on_stack(names);
  std::puts(names);
}

APART void calls_back(void (*function)(int)) {
  function(0);
  sink = sink + 1;
}

APART void looks_back() {
  calls_back(prints_stack);
  sink = sink + 1;
}

static sigjmp_buf recovery;

APART void recovers(int) {
  prints_stack(0);
  siglongjmp(recovery, 1);
}

// Its first instruction faults, and is one that a patch moves.
APART long reads(const long *address) { return *address * 3 + 1; }

APART void faults() {
  static char stack[1 << 16];
  const stack_t own = {stack, 0, sizeof stack};
  struct sigaction action = {};
  action.sa_handler = recovers;
  action.sa_flags = SA_ONSTACK;
  sigaltstack(&own, nullptr);
  sigaction(SIGSEGV, &action, nullptr);
  for (static int round; round < 2; round++) {
    if (!sigsetjmp(recovery, 1)) sink = reads(reinterpret_cast<const long *>(sink));
  }
  leaf(1);
}

APART void handles(int) { leaf(1); }

APART void raises() {
  signal(SIGUSR1, handles);
  for (int round = 0; round < 300; round++) raise(SIGUSR1);
  std::printf("%ld\n", sink);
}

// Each tick calls a function for the first time, and most find the thread in the allocator with its lock held.
template <int N>
__attribute__((noinline)) void fresh() {
  sink = sink + N;
}

template <int... N>
static void call_fresh(int which, std::integer_sequence<int, N...>) {
  static void (*const all[])() = {fresh<N>...};
  all[which]();
}

static std::atomic<int> ticks, lost_frames;

APART void calls_fresh(int) {
  if (ticks < 300) call_fresh(ticks++, std::make_integer_sequence<int, 300>());
}

static void tick_often(void (*handler)(int)) {
  const itimerval often = {{0, handler ? 200 : 0}, {0, handler ? 200 : 0}};
  signal(SIGALRM, handler ? handler : SIG_IGN);
  setitimer(ITIMER_REAL, &often, nullptr);
}

APART void *idles(void *) { return nullptr; }

APART void allocates() {
  // The allocator takes no lock until there has been a second thread.
  pthread_t thread;
  pthread_create(&thread, nullptr, idles, nullptr);
  pthread_join(thread, nullptr);
  tick_often(calls_fresh);
  while (ticks < 300) {
    void *volatile block = std::malloc(5000);
    std::free(block);
  }
  tick_often(nullptr);
  std::printf("%ld\n", sink);
}

APART void interrupted();

APART void checks_stack(int) {
  char names[1024] = "";
  names_on_stack(names);
  lost_frames += !std::strstr(names, "interrupted main ");
  ticks++;
}

APART long busy(long n) { return leaf(n) + ping(3); }

// A profiler's signal finds the thread at every instruction of ours in time.
APART void interrupted() {
  prints_stack(0);
  tick_often(checks_stack);
  while (ticks < 2000) busy(1);
  tick_often(nullptr);
  std::printf("%d\n", lost_frames.load());
}

APART pid_t splits() {
  const pid_t child = fork();
  leaf(1);
  return child;
}

APART void execs() {
  leaf(1);
  execl("/bin/true", "true", nullptr);
  _exit(9);
}

APART void forks() {
  int forked, shared;
  const pid_t child = splits();
  if (child == 0) std::exit(static_cast<int>(leaf(4)));
  waitpid(child, &forked, 0);
  const pid_t sharing = vfork();
  if (sharing == 0) execs();
  waitpid(sharing, &shared, 0);
  std::printf("%d %d %ld\n", forked, shared, leaf(1));
}

static std::atomic<bool> has_started;

APART void waits(long how) {
  const Guard guard;
  static void (*volatile spin)() = [] {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    for (has_started = true; sink != -1;) busy(0);
  };
  has_started = how != 2;
  if (how == 0) pause();
  if (how == 1) pthread_exit(nullptr);
  spin();
}

APART void *doomed(void *how) {
  const Guard guard;
  waits(reinterpret_cast<long>(how));
  return how;
}

APART void cancels() {
  for (long round = 0; round < 60; round++) {
    pthread_t thread;
    has_started = false;
    pthread_create(&thread, nullptr, doomed, reinterpret_cast<void *>(round % 3));
    while (!has_started) usleep(50);
    if (round % 3 != 1) pthread_cancel(thread);
    pthread_join(thread, nullptr);
  }
  std::printf("%ld\n", destroyed.load());
}

APART long recurses(long depth) {
  const long below = depth == 0 ? 0 : recurses(depth - 1);
  sink = below;
  return below + 1;
}

APART void descends() { std::printf("%ld\n", recurses(70000) + leaf(0)); }

int main(int, char **argv) {
  reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, argv[1]))();
  return sink == -1;
}
