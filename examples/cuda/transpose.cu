// Transposes matrices on two threads with two streams each, replays a graph, and times a long kernel.
//
//   nvcc transpose.cu $(pkg-config --cflags --libs-only-L omnitrace) -lomnitrace -o transpose
//   omnitrace run -- ./transpose

#include <cstdio>
#include <cstdlib>
#include <omnitrace/omnitrace.hpp>
#include <thread>
#include <vector>

constexpr int size = 2048, tile = 32;
constexpr size_t bytes = sizeof(float) * size * size;

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void transpose(const float *in, float *out) {
  __shared__ float block[tile][tile + 1];
  block[threadIdx.y][threadIdx.x] = in[(blockIdx.y * tile + threadIdx.y) * size + blockIdx.x * tile + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * tile + threadIdx.y) * size + blockIdx.y * tile + threadIdx.x] = block[threadIdx.x][threadIdx.y];
}

__global__ void scale(float *cell, float factor) { *cell *= factor; }

__global__ void iterate(float *cell, int steps) {
  float value = *cell;
  for (int step = 0; step < steps; step++) value = 3.7f * value * (1 - value);
  *cell = value;
}

// Ten transposes give the matrix back.
static void round_trip(cudaStream_t stream) {
  OMNITRACE_FUNCTION();
  std::vector<float> matrix(size * size);
  matrix[1] = 1;
  float *halves[2];
  for (float *&half : halves) check(cudaMalloc(&half, bytes));
  check(cudaMemsetAsync(halves[1], 0, bytes, stream));
  check(cudaMemcpyAsync(halves[0], matrix.data(), bytes, cudaMemcpyHostToDevice, stream));
  for (int turn = 0; turn < 10; turn++) {
    transpose<<<dim3(size / tile, size / tile), dim3(tile, tile), 0, stream>>>(halves[turn % 2], halves[1 - turn % 2]);
  }
  check(cudaMemcpyAsync(matrix.data(), halves[0], bytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  if (matrix[1] != 1) std::abort();
}

static cudaStream_t new_stream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static void replay_graph(float *cell) {
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int node = 0; node < 3; node++) scale<<<1, 1, 0, stream>>>(cell, 0.5f);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph, 0));
  OMNITRACE_REGION("graph");
  for (int launch = 0; launch < 5; launch++) check(cudaGraphLaunch(ready, stream));
  check(cudaStreamSynchronize(stream));
}

// The region ends long before its kernels do, and is still charged with their time.
static float time_long_kernels(float *cell) {
  cudaEvent_t start, end;
  cudaFuncAttributes loaded;
  check(cudaFuncGetAttributes(&loaded, iterate));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  check(cudaEventRecord(start));
  {
    OMNITRACE_REGION("long kernels");
    for (int launch = 0; launch < 4; launch++) iterate<<<1, 1>>>(cell, 20000000);
  }
  check(cudaEventRecord(end));
  check(cudaDeviceSynchronize());
  float ms;
  check(cudaEventElapsedTime(&ms, start, end));
  return ms;
}

int main() {
  OMNITRACE_FUNCTION();
  float *cell;
  check(cudaMalloc(&cell, sizeof *cell));
  const auto work = [] {
    for (int stream = 0; stream < 2; stream++) round_trip(new_stream());
  };
  std::thread first(work), second(work);
  first.join();
  second.join();
  replay_graph(cell);
  std::printf("%f ms by CUDA events\n", time_long_kernels(cell));
}
