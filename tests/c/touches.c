// A region touches 1,000 new pages, while another thread has a region in which it only sleeps.
#include <omnitrace/user.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void *touch(void *unused) {
  long page = sysconf(_SC_PAGESIZE);
  volatile char *pages = mmap(NULL, 1000 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void *)pages, 1000 * page, MADV_NOHUGEPAGE);
  omnitrace_user_push_region("touches");
  for (int i = 0; i < 1000; i++) pages[i * page] = 1;
  struct timespec used = {0, 0};
  while (used.tv_sec == 0 && used.tv_nsec < 200000000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  omnitrace_user_pop_region("touches");
  return unused;
}

int main(void) {
  pthread_t thread;
  omnitrace_user_push_region("sleeps");
  pthread_create(&thread, NULL, touch, NULL);
  pthread_join(thread, NULL);
  omnitrace_user_pop_region("sleeps");
}
