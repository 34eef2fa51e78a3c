// After each step rank 0 gathers the field and renders it alone. With the fix each rank renders a tile.
#include "job.h"

KERNEL void advance_field(void) { COMPUTE(16); }
KERNEL void render_frame(int tiles) { COMPUTE(tiles * 16); }

int main(int argc, char **argv) {
  begin_job(argc, argv);
  static float own[256], all[4 * 256];
  for (int frame = 0; frame < 8; frame++) {
    advance_field();
    if (fixed) render_frame(1);
    MPI_Gather(own, 256, MPI_FLOAT, all, 256, MPI_FLOAT, 0, MPI_COMM_WORLD);
    if (!fixed && rank == 0) render_frame(ranks);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  end_job();
}
