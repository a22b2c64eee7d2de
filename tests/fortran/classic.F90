! The interfaces with integer handles: the module, or mpif.h if HEADER is defined. It runs on 3 ranks.
subroutine add(from, to, count, datatype)
  integer :: count, datatype, from(count), to(count)
  to = to + from
end subroutine

program classic
#ifndef HEADER
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  external :: add
  integer :: error, rank, ranks, got, op, win, info, length, which, request(1), status(MPI_STATUS_SIZE)
  integer :: cells(3)
  integer(MPI_ADDRESS_KIND) :: bytes, bound, offset
  character(MPI_MAX_OBJECT_NAME) :: name
  character(8) :: value
  complex :: z
  logical :: flag

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, request(1), error)
  call MPI_Send(rank, 1, MPI_INTEGER, modulo(rank + 1, ranks), 7, MPI_COMM_WORLD, error)
  call MPI_Waitany(1, request, which, status, error)
  call show('ring', [got, which, status(MPI_SOURCE), status(MPI_TAG)])

  z = cmplx(rank, 1)
  call MPI_Allreduce(MPI_IN_PLACE, z, 1, MPI_COMPLEX, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Op_create(add, .true., op, error)
  call MPI_Scan(rank + 1, got, 1, MPI_INTEGER, op, MPI_COMM_WORLD, error)
  call MPI_Op_free(op, error)
  call show('sums', [nint(real(z)), nint(aimag(z)), got])

  call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, error)
  call MPI_Info_create(info, error)
  call MPI_Info_set(info, ' key ', 'value  ', error)
  call MPI_Info_get(info, 'key', len(value), value, flag, error)
  call MPI_Info_free(info, error)
  call show(trim(name) // ' ' // value, [length, merge(1, 0, flag)])
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, flag, error)
  call show('tags', [merge(1, 0, flag .and. bound >= 32767)])

  cells = 0
  bytes = 12
  offset = rank
  call MPI_Win_create(cells, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, error)
  call MPI_Win_fence(0, win, error)
  call MPI_Put(rank, 1, MPI_INTEGER, 1, offset, 1, MPI_INTEGER, win, error)
  call MPI_Win_fence(0, win, error)
  call MPI_Win_free(win, error)
  call show('window', cells)
  call MPI_Finalize(error)
contains
  subroutine show(what, values)
    character(*) :: what
    integer :: values(:)
    if (rank == 1) print '(a, *(1x, i0))', what, values
  end subroutine
end program
