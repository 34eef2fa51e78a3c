/* Stands in for Caliper, and only counts. */
#include <stdint.h>

long tool_calls;

void cali_init(void) {}
uint64_t cali_create_attribute(const char *name, int type, int properties) { return name && type && properties; }
void cali_begin_string(uint64_t attribute, const char *name) { tool_calls += attribute && name; }
void cali_safe_end_string(uint64_t attribute, const char *name) { tool_calls += attribute && name; }
