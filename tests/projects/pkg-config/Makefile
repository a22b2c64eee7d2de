all:
	cc hello.c -o in_c $(shell pkg-config --cflags --libs mpi-c)
	c++ ring.cpp -o in_cpp $(shell pkg-config --cflags --libs mpi-cxx)
	gfortran halo.f90 -o in_fortran $(shell pkg-config --cflags --libs mpi-fort)
