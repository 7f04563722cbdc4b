! Makes every call of both Fortran modules, and checks what each returns.
module hook
  use, intrinsic :: iso_c_binding
  implicit none
contains
  subroutine count_poll(argument) bind(c)
    type(c_ptr), value :: argument
    integer, pointer :: polls

    call c_f_pointer(argument, polls)
    polls = polls + 1
  end subroutine
end module

program consumer
  use, intrinsic :: iso_c_binding
  use hook
  use mpi_f08
  use ndelay_f08
  use progress_f08
  implicit none
  integer :: provided, ranks, tries
  integer, target, volatile :: polls = 0
  type(progress_stats) :: stats
  double precision :: start

  call expect(progress_init(), PROGRESS_ERR_MPI)
  call MPI_Init_thread(MPI_THREAD_SERIALIZED, provided)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  call ndelay_init(0)
  start = MPI_Wtime()
  call ndelay(20000000_c_long)
  if (MPI_Wtime() - start < 0.002) error stop "ndelay did no work"

  call expect(progress_stop(), PROGRESS_ERR_STATE)
  if (index(progress_strerror(PROGRESS_ERR_STATE), "start") == 0) error stop "wrong message"
  if (index(progress_strerror(PROGRESS_ERR_STATE), c_null_char) /= 0) error stop "C's terminator"
  call expect(progress_init_with(progress_options(interval_us=-1)), PROGRESS_ERR_SETTING)
  call expect(progress_init_with(progress_options(wait=PROGRESS_WAIT_SPIN)), PROGRESS_SUCCESS)
  call expect(progress_set_placement(99), PROGRESS_ERR_SETTING)
  call expect(progress_set_placement(PROGRESS_PLACEMENT_INHERIT), PROGRESS_SUCCESS)
  call expect(progress_set_hook(c_funloc(count_poll), c_loc(polls)), PROGRESS_SUCCESS)

  call expect(progress_start(), PROGRESS_SUCCESS)
  do tries = 1, 20000
    if (polls > 100) exit
    call ndelay(1000000_c_long)
  end do
  call expect(progress_stop(), PROGRESS_SUCCESS)
  call expect(progress_get_stats(stats), PROGRESS_SUCCESS)
  if (polls <= 100 .or. stats%polls == 0) error stop "the thread did not poll"
  if (stats%spins /= 1 .or. stats%cpu /= -1) error stop "the options did not arrive"
  call expect(progress_finalize(), PROGRESS_SUCCESS)

  ! With no progress_finalize: Fortran's MPI_Finalize must reach the library, and end its thread.
  call expect(progress_init(), PROGRESS_SUCCESS)
  call MPI_Finalize()
  call expect(progress_get_stats(stats), PROGRESS_SUCCESS)
  if (stats%placement /= PROGRESS_ON_NONE) error stop "the thread outlived MPI"
  print "(a, i0, a)", "status 0 of ", ranks, " ranks"

contains

  subroutine expect(code, wanted)
    integer(c_int), intent(in) :: code, wanted

    if (code == wanted) return
    print *, "got", code, "for", wanted, progress_strerror(code)
    error stop
  end subroutine

end program
