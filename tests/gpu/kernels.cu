// Usage: kernels resources | streams | long | endless SEED WAIT
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>

// Lasts so long by the device's clock, and then counts itself.
__global__ void lasting(unsigned long long ns, volatile int *ended) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
  if (ended) *ended = *ended + 1;
}

template <int VALUES>
__global__ void holding(float *cells, int steps) {
  __shared__ float fixed[300];
  float values[VALUES];
  for (int at = 0; at < VALUES; at++) values[at] = cells[at + threadIdx.x];
  for (int step = 0; step < steps; step++)
    for (int at = 0; at < VALUES; at++) values[at] = values[at] * values[(at + 1) % VALUES] + fixed[step % 300];
  for (int at = 0; at < VALUES; at++) cells[at + threadIdx.x] = fixed[threadIdx.x % 300] = values[at];
}

// Prints the registers, the shared memory and the occupancy of each kernel, as the runtime has them.
static void resources() {
  float *cells, *pooled, *managed;
  cudaMalloc(&cells, 64 << 20), cudaMallocAsync(&pooled, 32 << 20, 0), cudaMallocManaged(&managed, 8 << 20);
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  for (auto kernel : {holding<2>, holding<40>, holding<100>})
    for (int threads : {20, 96, 250, 448})
      for (int dynamic : {0, 9000, 40000}) {
        cudaFuncAttributes attributes;
        int blocks;
        cudaFuncGetAttributes(&attributes, kernel);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, dynamic);
        const double occupancy = 3200.0 * blocks * ((threads + 31) / 32) / gpu.maxThreadsPerMultiProcessor;
        std::printf("%d %zu %f\n", attributes.numRegs, attributes.sharedSizeBytes + dynamic, occupancy);
        kernel<<<4, threads, dynamic>>>(cells, 1);
      }
  cudaFreeAsync(pooled, 0), cudaFree(cells), cudaFree(managed);
}

// Prints its pid, and then again and again the monotonic clock and how many kernels have ended. It waits for its long
// kernels in a `synchronize`, or else in a launch, once the queue is full.
static void endless(int seed, const std::string &wait) {
  int *ended;
  cudaHostAlloc(&ended, sizeof *ended, cudaHostAllocMapped);
  *ended = 0;
  std::printf("%d\n", getpid());
  std::thread([=] {
    for (;; usleep(10000)) {
      const int count = *static_cast<volatile int *>(ended);
      const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
      std::printf("%f %d\n", now.count(), count), std::fflush(stdout);
    }
  }).detach();
  for (std::mt19937 random(seed);;) {
    for (int count = 1 + random() % 8000; count > 0; count--) lasting<<<1, 1>>>(random() % 50000, ended);
    lasting<<<1, 1>>>(random() % 2500 * 1000000ull, ended);
    if (wait == "synchronize") cudaDeviceSynchronize();
  }
}

// Two chains cross from one stream to another, while a third stream keeps ending kernels that nobody waits for.
static void streams() {
  cudaStream_t first, second, third;
  for (cudaStream_t *stream : {&first, &second, &third}) cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
  cudaEvent_t event;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  float *cells;
  cudaMalloc(&cells, 4096), holding<2><<<1, 1>>>(cells, 0), lasting<<<1, 1>>>(0, nullptr), cudaDeviceSynchronize();
  std::atomic<bool> is_over = false;
  std::thread chatter([&] {
    while (!is_over) holding<2><<<1, 1, 0, third>>>(cells, 100);
  });
  for (int chain = 0; chain < 6; chain++) {
    lasting<<<1, 1, 0, first>>>(10000000, nullptr), cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event), lasting<<<1, 1, 0, second>>>(10000000, nullptr), cudaEventRecord(event, second);
    chain % 2 ? cudaEventSynchronize(event) : cudaStreamSynchronize(second);
  }
  is_over = true, chatter.detach(), usleep(100000);
}

int main(int, char **words) {
  const std::string scenario = words[1];
  if (scenario == "resources") resources();
  if (scenario == "streams") streams();
  if (scenario == "endless") endless(std::atoi(words[2]), words[3]);
  for (int at = 0; scenario == "long" && at <= 2000; at++) lasting<<<1, 1>>>(at == 1000 ? 10000000000 : 1000, nullptr);
  return cudaDeviceSynchronize() != cudaSuccess;
}
