! Rank 0 waits in a module's procedure while rank 1 is away.
module grid
  implicit none
  include 'mpif.h'
contains
  subroutine update(window)
    integer :: window, error, seven(1) = 7
    call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window, error)
    call MPI_Accumulate(seven, 1, MPI_INTEGER, 1, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, MPI_SUM, &
                        window, error)
    call MPI_Win_unlock(1, window, error)
  end subroutine
end module

program one_place
  use grid
  implicit none
  integer, allocatable :: cells(:)
  integer :: rank, window, error
  integer(8) :: begin, now, rate

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  allocate (cells(4), source=0)
  call MPI_Win_create(cells, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
  call system_clock(begin, rate)
  now = begin
  do while (now - begin < merge(rate/50, rate/3, rank == 0))
    call system_clock(now)
  end do
  if (rank == 0) call update(window)
  call MPI_Win_free(window, error)
  call MPI_Finalize(error)
end program
