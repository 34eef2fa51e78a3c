/* Calls what release 1.0 offers to compilers and runtimes, as they would: Kokkos, OpenMP, NVTX and CUDA's driver. */
#include <omnitrace/omnitrace.h>
#include <string.h>

#include "show.h"

struct space {
  char name[64];
};

void kokkosp_init_library(int sequence, uint64_t version, uint32_t devices, void *about_devices);
void kokkosp_begin_parallel_for(const char *, uint32_t, uint64_t *), kokkosp_end_parallel_for(uint64_t);
void kokkosp_begin_parallel_reduce(const char *, uint32_t, uint64_t *), kokkosp_end_parallel_reduce(uint64_t);
void kokkosp_begin_parallel_scan(const char *, uint32_t, uint64_t *), kokkosp_end_parallel_scan(uint64_t);
void kokkosp_begin_fence(const char *, uint32_t, uint64_t *), kokkosp_end_fence(uint64_t);
void kokkosp_push_profile_region(const char *), kokkosp_pop_profile_region(void), kokkosp_profile_event(const char *);
void kokkosp_allocate_data(struct space, const char *, const void *, uint64_t);
void kokkosp_deallocate_data(struct space, const char *, const void *, uint64_t);
void kokkosp_begin_deep_copy(struct space, const char *, const void *, struct space, const char *, const void *, uint64_t);
void kokkosp_end_deep_copy(void);

static void kokkos(void) {
  const struct space host = {"Host"}, device = {"Cuda"};
  uint64_t id;
  kokkosp_push_profile_region("solve");
  kokkosp_allocate_data(device, "cells", &id, 800);
  kokkosp_begin_parallel_for("fill", 0, &id);
  kokkosp_end_parallel_for(id);
  kokkosp_begin_parallel_reduce("sum", 0, &id);
  kokkosp_end_parallel_reduce(id);
  kokkosp_begin_parallel_scan("offsets", 0, &id);
  kokkosp_end_parallel_scan(id);
  kokkosp_begin_fence("wait", 0, &id);
  kokkosp_end_fence(id);
  kokkosp_begin_deep_copy(host, "copy", &id, device, "cells", &id, 800);
  kokkosp_end_deep_copy();
  kokkosp_profile_event("converged");
  kokkosp_deallocate_data(device, "cells", &id, 800);
  kokkosp_pop_profile_region();
}

typedef void (*function)(void);

struct openmp_tool {
  int (*initialize)(function (*lookup)(const char *), int device, uint64_t *data);
  void (*finalize)(uint64_t *data);
  uint64_t data;
};

struct openmp_tool *ompt_start_tool(unsigned version, const char *runtime);

enum { PARALLEL_BEGIN = 3, PARALLEL_END = 4, OPENMP_EVENTS = 64, ALWAYS = 5 };
static function openmp_callbacks[OPENMP_EVENTS];

static int set_callback(int event, function callback) {
  openmp_callbacks[event] = callback;
  return ALWAYS;
}

static function lookup(const char *name) { return strcmp(name, "ompt_set_callback") ? NULL : (function)set_callback; }

static void openmp(void) {
  typedef void (*begin)(uint64_t *task, const void *frame, uint64_t *parallel, unsigned threads, int flags, void *code);
  typedef void (*end)(uint64_t *parallel, uint64_t *task, int flags, void *code);
  uint64_t task = 0, parallel = 0;
  struct openmp_tool *tool = ompt_start_tool(201611, "test");
  SHOW(tool->initialize(lookup, 0, &tool->data));
  ((begin)openmp_callbacks[PARALLEL_BEGIN])(&task, NULL, &parallel, 1, 0, NULL);
  ((end)openmp_callbacks[PARALLEL_END])(&parallel, &task, 0, NULL);
  tool->finalize(&tool->data);
}

int InitializeInjection(void), InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t));

enum { NVTX_CALLBACKS = 1, NVTX_CORE = 1, NVTX_PUSH = 9, NVTX_POP = 11 };
static function nvtx_push, nvtx_pop;

static int get_module_table(uint32_t module, function ***table, unsigned *last) {
  static function *core[NVTX_POP + 1] = {[NVTX_PUSH] = &nvtx_push, [NVTX_POP] = &nvtx_pop};
  *table = core;
  *last = NVTX_POP;
  return module == NVTX_CORE;
}

static const void *get_export_table(uint32_t id) {
  static const struct {
    size_t size;
    int (*get)(uint32_t, function ***, unsigned *);
  } callbacks = {sizeof callbacks, get_module_table};
  return id == NVTX_CALLBACKS ? &callbacks : NULL;
}

static void nvidia(void) {
  SHOW(InitializeInjection());
  SHOW(InitializeInjectionNvtx2(get_export_table));
  SHOW(((int (*)(const char *))nvtx_push)("range"));
  SHOW(((int (*)(void))nvtx_pop)());
}

void __cyg_profile_func_enter(void *, void *), __cyg_profile_func_exit(void *, void *);

__attribute__((noinline)) void hooked(void) {
  __cyg_profile_func_enter((void *)hooked, __builtin_return_address(0));
  SHOW(omnitrace_mark("in the function"));
  __cyg_profile_func_exit((void *)hooked, __builtin_return_address(0));
}

int main(void) {
  omnitrace_set_env("OMNITRACE_USE_CUPTI", "off");
  kokkosp_init_library(0, 20211015, 0, NULL);
  kokkos();
  openmp();
  nvidia();
  hooked();
}
