// A CUPTI client that only counts the records of kernels and calls. CUDA_INJECTION64_PATH loads it.
//
// With CALLBACKS_BUT it takes omnitrace's records in place of those, and has empty callbacks for omnitrace's calls. The
// variable lists the runtime's functions that are left out, between commas.
#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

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

static void CUPTIAPI called(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {}

static void subscribe(const std::string &left_out) {
  CUpti_SubscriberHandle subscriber;
  cuptiSubscribe(&subscriber, called, nullptr);
  for (auto kind : {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET})
    cuptiActivityEnable(kind);
  for (auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API})
    for (uint32_t id = 1; id < 1024; id++) {
      const char *whole;
      if (cuptiGetCallbackName(domain, id, &whole) != CUPTI_SUCCESS) continue;
      std::string name = whole;
      name = name.substr(0, std::min(name.find("_v"), name.find("_ptsz")));
      bool is_wanted = domain == CUPTI_CB_DOMAIN_RUNTIME_API && left_out.find("," + name + ",") == left_out.npos;
      for (auto part : {"Launch", "Memcpy", "Memset", "Prefetch", "Synchronize", "MemAlloc", "MemFree", "WaitEvent"})
        is_wanted = is_wanted || name.find(part) != name.npos;
      if (is_wanted) cuptiEnableCallback(1, subscriber, domain, id);
    }
}

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(requested, completed);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (const char *left_out = std::getenv("CALLBACKS_BUT")) {
    subscribe(left_out);
  } else {
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
  }
  std::atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("%ld\n", kernels.load());
  });
  return 1;
}
