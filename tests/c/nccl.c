/* Calls the real NCCL. Without a GPU the calls fail, but their NVTX ranges come all the same. */
#include <omnitrace/omnitrace.h>

#include "check.h"

typedef struct { char bytes[128]; } Id;
int ncclCommInitRankConfig(void **communicator, int ranks, Id id, int rank, void *config);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation, void *communicator, void *stream);

int main(void) {
  enum { FLOAT = 7, MAX = 2 };
  void *communicator = NULL;
  ncclCommInitRankConfig(&communicator, 0, (Id){{0}}, 0, NULL);
  ncclAllReduce(NULL, NULL, 1000, FLOAT, MAX, NULL, NULL);
  REGION("later");
  return 0;
}
