/* Uses AMD's libraries, which it finds by name: the test links them in, or has them loaded late. */
#include <dlfcn.h>
#include <omnitrace/omnitrace.h>
#include <sys/wait.h>

#include "check.h"

static void *find(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW), *function = handle ? dlsym(handle, name) : NULL;
  EXPECT(1, function != NULL && dlerror() == NULL);
  return function;
}

static void hip(void) {
  OK(omnitrace_push_region("user"));
  int (*count)(int *) = find("libamdhip64.so.6", "hipGetDeviceCount"), devices;
  int (*allocate)(void **, size_t) = find("libamdhip64.so.6", "hipMalloc");
  void *memory;
  for (int i = 0; i < 3; i++) count(&devices);
  allocate(&memory, 64);
  OK(omnitrace_pop_region("user"));
}

static void work(void) {
  void (*submit)(uint32_t, uint64_t, uint64_t) = find("libamdhip64.so.6", "stand_in_submit");
  OK(omnitrace_push_region("launches"));
  for (int i = 0; i < 3000; i++) submit(i % 3, i % 2, 50000000);
  OK(omnitrace_pop_region("launches"));
  OK(omnitrace_push_region("later"));
  if (fork() == 0) exit(0);
  wait(NULL);
  sleep_ms(60);
  OK(omnitrace_pop_region("later"));
}

static void roctx(void) {
  int (*push)(const char *) = find("libroctx64.so.4", "roctxRangePushA");
  int (*pop)(void) = find("libroctx64.so.4", "roctxRangePop");
  uint64_t (*start)(const char *) = find("libroctx64.so.4", "roctxRangeStartA");
  void (*stop)(uint64_t) = find("libroctx64.so.4", "roctxRangeStop");
  void (*mark)(const char *) = find("libroctx64.so.4", "roctxMarkA");
  const uint64_t first = start("started"), second = start("started");
  push("pushed");
  stop(first);
  OK(omnitrace_push_region("ours"));
  /* ROCTx tells how many ranges are open. */
  printf("%d\n", push("inner"));
  mark("marked");
  pop();
  OK(omnitrace_pop_region("ours"));
  pop();
  stop(second);
}

/* Another tool has come first. */
static void taken(void) {
  struct { size_t words[4]; void (*callback)(long); void *argument; } pool = {{0, 4096, 0, 0}, sleep_ms, NULL};
  int (*open_pool)(void *) = find("libroctracer64.so.4", "roctracer_open_pool");
  OK(open_pool(&pool));
  find("libamdhip64.so.6", "stand_in_submit");
  REGION("still recorded");
}

int main(int argc, char **argv) {
  SCENARIO(hip);
  SCENARIO(work);
  SCENARIO(roctx);
  SCENARIO(taken);
  return 98;
}
