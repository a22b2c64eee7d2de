! It sums an array that a receive is still filling, unless it is given an argument.
program header_race
  implicit none
  include 'mpif.h'
  integer :: rank, request, ierror
  double precision :: cells(0:4), total
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  cells = rank + 1
  call MPI_Irecv(cells(0), 1, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, request, ierror)
  call MPI_Send(cells(4), 1, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, ierror)
  if (command_argument_count() > 0) call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  total = sum(cells)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  if (rank == 0) print *, total
  call MPI_Finalize(ierror)
end program
