// Work in places that a sampler may miss. The first argument chooses it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static volatile int sink;

KEPT void steady(void) { burn(200); }

KEPT void *brief(void *unused) {
  burn(2);
  return unused;
}

KEPT void forked(void) { burn(800); }

KEPT void *masked(void *is_raw) {
  sigset_t all, before, after;
  memset(&all, 0xff, sizeof all);
  if (is_raw) {
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8);
  } else {
    pthread_sigmask(SIG_BLOCK, &all, NULL);
  }
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &before, 8);
  burn(800);
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &after, 8);
  if (memcmp(&before, &after, 8)) abort();
  return NULL;
}

KEPT void at_the_bottom(void) { burn(800); }

// Such a frame takes long to unwind: it has a page of its own, and an expression says where it starts.
KEPT int descend(int depth) {
  _Alignas(64) volatile char aligned[64];
  volatile char variable[4096 + depth];
  aligned[0] = variable[0] = 0;
  if (depth) sink = descend(depth - 1);
  if (!depth) at_the_bottom();
  return aligned[0] + variable[0];
}

KEPT void naps(void) {
  struct timespec time = {0, 600000000};
  if (nanosleep(&time, NULL)) puts("interrupted");
}

KEPT void touches(void) {
  enum { SIZE = 20000 * 4096 };
  char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, SIZE, MADV_NOHUGEPAGE);
  for (int at = 0; at < SIZE; at += 4096) pages[at] = 1;
}

KEPT void reads_the_clock(void) {
  struct timespec now;
  for (int step = 0; step < 20000000; step++) clock_gettime(CLOCK_MONOTONIC, &now);
}

// Each library is called, closed and deleted before the next is loaded.
static void visit(char **paths) {
  for (; *paths; paths++) {
    void *library = dlopen(*paths, RTLD_NOW), (*entry)(void);
    *(void **)&entry = dlsym(library, "entry");
    unlink(*paths);
    entry();
    dlclose(library);
  }
}

KEPT long counts_down(long count) {
  while (count > 0) __asm__ volatile("" : "=r"(count) : "0"(count - 1));
  return count;
}

// As a just-in-time compiler does, with a copy of that function.
static void generate(void) {
  char path[64], *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  long (*original)(long) = counts_down, (*copy)(long);
  char *bytes;
  memcpy(&bytes, &original, sizeof bytes);
  memcpy(code, bytes, 64);
  __builtin___clear_cache(code, code + 64);
  snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  FILE *map = fopen(path, "w");
  fprintf(map, "%lx 40 script loop\r\n", (unsigned long)code);
  fclose(map);
  puts(path);
  memcpy(&copy, &code, sizeof copy);
  sink = (int)copy(2000000000);
}

static void in_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, argument);
  pthread_join(thread, NULL);
}

int main(int count, char **words) {
  const char *mode = count > 1 ? words[1] : "";
  for (int made = 0; !strcmp(mode, "brief") && made < 400; made++) in_thread(brief, NULL);
  if (!strcmp(mode, "forked") && !fork()) forked(), _exit(0);
  if (!strcmp(mode, "forked")) wait(NULL);
  if (!strcmp(mode, "masked")) in_thread(masked, words[2]);
  if (!strcmp(mode, "deep")) descend(240);
  if (!strcmp(mode, "naps")) naps();
  if (!strcmp(mode, "touches")) touches();
  if (!strcmp(mode, "clock")) reads_the_clock();
  if (!strcmp(mode, "visit")) visit(words + 2);
  if (!strcmp(mode, "generate")) generate();
  steady();
  if (getenv("DIE")) raise(SIGKILL);
  return sink;
}
