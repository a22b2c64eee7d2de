# An ordinary MPI project, with nothing of rankle's in it. One of its tests has a race.
cmake_minimum_required(VERSION 3.13)
project(halo C CXX)
find_package(MPI REQUIRED)
enable_testing()

add_executable(racy ../c/missing_flush.c)
target_link_libraries(racy MPI::MPI_C)
add_executable(ring ring.cpp)
target_link_libraries(ring MPI::MPI_CXX)

set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS})
add_test(NAME racy COMMAND ${launch} $<TARGET_FILE:racy>)
add_test(NAME mended COMMAND ${launch} $<TARGET_FILE:racy> 4 1)
add_test(NAME ring COMMAND ${launch} $<TARGET_FILE:ring>)
