/* Uses all of user.h, types.h and categories.h in release 1.0, apart from the constants. */
#include <omnitrace/omnitrace.h>
#include <omnitrace/user.h>

#include "show.h"

static omnitrace_user_callbacks_t ours;

static void pauses(void) {
  SHOW(omnitrace_user_push_region("ends in a pause"));
  SHOW(omnitrace_user_stop_trace());
  SHOW(omnitrace_user_progress("paused"));
  SHOW(omnitrace_user_pop_region("ends in a pause"));
  SHOW(omnitrace_user_start_trace());
  SHOW(omnitrace_user_stop_thread_trace());
  SHOW(omnitrace_user_push_region("paused here"));
  SHOW(omnitrace_user_start_thread_trace());
  SHOW(omnitrace_user_pop_region("paused here"));
  SHOW(omnitrace_user_progress("resumed"));
}

static void annotations(void) {
  size_t size = 1;
  int64_t i64 = -2;
  uint64_t u64 = 3;
  double f64 = 4.5;
  int32_t i32 = -5;
  uint32_t u32 = 4000000000u;
  float f32 = 7.25f;
  int16_t i16 = -8;
  uint16_t u16 = 65535;
  omnitrace_annotation_t all[] = {
      {"text", OMNITRACE_VALUE_CSTR, "é"},     {"size", OMNITRACE_VALUE_SIZE_T, &size},
      {"i64", OMNITRACE_VALUE_INT64, &i64},    {"u64", OMNITRACE_VALUE_UINT64, &u64},
      {"f64", OMNITRACE_VALUE_FLOAT64, &f64},  {"pointer", OMNITRACE_VALUE_VOID_P, (void *)0x1000},
      {"i32", OMNITRACE_VALUE_INT32, &i32},    {"u32", OMNITRACE_VALUE_UINT32, &u32},
      {"f32", OMNITRACE_VALUE_FLOAT32, &f32},  {"i16", OMNITRACE_VALUE_INT16, &i16},
      {"u16", OMNITRACE_VALUE_UINT16, &u16},   {"none", OMNITRACE_VALUE_NONE, &size},
  };
  const omnitrace_annotation_type_t type = OMNITRACE_STRING;
  struct omnitrace_annotation last = {.name = "last", .type = type, .value = "word"}, bad = {"bad", 1000, &size};
  SHOW(omnitrace_user_push_annotated_region("annotated", all, sizeof all / sizeof *all));
  SHOW(omnitrace_user_annotated_progress("annotated point", &last, 1));
  SHOW(omnitrace_user_annotated_progress("bad point", &bad, 1));
  SHOW(omnitrace_user_pop_annotated_region("annotated", &last, 1));
  SHOW(sizeof last);
}

static int fail(void) { return 77; }

static int push_aloud(const char *name) {
  printf("pushing %s\n", name);
  return ours.push_region(name);
}

static int count_annotations(const char *name, omnitrace_annotation_t *annotations, size_t count) {
  printf("%s has %zu\n", name, count);
  return ours.annotated_progress(name, annotations, count);
}

static void callbacks(void) {
  const omnitrace_trace_func_t stop = fail;
  const omnitrace_region_func_t push = push_aloud;
  const omnitrace_annotated_region_func_t progress = count_annotations;
  const omnitrace_user_configure_mode_t mode = OMNITRACE_USER_UNION_CONFIG;
  struct omnitrace_user_callbacks theirs = OMNITRACE_USER_CALLBACKS_INIT, now;
  theirs.stop_trace = stop;
  theirs.push_region = push;
  theirs.annotated_progress = progress;

  SHOW(omnitrace_user_configure(mode, theirs, &ours));
  SHOW(omnitrace_user_stop_trace());
  SHOW(omnitrace_user_push_region("chained"));
  SHOW(omnitrace_user_annotated_progress("chained point", NULL, 0));
  SHOW(omnitrace_user_pop_region("chained"));

  SHOW(omnitrace_user_configure(OMNITRACE_USER_INTERSECT_CONFIG, ours, NULL));
  SHOW(omnitrace_user_push_region("unbound"));
  SHOW(omnitrace_user_configure(OMNITRACE_USER_REPLACE_CONFIG, ours, NULL));
  SHOW(omnitrace_user_configure((omnitrace_user_configure_mode_t)1000, theirs, NULL));

  SHOW(omnitrace_user_get_callbacks(&now));
  SHOW(now.stop_trace());
  SHOW(now.stop_thread_trace());
  SHOW(now.start_trace());
  SHOW(now.start_thread_trace());
  SHOW(now.push_region("from the table"));
  SHOW(now.push_annotated_region("annotated from the table", NULL, 0));
  SHOW(now.progress("point from the table"));
  SHOW(now.pop_annotated_region("annotated from the table", NULL, 0));
  SHOW(now.pop_region("from the table"));
  SHOW(sizeof now);
}

int main(void) {
  const omnitrace_user_error_t dormant = (omnitrace_user_error_t)omnitrace_user_progress("too early");
  SHOW(dormant);
  omnitrace_init_tooling();
  pauses();
  annotations();
  callbacks();
  for (int code = OMNITRACE_USER_SUCCESS; code <= OMNITRACE_USER_ERROR_INTERNAL; code++)
    puts(omnitrace_user_error_string(code));
}
