/* Usage: linked LIBRARY. A C program with a copy of the SDK linked into it records around a copy that it loads.
 * With -DRUST its own copy is the static form of src/plugin.rs, and LIBRARY is libomnitrace.so. Without, its own copy is
 * libomnitrace.a, and LIBRARY is the shared form of that plugin. */
#include <dlfcn.h>
#include <omnitrace/omnitrace.h>

#ifdef RUST
void plugin_record(void (*call_back)(void));
#define C_API(name) dlsym(library, #name)
#define PLUGIN(name) name
#else
#define C_API(name) name
#define PLUGIN(name) dlsym(library, #name)
#endif

static int (*push)(const char *), (*pop)(const char *);

static void called_back(void) {
  push("called_back");
  pop("called_back");
}

int main(int argc, char **argv) {
  void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!library) return 1;
  void (*record)(void (*)(void)) = PLUGIN(plugin_record);
  push = C_API(omnitrace_push_region);
  pop = C_API(omnitrace_pop_region);
  push("main");
  record(called_back);
  return pop("main");
}
