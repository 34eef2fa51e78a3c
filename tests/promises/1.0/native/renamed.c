/* Uses the headers of rocprofiler-systems in release 1.0, apart from the constants. Built with -DOWN_DECLARATIONS,
 * it declares the functions itself, as a Fortran program does, and so calls the library's symbols of those names. */
#include <omnitrace/omnitrace.h>
#include <rocprofiler-systems/categories.h>
#include <rocprofiler-systems/types.h>

#include "show.h"

#ifdef OWN_DECLARATIONS
#define ROCPROFSYS_CAUSAL_ENABLED 0
int rocprofsys_user_start_trace(void), rocprofsys_user_stop_trace(void);
int rocprofsys_user_start_thread_trace(void), rocprofsys_user_stop_thread_trace(void);
int rocprofsys_user_push_region(const char *), rocprofsys_user_pop_region(const char *);
int rocprofsys_user_progress(const char *);
int rocprofsys_user_push_annotated_region(const char *, rocprofsys_annotation_t *, size_t);
int rocprofsys_user_pop_annotated_region(const char *, rocprofsys_annotation_t *, size_t);
int rocprofsys_user_annotated_progress(const char *, rocprofsys_annotation_t *, size_t);
int rocprofsys_user_configure(int, rocprofsys_user_callbacks_t, rocprofsys_user_callbacks_t *);
int rocprofsys_user_get_callbacks(rocprofsys_user_callbacks_t *);
const char *rocprofsys_user_error_string(int);
#else
#include <rocprofiler-systems/user.h>
#endif
#include <rocprofiler-systems/causal.h>

static void callbacks(void) {
  const rocprofsys_user_configure_mode_t mode = ROCPROFSYS_USER_REPLACE_CONFIG;
  const struct rocprofsys_user_callbacks empty = ROCPROFSYS_USER_CALLBACKS_INIT;
  rocprofsys_user_callbacks_t ours;
  SHOW(rocprofsys_user_get_callbacks(&ours));
  const rocprofsys_trace_func_t start = ours.start_trace;
  const rocprofsys_region_func_t progress = ours.progress;
  const rocprofsys_annotated_region_func_t annotated = ours.annotated_progress;
  SHOW(start && progress && annotated);
  SHOW(rocprofsys_user_configure(mode, empty, NULL));
  const rocprofsys_user_error_t unbound = (rocprofsys_user_error_t)rocprofsys_user_progress("unbound");
  puts(rocprofsys_user_error_string(unbound));
  SHOW(rocprofsys_user_configure(mode, ours, NULL));
}

int main(void) {
  const rocprofsys_category_t category = ROCPROFSYS_CATEGORY_USER;
  const rocprofsys_annotation_type_t type = ROCPROFSYS_STRING;
  struct rocprofsys_annotation first = {"first", type, "one"};
  rocprofsys_annotation_t last = {"last", type, "two"};
  SHOW(category);
  omnitrace_init_tooling();

  SHOW(rocprofsys_user_stop_trace());
  SHOW(rocprofsys_user_progress("paused"));
  SHOW(rocprofsys_user_start_trace());
  SHOW(rocprofsys_user_stop_thread_trace());
  SHOW(rocprofsys_user_progress("paused here"));
  SHOW(rocprofsys_user_start_thread_trace());
  callbacks();

  SHOW(rocprofsys_user_push_region("outer"));
  SHOW(rocprofsys_user_push_annotated_region("annotated", &first, 1));
  SHOW(rocprofsys_user_progress("point"));
  SHOW(rocprofsys_user_annotated_progress("annotated point", &first, 1));
  SHOW(rocprofsys_user_pop_annotated_region("annotated", &last, 1));
  SHOW(rocprofsys_user_pop_region("outer"));

  puts(ROCPROFSYS_CAUSAL_LABEL);
  ROCPROFSYS_CAUSAL_BEGIN("causal")
  ROCPROFSYS_CAUSAL_PROGRESS
  ROCPROFSYS_CAUSAL_PROGRESS_NAMED("named point")
  ROCPROFSYS_CAUSAL_END("causal")
}
