add_compile_definitions(OVERLAP_BUILD="${PROJECT_VERSION}/${OVERLAP_MPI_FAMILY}")

# The parts that need no MPI, so that tests can reach them.
add_library(progress_core STATIC engine.cpp report.cpp settings.cpp thread_setup.cpp
            wait_policy.cpp)
target_link_libraries(progress_core PUBLIC overlap_placement)

overlap_library(progress EXPORTS exports.map
                SOURCES api.cpp finalize_hook.cpp last_meeting.cpp mpi_poll.cpp report_delivery.cpp
                        runtime.cpp survey.cpp)
target_link_libraries(progress PRIVATE progress_core overlap_node PUBLIC MPI::MPI_C)
# The thread and the exit handler must outlive a dlclose.
target_link_options(progress PRIVATE "LINKER:-z,nodelete")
overlap_publish(progress HEADERS progress.h progress.hpp)

add_subdirectory(preload)
