# The ABIs that libprogress is built for: that of the build's own MPI, OVERLAP_MPI_ABI, and
# OVERLAP_EXTRA_ABIS. For each, OVERLAP_FLAGS_<abi> finds its header, and OVERLAP_HEADER_<abi> is that
# header's preprocessed text.

set(OVERLAP_EXTRA_MPIS "" CACHE STRING
    "C compiler wrappers of further MPIs that progress_run and libprogress_preload serve")

# Sets `abi`, which is empty if these flags lead to no MPI. The first MPI with an ABI stands for it.
function(overlap_read_mpi includes definitions)
  list(TRANSFORM includes PREPEND -isystem)
  set(flags ${includes} ${definitions} -DOMPI_OMIT_MPI1_COMPAT_DECLS=0 -DMPICH_SKIP_MPICXX
            -DOMPI_SKIP_MPICXX)
  list(REMOVE_DUPLICATES flags)
  execute_process(COMMAND "${CMAKE_C_COMPILER}" -E -P ${flags}
                          "${PROJECT_SOURCE_DIR}/progress/quirks/identify.h"
                  OUTPUT_VARIABLE text ERROR_QUIET RESULT_VARIABLE failed)
  set(abi "")
  if(NOT failed AND text MATCHES "overlap_abi_([a-z]+)")
    set(abi ${CMAKE_MATCH_1})
  endif()
  if(abi AND NOT DEFINED OVERLAP_FLAGS_${abi})
    set(OVERLAP_FLAGS_${abi} ${flags} PARENT_SCOPE)
    set(OVERLAP_HEADER_${abi} "${text}" PARENT_SCOPE)
  endif()
  set(abi "${abi}" PARENT_SCOPE)
endfunction()

list(TRANSFORM MPI_C_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE definitions)
overlap_read_mpi("${MPI_C_INCLUDE_DIRS}" "${definitions}")
if(NOT abi)
  message(FATAL_ERROR "The C compiler cannot read the mpi.h in '${MPI_C_INCLUDE_DIRS}'")
endif()
set(OVERLAP_MPI_ABI ${abi})
if(abi STREQUAL "other")
  message(WARNING "Overlap does not know this MPI's ABI, so libprogress will give it no thread")
endif()
if(MPI_C_HEADER_DIR)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${MPI_C_HEADER_DIR}/mpi.h")
endif()

set(OVERLAP_EXTRA_ABIS "")
foreach(entry IN LISTS OVERLAP_EXTRA_MPIS)
  unset(wrapper)
  find_program(wrapper "${entry}" NO_CACHE)
  if(NOT wrapper)
    message(FATAL_ERROR "OVERLAP_EXTRA_MPIS names '${entry}', but there is no such program")
  endif()
  # Every MPI's wrapper knows -show, except Cray's.
  foreach(question -show --cray-print-opts=cflags)
    execute_process(COMMAND "${wrapper}" ${question} OUTPUT_VARIABLE shown ERROR_QUIET
                    INPUT_FILE /dev/null TIMEOUT 60 RESULT_VARIABLE failed)
    if(NOT failed)
      break()
    endif()
  endforeach()
  separate_arguments(includes UNIX_COMMAND "${shown}")
  set(definitions ${includes})
  list(FILTER definitions INCLUDE REGEX "^-D.*MPI")
  list(FILTER includes INCLUDE REGEX "^-I.")
  list(TRANSFORM includes REPLACE "^-I" "")
  set(abi "")
  if(includes)
    overlap_read_mpi("${includes}" "${definitions}")
  endif()
  if(NOT abi)
    message(FATAL_ERROR "OVERLAP_EXTRA_MPIS names '${entry}', which is no MPI's C compiler: "
                        "`${wrapper} -show` names no folder with an mpi.h")
  elseif(abi STREQUAL "other")
    message(WARNING "Overlap does not know the ABI of ${entry}, whose programs will run without it")
  elseif(abi STREQUAL OVERLAP_MPI_ABI OR abi IN_LIST OVERLAP_EXTRA_ABIS)
    message(STATUS "${entry} has the ABI '${abi}', which is built already")
  else()
    message(STATUS "${entry} adds the ABI '${abi}'")
    list(APPEND OVERLAP_EXTRA_ABIS ${abi})
  endif()
endforeach()
