// For LD_PRELOAD: compute ends at once, as if every origin had been delayed past its end.
extern "C" [[gnu::visibility("default")]] void ndelay(long /*nsec*/) {}
