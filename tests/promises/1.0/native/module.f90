! Uses all of the Fortran module of release 1.0.
program released
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  use omnitrace
  implicit none
  character(len=24) :: padded
  integer :: status

  call omnitrace_push_region("too early", status)
  print *, status
  call omnitrace_init_tooling()

  write (padded, "(a, i0)") "phase ", 1
  call omnitrace_push_region("outer")
  call omnitrace_push_region(name=padded, status=status)
  print *, status
  call omnitrace_mark(padded)
  call omnitrace_mark(name="mark", status=status)
  print *, status
  call omnitrace_pop_region(name="phase 1", status=status)
  print *, status
  call omnitrace_pop_region("never pushed", status)
  print *, status
  call omnitrace_pop_region("outer  ")

  call omnitrace_counter("test types", 1_int32)
  call omnitrace_counter("test types ", 2_int64)
  call omnitrace_counter("test types", 0.5_real32)
  call omnitrace_counter(name="test types", number=0.25_real64, status=status)
  print *, status

  call omnitrace_stop_trace()
  call omnitrace_mark("paused")
  call omnitrace_start_trace(status)
  print *, status
  call omnitrace_stop_thread_trace(status)
  print *, status
  call omnitrace_mark("paused here")
  call omnitrace_start_thread_trace()
  call omnitrace_mark("resumed")

  call omnitrace_finalize()
  call omnitrace_mark("too late", status)
  print *, status
end program
