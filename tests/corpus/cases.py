"""The manifest: each program's planted cause, which the first finding of `omnitrace explain` must name."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
# In a case: as many as the programs are built for, and one more.
WORKERS, ONE_MORE = -1, -2


@dataclass(frozen=True)
class Case:
    source: str
    # Regular expressions: for the whole of the finding's kind, and for a part of its region.
    kind: str
    region: str
    # Who is at fault; any one of several will do. A thread goes by the role that the program prints for it.
    # There is no thread where the rank has only one, or where all hold a lock in turn.
    rank: tuple[int, ...] = ()
    thread: tuple[str, ...] = ()
    # How it is run: on so many MPI ranks, with so many OpenMP threads, and with `--sample`.
    ranks: int = 0
    team: int = 0
    sampled: bool = False

    def sized(self, workers: int) -> "Case":
        ranks, team = (
            {WORKERS: workers, ONE_MORE: workers + 1}.get(it, it) for it in (self.ranks, self.team)
        )
        return replace(self, ranks=ranks, team=team)

    @property
    def name(self) -> str:
        return Path(self.source).stem

    @property
    def path(self) -> Path:
        return FOLDER / "programs" / self.source

    @property
    def has_marks(self) -> bool:
        return "omnitrace" in self.path.read_text()

    @property
    def sleeps(self) -> bool:
        return bool(re.search(r"\bnap\(", self.path.read_text()))

    @property
    def has_decoy(self) -> bool:
        return "Decoy:" in self.path.read_text()


CASES = [
    Case("mpi_stencil.c", "imbalance", "relax", rank=(1,), ranks=WORKERS),
    Case("mpi_particles.c", "imbalance", "compute_forces", rank=(1,), ranks=WORKERS, sampled=True),
    Case("mpi_io_server.c", "imbalance", "read_tables", rank=(1,), ranks=ONE_MORE),
    Case("mpi_chain.c", "imbalance", "chemistry", rank=(0,), ranks=WORKERS),
    Case("mpi_coupler.c", "late_sender", "write_diagnostics", rank=(1,), ranks=WORKERS),
    Case("mpi_snapshot.c", "late_sender", "compress_snapshot", rank=(1,), ranks=WORKERS, sampled=True),
    Case("mpi_writer.c", "late_receiver", "flush_to_disk", rank=(0,), ranks=WORKERS),
    Case("mpi_mesh.c", "serial", "build_mesh", rank=(0,), ranks=WORKERS),
    Case("mpi_frames.c", "serial", "render_frame", rank=(0,), ranks=WORKERS, sampled=True),
    Case("mpi_binding.c", "shared_core", "", rank=(0, 1), ranks=WORKERS),
    Case("omp_triangle.c", "imbalance", "pair_distances", thread=("last",), team=WORKERS),
    Case("omp_fronts.c", "imbalance", "factor_front", thread=("largest-front",), team=WORKERS),
    Case("omp_sort.c", "serial", "sort_cells", thread=("main",), team=WORKERS),
    Case("omp_master.c", "serial", "update_boundary", thread=("main",), team=WORKERS, sampled=True),
    Case("omp_histogram.c", "lock", "fill_histogram|score_event", team=WORKERS),
    Case("omp_catalogue.c", "lock", "write_record", team=4),
    Case("omp_binding.c", "shared_core", "", thread=("omp-0", "omp-1"), team=WORKERS),
    Case("pthread_rays.c", "imbalance", "trace_rays", thread=("worker-1",), sampled=True),
    Case("pthread_pipeline.c", "imbalance", "scan", thread=("stage-1",)),
    Case("pthread_index.c", "lock", "parse_document"),
    Case("pthread_routes.c", "lock", "search_route", sampled=True),
    Case("cpp_pool.cpp", "imbalance", "compress_file", thread=("huge-file",)),
    Case("cpp_tiles.cpp", "imbalance", "fetch_tile", thread=("worker-0",)),
    Case("cpp_word_count.cpp", "serial", "merge_counts", thread=("main",), sampled=True),
    Case("cpp_cache.cpp", "lock", "fetch_from_origin"),
    Case("rust_scope.rs", "imbalance", "hash_files", thread=("worker-1",), sampled=True),
    Case("rust_channels.rs", "imbalance", "encode_frame", thread=("encoder",), sampled=True),
    Case("rust_guard.rs", "lock", "simulate_trial", sampled=True),
    Case("hybrid_rows.c", "imbalance", "read_rows", rank=(1,), thread=("omp-1",), ranks=2, team=2),
    Case("hybrid_refined.c", "imbalance", "load_patches", rank=(1,), ranks=2, team=2),
    Case("hybrid_tally.c", "lock", "run_batch", rank=(0,), ranks=2, team=2),
    Case("hybrid_loaders.c", "lock", "load_sample", rank=(1,), ranks=2),
]


def workers_here() -> int:
    """Four where that leaves a core to the recorder."""
    return 4 if len(os.sched_getaffinity(0)) > 4 else 2
