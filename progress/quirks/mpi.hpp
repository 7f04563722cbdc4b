// The MPI's header, for code that is not linked to the MPI. Every source of libprogress that uses
// MPI gets this first, through the compiler's -include.
#pragma once

#include <mpi.h>

#include "progress/loader/library.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>

// Open MPI's predefined handles are addresses of its variables.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                                  \
  ([] {                                                                       \
    static void* const ompi_at = overlap::loader::find_mpi_variable(#global); \
    return static_cast<type>(ompi_at);                                        \
  }())
#endif
