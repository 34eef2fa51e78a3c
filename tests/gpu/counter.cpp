// The floor for tracing CUDA: a CUPTI client that only counts kernel and API records. CUDA_INJECTION64_PATH loads it.
#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

static std::atomic<long> kernels;

static void CUPTIAPI requested(uint8_t **buffer, size_t *size, size_t *most) {
  *buffer = static_cast<uint8_t *>(std::malloc(*size = 1 << 20));
  *most = 0;
}

static void CUPTIAPI completed(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t valid) {
  for (CUpti_Activity *record = nullptr; cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS;) {
    kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
  std::free(buffer);
}

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(requested, completed);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
  std::atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("%ld\n", kernels.load());
  });
  return 1;
}
