/* A program written for rocprofiler-systems. */
#include <rocprofiler-systems/categories.h>
#include <rocprofiler-systems/causal.h>
#include <rocprofiler-systems/types.h>
#include <rocprofiler-systems/user.h>

int main(void) {
  int32_t size = 3;
  rocprofsys_annotation_t annotation = {"size", ROCPROFSYS_INT32, &size};
  rocprofsys_user_callbacks_t table = ROCPROFSYS_USER_CALLBACKS_INIT;
  int status = rocprofsys_user_configure(ROCPROFSYS_USER_UNION_CONFIG, table, NULL);
  status |= rocprofsys_user_push_annotated_region("renamed", &annotation, 1);
  ROCPROFSYS_CAUSAL_PROGRESS_NAMED("point")
  return (status | rocprofsys_user_pop_region("renamed")) != ROCPROFSYS_USER_SUCCESS;
}
