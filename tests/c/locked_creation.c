/* Wraps `pthread_create` and holds a lock meanwhile, as LLVM's sanitizers do. So does its child. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "check.h"

static sem_t lock;

static void unlock(void) { OK(sem_init(&lock, 0, 1)); }

static void start(void) {
  unlock();
  OK(pthread_atfork(NULL, NULL, unlock));
}

__attribute__((used, section(".preinit_array"))) static void (*const before_all)(void) = start;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument) {
  __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
  OK(sem_wait(&lock));
  const int error = next(thread, attributes, work, argument);
  OK(sem_post(&lock));
  return error;
}

static void *nothing(void *unused) { return unused; }

static void makes_one(void) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, nothing, NULL));
  OK(pthread_join(thread, NULL));
}

int main(void) {
  int status;
  makes_one();
  if (fork() == 0) return makes_one(), 5;
  EXPECT(1, wait(&status) > 0 && status == 5 << 8);
}
