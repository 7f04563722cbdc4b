overlap_pytest(packaging FILES . -k "not fetch_content" LABELS mpi)
# It compiles the libraries again, so once is enough.
overlap_pytest(packaging_fetch FILES . -k fetch_content LABELS unit)
