! libndelay for Fortran: the calls of delay.h, which describes them. Compile this file with your
! program, and link with $(pkg-config --libs ndelay).
module ndelay_f08
  use, intrinsic :: iso_c_binding, only: c_int, c_long
  implicit none
  private :: c_int, c_long

  interface
    subroutine ndelay_init(verbose) bind(c)
      import
      integer(c_int), value :: verbose
    end subroutine

    subroutine ndelay(nsec) bind(c)
      import
      integer(c_long), value :: nsec
    end subroutine
  end interface
end module
