/* A stand-in for Caliper, TAU, LIKWID, CrayPat, MAP and an ITT collector of events. It prints each call with its thread. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOTE(format, ...) dprintf(1, "%d %s " format "\n", gettid(), __func__, __VA_ARGS__)
#define BARE(name) \
  void name(void) { NOTE("%s", ""); }
#define NAMED(name) \
  int name(const char *text) { return NOTE("%s", text), 0; }

BARE(cali_init)
uint64_t cali_create_attribute(const char *name, int type, int properties) { return NOTE("%s %d %d", name, type, properties), 7; }
void cali_begin_string(uint64_t attribute, const char *name) { NOTE("%s", attribute == 7 ? name : "bad attribute"); }
void cali_safe_end_string(uint64_t attribute, const char *name) { NOTE("%s", attribute == 7 ? name : "bad attribute"); }

void Tau_set_node(int node) { NOTE("%d", node); }
void Tau_register_fork(int node, int what) { NOTE("%s %d", node == getpid() ? "pid" : "other", what); }
BARE(Tau_register_thread) NAMED(Tau_start) NAMED(Tau_stop)

BARE(likwid_markerInit) BARE(likwid_markerThreadInit) BARE(likwid_markerClose)
NAMED(likwid_markerRegisterRegion) NAMED(likwid_markerStartRegion) NAMED(likwid_markerStopRegion)

static const char *labels[64];
int PAT_region_begin(int id, const char *label) {
  const int is_good = id > 0 && (!labels[id] || !strcmp(labels[id], label));
  return NOTE("%s", is_good ? labels[id] = label : "bad id"), 1;
}
int PAT_region_end(int id) { return NOTE("%s", labels[id]), 1; }
int PAT_record(int state) { return NOTE("%d", state), 0; }

BARE(allinea_start_sampling) BARE(allinea_stop_sampling)

static _Atomic int events;
int __itt_event_create(const char *name, int length) {
  const int event = ++events;
  return labels[event] = strndup(name, (size_t)length), event;
}
int __itt_event_start(int event) { return NOTE("%s", labels[event]), 0; }
int __itt_event_end(int event) { return NOTE("%s", labels[event]), 0; }
