// Usage: kernels SCENARIO. Work on the stand-in's GPUs.
#include <cuda_occupancy.h>
#include <omnitrace/user.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <random>
#include <string>

#include "stand_in.h"

// Prints what NVIDIA's own calculator says of each kernel.
static void shapes() {
  std::mt19937 random(1);
  for (int at = 0; at < 400; at++) {
    Kernel kernel = lasting("shaped", 0.001);
    kernel.device = at % 2, kernel.threads = 1 + random() % 1024, kernel.shared_bytes = at % 3 ? random() % 48000 : 0;
    kernel.registers = 8 + random() % std::min(248, 65536 / ((kernel.threads + 127) / 128 * 128) / 8 * 8 - 7);
    const bool is_old = kernel.device == 1;
    cudaOccDeviceProp gpu;
    gpu.computeMajor = is_old ? 7 : 9, gpu.computeMinor = is_old ? 5 : 0, gpu.warpSize = 32, gpu.numSms = 40;
    gpu.maxThreadsPerBlock = 1024, gpu.maxThreadsPerMultiprocessor = is_old ? 1024 : 2048;
    gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536, gpu.reservedSharedMemPerBlock = is_old ? 0 : 1024;
    gpu.sharedMemPerBlock = gpu.sharedMemPerBlockOptin = 49152, gpu.sharedMemPerMultiprocessor = is_old ? 65536 : 233472;
    cudaOccFuncAttributes function;
    function.maxThreadsPerBlock = 1024, function.numRegs = kernel.registers, function.maxDynamicSharedSizeBytes = 49152;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &function, &state, kernel.threads, kernel.shared_bytes)) abort();
    const int warps = result.activeBlocksPerMultiprocessor * ((kernel.threads + 31) / 32);
    printf("%d %d %d %f\n", kernel.threads, kernel.registers, kernel.shared_bytes, 3200.0 * warps / gpu.maxThreadsPerMultiprocessor);
    launch(kernel);
  }
  synchronize();
}

static void memory() {
  CUdeviceptr first = 1 << 20, second = 1 << 28, range = 1ull << 32;
  omnitrace_user_push_region("weights");
  cuMemAlloc_v2_params allocation = {&first, 3000000}, too_large = {&second, 1ull << 60};
  call_driver(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, &allocation);
  call_driver(0, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, &too_large, CUDA_ERROR_OUT_OF_MEMORY);
  omnitrace_user_pop_region("weights");

  omnitrace_user_push_region("scratch");
  cuMemAllocAsync_ptsz_params pooled = {&second, 1000000, nullptr};
  call_driver(0, CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz, &pooled);
  CUmemAllocationProp properties = {};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  // The third piece is a peer's.
  for (CUmemGenericAllocationHandle piece = 1; piece <= 3; piece++) {
    cuMemCreate_params creation = {&piece, 2000000, &properties, 0};
    cuMemMap_params mapping = {range + piece * 2000000, 2000000, 0, piece, 0};
    if (piece < 3) call_driver(0, CUPTI_DRIVER_TRACE_CBID_cuMemCreate, &creation);
    call_driver(0, CUPTI_DRIVER_TRACE_CBID_cuMemMap, &mapping);
  }
  omnitrace_user_pop_region("scratch");

  cuMemUnmap_params all_pieces = {range, 8000000};
  call_driver(0, CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, &all_pieces);
  cuMemFree_v2_params freeing = {first};
  call_driver(CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, &freeing);
}

// Steps with one fault, after a slow start.
static void steps(const std::string &fault) {
  launch(lasting("setup", 1)), sleep_ms(300);
  for (int step = 0; step < 30; step++) {
    omnitrace_user_push_region("load");
    if (fault != "tiny") sleep_ms(fault == "starved" ? 40 : 8);
    omnitrace_user_pop_region("load");
    omnitrace_user_push_region("train");
    for (int at = 0; fault == "tiny" && at < 300; at++) {
      const auto start = std::chrono::steady_clock::now();
      while (std::chrono::steady_clock::now() - start < std::chrono::microseconds(40)) continue;
      launch(lasting("tiny", 0.002));
    }
    launch(lasting("model", fault == "tiny" ? 1 : 20));
    if (fault == "sync") synchronize();
    omnitrace_user_pop_region("train");
    if (fault == "starved") sleep_ms(20);
  }
  synchronize();
}

// Two chains cross from one stream to another, while a third stream keeps ending kernels that nobody waits for.
static void streams() {
  const auto run = [](const char *name, double ms, uint32_t stream) {
    Kernel kernel = lasting(name, ms);
    kernel.stream = stream;
    launch(kernel);
  };
  for (int chain = 0; chain < 2; chain++) {
    run("produce", 200, 7), record_event(1, 7), stream_awaits(9, 1), run("consume", 200, 9), record_event(1, 9);
    run("chatter", 199, 8);
    for (int at = 0; at < 400; at++) run("chatter", 0.004, 8);
    run("chatter", 198, 8);
    for (int at = 0; at < 400; at++) run("chatter", 0.02, 8);
    chain ? await_event(1) : await_stream(9);
    sleep_ms(30);
  }
}

int main(int, char **words) {
  const std::string scenario = words[1];
  start_driver();
  if (scenario == "shapes") shapes();
  if (scenario.find("steps-") == 0) steps(scenario.substr(6));
  if (scenario == "streams") streams();
  if (scenario == "memory") memory();
  if (scenario == "busy") launch(lasting("busy", 300)), hold_lock(2500), synchronize();
  if (scenario == "long" || scenario == "killed") {
    // More than one buffer holds.
    for (int at = 0; at < 6000; at++) launch(lasting("short", 0.001));
    launch(lasting("long", scenario == "long" ? 1500 : 1e6));
    launch(lasting("next", 1));
    if (scenario == "killed") sleep_ms(2000), raise(SIGKILL);
    synchronize();
  }
  if (scenario == "endless") {
    Kernel endless = lasting("endless", 1e6);
    endless.stream = 8;
    launch(endless);
    for (int at = 0; at < 400000; at++) launch(lasting("short", 0));
    sleep_ms(3000), raise(SIGKILL);
  }
}
