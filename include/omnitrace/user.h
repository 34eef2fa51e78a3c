/* Omnitrace's user API. Each call returns an omnitrace_user_error_t.
 * Generated from the crate omnitrace-capi by its test `headers`. */

#ifndef OMNITRACE_USER_H_
#define OMNITRACE_USER_H_

#include "categories.h"
#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Resumes new regions on all threads.
OMNITRACE_CALL_ int omnitrace_user_start_trace(void);

// Pauses new regions on all threads. A region that has begun still gets its end.
OMNITRACE_CALL_ int omnitrace_user_stop_trace(void);

// Resumes new regions on this thread.
OMNITRACE_CALL_ int omnitrace_user_start_thread_trace(void);

// Pauses new regions on this thread.
OMNITRACE_CALL_ int omnitrace_user_stop_thread_trace(void);

// Begins a region on this thread. The name is copied, so its buffer may be reused.
OMNITRACE_CALL_ int omnitrace_user_push_region(const char *name);

// Ends this thread's innermost region of that name, and any regions inside it.
OMNITRACE_CALL_ int omnitrace_user_pop_region(const char *name);

// Begins a region with annotations. One of an unknown type is left out, and the region still begins.
OMNITRACE_CALL_
int omnitrace_user_push_annotated_region(const char *name,
                                         omnitrace_annotation_t *annotations,
                                         size_t count);

// Ends a region, and adds annotations to it.
OMNITRACE_CALL_
int omnitrace_user_pop_annotated_region(const char *name,
                                        omnitrace_annotation_t *annotations,
                                        size_t count);

// Marks an instant on this thread's timeline.
OMNITRACE_CALL_ int omnitrace_user_progress(const char *name);

// Marks an instant with annotations.
OMNITRACE_CALL_
int omnitrace_user_annotated_progress(const char *name,
                                      omnitrace_annotation_t *annotations,
                                      size_t count);

// Changes the callback table, safely while other threads call through it. Unless `previous` is NULL it gets
// the table that was in use, whose entries a new callback can call in turn.
OMNITRACE_CALL_
int omnitrace_user_configure(omnitrace_user_configure_mode_t mode,
                             omnitrace_user_callbacks_t callbacks,
                             omnitrace_user_callbacks_t *previous);

// Gets the callback table that is in use.
OMNITRACE_CALL_ int omnitrace_user_get_callbacks(omnitrace_user_callbacks_t *callbacks);

// Describes a result code. The string is static.
OMNITRACE_CALL_ const char *omnitrace_user_error_string(int code);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OMNITRACE_USER_H_ */
