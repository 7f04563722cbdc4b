# What `cpack` makes: a .tar.gz that unpacks anywhere, and a .deb for /usr.

set(CPACK_PACKAGE_NAME overlap-${OVERLAP_MPI_FAMILY})
set(CPACK_PACKAGE_FILE_NAME
    ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The Overlap project")
set(CPACK_PACKAGE_CONTACT "The Overlap project" CACHE STRING "The maintainer that a .deb names")
set(CPACK_PACKAGE_DESCRIPTION "libprogress moves MPI communication on while a program computes.
The benchmarks measure how much of it overlaps, and the tools place ranks,
run campaigns and draw the results.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/" "_cache/")
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_GENERATOR TGZ)
find_program(OVERLAP_SHLIBDEPS dpkg-shlibdeps)
find_program(OVERLAP_FILE file)
if(OVERLAP_SHLIBDEPS AND OVERLAP_FILE)
  list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A prefix holds the benchmarks for one MPI. Its progress_run may serve more, and needs none of them.
set(CPACK_DEBIAN_PACKAGE_PROVIDES overlap)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS overlap)
set(CPACK_DEBIAN_PACKAGE_REPLACES overlap)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3 (>= 3.11), python3-charset-normalizer, \
python3-matplotlib, python3-psutil, python3-tabulate, iproute2, binutils")
if(OVERLAP_MPIEXEC MATCHES "^(/usr)?/bin/" AND OVERLAP_MPI_FAMILY STREQUAL "mpich")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libmpich-dev)
elseif(OVERLAP_MPIEXEC MATCHES "^(/usr)?/bin/" AND OVERLAP_MPI_FAMILY STREQUAL "openmpi")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libopenmpi-dev)
endif()

include(CPack)
