/* Programs whose recording meets trouble. Where they call fail_from_now, failing_calls.c is preloaded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <omnitrace/omnitrace.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "check.h"

static char **arguments;

static long argument(int index) { return atol(arguments[index]); }

static void call(const char *name) { ((void (*)(void))dlsym(RTLD_DEFAULT, name))(); }

static void regions(const char *name, long count) {
  while (count--) REGION(name);
}

/* Usage: MS0 MS1 ... Rank N spends MSN in a region. */
static void naps(void) {
  OK(omnitrace_push_region("compute"));
  sleep_ms(argument(atoi(getenv("PMI_RANK"))));
  OK(omnitrace_pop_region("compute"));
  regions("tail", 1000);
}

static void batches(int count) {
  for (; count--; sleep_ms(1)) regions("work", 5000);
}

/* 5 million regions. For a tenth of them it holds every descriptor, as a server at its limit does. */
static void descriptor_burst(void) {
  int held[1024], count = 0;
  batches(200);
  while (count < 1024 && (held[count] = open("/dev/null", O_RDONLY)) >= 0) count++;
  batches(100);
  while (count) close(held[--count]);
  batches(700);
}

static void *short_thread(void *unused) {
  regions("thread", 10);
  return unused;
}

static void run_thread(void *(*work)(void *)) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, work, NULL));
  OK(pthread_join(thread, NULL));
}

/* Regions with an annotation of 1,000 bytes, which no condensing makes smaller. */
static void heavy_regions(long count) {
  static char text[1000];
  omnitrace_annotation_t annotation = {"text", OMNITRACE_VALUE_CSTR, memset(text, 'x', sizeof text - 1)};
  while (count--) {
    OK(omnitrace_push_category_region(OMNITRACE_CATEGORY_USER, "heavy", &annotation, 1));
    OK(omnitrace_pop_category_region(OMNITRACE_CATEGORY_USER, "heavy", NULL, 0));
  }
}

/* Usage: PLAIN HEAVY END. So many regions fall into the trouble, and others reach into it and out of it. Then the
 * trouble ends (0), lasts (1), or lasts until a kill (2). */
static void outage(void) {
  OK(omnitrace_push_region("outer"));
  regions("before", 1000);
  OK(omnitrace_push_region("into"));
  sleep_ms(700);
  call("fail_from_now");
  regions("plain", argument(0));
  heavy_regions(argument(1));
  OK(omnitrace_pop_region("into"));
  run_thread(short_thread);
  OK(omnitrace_push_region("out of"));
  heavy_regions(argument(1) / 4);
  if (argument(2) == 2) sleep_ms(2000), raise(SIGKILL);
  if (argument(2) == 0) call("fail_no_more"), sleep_ms(1200);
  regions("after", 1000);
  OK(omnitrace_pop_region("out of"));
  OK(omnitrace_pop_region("outer"));
}

/* Usage: COUNT. So many regions have time to reach a segment, and 1,000 more are in the rings at the kill. */
static void killed(void) {
  regions("early", argument(0));
  sleep_ms(1100);
  regions("late", 1000);
  raise(SIGKILL);
}

/* Without a recording the calls return an error. */
static void unchecked_regions(const char *name, long count) {
  while (count--) omnitrace_push_region(name), omnitrace_pop_region(name);
}

static void *worker(void *unused) {
  for (int i = 0; i < 10; i++, sleep_ms(1)) unchecked_regions("worker", 2000);
  return unused;
}

/* A little of everything. It checks that nothing of ours shows in its errno or its descriptors. */
static void everything(void) {
  pthread_t thread;
  errno = EDOM;
  omnitrace_push_region("main");
  EXPECT(EDOM, errno);
  const int own = open("/dev/null", O_RDONLY);
  OK(pthread_create(&thread, NULL, worker, NULL));
  for (int i = 0; i < 10; i++, sleep_ms(1)) {
    errno = EDOM;
    unchecked_regions("step", 3000);
    EXPECT(EDOM, errno);
  }
  OK(pthread_join(thread, NULL));
  omnitrace_pop_region("main");
  OK(close(own));
  puts("done");
}

__attribute__((noinline)) void in_parent(void) { burn(150); }
__attribute__((noinline)) void in_child(void) { burn(100); }

/* Work for the sampler, and then a child that records too. */
static void family(void) {
  int status;
  errno = EDOM;
  unchecked_regions("parent", 1000);
  in_parent();
  const pid_t child = fork();
  EXPECT(EDOM, errno);
  if (child == 0) unchecked_regions("child", 500), in_child(), exit(0);
  EXPECT(child, waitpid(child, &status, 0));
  OK(status);
  puts("done");
}

/* In KiB, with the writing of the reports. */
static void print_peak_memory(void) {
  char line[256];
  omnitrace_finalize();
  for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    if (strncmp(line, "VmHWM:", 6) == 0) printf("%ld\n", atol(line + 6));
}

/* Usage: COUNT. Marks that all differ. */
static void distinct_marks(void) {
  char name[32];
  for (long i = 0; i < argument(0); i++) {
    sprintf(name, "request %ld", i);
    OK(omnitrace_mark(name));
  }
  print_peak_memory();
}

/* Usage: COUNT. So many spans never end, and 1,000 after them do. */
static void endless_spans(void) {
  for (long i = 0; i < argument(0); i++) omnitrace_begin_span("endless");
  for (int i = 0; i < 1000; i++) omnitrace_end_span(omnitrace_begin_span("brief"));
  print_peak_memory();
}

int main(int argc, char **argv) {
  arguments = argv + 2;
  SCENARIO(naps);
  SCENARIO(descriptor_burst);
  SCENARIO(outage);
  SCENARIO(killed);
  SCENARIO(everything);
  SCENARIO(family);
  SCENARIO(distinct_marks);
  SCENARIO(endless_spans);
  return 98;
}
