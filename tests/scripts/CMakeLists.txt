overlap_pytest(tools_entry FILES test_entry.py test_jobs.py test_launchers.py test_options.py
               test_harmless.py test_outputs.py trial/test_fields.py trial/test_times.py
               sweep/test_slurm_client.py trial/test_advice.py trial/test_output.py
               starved/test_places.py starved/test_symbols.py starved/test_where.py
               starved/test_survey.py LABELS unit)
overlap_pytest(tools_paper FILES test_intervals.py test_tables.py test_compare.py
               results/test_native.py results/test_suites.py results/test_suite_headers.py
               results/test_uti.py results/test_release_2.py
               paper/test_plot.py paper/test_report.py sweep/test_campaign.py
               sweep/test_equal_work.py sweep/test_local.py LABELS unit)
overlap_pytest(tools_slurm FILES sweep/test_slurm.py LABELS mpi)
overlap_pytest(tools_try FILES trial/test_real.py LABELS mpi)
overlap_pytest(tools_mistakes FILES test_mistakes.py LABELS mpi)
add_subdirectory(link)
add_subdirectory(tune)
add_subdirectory(validate)
overlap_pytest(tools_outputs_for_papers FILES paper/test_latex.py sweep/test_folder.py
               results/test_limits.py LABELS unit)
overlap_pytest(tools_map FILES gain_map/test_map.py LABELS mpi)
