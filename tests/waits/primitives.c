/* Waits with known causes. In `each`, the main thread waits once on every primitive, for a thread named after it. */
#include "turns.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, robust, recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int is_held, is_signalled, futex_word, sleeper;

static const struct timespec *after(long ms) {
  static __thread struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  const long ns = time.tv_nsec + ms * 1000000;
  time.tv_sec += ns / 1000000000, time.tv_nsec = ns % 1000000000;
  return &time;
}

#define OK(call) CHECK((call) == 0)
#define STEP(name, ...) \
  static void name(void) { __VA_ARGS__; }
STEP(nothing, )
STEP(lock, OK(pthread_mutex_lock(&mutex)))
STEP(timed_lock, OK(pthread_mutex_timedlock(&mutex, after(60000))))
STEP(unlock, OK(pthread_mutex_unlock(&mutex)))
STEP(lock_robust, OK(pthread_mutex_lock(&robust)))
STEP(unlock_robust, OK(pthread_mutex_unlock(&robust)))
STEP(read_lock, OK(pthread_rwlock_rdlock(&rwlock)))
STEP(write_lock, OK(pthread_rwlock_wrlock(&rwlock)))
STEP(unlock_rw, OK(pthread_rwlock_unlock(&rwlock)))
STEP(await, lock(); while (!is_signalled) OK(pthread_cond_wait(&condition, &mutex)); is_signalled = 0)
STEP(notify, lock(); is_signalled = 1; unlock(); OK(pthread_cond_signal(&condition)))
STEP(notify_and_hold, lock(); is_signalled = 1; OK(pthread_cond_broadcast(&condition)); until_asleep(getpid()); nap(200); unlock())
STEP(take, OK(sem_wait(&semaphore)))
STEP(post, OK(sem_post(&semaphore)))
STEP(meet, pthread_barrier_wait(&barrier))
STEP(futex_sleep, OK(syscall(SYS_futex, &futex_word, FUTEX_WAIT, 0, NULL)))
STEP(futex_wake, CHECK(syscall(SYS_futex, &futex_word, FUTEX_WAKE, 1) == 1))

static const struct primitive {
  const char *name;
  void (*hold)(void), (*release)(void), (*wait)(void), (*tidy)(void);
} primitives[] = {
    {"mutex", lock, unlock, lock, unlock},
    {"timed", lock, unlock, timed_lock, unlock},
    {"robust", lock_robust, unlock_robust, lock_robust, unlock_robust},
    {"writer", write_lock, unlock_rw, read_lock, unlock_rw},
    {"reader", read_lock, unlock_rw, write_lock, unlock_rw},
    {"other writer", write_lock, unlock_rw, write_lock, unlock_rw},
    {"condition", nothing, notify, await, unlock},
    {"still locked", nothing, notify_and_hold, await, unlock},
    {"semaphore", nothing, post, take, nothing},
    {"barrier", nothing, meet, meet, nothing},
    {"odd round", nothing, meet, meet, nothing},
    {"futex", nothing, futex_wake, futex_sleep, nothing},
};

static void *holder(void *argument) {
  const struct primitive *it = argument;
  name_thread(it->name);
  it->hold();
  set(&is_held, 1);
  until_set(&sleeper);
  until_asleep(getpid());
  releases(it->name);
  it->release();
  return NULL;
}

static void each(void) {
  for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++) {
    pthread_t thread;
    is_held = sleeper = 0;
    OK(pthread_create(&thread, NULL, holder, (void *)&primitives[i]));
    until_set(&is_held);
    set(&sleeper, 1);
    primitives[i].wait();
    primitives[i].tidy();
    OK(pthread_join(thread, NULL));
  }
}

/* A process that has only thread hooks to show may leave no files, so these have a region too. */
static void forked(void) {
  int status, (*push)(const char *) = dlsym(RTLD_DEFAULT, "omnitrace_user_push_region");
  push("process"), each();
  if (fork() == 0) push("child"), each(), exit(0);
  CHECK(wait(&status) > 0 && status == 0);
}

static void *returns(void *unused) { return unused; }

static void have_a_thread(void) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, returns, NULL));
  OK(pthread_join(thread, NULL));
}

static void never_blocks(void) {
  for (int i = 0; i < 1000; i++) {
    lock(), unlock(), read_lock(), read_lock(), unlock_rw(), unlock_rw(), write_lock(), unlock_rw(), post(), take();
    OK(pthread_mutex_lock(&recursive) || pthread_mutex_lock(&recursive));
    OK(pthread_mutex_unlock(&recursive) || pthread_mutex_unlock(&recursive) || pthread_cond_signal(&condition));
  }
}

static void uncontended(void) { have_a_thread(), never_blocks(); }

/* Nobody ends these waits, and the results and `errno` are the C library's. */
static void fails(void) {
  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  const struct timespec briefly = {0, 1000000};
  CHECK(pthread_mutex_unlock(&checked) == EPERM && !pthread_mutex_lock(&checked) && pthread_mutex_lock(&checked) == EDEADLK);
  lock(), errno = 77;
  CHECK(pthread_cond_timedwait(&condition, &mutex, after(1)) == ETIMEDOUT && errno == 77);
  CHECK(sem_timedwait(&semaphore, after(1)) == -1 && errno == ETIMEDOUT);
  CHECK(syscall(SYS_futex, &futex_word, FUTEX_WAIT, 0, &briefly) == -1 && errno == ETIMEDOUT);
  CHECK(syscall(SYS_futex, NULL, FUTEX_WAIT_BITSET_PRIVATE, 2, NULL, NULL, -1) == -1 && errno == EFAULT);
  CHECK(syscall(SYS_getpid) == getpid() && syscall(SYS_close, -1) == -1 && errno == EBADF);
}

static void alone(void) { fails(); }
static void times_out(void) { have_a_thread(), fails(); }

static void clean_up(void *unused) { (void)unused, releases("cleanup"), nap(100), unlock(); }

static void *waits_for_ever(void *on_semaphore) {
  name_thread(on_semaphore ? "semaphore" : "condition");
  lock();
  pthread_cleanup_push(clean_up, NULL);
  set(&sleeper, gettid());
  on_semaphore ? sem_wait(&semaphore) : pthread_cond_wait(&condition, &mutex);
  pthread_cleanup_pop(0);
  return NULL;
}

static pthread_t start_sleeper(void *on_semaphore) {
  pthread_t thread;
  sleeper = 0;
  OK(pthread_create(&thread, NULL, waits_for_ever, on_semaphore));
  until_set(&sleeper);
  until_asleep(sleeper);
  return thread;
}

static void cancelled(void) {
  for (int i = 0; i < 2; i++) {
    void *result;
    const pthread_t thread = start_sleeper(i ? &semaphore : NULL);
    OK(pthread_cancel(thread) || pthread_join(thread, &result));
    CHECK(result == PTHREAD_CANCELED);
  }
}

static void *kills(void *unused) { return until_asleep(getpid()), raise(SIGKILL), unused; }

static void deadlock(void) {
  pthread_t thread;
  start_sleeper(&semaphore);
  OK(pthread_create(&thread, NULL, kills, NULL));
  lock();
}

static sigjmp_buf out;
static void jumps(int signal) { siglongjmp(out, signal); }
static void *interrupts(void *thread) { return until_asleep(getpid()), pthread_kill(*(pthread_t *)thread, SIGUSR1), NULL; }

static void jumps_out(void) {
  static pthread_t self, thread;
  self = pthread_self();
  signal(SIGUSR1, jumps);
  if (!sigsetjmp(out, 1)) {
    OK(pthread_create(&thread, NULL, interrupts, &self));
    take();
  }
  OK(pthread_join(thread, NULL));
}

static void *computes(void *name) {
  struct timespec used;
  name_thread(name);
  do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  while (used.tv_sec == 0 && used.tv_nsec < 200000000);
  return NULL;
}

/* Two threads compute on one CPU, which is printed. */
static void crowded(void) {
  pthread_t thread;
  cpu_set_t cpus;
  const int cpu = sched_getcpu();
  have_a_thread();
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  OK(sched_setaffinity(0, sizeof cpus, &cpus) || pthread_create(&thread, NULL, computes, "second"));
  computes("first");
  OK(pthread_join(thread, NULL));
  printf("%d\n", cpu);
}

__attribute__((noipa)) static void counted_loop(long rounds) {
  while (rounds--) lock(), unlock(), read_lock(), unlock_rw(), write_lock(), unlock_rw();
}

static void counted(void) { have_a_thread(), counted_loop(atol(getenv("ROUNDS"))); }

/* Enough waits for a journal of several MB. */
static void busy(void) {
  have_a_thread();
  for (int i = 0; i < 250000; i++) syscall(SYS_futex, &futex_word, FUTEX_WAIT, 1, NULL);
}

int main(int argc, char **argv) {
  pthread_mutexattr_t attributes;
  OK(pthread_mutexattr_init(&attributes) || pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
  OK(pthread_mutex_init(&robust, &attributes) || sem_init(&semaphore, 0, 0) || pthread_barrier_init(&barrier, NULL, 2));
#define SCENARIO(name) \
  if (argc > 1 && strcmp(argv[1], #name) == 0) return name(), 0
  SCENARIO(each);
  SCENARIO(forked);
  SCENARIO(uncontended);
  SCENARIO(alone);
  SCENARIO(times_out);
  SCENARIO(cancelled);
  SCENARIO(deadlock);
  SCENARIO(jumps_out);
  SCENARIO(crowded);
  SCENARIO(counted);
  SCENARIO(busy);
  return 98;
}
