! Regions for Fortran 2003 and later. Module files differ between compilers, so compile this with the program.
!
!   use omnitrace
!   call omnitrace_push_region("assemble")
!   call omnitrace_pop_region("assemble")
!
! Names are ordinary strings; trailing blanks are dropped. The optional status gets the C API's result code.
module omnitrace
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_int64_t, c_null_char, c_size_t
  implicit none
  private

  public :: omnitrace_init_tooling, omnitrace_finalize
  public :: omnitrace_push_region, omnitrace_pop_region, omnitrace_mark, omnitrace_counter
  public :: omnitrace_start_trace, omnitrace_stop_trace, omnitrace_start_thread_trace, omnitrace_stop_thread_trace

  interface omnitrace_counter
    module procedure counter_double, counter_float, counter_int, counter_int64
  end interface

  abstract interface
    integer(c_int) function switch() bind(c)
      import :: c_int
    end function
  end interface

  procedure(switch), bind(c, name="omnitrace_user_start_trace") :: c_start_trace
  procedure(switch), bind(c, name="omnitrace_user_stop_trace") :: c_stop_trace
  procedure(switch), bind(c, name="omnitrace_user_start_thread_trace") :: c_start_thread_trace
  procedure(switch), bind(c, name="omnitrace_user_stop_thread_trace") :: c_stop_thread_trace

  interface
    subroutine omnitrace_init_tooling() bind(c)
    end subroutine

    subroutine omnitrace_finalize() bind(c)
    end subroutine

    integer(c_int) function c_push(name, length) bind(c, name="omnitrace_push_padded_region")
      import :: c_char, c_int, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end function

    integer(c_int) function c_pop(name, length) bind(c, name="omnitrace_pop_padded_region")
      import :: c_char, c_int, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end function

    integer(c_int) function c_mark(name) bind(c, name="omnitrace_mark")
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_counter(name, number) bind(c, name="omnitrace_counter")
      import :: c_char, c_double, c_int
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: number
    end function
  end interface

contains

  subroutine omnitrace_push_region(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    call give(c_push(name, len(name, c_size_t)), status)
  end subroutine

  subroutine omnitrace_pop_region(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    call give(c_pop(name, len(name, c_size_t)), status)
  end subroutine

  subroutine omnitrace_mark(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    call give(c_mark(trim(name)//c_null_char), status)
  end subroutine

  subroutine omnitrace_start_trace(status)
    integer, intent(out), optional :: status
    call give(c_start_trace(), status)
  end subroutine

  subroutine omnitrace_stop_trace(status)
    integer, intent(out), optional :: status
    call give(c_stop_trace(), status)
  end subroutine

  subroutine omnitrace_start_thread_trace(status)
    integer, intent(out), optional :: status
    call give(c_start_thread_trace(), status)
  end subroutine

  subroutine omnitrace_stop_thread_trace(status)
    integer, intent(out), optional :: status
    call give(c_stop_thread_trace(), status)
  end subroutine

  subroutine counter_double(name, number, status)
    character(len=*), intent(in) :: name
    real(c_double), intent(in) :: number
    integer, intent(out), optional :: status
    call give(c_counter(trim(name)//c_null_char, number), status)
  end subroutine

  subroutine counter_float(name, number, status)
    character(len=*), intent(in) :: name
    real(c_float), intent(in) :: number
    integer, intent(out), optional :: status
    call counter_double(name, real(number, c_double), status)
  end subroutine

  subroutine counter_int(name, number, status)
    character(len=*), intent(in) :: name
    integer(c_int), intent(in) :: number
    integer, intent(out), optional :: status
    call counter_double(name, real(number, c_double), status)
  end subroutine

  subroutine counter_int64(name, number, status)
    character(len=*), intent(in) :: name
    integer(c_int64_t), intent(in) :: number
    integer, intent(out), optional :: status
    call counter_double(name, real(number, c_double), status)
  end subroutine

  subroutine give(code, status)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) status = code
  end subroutine

end module
