/* NVTX's domains, payloads and counters, in a program that knows nothing of omnitrace. */
#include <nvtx3/nvToolsExtCounters.h>
#include <stdio.h>
#include <string.h>

#define TYPE(name) .type = NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) .flags = NVTX_PAYLOAD_ENTRY_FLAG_##name
#define COUNT(array) (sizeof(array) / sizeof *(array))

static nvtxEventAttributes_t named(const char *text) {
  return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                 .message.ascii = text};
}

static int push(nvtxDomainHandle_t domain, const char *text) {
  const nvtxEventAttributes_t event = named(text);
  return nvtxDomainRangePushEx(domain, &event);
}

static void crossed(void) {
  const nvtxDomainHandle_t a = nvtxDomainCreateA("A"), b = nvtxDomainCreateA("B");
  printf("%d ", push(a, "a"));
  printf("%d ", push(b, "b outer"));
  printf("%d ", push(b, "b inner"));
  printf("%d ", nvtxDomainRangePop(a));
  nvtxMarkA("after a");
  printf("%d ", nvtxDomainRangePop(b));
  printf("%d ", nvtxDomainRangePop(b));
  printf("%d\n", nvtxDomainRangePop(a));
  nvtxMarkA("last");
}

/* A size of 0 makes a dynamic schema. */
static uint64_t schema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaEntry_t *entries, size_t count, size_t size) {
  const nvtxPayloadSchemaAttr_t attributes = {
      .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE,
      .type = size ? NVTX_PAYLOAD_SCHEMA_TYPE_STATIC : NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC,
      .entries = entries,
      .numEntries = count,
      .payloadStaticSize = size};
  return nvtxPayloadSchemaRegister(domain, &attributes);
}

static void payloads(void) {
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("D");
  nvtxNameCategoryA(3, "named");
  nvtxEventAttributes_t event = named("number");
  event.category = 3, event.payloadType = NVTX_PAYLOAD_TYPE_INT32, event.payload.iValue = -7;
  nvtxMarkEx(&event);

  const nvtxPayloadEnum_t operations[] = {{"Sum", 0, 0}, {"Max", 2, 0}};
  const nvtxPayloadEnumAttr_t enumeration = {.entries = operations, .numEntries = 2, .sizeOfEnum = sizeof(int)};
  const nvtxPayloadSchemaEntry_t point[] = {{TYPE(INT64), .name = "x"}};
  const nvtxPayloadSchemaEntry_t entries[] = {
      {TYPE(INT8), .name = "small"},
      {TYPE(DOUBLE), .name = "ratio"},
      {.type = nvtxPayloadEnumRegister(domain, &enumeration), .name = "operation"},
      {FLAG(ARRAY_FIXED_SIZE), TYPE(UINT16), .name = "shape", .arrayOrUnionDetail = 3},
      {.type = schema(domain, point, 1, sizeof(int64_t))},
      {FLAG(HIDE), TYPE(INT32), .name = "hidden"},
      {TYPE(NVTX_REGISTERED_STRING_HANDLE), .name = "registered"},
      {FLAG(DEEP_COPY), TYPE(CSTRING), .name = "copied"}};
  const struct {
    int8_t small;
    double ratio;
    int operation;
    uint16_t shape[3];
    struct { int64_t x; } point;
    int32_t hidden;
    nvtxStringHandle_t registered;
    const char *copied;
  } values = {-2, 0.5, 2, {3, 4, 5}, {9}, 1, nvtxDomainRegisterStringA(domain, "a registered text"), "a copied text"};
  const uint64_t described = schema(domain, entries, COUNT(entries), sizeof values);
  event = named("described");
  nvtxPayloadMark(domain, &event, described, &values, sizeof values);
  const nvtxPayloadData_t bad[] = {{described, 12, &values}, {NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, 8, &values}};
  event = named("short");
  NVTX_PAYLOAD_EVTATTR_SET_MULTIPLE(event, bad)
  nvtxDomainMarkEx(domain, &event);

  const nvtxPayloadSchemaEntry_t varying[] = {
      {FLAG(EVENT_MESSAGE) | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED, TYPE(CSTRING)},
      {TYPE(UINT64), .name = "count"},
      {FLAG(ARRAY_LENGTH_INDEX), TYPE(INT32), .name = "values", .arrayOrUnionDetail = 1}};
  const struct { char text[16]; uint64_t count; int32_t values[2]; } first = {"from a payload", 2, {10, 20}};
  const struct { char text[8]; uint64_t count; int32_t values[2]; } second = {"spanned", 2, {10, 20}};
  const nvtxPayloadSchemaEntry_t ending[] = {{TYPE(INT), .name = "result"}};
  const int result = 6;
  const nvtxPayloadData_t data[] = {{schema(domain, varying, 3, 0), sizeof first, &first},
                                    {schema(domain, varying, 3, 0), sizeof second, &second},
                                    {schema(domain, ending, 1, sizeof result), sizeof result, &result}};
  nvtxRangePushPayload(domain, &data[0], 1);
  nvtxRangePopPayload(domain, &data[2], 1);
  nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &data[1], 1), &data[2], 1);
  nvtxMarkA("after");
}

static void counters(void) {
  const nvtxPayloadSchemaEntry_t entries[] = {{TYPE(UINT64), .name = "used"}, {TYPE(UINT64), .name = "free"}};
  const uint64_t memory[] = {10, 20};
  const nvtxCounterAttr_t one = {.structSize = sizeof one, .name = "loss"};
  const nvtxCounterAttr_t group = {
      .structSize = sizeof group, .name = "memory", .schemaId = schema(NULL, entries, 2, sizeof memory)};
  const uint64_t loss = nvtxCounterRegister(NULL, &one);
  nvtxCounterSampleFloat64(NULL, loss, 2.5);
  nvtxCounterSampleInt64(NULL, loss, 3);
  nvtxCounterSampleNoValue(NULL, loss, NVTX_COUNTER_SAMPLE_UNAVAILABLE);
  nvtxCounterSampleNoValue(NULL, loss, NVTX_COUNTER_SAMPLE_ZERO);
  nvtxCounterSample(NULL, nvtxCounterRegister(NULL, &group), memory, sizeof memory);
  for (int i = 0; i < 2; i++) nvtxCounterBatchSubmit(NULL, &(nvtxCounterBatch_t){.counterId = loss});
}

#define PUSH(...) (snprintf(text, sizeof text, __VA_ARGS__), nvtxRangePushA(text))

/* The forms are those that XLA and PyTorch's emit_nvtx write. */
static void ids(void) {
  char text[200];
  for (int i = 0; i < 50; i++) {
    PUSH("XlaCompile:#module=jit_f%d,program_id=%d#", i, i);
    PUSH("XlaPass:#name=algsimp,module=jit_f%d,program_id=%d#", i, i), nvtxRangePop();
    nvtxRangePop();
    PUSH("XlaModule:#hlo_module=jit_step,program_id=%d#", i), nvtxRangePop();
    PUSH("Thunk:#name=while/cond[linear=(False,True)],hlo_op=fusion.1,unique_hlo_op_id=%d#", i), nvtxRangePop();
    PUSH("aten::mm, seq = %d, op_id = %d, sizes = [[2, 2], [2, 2]]", i, i + 1), nvtxRangePop();
    PUSH("user, id = 3:#1#"), nvtxRangePop();
  }
}

int main(int argc, char **argv) {
  const struct { const char *name; void (*run)(void); } all[] = {
      {"crossed", crossed}, {"payloads", payloads}, {"counters", counters}, {"ids", ids}};
  for (size_t i = 0; i < COUNT(all); i++)
    if (argc == 2 && strcmp(argv[1], all[i].name) == 0) return all[i].run(), 0;
  return 98;
}
