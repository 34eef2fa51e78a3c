/* Loads each library that is named, has it work, and unloads it. A name alone is found through the program's own run path. */
#include <dlfcn.h>
#include <stdio.h>

static void *(*volatile opener)(const char *, int) = dlopen;

/* The loader knows whose path to search by the return address, which this hands on. */
__attribute__((noinline)) static void *opens(const char *name) { return opener(name, RTLD_NOW); }

int main(int argc, char **argv) {
  for (int at = 1; at < argc; at++) {
    void *library = opens(argv[at]);
    if (!library) return puts(dlerror()), 1;
    printf("%ld\n", ((long (*)(long))dlsym(library, "plugin_work"))(10));
    dlclose(library);
  }
}
