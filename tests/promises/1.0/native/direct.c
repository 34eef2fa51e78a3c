/* Uses all of omnitrace.h and causal.h in release 1.0. */
#include <omnitrace/causal.h>
#include <omnitrace/omnitrace.h>
#include <pthread.h>

#include "show.h"

#if OMNITRACE_VERSION != 10000 * OMNITRACE_VERSION_MAJOR + 100 * OMNITRACE_VERSION_MINOR + OMNITRACE_VERSION_PATCH
#error "the version's parts disagree"
#endif

static void regions(void) {
  SHOW(omnitrace_push_region("outer"));
  SHOW(omnitrace_push_padded_region("padded   and more", 9));
  SHOW(omnitrace_pop_padded_region("padded ", 7));
  omnitrace_push_trace("traced");
  omnitrace_pop_trace("traced");
  SHOW(omnitrace_push_region("left open"));
  SHOW(omnitrace_pop_region("outer"));
  SHOW(omnitrace_pop_region("never pushed"));
  SHOW(omnitrace_push_region(NULL));
  SHOW(omnitrace_push_region(""));
}

static void described_regions(void) {
  static omnitrace_region_t fixed = OMNITRACE_REGION_INIT("fixed", "solver");
  static struct omnitrace_region by_signature = {
      .id = NULL, .name = NULL, .category = NULL, .signature = "int app::run(int)", .file = "app.cpp", .line = 7};
  const uint64_t outer = omnitrace_begin_region(&fixed);
  omnitrace_end_region(omnitrace_begin_region(&by_signature));
  omnitrace_end_region(omnitrace_begin_region(omnitrace_register_region("registered", NULL)));
  const uint64_t inner = omnitrace_begin_named_region("counted name", 7);
  omnitrace_end_region(outer);
  omnitrace_end_region(inner);
  omnitrace_end_region(0);
  SHOW(outer != 0 && inner != 0);
  SHOW(omnitrace_register_region("", "solver") == NULL);
  SHOW(sizeof fixed);
}

static void categories(void) {
  int32_t early = 1, late = 2;
  omnitrace_annotation_t first = {"early", OMNITRACE_INT32, &early}, last = {"late", OMNITRACE_INT32, &late};
  for (int number = OMNITRACE_CATEGORY_NONE; number <= 42; number++) {
    const omnitrace_category_t category = (omnitrace_category_t)number;
    char name[32];
    snprintf(name, sizeof name, "category %d", number);
    SHOW(omnitrace_push_category_region(category, name, &first, 1));
    SHOW(omnitrace_pop_category_region(category, name, &last, 1));
  }
  SHOW(omnitrace_push_category_region((omnitrace_category_t)1000, "out of range", NULL, 0));
  omnitrace_annotated_progress("annotated point", &first, 1);
}

static void instants(void) {
  SHOW(omnitrace_mark("mark"));
  omnitrace_progress("point");
  SHOW(omnitrace_counter("test level", 2.5));
#if OMNITRACE_CAUSAL_ENABLED
  puts(OMNITRACE_CAUSAL_LABEL);
#endif
  OMNITRACE_CAUSAL_BEGIN("causal")
  OMNITRACE_CAUSAL_PROGRESS
  OMNITRACE_CAUSAL_PROGRESS_NAMED("named point")
  OMNITRACE_CAUSAL_END("causal")
}

static void *receive(void *ids) {
  omnitrace_end_flow("received", ((uint64_t *)ids)[1]);
  omnitrace_end_span(((uint64_t *)ids)[0]);
  return NULL;
}

static void across_threads(void) {
  uint64_t ids[2];
  pthread_t thread;
  ids[0] = omnitrace_begin_span("request");
  ids[1] = omnitrace_begin_flow("sent");
  SHOW(pthread_create(&thread, NULL, receive, ids));
  SHOW(pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
  SHOW(argc);
  SHOW(OMNITRACE_VERSION >= 10000 && OMNITRACE_VERSION_STRING[0] == '0' + OMNITRACE_VERSION_MAJOR);
  omnitrace_init_library();
  SHOW(*omnitrace_gate != 0);
  SHOW(omnitrace_mark("too early"));
  omnitrace_set_env("OMNITRACE_OUTPUT_PREFIX", "set-");
  omnitrace_init("trace", false, argv[0]);
  SHOW(*omnitrace_gate != 0);
  omnitrace_init_tooling();

  regions();
  described_regions();
  categories();
  instants();
  across_threads();

  omnitrace_finalize();
  SHOW(omnitrace_mark("too late"));
  omnitrace_finalize();
}
