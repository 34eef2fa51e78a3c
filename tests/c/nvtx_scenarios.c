/* NVTX's domains, payloads and counters, in a program that knows nothing of omnitrace. */
#include <nvtx3/nvToolsExtCounters.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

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

static void mark(const char *text, const nvtxPayloadData_t *data, int count) {
  nvtxEventAttributes_t event = named(text);
  event.payloadType = NVTX_PAYLOAD_TYPE_EXT, event.reserved0 = count, event.payload.ullValue = (uintptr_t)data;
  nvtxMarkEx(&event);
}

#define MARK(text, entries, values) \
  mark(text, &(nvtxPayloadData_t){schema(NULL, entries, COUNT(entries), 0), sizeof values, &values}, 1)

static void rare_types(void) {
  const nvtxPayloadEnum_t modes[] = {{"Read", 1, 1}, {"Write", 2, 1}};
  const nvtxPayloadEnumAttr_t enumeration = {.entries = modes, .numEntries = 2, .sizeOfEnum = 1};
  const uint64_t mode = nvtxPayloadEnumRegister(NULL, &enumeration);
  const nvtxPayloadSchemaEntry_t entries[] = {{TYPE(FLOAT16), .name = "half"},
                                              {TYPE(BF16), .name = "brain"},
                                              {TYPE(LONGDOUBLE), .name = "too wide"},
                                              {TYPE(CSTRING_UTF16), .name = "wide", .arrayOrUnionDetail = 4},
                                              {.type = mode, .name = "both"},
                                              {.type = mode, .name = "neither"}};
  const struct { uint16_t half, brain; long double wide; uint16_t text[4]; uint8_t both, neither; } values = {
      0xc100, 0x3fc0, 1, {0xe9, 0xd83d, 0xde00}, 3, 8};
  MARK("types", entries, values);
}

static void rare_layouts(void) {
  const nvtxPayloadSchemaEntry_t point[] = {{TYPE(INT32), .name = "x"}};
  const nvtxPayloadSchemaEntry_t members[] = {{TYPE(INT64), .name = "whole"}, {TYPE(FLOAT), .name = "real"}};
  const nvtxPayloadSchemaAttr_t either = {
      .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE |
                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES,
      .type = NVTX_PAYLOAD_SCHEMA_TYPE_UNION, .entries = members, .numEntries = 2, .payloadStaticSize = 8};
  const nvtxPayloadSchemaEntry_t entries[] = {
      {FLAG(HIDE), TYPE(INT32)},
      {.type = nvtxPayloadSchemaRegister(NULL, &either), .name = "number"},
      {FLAG(ARRAY_FIXED_SIZE), .type = schema(NULL, point, 1, 4), .name = "points", .arrayOrUnionDetail = 2},
      {FLAG(ARRAY_FIXED_SIZE), TYPE(INT8), .name = "shape", .arrayOrUnionDetail = 2},
      {FLAG(ARRAY_LENGTH_INDEX), TYPE(INT8), .name = "matrix", .arrayOrUnionDetail = 3},
      {FLAG(POINTER), TYPE(INT32), .name = "pointed"},
      {FLAG(OFFSET_FROM_BASE), TYPE(INT32), .name = "from base"},
      {FLAG(POINTER), TYPE(CSTRING), .name = "wild"},
      {FLAG(OFFSET_FROM_HERE), TYPE(CSTRING), .name = "from here"}};
  const int32_t other = 77;
  const struct {
    int32_t selector;
    union { int64_t whole; float real; } number;
    int32_t points[2];
    int8_t shape[2], matrix[6];
    const int32_t *pointed;
    uint64_t from_base, wild, from_here;
    char text[8];
  } values = {1, {.real = 1.5}, {4, 5}, {2, 3}, {1, 2, 3, 4, 5, 6}, &other, 16, 64, 0, "inline"};
  mark("layouts", (nvtxPayloadData_t[]){{schema(NULL, entries, COUNT(entries), 0), sizeof values, &values},
                                        {NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED, sizeof other, &other}}, 2);
}

static void rare(void) {
  rare_types();
  rare_layouts();
  char text[601] = "x";
  while (strlen(text) < 500) strcat(text, "\xc3\xa9");
  mark("long", &(nvtxPayloadData_t){NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, SIZE_MAX, text}, 1);
  nvtxNameOsThreadW(42, L"feeder");
}

static long peak_kb(void) {
  struct rusage usage;
  return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
}

static void never_pops(void) {
  for (int i = 0; i < 70000; i++) nvtxRangePushA("deep");
  const long before = peak_kb();
  for (int i = 0; i < 2000000; i++) nvtxRangePushA("deep");
  printf("%ld ", peak_kb() - before);
  for (int level = 2070000; level-- > 0;)
    if (nvtxRangePop() != level) printf("wrong level ");
  nvtxMarkA("last");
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
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("D");
  for (int i = 0; i < 2; i++) {
    const nvtxScopeAttr_t scope = {.structSize = sizeof scope, .path = i ? "right" : "left"};
    const nvtxCounterAttr_t own = {.structSize = sizeof own, .name = "loss", .scopeId = nvtxScopeRegister(domain, &scope)};
    nvtxCounterSampleInt64(domain, nvtxCounterRegister(domain, &own), 7 + i);
  }
  for (int i = 0; i < 2; i++) nvtxCounterBatchSubmit(NULL, &(nvtxCounterBatch_t){.counterId = loss});
}

#define PUSH(...) (snprintf(text, sizeof text, __VA_ARGS__), nvtxRangePushA(text))

/* The forms are those that XLA, TensorFlow and PyTorch's emit_nvtx write. */
static void ids(void) {
  char text[200];
  for (int i = 0; i < 50; i++) {
    PUSH("XlaCompile:#module=jit_f%d,program_id=%d#", i, i);
    PUSH("XlaPass:#name=algsimp,module=jit_f%d,program_id=%d#", i, i), nvtxRangePop();
    nvtxRangePop();
    PUSH("XlaModule:#hlo_module=jit_step,program_id=%d#", i), nvtxRangePop();
    PUSH("Thunk:#name=while/cond[linear=(False,True)],hlo_op=fusion.1,unique_hlo_op_id=%d#", i), nvtxRangePop();
    PUSH("aten::mm, seq = %d, op_id = %d, sizes = [[2, 2], [2, 2]]", i, i + 1), nvtxRangePop();
    PUSH("dense/MatMul:MatMul#id=%d,device=GPU#", i), nvtxRangePop();
    PUSH("user, id = 3:#1#"), nvtxRangePop();
  }
}

int main(int argc, char **argv) {
  const struct { const char *name; void (*run)(void); } all[] = {
      {"crossed", crossed}, {"payloads", payloads}, {"counters", counters}, {"ids", ids},
      {"rare", rare}, {"never_pops", never_pops}};
  for (size_t i = 0; i < COUNT(all); i++)
    if (argc == 2 && strcmp(argv[1], all[i].name) == 0) return all[i].run(), 0;
  return 98;
}
