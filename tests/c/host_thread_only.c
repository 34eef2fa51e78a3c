/* Preloaded, it ends the process if a thread of omnitrace's that runs beside the program's reads the environment or
   loads a library. The program may be inside `setenv` or `dlopen` then. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/prctl.h>

#include "check.h"

extern char **environ;

static void check(const char *call, const char *argument) {
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  if (strncmp(name, "omnitrace-", 10) || !strcmp(name, "omnitrace-end") || !strcmp(name, "omnitrace-write")) return;
  fprintf(stderr, "%s calls %s(%s)\n", name, call, argument);
  _exit(97);
}

char *getenv(const char *name) {
  const size_t length = strlen(name);
  check("getenv", name);
  for (char **entry = environ; entry && *entry; entry++)
    if (!strncmp(*entry, name, length) && (*entry)[length] == '=') return *entry + length + 1;
  return NULL;
}

void *dlopen(const char *name, int flags) {
  check("dlopen", name);
  return ((void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags);
}
