/* What hosts do around a recording. Each scenario is a row of the table in docs/guarantees.md. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <omnitrace/omnitrace.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "check.h"

static const char *argument;
static pthread_barrier_t barrier;

static pthread_t spawn(void *(*work)(void *)) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  OK(pthread_create(&thread, &small, work, NULL));
  pthread_attr_destroy(&small);
  return thread;
}

/* The calls may come after the end, so their results are not checked. */
static void *busy(void *unused) {
  for (long i = 0;; i++) {
    omnitrace_push_region("busy");
    omnitrace_pop_region("busy");
    if (i % 4 == 0) sleep_ms(1);
  }
  return unused;
}

static void *once(void *unused) {
  REGION("once");
  return unused;
}

static void dies(void) {
  OK(omnitrace_push_region("dying"));
  for (int i = 0; i < 1000; i++) REGION("ended");
  if (strcmp(argument, "_exit") == 0) _exit(3);
  if (strcmp(argument, "abort") == 0) abort();
  if (strcmp(argument, "fault") == 0) *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
  raise(atoi(argument));
}

static void *parks(void *unused) {
  REGION("parked after");
  OK(omnitrace_push_region("stuck"));
  pthread_barrier_wait(&barrier);
  for (;;) pause();
  return unused;
}

static void hangs(void) {
  pthread_barrier_init(&barrier, NULL, 2);
  spawn(parks);
  OK(omnitrace_push_region("waiting"));
  pthread_barrier_wait(&barrier);
  ready();
  getchar();
  OK(omnitrace_pop_region("waiting"));
}

static void *leaves(void *unused) {
  sleep_ms(20);
  REGION("last");
  exit(7);
  return unused;
}

static void worker_exits(void) {
  spawn(busy);
  spawn(leaves);
  busy(NULL);
}

static void *outlasts(void *unused) {
  sleep_ms(20);
  return once(unused);
}

static void main_thread_exits(void) {
  REGION("main");
  spawn(outlasts);
  pthread_exit(NULL);
}

static void expect_child(int status) {
  int got;
  wait(&got);
  EXPECT(status << 8, got);
}

static volatile int over;

static void *records(void *unused) {
  char name[32];
  for (long i = 0; !over; i++) {
    /* A new name takes a lock, as a new thread does. */
    if (i % 4096 == 0) sprintf(name, "name %ld", i / 4096 % 2000);
    REGION(i % 4096 ? "busy" : name);
  }
  return unused;
}

static void *comes_and_goes(void *unused) {
  while (!over) OK(pthread_join(spawn(once), NULL));
  return unused;
}

static void forks(void) {
  const pthread_t others[] = {spawn(records), spawn(comes_and_goes)};
  OK(omnitrace_push_region("parent"));
  for (int i = 0; i < atoi(argument); i++) {
    if (fork() == 0) {
      REGION("child");
      OK(omnitrace_pop_region("parent"));
      printf("buffered\n");
      exit(5);
    }
    expect_child(5);
  }
  if (fork() == 0) exit(6);
  expect_child(6);
  /* No hook runs for this one. */
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
    for (int i = 0; i < 10000; i++) EXPECT(1, omnitrace_push_region("parent"));
    omnitrace_finalize();
    _exit(8);
  }
  expect_child(8);
  EXPECT(4 << 8, system("exit 4"));
  over = 1;
  for (int i = 0; i < 2; i++) OK(pthread_join(others[i], NULL));
  OK(omnitrace_pop_region("parent"));
}

static void execs(void) {
  REGION("before exec");
  execl("/proc/self/exe", "hostile", "threads_in_turn", "1", (char *)NULL);
}

static long descriptors_and_rings(void) {
  char line[4096];
  long count = 0;
  DIR *folder = opendir("/proc/self/fd");
  /* Low numbers come and go as gauges are read. */
  for (struct dirent *entry; (entry = readdir(folder));) count += atoi(entry->d_name) > 20;
  closedir(folder);
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) count += strstr(line, "rings") != NULL;
  fclose(maps);
  return count;
}

static void threads_in_turn(void) {
  for (int i = 0; i < atoi(argument); i++) OK(pthread_join(spawn(once), NULL));
  EXPECT(1, descriptors_and_rings() <= 24);
}

static void *together(void *unused) {
  once(NULL);
  pthread_barrier_wait(&barrier);
  return unused;
}

static void threads_at_once(void) {
  static pthread_t threads[5000];
  pthread_barrier_init(&barrier, NULL, 5000);
  for (int i = 0; i < 5000; i++) threads[i] = spawn(together);
  for (int i = 0; i < 5000; i++) OK(pthread_join(threads[i], NULL));
}

static void at_exit(void) {
  EXPECT(1, omnitrace_push_region("at exit"));
  omnitrace_finalize();
}

static void *finalizes(void *unused) {
  pthread_barrier_wait(&barrier);
  omnitrace_finalize();
  return unused;
}

static void finalizes_at_once(void) {
  atexit(at_exit);
  REGION("once");
  pthread_barrier_init(&barrier, NULL, 2);
  const pthread_t other = spawn(finalizes);
  finalizes(NULL);
  OK(pthread_join(other, NULL));
}

static void nothing(void) {}

static void unloads(void) {
  void *plugin = dlopen(argument, RTLD_NOW);
  void (*call)(void (*)(void)) = dlsym(plugin, "plugin_call");
  call(nothing);
  OK(dlclose(plugin));
  EXPECT(0, dlopen(argument, RTLD_NOW | RTLD_NOLOAD));
}

static void many_names(void) {
  char name[32];
  for (int i = 0; i < atoi(argument); i++) {
    sprintf(name, "name %d", i);
    REGION(name);
  }
}

static void odd_names(void) {
  static char name[70001];
  REGION(memset(name, 'a', 65536));
  REGION(memset(name, 'b', 70000));
  REGION("\xff\xfe not UTF-8");
  REGION("\x1b[2J\nescape");
}

static void deep(void) {
  for (int i = 0; i < atoi(argument); i++) OK(omnitrace_push_region("deep"));
  for (int i = 0; i < atoi(argument); i++) OK(omnitrace_pop_region("deep"));
  REGION("after");
}

/* Records about 16 MB, whatever becomes of it. */
static void floods(void) {
  omnitrace_push_region("first");
  omnitrace_pop_region("first");
  if (argument) OK(system(argument));
  for (int i = 0; i < 1000000; i++) {
    omnitrace_push_region("flood");
    omnitrace_pop_region("flood");
  }
  omnitrace_push_region("last");
  omnitrace_pop_region("last");
  puts("done");
}

/* As a daemon does, and then it fills every number with a file of its own. */
static void closes_descriptors(void) {
  struct stat facts;
  REGION("first");
  sleep_ms(20);
  for (int i = 0; i < 700; i++) close(i);
  const int own = open("own", O_RDWR | O_CREAT, 0600);
  for (int i = 3; i < 700; i++) dup2(own, i);
  for (int i = 0; i < 1000000; i++) REGION("flood");
  OK(chdir("/"));
  omnitrace_finalize();
  for (int i = 3; i < 700; i++) EXPECT(0, fstat(i, &facts) || facts.st_size);
}

static volatile long handled;

static void handler(int signal) {
  (void)signal;
  handled++;
  omnitrace_push_region("handler");
  omnitrace_pop_region("handler");
}

static void interrupted(void) {
  const struct itimerval often = {{0, 100}, {0, 100}}, never = {{0, 0}, {0, 0}};
  handler(0);
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &often, NULL);
  long regions = 0;
  for (; handled < 300; regions++) REGION("main");
  setitimer(ITIMER_REAL, &never, NULL);
  printf("%ld %ld\n", regions, handled);
}

static void *cancelled(void *unused) {
  pthread_cancel(pthread_self());
  REGION("with a cancellation pending");
  pthread_testcancel();
  return unused;
}

static void cancels(void) {
  void *result;
  OK(pthread_join(spawn(cancelled), &result));
  EXPECT(1, result == PTHREAD_CANCELED);
}

int main(int argc, char **argv) {
  argument = argc > 2 ? argv[2] : NULL;
  SCENARIO(dies);
  SCENARIO(hangs);
  SCENARIO(worker_exits);
  SCENARIO(main_thread_exits);
  SCENARIO(forks);
  SCENARIO(execs);
  SCENARIO(threads_in_turn);
  SCENARIO(threads_at_once);
  SCENARIO(finalizes_at_once);
  SCENARIO(unloads);
  SCENARIO(many_names);
  SCENARIO(odd_names);
  SCENARIO(deep);
  SCENARIO(floods);
  SCENARIO(closes_descriptors);
  SCENARIO(interrupted);
  SCENARIO(cancels);
  return 98;
}
