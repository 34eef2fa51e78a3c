"""The manifest: each program's planted cause, which the first finding of `omnitrace explain` must name."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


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
    Case("mpi_stencil.c", "imbalance", "relax", rank=(2,), ranks=4),
    Case("mpi_particles.c", "imbalance", "compute_forces", rank=(3,), ranks=4, sampled=True),
    Case("mpi_io_server.c", "imbalance", "read_tables", rank=(1,), ranks=4),
    Case("mpi_chain.c", "imbalance", "chemistry", rank=(0,), ranks=4),
    Case("mpi_coupler.c", "late_sender", "write_diagnostics", rank=(1,), ranks=4),
    Case("mpi_snapshot.c", "late_sender", "compress_snapshot", rank=(2,), ranks=4, sampled=True),
    Case("mpi_writer.c", "late_receiver", "flush_to_disk", rank=(0,), ranks=4),
    Case("mpi_mesh.c", "serial", "build_mesh", rank=(0,), ranks=4),
    Case("mpi_frames.c", "serial", "render_frame", rank=(0,), ranks=4, sampled=True),
    Case("mpi_binding.c", "shared_core", "", rank=(1, 2), ranks=4),
    Case("omp_triangle.c", "imbalance", "pair_distances", thread=("omp-3",), team=4),
    Case("omp_fronts.c", "imbalance", "factor_front", thread=("largest-front",), team=4),
    Case("omp_sort.c", "serial", "sort_cells", thread=("main",), team=4),
    Case("omp_master.c", "serial", "update_boundary", thread=("main",), team=4, sampled=True),
    Case("omp_histogram.c", "lock", "fill_histogram|score_event", team=4),
    Case("omp_catalogue.c", "lock", "write_record", team=4),
    Case("omp_binding.c", "shared_core", "", thread=("omp-2", "omp-3"), team=4),
    Case("pthread_rays.c", "imbalance", "trace_rays", thread=("worker-1",), sampled=True),
    Case("pthread_pipeline.c", "imbalance|slow_stage", "scan", thread=("stage-1",)),
    Case("pthread_index.c", "lock", "parse_document"),
    Case("pthread_routes.c", "lock", "search_route", sampled=True),
    Case("cpp_pool.cpp", "imbalance", "compress_file", thread=("huge-file",)),
    Case("cpp_tiles.cpp", "imbalance", "resample_tile", thread=("worker-0",), sampled=True),
    Case("cpp_word_count.cpp", "serial", "merge_counts", thread=("main",), sampled=True),
    Case("cpp_cache.cpp", "lock", "fetch_from_origin"),
    Case("rust_scope.rs", "imbalance", "hash_files", thread=("worker-2",), sampled=True),
    Case("rust_channels.rs", "imbalance|slow_stage", "encode_frame", thread=("encoder",), sampled=True),
    Case("rust_guard.rs", "lock", "simulate_trial", sampled=True),
    Case("hybrid_rows.c", "imbalance", "multiply_rows", rank=(1,), thread=("omp-1",), ranks=2, team=2),
    Case("hybrid_refined.c", "imbalance", "advance_patches", rank=(1,), ranks=2, team=2),
    Case("hybrid_tally.c", "lock", "run_batch|follow_particle", rank=(0,), ranks=2, team=2, sampled=True),
    Case("hybrid_loaders.c", "lock", "load_sample", rank=(1,), ranks=2),
]
