/* A plugin that can do without ROCTx, and looks for it in both ways. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int roctxRangePop(void) __attribute__((weak));

void probe(void) { printf("%d %d\n", roctxRangePop != NULL, dlsym(RTLD_DEFAULT, "roctxMarkA") != NULL); }
