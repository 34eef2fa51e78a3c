/* Omnitrace's causal-profiling macros. Progress points become marks, and begin and end become a region.
 * `omnitrace causal` measures the program's throughput or latency by them.
 * Each macro brings its own semicolon. Define OMNITRACE_CAUSAL_ENABLED as 0 to compile them away. */

#ifndef OMNITRACE_CAUSAL_H_
#define OMNITRACE_CAUSAL_H_

#ifndef OMNITRACE_CAUSAL_ENABLED
#define OMNITRACE_CAUSAL_ENABLED 1
#endif

#define OMNITRACE_CAUSAL_TEXT_(line) #line
#define OMNITRACE_CAUSAL_PLACE_(line) __FILE__ ":" OMNITRACE_CAUSAL_TEXT_(line)

/* "file:line" of the place where it is used. */
#define OMNITRACE_CAUSAL_LABEL OMNITRACE_CAUSAL_PLACE_(__LINE__)

#if OMNITRACE_CAUSAL_ENABLED
#include "user.h"
#define OMNITRACE_CAUSAL_CALL_(function, label) function(label);
#else
#define OMNITRACE_CAUSAL_CALL_(function, label)
#endif

#define OMNITRACE_CAUSAL_PROGRESS OMNITRACE_CAUSAL_PROGRESS_NAMED(OMNITRACE_CAUSAL_LABEL)
#define OMNITRACE_CAUSAL_PROGRESS_NAMED(label) OMNITRACE_CAUSAL_CALL_(omnitrace_user_progress, label)
#define OMNITRACE_CAUSAL_BEGIN(label) OMNITRACE_CAUSAL_CALL_(omnitrace_user_push_region, label)
#define OMNITRACE_CAUSAL_END(label) OMNITRACE_CAUSAL_CALL_(omnitrace_user_pop_region, label)

#endif
