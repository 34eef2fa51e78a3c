/* Regions in the orders that other tools find hard. */
#include <omnitrace/omnitrace.h>
#include <pthread.h>
#include <sys/wait.h>

#include "check.h"

#define PUSH(name) OK(omnitrace_push_region(name))
#define POP(name) OK(omnitrace_pop_region(name))

static void nested(void) {
  PUSH("outer");
  REGION("two words");
  REGION("two words");
  POP("outer");
}

static void crossed(void) {
  PUSH("a");
  PUSH("b");
  POP("a");
  omnitrace_pop_region("b");
  omnitrace_pop_region("never pushed");
  REGION("c");
}

static void recursive(void) {
  PUSH("a");
  REGION("a");
  POP("a");
}

static void *leave_open(void *unused) {
  PUSH("work");
  PUSH("left open");
  return unused;
}

/* Neither thread ends its regions. */
static void threads(void) {
  pthread_t thread;
  PUSH("main");
  OK(pthread_create(&thread, NULL, leave_open, NULL));
  OK(pthread_join(thread, NULL));
}

static void in_child(void (*work)(void)) {
  int status;
  if (fork() == 0) work(), exit(0);
  wait(&status);
  OK(status);
}

static void child(void) {
  REGION("child");
  omnitrace_pop_region("parent");
}

static void forks(void) {
  PUSH("parent");
  in_child(child);
  POP("parent");
}

/* Their times differ, or the compiler would make them one function. */
__attribute__((noinline)) long inside(void) { return burn(300); }
__attribute__((noinline)) long outside(void) { return burn(200); }

static void computes(void) {
  PUSH("parent");
  inside();
  in_child(child);
  POP("parent");
  outside();
}

static void odd_names(void) {
  const char *names[] = {"<a href=\"x\">&amp;'", " blanks ", "tab\tline\nreturn\r", "\x1b[31m\x01", "_x0041_", "]]>", "größe 速"};
  PUSH("outer");
  for (size_t at = 0; at < sizeof names / sizeof *names; at++) REGION(names[at]);
  POP("outer");
}

int main(int argc, char **argv) {
  SCENARIO(nested);
  SCENARIO(crossed);
  SCENARIO(recursive);
  SCENARIO(threads);
  SCENARIO(forks);
  SCENARIO(computes);
  SCENARIO(odd_names);
  return 2;
}
