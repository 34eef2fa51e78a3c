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

/* What TheRock's PyTorch does on import: it loads the arguments in turn, for all to see. */
static void import(char **paths) {
  while (*paths) EXPECT(1, dlopen(*paths++, RTLD_NOW | RTLD_GLOBAL) != NULL);
  ((int (*)(const char *))find("", "roctxRangePushA"))("step");
  ((Submit *)find("", "stand_in_submit"))(0, 0, 0);
  ((int (*)(void))find("", "roctxRangePop"))();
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

static void last_copies(void) {
  void (*copy)(void *, uint64_t) = HIP("stand_in_copy");
  for (int i = 0; i < 10; i++) copy(NULL, 200000000);
}

static void old_stream(void) {
  void (*launch)(void *, uint64_t) = HIP("stand_in_launch");
  for (int i = 0; i < 10; i++) launch((void *)4096, 200000000);
}

/* The launches of a capture do not run. A second capture is open as the recording ends. */
static void captures(void) {
  int (*create)(void **) = HIP("hipStreamCreate"), (*begin)(void *, int) = HIP("hipStreamBeginCapture");
  int (*end)(void *, void *) = HIP("hipStreamEndCapture"), (*query)(void *) = HIP("hipStreamQuery");
  void (*launch)(void *, uint64_t) = HIP("stand_in_launch"), *stream;
  create(&stream);
  begin(stream, 0), launch(stream, 0), end(stream, NULL);
  launch(stream, 0);
  if (strcmp(getenv("ENDING"), "open") == 0) {
    while (query(stream) != 0) continue;
    begin(stream, 0);
  }
}

static void failed_launches(void) {
  for (int i = 0; i < 7; i++) ((void (*)(void))HIP("stand_in_failed_launch"))();
}

/* For the real HIP, where each of these fails for want of a GPU and leaves the stream as it was. */
static void real_launch(void) {
  typedef struct { uint32_t x, y, z; } Shape;
  int (*launch)(void *, Shape, Shape, void **, size_t, void *) = HIP("hipLaunchKernel");
  int (*create)(void **) = HIP("hipStreamCreate");
  void *stream = (void *)4096;
  create(&stream);
  launch(NULL, (Shape){1, 1, 1}, (Shape){1, 1, 1}, NULL, 0, stream);
}

/* The child submits more than roctracer's pool holds. */
static void forked(void) {
  Submit *submit = HIP("stand_in_submit");
  int status;
  if (getenv("PARENT_STARTS")) submit(0, 0, 0);
  if (fork() == 0) {
    alarm(80);
    for (int i = 0; i < 50000; i++) submit(1, 0, 0);
    exit(0);
  }
  wait(&status);
  EXPECT(0, status);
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

/* Each argument is loaded for itself alone. Then the program looks for ROCTx, and so does each that can. */
static void plugins(char **paths) {
  for (; *paths; paths++) {
    void *plugin = dlopen(*paths, RTLD_NOW);
    EXPECT(1, plugin != NULL);
    void (*probe)(void) = dlsym(plugin, "probe");
    (probe ? probe : no_roctx)();
  }
  printf("%d\n", dlsym(dlopen(NULL, RTLD_NOW), "roctxMarkA") != NULL);
}

/* A tool pauses roctracer for the whole process, and then lets it go on. */
static void stopped(void) {
  void (*launch)(void *, uint64_t) = HIP("stand_in_launch");
  ((int (*)(void))HIP("hipPeekAtLastError"))();
  ((void (*)(void))find("libroctracer64.so.4", "roctracer_stop"))();
  sleep_ms(1200);
  ((void (*)(void))find("libroctracer64.so.4", "roctracer_start"))();
  launch(NULL, 100000000);
}

int main(int argc, char **argv) {
  if (argc > 2) return (strcmp(argv[1], "import") == 0 ? import : plugins)(argv + 2), 0;
  SCENARIO(last_copies);
  SCENARIO(old_stream);
  SCENARIO(captures);
  SCENARIO(failed_launches);
  SCENARIO(real_launch);
  SCENARIO(forked);
  SCENARIO(stopped);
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
