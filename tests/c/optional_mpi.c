/* A program, or its plugin, that uses MPI if it is there. It prints what each way of looking finds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Barrier(int) __attribute__((weak));

static void look(void *handle, const char *name) {
  dlerror();
  const void *found = dlsym(handle, name);
  printf("%s %s\n", found ? "MPI" : "serial", dlerror() ? "error" : "fine");
}

void looks(void) {
  look(RTLD_DEFAULT, "MPI_Init");
  look(RTLD_NEXT, "PMPI_Send");
  look(dlopen(NULL, RTLD_NOW), "MPI_Finalize");
  puts(MPI_Barrier ? "MPI" : "serial");
}

int main(int argc, char **argv) {
  looks();
  if (argc > 1) ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "looks"))();
}
