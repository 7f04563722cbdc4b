# What the tools and tests need to know about this build.
configure_file(cmake/build.json.in share/overlap/build.json @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/share/overlap/build.json" DESTINATION share/overlap)
