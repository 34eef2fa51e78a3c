/* A program that is marked with ITT, and knows nothing of omnitrace. */
#include <ittnotify.h>

int main(void) {
  __itt_domain *solver = __itt_domain_create("solver"), *io = __itt_domain_create("io");
  __itt_task_begin(solver, __itt_null, __itt_null, __itt_string_handle_create("step"));
  for (unsigned long long turn = 1; turn <= 3; turn++) {
    __itt_task_begin(io, __itt_null, __itt_null, __itt_string_handle_create("read"));
    __itt_task_end(io);
  }
  __itt_marker(solver, __itt_null, __itt_string_handle_create("converged"), __itt_scope_track);
  __itt_task_begin_overlapped(io, __itt_id_make(io, 1), __itt_null, __itt_string_handle_create("flush"));
  __itt_task_end(solver);
  __itt_task_end_overlapped(io, __itt_id_make(io, 1));

  /* We take none of these. */
  __itt_frame_begin_v3(solver, 0);
  __itt_frame_end_v3(solver, 0);
  __itt_counter_inc(__itt_counter_create("count", "solver"));
  __itt_thread_set_name("main");
}
