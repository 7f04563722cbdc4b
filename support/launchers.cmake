# Turns launchers.json into the two constant tables of launchers.cpp, which is part of the preload
# and so may neither read a file nor need a library.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS launchers.json)
file(READ "${CMAKE_CURRENT_LIST_DIR}/launchers.json" table)

string(JSON programs GET "${table}" programs)
string(REGEX REPLACE "[][]" "" programs "${programs}")

set(rows "")
string(JSON count LENGTH "${table}" launchers)
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON variables ERROR_VARIABLE absent GET "${table}" launchers ${index} variables)
  if(absent)
    continue()
  endif()
  string(JSON name GET "${table}" launchers ${index} name)
  foreach(key local_rank world_rank world_size local_count count_form)
    string(JSON ${key} GET "${variables}" ${key})
  endforeach()
  string(APPEND rows "    {\"${name}\", \"${local_rank}\", \"${world_rank}\", \"${world_size}\", "
                     "\"${local_count}\", read_${count_form}},\n")
endforeach()

file(CONFIGURE OUTPUT launchers.inc @ONLY CONTENT "// Made from support/launchers.json.
constexpr const char* kPrograms[] = {@programs@};
constexpr LauncherVariables kLaunchers[] = {
@rows@};
")
