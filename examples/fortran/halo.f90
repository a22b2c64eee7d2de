! Each rank reads its halo before the receive is complete. With the argument FIXED, it waits first.
program halo
  use mpi_f08
  implicit none
  integer :: rank, ranks
  double precision, asynchronous :: cells(0:4)
  double precision :: total
  type(MPI_Request) :: requests(2)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  cells = rank + 1
  call MPI_Irecv(cells(0), 1, MPI_DOUBLE_PRECISION, modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(cells(4), 1, MPI_DOUBLE_PRECISION, modulo(rank + 1, ranks), 0, MPI_COMM_WORLD, requests(2))
  if (command_argument_count() > 0) call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  total = sum(cells) * cells(0)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(a, f0.1)', 'total ', total
  call MPI_Finalize()
end program
