! omnitrace from Fortran, with names in variables that are padded with blanks. See ../src/lib.rs for the arguments.
program fortran
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use omnitrace
  implicit none
  character(len=32) :: outer, inner, argument
  integer(int64) :: regions, done, start, finish, rate

  call get_command_argument(3, argument)
  read (argument, *) regions
  write (outer, "(a, i0, a)") "outer_region_", 20, "bytes"
  write (inner, "(a, i0, a)") "inner_region_", 20, "bytes"
  call omnitrace_init_tooling()
  call system_clock(start, rate)
  do done = 1, regions/2
    call omnitrace_push_region(outer)
    call omnitrace_push_region(inner)
    call omnitrace_pop_region(inner)
    call omnitrace_pop_region(outer)
  end do
  call system_clock(finish)
  print "(f0.4, a)", 1e9_real64*real(finish - start, real64)/real(rate, real64)/real(regions, real64), " 0"
end program
