! Rank 1 stays out of MPI until rank 0's update has arrived. BINDING selects one of Fortran's three.
program starved
#if BINDING == 1
  use mpi
#elif BINDING == 2
  use mpi_f08
#endif
  implicit none
#if BINDING == 0
  include 'mpif.h'
#endif
#if BINDING == 2
  type(MPI_Win) :: window
#else
  integer :: window
#endif
  ! Aligned by the allocator, as MPICH 4.0 needs.
  integer, allocatable, volatile :: cells(:)
  integer :: rank, level, error, seven(1) = 7
  integer(8) :: begin, now, rate
  integer(MPI_ADDRESS_KIND) :: bytes = 16, offset = 0

  call MPI_Init(error)
  call MPI_Query_thread(level, error)
  if (level /= MPI_THREAD_SINGLE) error stop 'wrong thread level'
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  allocate (cells(4), source=0)
  call MPI_Win_create(cells, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
  if (rank == 0) then
    call sleep_briefly()
    call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window, error)
    call MPI_Accumulate(seven, 1, MPI_INTEGER, 1, offset, 1, MPI_INTEGER, MPI_SUM, window, error)
    call MPI_Win_unlock(1, window, error)
  else
    call system_clock(begin, rate)
    do while (cells(1) /= 7)
      call system_clock(now)
      if (now - begin > 20*rate) error stop 'starved'
    end do
  end if
  call MPI_Win_free(window, error)
  call MPI_Finalize(error)

contains

  subroutine sleep_briefly()
    call system_clock(begin, rate)
    now = begin
    do while (now - begin < rate/20)
      call system_clock(now)
    end do
  end subroutine
end program
