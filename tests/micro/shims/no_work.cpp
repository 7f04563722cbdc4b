// For LD_PRELOAD: compute ends at once, as if every origin had been delayed past its end. What was
// asked for is added to the file WORK_LOG, if that is set.
#include <cstdlib>
#include <fstream>

extern "C" [[gnu::visibility("default")]] void ndelay(long nsec) {
  if (const char* log = std::getenv("WORK_LOG")) std::ofstream{log, std::ios::app} << nsec << '\n';
}
