// Stands in for amd-smi, with the signatures of its header. It sees one GPU, at 0000:04:00.0.
#include <amd_smi/amdsmi.h>

#include <map>

// The real library has rocm-smi's code inside, and older versions export this table of it as rocm-smi does.
namespace amd::smi {
struct Device {
  static const std::map<int, const char *> devInfoTypesStrings;
};
const std::map<int, const char *> Device::devInfoTypesStrings = {{0, "level"}};
}  // namespace amd::smi

static const amdsmi_status_t OK = AMDSMI_STATUS_SUCCESS, LACKS = AMDSMI_STATUS_NOT_SUPPORTED;

static amdsmi_status_t one(uint32_t *count, void **handles) {
  *count = 1;
  if (handles) *handles = count;
  return OK;
}

amdsmi_status_t amdsmi_init(uint64_t) { return OK; }
amdsmi_status_t amdsmi_get_socket_handles(uint32_t *count, amdsmi_socket_handle *all) { return one(count, all); }
amdsmi_status_t amdsmi_get_processor_handles(amdsmi_socket_handle, uint32_t *count, amdsmi_processor_handle *all) {
  return one(count, all);
}
amdsmi_status_t amdsmi_get_gpu_bdf_id(amdsmi_processor_handle, uint64_t *address) { return *address = 4 << 8, OK; }
amdsmi_status_t amdsmi_get_gpu_busy_percent(amdsmi_processor_handle, uint32_t *percent) { return *percent = 77, OK; }
amdsmi_status_t amdsmi_get_temp_metric(amdsmi_processor_handle, amdsmi_temperature_type_t, amdsmi_temperature_metric_t,
                                       int64_t *) {
  return LACKS;
}
amdsmi_status_t amdsmi_get_gpu_memory_usage(amdsmi_processor_handle, amdsmi_memory_type_t, uint64_t *) { return LACKS; }
amdsmi_status_t amdsmi_get_power_info(amdsmi_processor_handle, amdsmi_power_info_t *) { return LACKS; }
