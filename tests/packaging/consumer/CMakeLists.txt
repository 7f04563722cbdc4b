# A user's project, in one language, that takes Overlap from a prefix or from a git URL.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES ${LANGUAGE})

if(FIND_MPI STREQUAL "before")
  find_package(MPI REQUIRED)
endif()

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Overlap GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(Overlap)
else()
  find_package(Overlap 0.1 REQUIRED)
endif()

if(LANGUAGE STREQUAL "Fortran")
  add_executable(consumer consumer.f90 "${Overlap_INCLUDE_DIR}/progress/progress.f90"
                 "${Overlap_INCLUDE_DIR}/delay/delay.f90")
else()
  add_executable(consumer consumer.c)
  set_source_files_properties(consumer.c PROPERTIES LANGUAGE ${LANGUAGE})
endif()
target_link_libraries(consumer PRIVATE Overlap::progress Overlap::ndelay)

if(FIND_MPI STREQUAL "after")
  find_package(MPI REQUIRED)
  target_link_libraries(consumer PRIVATE MPI::MPI_${LANGUAGE})
endif()
