/* Uses AMD's libraries, which it finds by name: the test links them in, or has them loaded late. */
#include <dlfcn.h>
#include <omnitrace/omnitrace.h>
#include <sys/wait.h>

#include "check.h"

static void *find(const char *library, const char *name) {
  void *handle = dlopen(*library ? library : NULL, RTLD_NOW), *function = handle ? dlsym(handle, name) : NULL;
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
  sleep_ms(getenv("FOR_GAUGES") ? 600 : 60);
  OK(omnitrace_pop_region("later"));
}

static void roctx(void) {
  const char *library = getenv("ROCTX") ? getenv("ROCTX") : "libroctx64.so.4";
  int (*push)(const char *) = find(library, "roctxRangePushA");
  int (*pop)(void) = find(library, "roctxRangePop");
  uint64_t (*start)(const char *) = find(library, "roctxRangeStartA");
  void (*stop)(uint64_t) = find(library, "roctxRangeStop");
  void (*mark)(const char *) = find(library, "roctxMarkA");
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

typedef void Submit(uint32_t operation, uint64_t queue, uint64_t later_ns);

/* As a Python wheel does, it loads the libraries by their paths. */
static void wheel(void) {
  Submit *submit = find(getenv("HIP"), "stand_in_submit");
  if (getenv("LATER")) find(getenv("LATER"), "roctracer_open_pool");
  submit(0, 0, 0);
}

#define HIP(name) find("libamdhip64.so.6", name)
static const uint64_t NEVER = 1000000000000;

/* It ends with kernels on the default stream and on one of its own. */
static void unsynchronized(void) {
  int (*create)(void **) = HIP("hipStreamCreate"), (*destroy)(void *) = HIP("hipStreamDestroy");
  int (*set_device)(int) = HIP("hipSetDevice");
  void (*launch)(void *, uint64_t) = HIP("stand_in_launch"), *kept, *gone;
  set_device(1);
  create(&kept);
  create(&gone);
  destroy(gone);
  for (int i = 0; i < 200; i++) launch(i % 2 ? kept : NULL, 200000000);
  if (strcmp(getenv("ENDING"), "finalize") == 0) omnitrace_finalize();
}

static void hung(void) {
  void (*launch)(void *, uint64_t) = HIP("stand_in_launch");
  for (int i = 0; i < 4; i++) launch(NULL, i ? NEVER : 0);
}

static void polling(void) {
  void (*launch)(void *, uint64_t) = HIP("stand_in_launch");
  int (*query)(void *) = HIP("hipEventQuery");
  OK(omnitrace_push_region("launch"));
  launch(NULL, 0);
  OK(omnitrace_pop_region("launch"));
  OK(omnitrace_push_region("polls"));
  for (int i = 0; i < 300000; i++) query(NULL);
  OK(omnitrace_pop_region("polls"));
}

static void ignore(void) {}

/* What torch.profiler does as it starts. */
static void taken_later(void) {
  int (*peek)(void) = HIP("hipPeekAtLastError");
  int (*enable)(int, void (*)(void), void *) = find("libroctracer64.so.4", "roctracer_enable_domain_callback");
  peek();
  OK(enable(3, ignore, NULL));
  peek();
}

extern int roctxRangePop(void) __attribute__((weak));

static void no_roctx(void) { printf("%d %d\n", roctxRangePop != NULL, dlsym(NULL, "roctxMarkA") != NULL); }

int main(int argc, char **argv) {
  SCENARIO(hip);
  SCENARIO(work);
  SCENARIO(roctx);
  SCENARIO(taken);
  SCENARIO(wheel);
  SCENARIO(unsynchronized);
  SCENARIO(hung);
  SCENARIO(polling);
  SCENARIO(taken_later);
  SCENARIO(no_roctx);
  return 98;
}
