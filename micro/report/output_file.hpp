// One file that a run writes. A file that is replaced keeps its mode, and a stream is written to.
#pragma once

#include <filesystem>
#include <string>

namespace overlap::micro {

// A pipe, a terminal or another character device, or whatever standard output or error goes to.
bool is_stream(const std::filesystem::path& path);

// Whether write_output_file would destroy nothing there. An empty file is no loss.
bool is_free_for_output(const std::filesystem::path& path);

// These throw std::runtime_error, naming the path and the cause.
// A file is replaced in one step, so a run that is killed leaves a readable one.
void write_output_file(const std::filesystem::path& path, const std::string& text);

[[noreturn]] void cannot_write(const std::filesystem::path& path, const std::string& cause);

}  // namespace overlap::micro
