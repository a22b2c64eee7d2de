project('three', 'c', 'cpp', 'fortran')
foreach language, source : {'c': 'hello.c', 'cpp': 'ring.cpp', 'fortran': 'halo.f90'}
  executable('in_' + language, source, dependencies: dependency('mpi', language: language))
endforeach
