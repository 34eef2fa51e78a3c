/* A handler calls a function while the allocator's lock is held. It starts from a larger process, whose peak it inherits. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t ticks;
static void *volatile block;

__attribute__((noipa)) static int counts(int n) { return n * 7 % 1000003 / 7 + 1; }

static void on_tick(int number) {
  (void)number;
  ticks = counts(ticks);
}

int main(int argc, char **argv) {
  if (argc == 1) {
    block = memset(malloc(200 << 20), 1, 200 << 20);
    return execl(argv[0], argv[0], "again", NULL);
  }
  signal(SIGALRM, on_tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  while (ticks < 200) block = malloc(50000), free(block);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
  puts("done");
}
