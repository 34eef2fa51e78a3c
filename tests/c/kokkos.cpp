// A Kokkos program that knows nothing of omnitrace.
#include <Kokkos_Core.hpp>

// Stands in front of the library's function, so that the output shows each time that it waits for the device.
void Kokkos::fence() { std::puts("fence"); }

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  Kokkos::View<double *> cells("cells", 100), copy("copy", 100);
  Kokkos::Profiling::pushRegion("solve");
  for (int turn = 0; turn < 3; turn++) Kokkos::parallel_for("fill", 100, [=](int i) { cells(i) = i; });
  Kokkos::deep_copy(copy, cells);
  double total = 0;
  Kokkos::parallel_reduce("sum", 100, [=](int i, double &sum) { sum += copy(i); }, total);
  // The host back ends of Kokkos 3.4 report no fences by themselves.
  uint64_t fence = 0;
  Kokkos::Tools::beginFence("wait", 0, &fence);
  Kokkos::Tools::endFence(fence);
  Kokkos::Profiling::popRegion();
  std::printf("%g\n", total);
}
