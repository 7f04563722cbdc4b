// Opens a queue of the stand-in, which it finds as Intel MPI finds libfabric. Under a name such as
// mca_user.so it counts as part of the MPI.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <stdio.h>
#include <stdlib.h>

// `words` is "PROVIDER VERSION FAULT SYMBOL_VERSION THREADING", with libfabric's 2.1 as 201.
struct fid_cq* open_queue(void* library, const char* words) {
  struct fi_fabric_attr attributes = {0};
  struct fi_domain_attr domain_attributes = {0};
  struct fi_info info = {.fabric_attr = &attributes, .domain_attr = &domain_attributes};
  int version = 0;
  char *symbol = NULL, *threading = NULL;
  sscanf(words, "%ms %d %ms %ms %ms", &attributes.prov_name, &version, &attributes.name, &symbol,
         &threading);
  *(int*)dlsym(library, "version") = FI_VERSION(version / 100, version % 100);
  domain_attributes.threading = *threading == 'c' ? FI_THREAD_COMPLETION : FI_THREAD_DOMAIN;

  __typeof__(fi_fabric)* open_fabric = dlvsym(library, "fi_fabric", symbol);
  struct fi_cq_attr asked = {.wait_obj = FI_WAIT_NONE, .signaling_vector = -1};
  struct fid_fabric* fabric = NULL;
  struct fid_domain* domain = NULL;
  struct fid_cq* queue = NULL;
  if (open_fabric(&attributes, &fabric, NULL) || fi_domain(fabric, &info, &domain, NULL) ||
      fi_cq_open(domain, &asked, &queue, NULL) || asked.wait_obj != FI_WAIT_NONE ||
      asked.flags != 0 || fi_cq_read(queue, NULL, 0) != -FI_EAGAIN) {
    abort();
  }
  return queue;
}
