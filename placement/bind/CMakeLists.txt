add_library(overlap_bind_core STATIC
            core_choice.cpp discover.cpp exports.cpp flux.cpp gpu_discovery.cpp hydra.cpp
            job_cpus.cpp launch.cpp layout.cpp options.cpp plan.cpp print.cpp visible_gpus.cpp)
target_link_libraries(overlap_bind_core PUBLIC overlap_placement fmt::fmt PkgConfig::numa
                      PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(overlap_bind_core PRIVATE ${OVERLAP_UNTIMED})

overlap_program(overlap_bind SOURCES main.cpp LIBRARIES overlap_bind_core)
