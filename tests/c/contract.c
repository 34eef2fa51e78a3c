/* One scenario for each row of the C table in docs/c-api.md, and for the rest of the C API. */
#include <errno.h>
#include <omnitrace/causal.h>
#include <omnitrace/omnitrace.h>
#include <omnitrace/user.h>
#include <pthread.h>

#include "check.h"

enum { DORMANT = OMNITRACE_USER_ERROR_NO_BINDING, BAD = OMNITRACE_USER_ERROR_BAD_VALUE };

static void on_another_thread(void *(*work)(void *)) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, work, NULL));
  OK(pthread_join(thread, NULL));
}

static void reused_buffer(void) {
  char name[16], other[16];
  for (int round = 0; round < 6; round++) {
    sprintf(name, "name %d", round % 3);
    OK(omnitrace_user_push_region(name));
    strcpy(other, name);
    strcpy(name, "inner");
    OK(omnitrace_user_push_region(name));
    memset(name, 'x', sizeof name - 1);
    OK(omnitrace_user_pop_region("inner"));
    OK(omnitrace_user_pop_region(other));
  }
}

static void bad_values(void) {
  int good = 7;
  omnitrace_annotation_t list[] = {
      {"bad", OMNITRACE_VALUE_LAST, &good}, {"good", OMNITRACE_I32, &good}, {NULL, OMNITRACE_I32, &good}};
  const char *names[] = {NULL, ""};
  for (int i = 0; i < 2; i++) {
    EXPECT(BAD, omnitrace_user_push_region(names[i]));
    EXPECT(BAD, omnitrace_user_pop_region(names[i]));
    EXPECT(BAD, omnitrace_user_progress(names[i]));
    EXPECT(BAD, omnitrace_user_push_annotated_region(names[i], NULL, 0));
    EXPECT(BAD, omnitrace_push_region(names[i]));
    EXPECT(BAD, omnitrace_counter(names[i], 1));
    EXPECT(0, omnitrace_register_region(names[i], NULL));
  }
  EXPECT(BAD, omnitrace_user_push_annotated_region("kept", list, 3));
  EXPECT(BAD, omnitrace_user_pop_annotated_region("kept", NULL, 1));
  OK(omnitrace_push_category_region((omnitrace_category_t)1000, "ignored", NULL, 0));
  OK(omnitrace_pop_category_region((omnitrace_category_t)1000, "ignored", NULL, 0));
}

static void *pop_outer(void *unused) {
  EXPECT(BAD, omnitrace_user_pop_region("outer"));
  return unused;
}

static void unmatched_pop(void) {
  OK(omnitrace_user_push_region("outer"));
  EXPECT(BAD, omnitrace_user_pop_region("never pushed"));
  EXPECT(BAD, omnitrace_user_pop_region("never pushed"));
  on_another_thread(pop_outer);
  REGION("inner");
  OK(omnitrace_user_pop_region("outer"));
}

static void outer_pop(void) {
  OK(omnitrace_user_push_region("outer"));
  OK(omnitrace_user_push_region("middle"));
  OK(omnitrace_user_push_region("inner"));
  OK(omnitrace_user_pop_region("outer"));
  EXPECT(BAD, omnitrace_user_pop_region("inner"));
  REGION("after");
}

static void *elsewhere(void *unused) {
  REGION("elsewhere");
  return unused;
}

static void pauses(void) {
  OK(omnitrace_user_push_region("ends in a pause"));
  OK(omnitrace_user_stop_trace());
  REGION("paused");
  on_another_thread(elsewhere);
  OK(omnitrace_user_pop_region("ends in a pause"));
  OK(omnitrace_user_push_region("begins in a pause"));
  OK(omnitrace_user_start_trace());
  REGION("resumed");
  OK(omnitrace_user_pop_region("begins in a pause"));
  OK(omnitrace_user_stop_thread_trace());
  REGION("paused");
  on_another_thread(elsewhere);
  OK(omnitrace_user_start_thread_trace());
  REGION("resumed");
}

static void open_at_exit(void) {
  OK(omnitrace_user_push_region("open"));
  REGION("closed");
  sleep_ms(20);
}

static void open_at_crash(void) {
  open_at_exit();
  REGION("closed");
  abort();
}

static void dormant(void) {
  EXPECT(DORMANT, omnitrace_user_push_region("late"));
  EXPECT(DORMANT, omnitrace_user_pop_region("late"));
  EXPECT(DORMANT, omnitrace_user_push_annotated_region("late", NULL, 0));
  EXPECT(DORMANT, omnitrace_user_pop_annotated_region("late", NULL, 0));
  EXPECT(DORMANT, omnitrace_user_progress("late"));
  EXPECT(DORMANT, omnitrace_user_annotated_progress("late", NULL, 0));
  EXPECT(DORMANT, omnitrace_user_stop_trace());
  EXPECT(DORMANT, omnitrace_user_start_trace());
  EXPECT(DORMANT, omnitrace_user_stop_thread_trace());
  EXPECT(DORMANT, omnitrace_user_start_thread_trace());
  omnitrace_finalize();
}

static void after_finalize(void) {
  REGION("early");
  omnitrace_finalize();
  dormant();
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
  char text[] = "text";
  omnitrace_annotation_t list[] = {
      {"string", OMNITRACE_STRING, text}, {"size", OMNITRACE_SIZE_T, &size},
      {"i64", OMNITRACE_I64, &i64},       {"u64", OMNITRACE_U64, &u64},
      {"f64", OMNITRACE_FP64, &f64},      {"pointer", OMNITRACE_PTR, (void *)0x1000},
      {"i32", OMNITRACE_I32, &i32},       {"u32", OMNITRACE_U32, &u32},
      {"f32", OMNITRACE_FP32, &f32},      {"i16", OMNITRACE_I16, &i16},
      {"u16", OMNITRACE_U16, &u16},       {"skipped", OMNITRACE_VALUE_NONE, &u16}};
  OK(omnitrace_user_push_annotated_region("all", list, 6));
  text[0] = 'n';
  OK(omnitrace_user_annotated_progress("point", list, 1));
  OK(omnitrace_user_pop_annotated_region("all", list + 6, 6));
}

static omnitrace_user_callbacks_t ours;
static int pushes;

static int counting_push(const char *name) { return ++pushes, ours.push_region(name); }
static int failing(const char *name) { return name ? BAD : 0; }

static void callbacks(void) {
  omnitrace_user_callbacks_t table = OMNITRACE_USER_CALLBACKS_INIT, seen;
  table.push_region = counting_push;
  table.progress = failing;
  OK(omnitrace_user_configure(OMNITRACE_USER_UNION_CONFIG, table, &ours));
  OK(omnitrace_user_push_region("chained"));
  OK(omnitrace_user_pop_region("chained"));
  EXPECT(BAD, omnitrace_user_push_region(NULL));
  EXPECT(BAD, omnitrace_user_pop_region("chained"));
  EXPECT(OMNITRACE_USER_ERROR_INTERNAL, omnitrace_user_progress("fails"));
  EXPECT(2, pushes);
  EXPECT(OMNITRACE_USER_ERROR_INVALID_CATEGORY,
         omnitrace_user_configure(OMNITRACE_USER_CONFIGURE_MODE_LAST, table, &seen));
  EXPECT(1, seen.push_region == counting_push && seen.pop_region == ours.pop_region);
  OK(omnitrace_user_configure(OMNITRACE_USER_INTERSECT_CONFIG, ours, NULL));
  OK(omnitrace_user_get_callbacks(&seen));
  EXPECT(1, seen.push_region == NULL && seen.pop_region == ours.pop_region);
  EXPECT(DORMANT, omnitrace_user_push_region("unbound"));
  OK(omnitrace_user_configure(OMNITRACE_USER_REPLACE_CONFIG, ours, NULL));
  OK(omnitrace_user_push_region("restored"));
  OK(omnitrace_user_pop_region("restored"));
  OK(strcmp(omnitrace_user_error_string(DORMANT), "Function pointer not assigned"));
}

static void direct_calls(void) {
  static omnitrace_region_t fixed = OMNITRACE_REGION_INIT("fixed", "solver");
  omnitrace_region_t *made = omnitrace_register_region("made", NULL);
  omnitrace_init_library();
  EXPECT(0, omnitrace_begin_region(made));
  omnitrace_set_env("OMNITRACE_OUTPUT_PREFIX", "set-");
  omnitrace_init("trace", false, "program");
  errno = EDOM;
  omnitrace_push_trace("traced");
  OK(omnitrace_push_category_region(OMNITRACE_CATEGORY_MPI, "send", NULL, 0));
  const uint64_t outer = omnitrace_begin_region(&fixed), inner = omnitrace_begin_region(made);
  OK(omnitrace_counter("level", 2.5));
  OMNITRACE_CAUSAL_PROGRESS_NAMED("progress")
  omnitrace_end_region(outer);
  omnitrace_end_region(inner);
  OK(omnitrace_pop_category_region(OMNITRACE_CATEGORY_MPI, "send", NULL, 0));
  omnitrace_pop_trace("traced");
  omnitrace_finalize();
  EXPECT(EDOM, errno);
}

static void ticks(void) {
  for (int i = 0; i < 60; i++) {
    OK(omnitrace_push_region("tick"));
    sleep_ms(10);
    OK(omnitrace_pop_region("tick"));
  }
}

static void many(long regions) {
  OK(omnitrace_push_region("outer"));
  for (long i = 0; i < regions; i++) REGION("inner");
  OK(omnitrace_pop_region("outer"));
}

static uint64_t span, flow;

static void *serve(void *unused) {
  omnitrace_end_flow("received", flow);
  sleep_ms(30);
  omnitrace_end_span(span);
  return unused;
}

static void spans(void) {
  pthread_t thread;
  span = omnitrace_begin_span("request");
  const uint64_t second = omnitrace_begin_span("request");
  EXPECT(1, omnitrace_begin_span("unended") != 0);
  EXPECT(0, omnitrace_begin_span(NULL));
  flow = omnitrace_begin_flow("sent");
  OK(pthread_create(&thread, NULL, serve, NULL));
  OK(pthread_join(thread, NULL));
  omnitrace_end_span(second);
  omnitrace_end_span(0);
}

int main(int argc, char **argv) {
  SCENARIO(reused_buffer);
  SCENARIO(bad_values);
  SCENARIO(unmatched_pop);
  SCENARIO(outer_pop);
  SCENARIO(pauses);
  SCENARIO(open_at_exit);
  SCENARIO(open_at_crash);
  SCENARIO(dormant);
  SCENARIO(after_finalize);
  SCENARIO(annotations);
  SCENARIO(callbacks);
  SCENARIO(direct_calls);
  SCENARIO(ticks);
  SCENARIO(spans);
  if (argc == 3) return many(atol(argv[2])), 0;
  return 98;
}
