// Relaxes a grid, and asks after every so many sweeps how much it still changes. It knows nothing of omnitrace.
//
//   nvcc -O2 -g relax.cu -o relax
//   omnitrace run --sample -o out -- ./relax 1     # asks too often; 100 is the fix
//   omnitrace explain out

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

constexpr int size = 3072, sweeps = 20000;

__global__ void sweep(const float *in, float *out, float *change) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * size + x;
  const bool is_edge = x == 0 || y == 0 || x == size - 1 || y == size - 1;
  out[at] = is_edge ? 1 : (in[at - 1] + in[at + 1] + in[at - size] + in[at + size]) / 4;
  if (x == 20 && y == 20) *change = out[at] - in[at];
}

int main(int count, char **words) {
  const int period = count > 1 ? std::atoi(words[1]) : 1;
  float *in, *out, *change, last_change = 0;
  cudaMalloc(&in, sizeof(float) * size * size), cudaMalloc(&out, sizeof(float) * size * size);
  cudaMalloc(&change, sizeof(float));
  cudaMemset(in, 0, sizeof(float) * size * size);
  const auto start = std::chrono::steady_clock::now();
  for (int done = 1; done <= sweeps; done++) {
    sweep<<<dim3(size / 64, size / 4), dim3(64, 4)>>>(in, out, change);
    std::swap(in, out);
    if (period > 0 && done % period == 0) cudaMemcpy(&last_change, change, sizeof(float), cudaMemcpyDeviceToHost);
  }
  if (const cudaError_t status = cudaDeviceSynchronize()) return std::fprintf(stderr, "%s\n", cudaGetErrorString(status)), 1;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%f s, and the last change was %g\n", time.count(), last_change);
}
