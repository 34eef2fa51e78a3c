/* Lets one thread act only once another is asleep, so that who waits for whom depends on no timing. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(truth) ((truth) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #truth), abort()))

static inline long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline void nap(long ms) {
  for (const long until = now_ns() + ms * 1000000; now_ns() < until;) usleep(1000);
}

/* Returns when the thread has been found asleep several times in a row. */
static inline void until_asleep(int tid) {
  for (int times = 0; times < 5; usleep(2000)) {
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    times = strstr(text, ") S ") ? times + 1 : 0;
  }
}

/* Spins, so that the thread does not look asleep. */
static inline void until_set(const int *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_SEQ_CST)) sched_yield();
}

static inline void set(int *flag, int value) { __atomic_store_n(flag, value, __ATOMIC_SEQ_CST); }

static inline void name_thread(const char *name) { pthread_setname_np(pthread_self(), name); }

/* Prints the time before which this thread has let nobody go. */
static inline void releases(const char *name) { dprintf(1, "%s %ld\n", name, now_ns()); }
