/* omnitrace/user.h under the names of rocprofiler-systems.
 * Generated from the crate omnitrace-capi by its test `headers`. */

#ifndef ROCPROFSYS_USER_H_
#define ROCPROFSYS_USER_H_

#include "../omnitrace/user.h"
#include "categories.h"
#include "types.h"

#define rocprofsys_user_start_trace omnitrace_user_start_trace
#define rocprofsys_user_stop_trace omnitrace_user_stop_trace
#define rocprofsys_user_start_thread_trace omnitrace_user_start_thread_trace
#define rocprofsys_user_stop_thread_trace omnitrace_user_stop_thread_trace
#define rocprofsys_user_push_region omnitrace_user_push_region
#define rocprofsys_user_pop_region omnitrace_user_pop_region
#define rocprofsys_user_push_annotated_region omnitrace_user_push_annotated_region
#define rocprofsys_user_pop_annotated_region omnitrace_user_pop_annotated_region
#define rocprofsys_user_progress omnitrace_user_progress
#define rocprofsys_user_annotated_progress omnitrace_user_annotated_progress
#define rocprofsys_user_configure omnitrace_user_configure
#define rocprofsys_user_get_callbacks omnitrace_user_get_callbacks
#define rocprofsys_user_error_string omnitrace_user_error_string

#endif
