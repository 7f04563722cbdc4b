// A libfabric with any provider. The fabric's name says how its queues fail, if they do.
#include <rdma/fi_domain.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

// What the tests read and set.
int version, symbol_version, open_queues, wait_object, has_cpu, descriptor, tables_are_own;
_Atomic int arms;

static const char* fault;
static int has_fault(const char* name) { return strcmp(fault, name) == 0; }

static int close_queue(struct fid* queue) {
  --open_queues;
  queue->fclass = FI_CLASS_UNSPEC;
  return 0;
}

static int control(struct fid* queue, int command, void* result) {
  if (command != FI_GETWAIT || has_fault("no_descriptor")) return -FI_ENOSYS;
  *(int*)result = descriptor = eventfd(0, EFD_NONBLOCK);
  return 0;
}

static ssize_t read_queue(struct fid_cq* queue, void* entries, size_t count) { return -FI_EAGAIN; }

static int open_queue(struct fid_domain* domain, struct fi_cq_attr* asked, struct fid_cq** queue,
                      void* context) {
  static struct fi_ops common = {sizeof common, .close = close_queue, .control = control};
  static struct fi_ops_cq own = {sizeof own, .read = read_queue};
  if (asked->wait_obj != FI_WAIT_NONE && has_fault("refuses")) return -FI_ENOSYS;
  ++open_queues;
  wait_object = asked->wait_obj;
  has_cpu = (asked->flags & FI_AFFINITY) != 0 && asked->signaling_vector >= 0;
  tables_are_own = domain->ops->cq_open == open_queue;
  *queue = malloc(sizeof **queue);
  **queue = (struct fid_cq){{FI_CLASS_CQ, context, &common}, &own};
  return 0;
}

static int open_domain(struct fid_fabric* fabric, struct fi_info* info, struct fid_domain** domain,
                       void* context) {
  static struct fi_ops_domain own = {sizeof own, .cq_open = open_queue};
  *domain = malloc(sizeof **domain);
  **domain = (struct fid_domain){.ops = &own};
  return 0;
}

// As with verbs, the first call after an event only consumes it.
static int try_wait(struct fid_fabric* fabric, struct fid** queues, int count) {
  eventfd_t events = 0;
  if (count != 1 || queues[0]->fclass != FI_CLASS_CQ) abort();
  if (eventfd_read(descriptor, &events) == 0) return -FI_EAGAIN;
  ++arms;
  return 0;
}

static int open_fabric(struct fi_fabric_attr* asked, struct fid_fabric** fabric, int reached) {
  static struct fi_ops_fabric own = {sizeof own, .domain = open_domain, .trywait = try_wait};
  symbol_version = reached;
  fault = asked->name;
  *fabric = malloc(sizeof **fabric);
  **fabric = (struct fid_fabric){.ops = &own};
  return 0;
}

int old_fabric(void* asked, void* fabric, void* context) { return open_fabric(asked, fabric, 0); }
int new_fabric(void* asked, void* fabric, void* context) { return open_fabric(asked, fabric, 1); }
__asm__(".symver old_fabric, fi_fabric@FABRIC_1.0\n.symver new_fabric, fi_fabric@@FABRIC_1.1");

uint32_t fi_version(void) { return version; }
