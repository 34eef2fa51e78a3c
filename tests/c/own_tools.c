/* A library with the program's own OpenMP tool and function hooks. */
#include <stdio.h>

static int calls;

static int initialize(void) { return puts("the program's own tool starts") > 0; }
static void finalize(void) {}

void *ompt_start_tool(void) {
  static void *tool[3] = {(void *)initialize, (void *)finalize, NULL};
  return tool;
}

void __cyg_profile_func_enter(void *function, void *caller) { calls += function && caller; }
void __cyg_profile_func_exit(void *function, void *caller) { calls += function && caller; }

__attribute__((destructor)) static void tell(void) { printf("%d hooks\n", calls); }
