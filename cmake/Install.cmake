# What the tools and tests need to know about this build.
configure_file(cmake/build.json.in share/overlap/build.json @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/share/overlap/build.json" DESTINATION share/overlap)

include(CMakePackageConfigHelpers)
install(EXPORT OverlapTargets NAMESPACE Overlap:: DESTINATION lib/cmake/Overlap)
configure_package_config_file(cmake/OverlapConfig.cmake.in OverlapConfig.cmake
                              INSTALL_DESTINATION lib/cmake/Overlap)
write_basic_package_version_file(OverlapConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/OverlapConfig.cmake"
              "${PROJECT_BINARY_DIR}/OverlapConfigVersion.cmake" DESTINATION lib/cmake/Overlap)
