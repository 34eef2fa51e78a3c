// Usage: launch COUNT STEPS [turns]
// Launches kernels of that many steps, and prints the microseconds for each launch. With `turns` it prints its pid in place
// of that, and does the same again for each line of input.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void spin(float *cell, int steps) {
  for (int step = 0; step < steps; step++) *cell = 3.7f * *cell * (1 - *cell);
}

static double microseconds(float *cell, int count, int steps) {
  const auto start = std::chrono::steady_clock::now();
  for (int launch = 0; launch < count; launch++) spin<<<1, 1>>>(cell, steps);
  if (cudaDeviceSynchronize() != cudaSuccess) std::exit(1);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count;
}

int main(int argc, char **argv) {
  const int count = std::atoi(argv[1]), steps = std::atoi(argv[2]);
  float *cell;
  cudaMalloc(&cell, sizeof *cell);
  const double first = microseconds(cell, count, steps);
  if (argc < 4) return std::printf("%f\n", first), 0;
  for (std::printf("%d\n", getpid()); std::fflush(stdout), std::getchar() != EOF;)
    std::printf("%f\n", microseconds(cell, count, steps));
}
