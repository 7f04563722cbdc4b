# Builds backend.cu into lib/overlap/liboverlap_cuda.so and liboverlap_rocm.so. The vendors'
# compilers are called directly: with CMake's CUDA and HIP languages, a broken toolchain stops the
# whole configuration, and HIP needs a ROCm layout that distributions do not ship.

set(OVERLAP_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(OVERLAP_HIP AUTO CACHE STRING "Build the HIP back end: AUTO, ON or OFF")
set_property(CACHE OVERLAP_CUDA OVERLAP_HIP PROPERTY STRINGS AUTO ON OFF)
set(OVERLAP_CUDA_ARCHITECTURES "" CACHE STRING "Such as 80;90, in place of the default")
set(OVERLAP_HIP_ARCHITECTURES "" CACHE STRING "Such as gfx90a;gfx942, in place of the default")

# Machine code for the common data-centre parts, and PTX, which the driver compiles for any other.
function(overlap_flags_CUDA compiler result)
  set(flags --expt-relaxed-constexpr -Xcompiler=-fPIC,-fvisibility=hidden
            -Wno-deprecated-gpu-targets)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  set(architectures ${OVERLAP_CUDA_ARCHITECTURES})
  set(portable ${architectures})
  if(NOT architectures)
    execute_process(COMMAND "${compiler}" --list-gpu-arch OUTPUT_VARIABLE known ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+" portable "${known}")
    set(architectures ${portable})
    list(FILTER architectures INCLUDE REGEX "^(80|90)$")
  endif()
  foreach(number IN LISTS architectures)
    list(APPEND flags -gencode=arch=compute_${number},code=sm_${number})
  endforeach()
  if(portable)
    list(SORT portable COMPARE NATURAL)
    list(GET portable 0 oldest)
    list(APPEND flags -gencode=arch=compute_${oldest},code=compute_${oldest})
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# AMD has no portable form: a device that is not listed cannot run the module.
function(overlap_flags_HIP compiler result)
  set(architectures ${OVERLAP_HIP_ARCHITECTURES})
  if(NOT architectures)
    set(architectures gfx908 gfx90a)
    execute_process(COMMAND "${compiler}" --offload-arch=gfx90a --version
                    OUTPUT_VARIABLE version ERROR_QUIET)
    if(version MATCHES "HIP version: ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 6)
      list(APPEND architectures gfx942)
    endif()
  endif()
  list(TRANSFORM architectures PREPEND --offload-arch=)
  set(${result} -fPIC -fvisibility=hidden ${architectures} PARENT_SCOPE)
endfunction()

# Sets `result` to why `command` cannot build a module, or to nothing. Success is remembered.
function(overlap_probe_toolchain language command result)
  set(${result} "" PARENT_SCOPE)
  if(OVERLAP_${language}_PROBED STREQUAL command)
    return()
  endif()
  execute_process(COMMAND ${command} "${CMAKE_CURRENT_SOURCE_DIR}/probe.cu" -o probe_${language}.so
                  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(status EQUAL 0)
    set(OVERLAP_${language}_PROBED "${command}" CACHE INTERNAL "")
  else()
    list(GET command 0 compiler)
    set(${result} "${compiler} cannot build a small module (status ${status})\n${output}"
        PARENT_SCOPE)
  endif()
endfunction()

function(overlap_backend language name compiler_name)
  string(TOUPPER "${OVERLAP_${language}}" wanted)
  if(NOT wanted MATCHES "^(AUTO|ON|OFF|TRUE|FALSE|YES|NO|1|0)$")
    message(FATAL_ERROR "OVERLAP_${language} is '${wanted}', but must be AUTO, ON or OFF")
  endif()
  set(module "${PROJECT_BINARY_DIR}/lib/overlap/liboverlap_${name}.so")
  set(problem "OVERLAP_${language} is OFF")
  if(wanted)
    find_program(OVERLAP_${language}_COMPILER ${compiler_name} PATHS ${ARGN} PATH_SUFFIXES bin)
    set(compiler "${OVERLAP_${language}_COMPILER}")
    set(problem "${compiler_name} was not found (OVERLAP_${language}_COMPILER names it)")
    if(compiler)
      cmake_language(CALL overlap_flags_${language} "${compiler}" flags)
      set(command "${compiler}" -std=c++17 -O2 -shared ${flags} "-I${PROJECT_SOURCE_DIR}")
      overlap_probe_toolchain(${language} "${command}" problem)
    endif()
  endif()
  if(problem)
    if(wanted AND NOT wanted STREQUAL "AUTO")
      message(FATAL_ERROR "OVERLAP_${language} is ON, but ${problem}")
    endif()
    message(STATUS "No ${language} back end: ${problem}")
    file(REMOVE "${module}")
    return()
  endif()

  message(STATUS "${language} back end: ${compiler}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/overlap")
  add_custom_command(
    OUTPUT "${module}"
    COMMAND ${command} -include version.hpp "-I${CMAKE_CURRENT_BINARY_DIR}"
            "${CMAKE_CURRENT_SOURCE_DIR}/backend.cu" -o "${module}"
    DEPENDS backend.cu kernels.hpp vendor.hpp ../device.hpp ../pattern.hpp
            "${CMAKE_CURRENT_BINARY_DIR}/version.hpp"
    COMMENT "Building the ${language} back end" VERBATIM)
  add_custom_target(overlap_${name} ALL DEPENDS "${module}")
  install(PROGRAMS "${module}" DESTINATION lib/overlap)
endfunction()

# In a header, because both compilers are wrappers that mangle quotes in a -D.
file(CONFIGURE OUTPUT version.hpp CONTENT "#define OVERLAP_VERSION \"${PROJECT_VERSION}\"\n")

overlap_backend(CUDA cuda nvcc ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
overlap_backend(HIP rocm hipcc ENV ROCM_PATH ENV HIP_PATH /opt/rocm)
