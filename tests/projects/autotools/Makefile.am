bin_PROGRAMS = in_c in_cpp in_fortran
in_c_SOURCES = hello.c
in_cpp_SOURCES = ring.cpp
in_fortran_SOURCES = halo.f90
