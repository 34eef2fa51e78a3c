! The same with a module, and with arrays and strings as arguments.
module heat
  implicit none
contains
  subroutine sweep(rod)
    real(8), intent(inout) :: rod(:)
    integer :: at
    do at = 2, size(rod) - 1
      rod(at) = mean(rod(at - 1), rod(at + 1))
    end do
  end subroutine

  function mean(left, right)
    real(8), intent(in) :: left, right
    real(8) :: mean
    mean = (left + right) / 2
  end function

  subroutine show(label, rod)
    character(*), intent(in) :: label
    real(8), intent(in) :: rod(:)
    print '(a, f12.6)', label, sum(rod)
  end subroutine
end module

program counted
  use heat
  implicit none
  real(8) :: rod(50) = 0
  integer :: step
  rod(1) = 100
  do step = 1, 40
    call sweep(rod)
  end do
  call show('sum', rod)
end program
