// Stands in for librocprofiler-register.so.0. As the real one, it hands a runtime's table on only if there is a tool,
// and then aborts unless it finds rocprofiler-sdk.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version, void **tables,
                                           uint64_t count, void *id) {
  (void)import, (void)id;
  if (!dlsym(RTLD_DEFAULT, "rocprofiler_configure") && !getenv("ROCP_TOOL_LIBRARIES") &&
      !getenv("ROCPROFILER_REGISTER_FORCE_LOAD"))
    return 1;
  int (*set)(const char *, uint64_t, uint64_t, void **, uint64_t);
  if (!dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table")) dlopen("librocprofiler-sdk.so", RTLD_GLOBAL | RTLD_LAZY);
  *(void **)&set = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
  if (!set) abort();
  return set(name, version, 0, tables, count);
}
