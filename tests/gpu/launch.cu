// Usage: launch COUNT STEPS
// Launches kernels of that many steps, and prints the microseconds for each launch: the median of its batches.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void spin(float *cell, int steps) {
  for (int step = 0; step < steps; step++) *cell = 3.7f * *cell * (1 - *cell);
}

int main(int, char **argv) {
  const int count = std::atoi(argv[1]), steps = std::atoi(argv[2]), batch = std::min(count, 10000);
  float *cell;
  cudaMalloc(&cell, sizeof *cell);
  std::vector<double> times;
  for (int done = 0; done < count; done += batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < batch; launch++) spin<<<1, 1>>>(cell, steps);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / batch);
  }
  std::sort(times.begin(), times.end());
  std::printf("%f\n", times[times.size() / 2]);
}
