# It links nothing of Overlap's, and so stands for a user's unmodified program.
add_executable(loops loops.cpp)
target_link_libraries(loops PRIVATE mpi_headers MPI::MPI_C)
set_target_properties(loops PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/overlap")
install(TARGETS loops RUNTIME DESTINATION libexec/overlap)
