add_executable(stack_probe facts.cpp main.cpp transfers.cpp)
# libprogress is here for its MPI_Finalize, which keeps MPICH 4.0 from hanging over TCP.
target_link_libraries(stack_probe PRIVATE progress overlap_gpu overlap_placement mpi_headers MPI::MPI_C
                                          Threads::Threads ${CMAKE_DL_LIBS})
set_property(TARGET stack_probe APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../lib")
set_target_properties(stack_probe PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/overlap")
install(TARGETS stack_probe RUNTIME DESTINATION libexec/overlap)
