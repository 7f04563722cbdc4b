# Writes a wrapper for each function that an MPI's own header declares.

# The members of Shape (rules.hpp), and what a parameter looks like that each stands for. Of several,
# the last counts. MPICH's handles are all integers, so the compiler could not tell.
set(overlap_shape
    rank "int +(dest|target_rank|rank)" source "int +source" comm "MPI_Comm +[a-z_]+"
    window "MPI_Win +[a-z_]+" type "MPI_Datatype +[a-z_]+" op "MPI_Op +[a-z_]+"
    flag "int *\\* *(flag|outcount)")

function(overlap_wrapper result name parameters kind rule)
  set(declared "")
  set(passed "")
  set(position 0)
  foreach(parameter IN LISTS parameters)
    set(members "${overlap_shape}")
    while(members AND rule MATCHES "@at@")
      list(POP_FRONT members member pattern)
      if(parameter MATCHES "^ *${pattern} *$")
        set(at_${member} ".${member} = ${position}, ")
      endif()
    endwhile()
    list(APPEND declared "Parameter<decltype(P${name}), ${position}> a${position}")
    string(APPEND passed ", a${position}")
    math(EXPR position "${position} + 1")
  endforeach()
  list(JOIN declared ", " declared)
  string(REPLACE "@at@" "Shape{${at_rank}${at_source}${at_comm}${at_window}${at_type}${at_op}${at_flag}}"
         rule "${rule}")
  set(${result} "OVERLAP_WRAP(${name}, ${kind}, (${rule}), (${declared})${passed})\n" PARENT_SCOPE)
endfunction()

# `header` is the preprocessed text.
function(overlap_generate_wrappers output header)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rules.cmake")
  # Brackets and semicolons would upset CMake's lists.
  string(REGEX REPLACE "[][;\n\t]" " " header "${header}")
  string(REGEX MATCHALL " PMPIX?_[A-Za-z0-9_]+ *\\([^()]*\\)" declarations "${header}")

  set(text "#define OVERLAP_UNGATED \"${unwrapped}|${harmless}\"\n")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "P(MPIX?_([A-Za-z0-9_]+)) *\\((.*)\\)" _ "${declaration}")
    set(name "${CMAKE_MATCH_1}")
    string(REPLACE "," ";" parameters "${CMAKE_MATCH_3}")
    string(REGEX REPLACE "_c$" "" stem "${CMAKE_MATCH_2}")
    if(seen_${name} OR stem MATCHES "^(${unwrapped})$")
      continue()
    endif()
    set(seen_${name} TRUE)
    list(FILTER parameters EXCLUDE REGEX "^ *void *$")
    set(rows "${rules}")
    list(POP_FRONT rows pattern kind rule)
    while(NOT stem MATCHES "^(${pattern})$")
      list(POP_FRONT rows pattern kind rule)
    endwhile()
    overlap_wrapper(line ${name} "${parameters}" ${kind} "${rule}")
    string(APPEND text "${line}")
  endforeach()
  if(NOT seen_MPI_Send)
    message(FATAL_ERROR "This mpi.h declares no PMPI_Send, so the wrappers cannot be generated")
  endif()
  file(CONFIGURE OUTPUT "${output}" CONTENT "${text}" @ONLY)
endfunction()
