/* A shared library that records around a call back into its host. */
#include <omnitrace/user.h>

void plugin_call(void (*back)(void)) {
  omnitrace_user_push_region("plugin");
  back();
  omnitrace_user_pop_region("plugin");
}
