/* Result codes and the callback table.
 * Generated from the crate omnitrace-capi by its test `headers`. */

#ifndef OMNITRACE_TYPES_H_
#define OMNITRACE_TYPES_H_

#include "categories.h"

/* Spares each call a jump, where the compiler can. */
#ifdef __has_attribute
#if __has_attribute(noplt)
#define OMNITRACE_CALL_ __attribute__((noplt))
#endif
#endif
#ifndef OMNITRACE_CALL_
#define OMNITRACE_CALL_
#endif

/* An empty callback table. */
#define OMNITRACE_USER_CALLBACKS_INIT { NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL }

// What the calls return.
enum OMNITRACE_USER_ERROR {
  // The call was taken.
  OMNITRACE_USER_SUCCESS = 0,
  // Nothing is being recorded, or the callback table has no entry for the call.
  OMNITRACE_USER_ERROR_NO_BINDING = 1,
  // A name is NULL or empty, an annotation's type is unknown, or a popped region is not open.
  OMNITRACE_USER_ERROR_BAD_VALUE = 2,
  // The mode given to `omnitrace_user_configure` is unknown.
  OMNITRACE_USER_ERROR_INVALID_CATEGORY = 3,
  // One of the program's own callbacks failed.
  OMNITRACE_USER_ERROR_INTERNAL = 4,
  // The number of codes.
  OMNITRACE_USER_ERROR_LAST = 5,
};

// How `omnitrace_user_configure` combines a table with the one in use.
enum OMNITRACE_USER_CONFIGURE_MODE {
  // Each entry that is not NULL replaces the one in use.
  OMNITRACE_USER_UNION_CONFIG = 0,
  // The whole table is replaced.
  OMNITRACE_USER_REPLACE_CONFIG = 1,
  // An entry stays only if it is the same in both tables.
  OMNITRACE_USER_INTERSECT_CONFIG = 2,
  // The number of modes.
  OMNITRACE_USER_CONFIGURE_MODE_LAST = 3,
};

// See `OMNITRACE_USER_ERROR`.
typedef enum OMNITRACE_USER_ERROR omnitrace_user_error_t;

// See `OMNITRACE_USER_CONFIGURE_MODE`.
typedef enum OMNITRACE_USER_CONFIGURE_MODE omnitrace_user_configure_mode_t;

// A callback that starts or stops recording.
typedef int (*omnitrace_trace_func_t)(void);

// A callback that takes a name.
typedef int (*omnitrace_region_func_t)(const char*);

// A callback that takes a name and annotations.
typedef int (*omnitrace_annotated_region_func_t)(const char*, omnitrace_annotation_t*, size_t);

// What each `omnitrace_user_` call of the same name runs. At first the table holds the library's functions.
struct omnitrace_user_callbacks {
  omnitrace_trace_func_t start_trace;
  omnitrace_trace_func_t stop_trace;
  omnitrace_trace_func_t start_thread_trace;
  omnitrace_trace_func_t stop_thread_trace;
  omnitrace_region_func_t push_region;
  omnitrace_region_func_t pop_region;
  omnitrace_region_func_t progress;
  omnitrace_annotated_region_func_t push_annotated_region;
  omnitrace_annotated_region_func_t pop_annotated_region;
  omnitrace_annotated_region_func_t annotated_progress;
};

// See `omnitrace_user_callbacks`.
typedef struct omnitrace_user_callbacks omnitrace_user_callbacks_t;

#endif  /* OMNITRACE_TYPES_H_ */
