/* The direct calls. Those that return an int return an omnitrace_user_error_t.
 * Generated from the crate omnitrace-capi by its test `headers`. */

#ifndef OMNITRACE_OMNITRACE_H_
#define OMNITRACE_OMNITRACE_H_

#include <stdbool.h>
#include "categories.h"
#include "types.h"

#define OMNITRACE_VERSION_MAJOR 1
#define OMNITRACE_VERSION_MINOR 1
#define OMNITRACE_VERSION_PATCH 0
#define OMNITRACE_VERSION_STRING "1.1.0"
#define OMNITRACE_VERSION \
  (10000 * OMNITRACE_VERSION_MAJOR + 100 * OMNITRACE_VERSION_MINOR + OMNITRACE_VERSION_PATCH)

/* The value of a static omnitrace_region_t. */
#define OMNITRACE_REGION_INIT(name, category) { NULL, name, category, NULL, __FILE__, __LINE__ }

// A region that is described once, so that beginning it looks up no name. Make it static with
// `OMNITRACE_REGION_INIT`, or at run time with `omnitrace_register_region`. All threads may share it.
struct omnitrace_region {
  // The library's own. It starts as NULL.
  void *id;
  // The region's name; NULL takes it from `signature`.
  const char *name;
  // Any text; NULL means `user`.
  const char *category;
  // NULL, or what `__PRETTY_FUNCTION__` gives.
  const char *signature;
  // NULL, or the source file.
  const char *file;
  // The line in that file.
  uint32_t line;
};

// See `omnitrace_region`.
typedef struct omnitrace_region omnitrace_region_t;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Points to a word that is 0 while nothing is recorded. `omnitrace.hpp` reads it to skip the call.
extern const uint32_t *omnitrace_gate;

// Starts recording, unless that is under way or `OMNITRACE_ENABLED=0`. The reports are written by
// `omnitrace_finalize`, or else at exit.
OMNITRACE_CALL_ void omnitrace_init_tooling(void);

// The same as `omnitrace_init_tooling`. The arguments are for Omnitrace's instrumenter, and have no effect.
OMNITRACE_CALL_ void omnitrace_init(const char *mode, bool is_binary_rewrite, const char *argv0);

// Reads the environment now rather than at the first region, and starts recording only if that asks.
OMNITRACE_CALL_ void omnitrace_init_library(void);

// Ends the recording and writes its reports. It leaves alone a session that Rust code owns.
OMNITRACE_CALL_ void omnitrace_finalize(void);

// Sets an environment variable unless it is set, as `setenv` does. Settings are read when recording starts.
OMNITRACE_CALL_ void omnitrace_set_env(const char *name, const char *value);

// Begins a region on this thread, in the category `user`. The name is copied.
OMNITRACE_CALL_ int omnitrace_push_region(const char *name);

// Ends this thread's innermost region of that name, and any regions inside it.
OMNITRACE_CALL_ int omnitrace_pop_region(const char *name);

// `omnitrace_push_region` for a Fortran string: it has a length, and its trailing blanks are dropped.
OMNITRACE_CALL_ int omnitrace_push_padded_region(const char *name, size_t length);

// `omnitrace_pop_region` for a Fortran string.
OMNITRACE_CALL_ int omnitrace_pop_padded_region(const char *name, size_t length);

// Begins a region in the category `host`.
OMNITRACE_CALL_ void omnitrace_push_trace(const char *name);

// Ends a region that `omnitrace_push_trace` began.
OMNITRACE_CALL_ void omnitrace_pop_trace(const char *name);

// Begins a region with a category and annotations. A category that is out of range is ignored.
OMNITRACE_CALL_
int omnitrace_push_category_region(omnitrace_category_t category,
                                   const char *name,
                                   omnitrace_annotation_t *annotations,
                                   size_t count);

// Ends a region that `omnitrace_push_category_region` began, and adds annotations to it.
OMNITRACE_CALL_
int omnitrace_pop_category_region(omnitrace_category_t category,
                                  const char *name,
                                  omnitrace_annotation_t *annotations,
                                  size_t count);

// Marks an instant on this thread's timeline.
OMNITRACE_CALL_ int omnitrace_mark(const char *name);

// Omnitrace's name for `omnitrace_mark`.
OMNITRACE_CALL_ void omnitrace_progress(const char *name);

// Marks an instant with annotations.
OMNITRACE_CALL_
void omnitrace_annotated_progress(const char *name,
                                  omnitrace_annotation_t *annotations,
                                  size_t count);

// Sets a counter of the process.
OMNITRACE_CALL_ int omnitrace_counter(const char *name, double value);

// Describes a region whose name is made at run time. The strings are copied, and the result is never freed.
// Returns NULL if the name is NULL or empty. It may be called before recording starts.
OMNITRACE_CALL_ omnitrace_region_t *omnitrace_register_region(const char *name, const char *category);

// Begins a described region on this thread. Returns a token for `omnitrace_end_region`: 0 if nothing is being
// recorded.
OMNITRACE_CALL_ uint64_t omnitrace_begin_region(omnitrace_region_t *region);

// Begins a region whose name has a length and needs no NUL. Returns a token as `omnitrace_begin_region` does.
OMNITRACE_CALL_ uint64_t omnitrace_begin_named_region(const char *name, size_t length);

// Ends the region that gave this token, and any regions inside it, on the thread that began it. It does
// nothing for 0, or if the region has already ended.
OMNITRACE_CALL_ void omnitrace_end_region(uint64_t token);

// Begins a span: work that may end on another thread, and may overlap any other. Returns an id for
// `omnitrace_end_span`: 0 if it is not recorded.
OMNITRACE_CALL_ uint64_t omnitrace_begin_span(const char *name);

// Ends a span, once, on any thread. It does nothing for 0.
OMNITRACE_CALL_ void omnitrace_end_span(uint64_t span);

// Marks where something is handed to another thread. Returns an id for `omnitrace_end_flow`: 0 if it is not
// recorded.
OMNITRACE_CALL_ uint64_t omnitrace_begin_flow(const char *name);

// Marks where it has arrived. The trace shows an arrow, which `omnitrace critical-path` follows. It does nothing
// for 0.
OMNITRACE_CALL_
void omnitrace_end_flow(const char *name,
                        uint64_t flow);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OMNITRACE_OMNITRACE_H_ */
