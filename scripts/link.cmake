overlap_stage("${CMAKE_CURRENT_LIST_DIR}/overlap_link" bin/overlap_link EXECUTABLE)
