include("${CMAKE_CURRENT_LIST_DIR}/Mpi.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Abis.cmake")

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
find_package(nlohmann_json REQUIRED)

if(OVERLAP_PROGRAMS)
  pkg_check_modules(numa REQUIRED IMPORTED_TARGET numa)
  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
endif()
