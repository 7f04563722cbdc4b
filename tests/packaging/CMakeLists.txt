set(once "fetch_content or architecture or modulefile or archive")
overlap_pytest(packaging FILES . -k "not (${once})" LABELS mpi)
overlap_pytest(packaging_once FILES . -k "${once}" LABELS unit)
