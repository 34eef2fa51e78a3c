! Heat flows along a rod, in two phases of ten sweeps.
program rod
  use omnitrace
  implicit none
  integer, parameter :: n = 20000
  real :: heat(n) = 0.0
  character(len=32) :: phase_name
  integer :: phase, sweep

  call omnitrace_push_region("solve")
  do phase = 1, 2
    write (phase_name, "(a, i0)") "phase ", phase
    call omnitrace_push_region(phase_name)
    heat(1) = 100.0*phase
    do sweep = 1, 10
      call omnitrace_push_region("sweep")
      heat(2:n - 1) = (heat(1:n - 2) + heat(3:n))/2
      call omnitrace_pop_region("sweep")
    end do
    call omnitrace_counter("edge", heat(1))
    call omnitrace_pop_region(trim(phase_name))
  end do
  call omnitrace_pop_region("solve")
  call omnitrace_mark("solved")
  print "(a, f0.1)", "total heat ", sum(heat)
end program
