! Two modules with a procedure of one name, and two parallel regions in one of those.
module work
  implicit none
contains
  subroutine burn(seconds)
    real, value :: seconds
    real :: start, now
    integer :: turn
    integer, volatile :: sink
    call cpu_time(start)
    now = start
    do while (now - start < seconds)
      do turn = 1, 100000
        sink = turn
      end do
      call cpu_time(now)
    end do
  end subroutine
end module

module air
  use work
  implicit none
  integer, volatile :: steps = 0
contains
  subroutine step
    call burn(0.5)
    steps = steps + 1
  end subroutine
end module

module sea
  use work
  implicit none
  integer, volatile :: tides = 0
contains
  subroutine step
    !$omp parallel
    call burn(0.2)
    tides = tides + 1
    !$omp end parallel
    !$omp parallel
    call burn(0.3)
    tides = tides + 2
    !$omp end parallel
  end subroutine
end module

program climate
  use air, only: air_step => step
  use sea, only: sea_step => step
  implicit none
  call air_step
  call sea_step
end program
