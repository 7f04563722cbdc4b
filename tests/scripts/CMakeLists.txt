overlap_pytest(tools_entry FILES test_entry.py test_jobs.py LABELS unit)
add_subdirectory(link)
add_subdirectory(tune)
