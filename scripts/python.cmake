# Chooses the Python that `overlap` runs under. The first python3 on PATH is often too old, or is not
# the one that owns the libraries.
set(OVERLAP_PYTHON "" CACHE FILEPATH "The Python for overlap (default: the first with its libraries)")

# Sets `result` to the first Python 3.11 or later that has the modules, or to nothing.
function(overlap_find_python result)
  cmake_path(CONVERT "$ENV{PATH}:/usr/bin" TO_CMAKE_PATH_LIST folders)
  foreach(folder IN LISTS folders)
    file(GLOB versioned "${folder}/python3.[1-9][0-9]")
    foreach(python IN ITEMS "${folder}/python3" ${versioned})
      execute_process(
        COMMAND "${python}" -c "import sys, importlib.util as u
sys.exit(sys.version_info < (3, 11) or not all(map(u.find_spec, sys.argv[1:])))" ${ARGN}
        RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
      if(status EQUAL 0)
        set(${result} "${python}" PARENT_SCOPE)
        return()
      endif()
    endforeach()
  endforeach()
endfunction()

set(python "${OVERLAP_PYTHON}")
# Figures alone need matplotlib, and libraries may be installed later.
foreach(modules IN ITEMS "charset_normalizer;psutil;tabulate;matplotlib"
                         "charset_normalizer;psutil;tabulate" "")
  if(NOT python)
    overlap_find_python(python ${modules})
  endif()
endforeach()
message(STATUS "Python for overlap: ${python}")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/interpreter" "${python}\n")
overlap_stage("${CMAKE_CURRENT_BINARY_DIR}/interpreter" share/overlap/python/interpreter)
