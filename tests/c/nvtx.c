/* An NVTX program that knows nothing of omnitrace. */
#include <nvtx3/nvToolsExt.h>

int main(void) {
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("domain");
  nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  const nvtxRangeId_t range = nvtxRangeStartA("started");
  nvtxRangePushA("plain");
  nvtxRangePushW(L"wide \u00e9");
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangeEnd(range);
  nvtxMarkA("marked");
  nvtxDomainRangePop(domain);
  nvtxRangePop();
  return nvtxRangePop();
}
