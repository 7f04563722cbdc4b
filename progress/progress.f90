! libprogress for Fortran: the calls and constants of progress.h, which describes them.
!
! Compiled modules suit only one compiler, so compile this file with your program:
!
!   mpifort PREFIX/include/progress/progress.f90 app.f90 $(pkg-config --libs progress)
!
! Each call is a function with a side effect. Give it a statement of its own: a compiler may skip a
! function in an expression whose value it already knows.
module progress_f08
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_funptr, c_int, c_int64_t, c_ptr, &
                                         c_size_t, c_sizeof
  implicit none
  private :: c_char, c_f_pointer, c_funptr, c_int, c_int64_t, c_ptr, c_size_t, c_sizeof

  integer(c_int), parameter :: PROGRESS_SUCCESS = 0
  integer(c_int), parameter :: PROGRESS_ERR_MPI = 1
  integer(c_int), parameter :: PROGRESS_ERR_THREAD_LEVEL = 2
  integer(c_int), parameter :: PROGRESS_ERR_STATE = 3
  integer(c_int), parameter :: PROGRESS_ERR_SETTING = 4
  integer(c_int), parameter :: PROGRESS_ERR_SYSTEM = 5

  integer(c_int), parameter :: PROGRESS_PLACEMENT_DEFAULT = 0
  integer(c_int), parameter :: PROGRESS_PLACEMENT_AUTO = 1
  integer(c_int), parameter :: PROGRESS_PLACEMENT_INHERIT = 2
  integer(c_int), parameter :: PROGRESS_PLACEMENT_OFFLOAD = 3

  integer(c_int), parameter :: PROGRESS_WAIT_DEFAULT = 0
  integer(c_int), parameter :: PROGRESS_WAIT_AUTO = 1
  integer(c_int), parameter :: PROGRESS_WAIT_SPIN = 2
  integer(c_int), parameter :: PROGRESS_WAIT_SLEEP = 3

  integer(c_int), parameter :: PROGRESS_ON_NONE = 0
  integer(c_int), parameter :: PROGRESS_ON_DEDICATED = 1
  integer(c_int), parameter :: PROGRESS_ON_SMT = 2
  integer(c_int), parameter :: PROGRESS_ON_SHARED = 3
  integer(c_int), parameter :: PROGRESS_ON_CONTENDED = 4

  ! This module fills in the size of both types.
  type, bind(c) :: progress_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: placement = 0
    integer(c_int) :: wait = 0
    integer(c_int64_t) :: interval_us = 0
  end type

  type, bind(c) :: progress_stats
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: polls = 0
    integer(c_int64_t) :: wakeups = 0
    integer(c_int64_t) :: cpu_ns = 0
    integer(c_int) :: placement = 0
    integer(c_int) :: cpu = 0
    integer(c_int) :: spins = 0
    integer(c_int) :: parked = 0
  end type

  interface
    integer(c_int) function progress_init() bind(c)
      import
    end function

    integer(c_int) function progress_start() bind(c)
      import
    end function

    integer(c_int) function progress_stop() bind(c)
      import
    end function

    integer(c_int) function progress_finalize() bind(c)
      import
    end function

    integer(c_int) function progress_set_placement(placement) bind(c)
      import
      integer(c_int), value :: placement
    end function

    ! The hook is c_funloc of a bind(c) subroutine that takes one type(c_ptr) by value.
    integer(c_int) function progress_set_hook(hook, argument) bind(c)
      import
      type(c_funptr), value :: hook
      type(c_ptr), value :: argument
    end function
  end interface

contains

  integer(c_int) function progress_init_with(options)
    type(progress_options), intent(in) :: options
    type(progress_options) :: sized
    interface
      integer(c_int) function c_init_with(options) bind(c, name="progress_init_with")
        import
        type(progress_options), intent(in) :: options
      end function
    end interface

    sized = options
    sized%size = c_sizeof(sized)
    progress_init_with = c_init_with(sized)
  end function

  integer(c_int) function progress_get_stats(stats)
    type(progress_stats), intent(out) :: stats
    interface
      integer(c_int) function c_get_stats(stats) bind(c, name="progress_get_stats")
        import
        type(progress_stats), intent(inout) :: stats
      end function
    end interface

    stats%size = c_sizeof(stats)
    progress_get_stats = c_get_stats(stats)
  end function

  function progress_strerror(code) result(text)
    integer(c_int), intent(in) :: code
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    type(c_ptr) :: address
    interface
      type(c_ptr) function c_strerror(code) bind(c, name="progress_strerror")
        import
        integer(c_int), value :: code
      end function

      integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
        import
        type(c_ptr), value :: text
      end function
    end interface

    address = c_strerror(code)
    call c_f_pointer(address, letters, [c_strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

end module
