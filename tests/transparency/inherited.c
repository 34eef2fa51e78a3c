/* Prints what a process inherits, and what it finds of that after it has started a thread. */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void *show(void *unused) {
  char name[16];
  sigset_t blocked;
  cpu_set_t cpus;
  struct itimerval timer;
  pthread_getname_np(pthread_self(), name, sizeof name);
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  sched_getaffinity(0, sizeof cpus, &cpus);
  getitimer(ITIMER_PROF, &timer);
  printf("%s, %d CPUs, nice %d, umask %o, locale %s, rounding %d, timer %ld\n", name, CPU_COUNT(&cpus),
         getpriority(PRIO_PROCESS, 0), umask(022), setlocale(LC_ALL, NULL), fegetround(), (long)timer.it_value.tv_usec);
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction action;
    /* The sampler's signal has a handler. */
    if (signal == SIGURG || sigaction(signal, NULL, &action)) continue;
    if (sigismember(&blocked, signal)) printf("blocks %d\n", signal);
    if (action.sa_handler != SIG_DFL) printf("%s %d\n", action.sa_handler == SIG_IGN ? "ignores" : "handles", signal);
  }
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    printf("%lu ", (unsigned long)limit.rlim_cur);
  }
  printf("\nchildren: %d\n", waitpid(-1, NULL, WNOHANG | __WALL));
  return unused;
}

int main(void) {
  pthread_t thread;
  printf("errno %d, input %d\n", errno, getchar());
  show(NULL);
  pthread_create(&thread, NULL, show, NULL);
  return pthread_join(thread, NULL);
}
