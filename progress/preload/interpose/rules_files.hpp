// Rules for MPI-IO. tracking/files.hpp has the reasons.
#pragma once

#include "progress/preload/interpose/rules_messages.hpp"

namespace overlap::preload {

struct OpenFile {
  static int apply(Traffic& traffic, auto call, MPI_Comm comm, const char*, int, MPI_Info,
                   MPI_File* file) {
    auto agreement = traffic.files.join(comm);
    const int result = call();
    if (result == MPI_SUCCESS) traffic.files.opened(*file, comm, std::move(agreement));
    return result;
  }
};

struct CloseFile {
  static int apply(Traffic& traffic, auto call, MPI_File* file) {
    if (file != nullptr) traffic.files.closed(*file);
    return call();
  }
};

template <bool collective>
struct PostFileAccess {
  static int apply(Traffic& traffic, auto call, MPI_File file, auto... arguments) {
    traffic.files.before_post(file, collective);
    const int result = posting(traffic, call, {.on = {}, .file = collective ? file : MPI_File{}},
                               argument<-1>(arguments...));
    if (traffic.files.any()) layer.fall_behind();
    return result;
  }
};

}  // namespace overlap::preload
