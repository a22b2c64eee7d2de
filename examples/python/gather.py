"""Rank 0 takes it that answers come in the order of the ranks. With FIXED, it asks each by name."""

import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    for rank in range(1, world.size):
        answer = world.recv(source=rank if "FIXED" in sys.argv else MPI.ANY_SOURCE)
        assert answer == {"rank": rank}
else:
    world.send({"rank": world.rank}, dest=0)
