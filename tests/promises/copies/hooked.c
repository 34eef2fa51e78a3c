/* A plugin for src/host.rs that is built with -finstrument-functions, and knows nothing of omnitrace. */

__attribute__((noinline)) static void leaf(void) { __asm__ volatile(""); }

__attribute__((no_instrument_function)) void plugin_register(void) {}

void plugin_record(void (*call_back)(void)) {
  for (int turn = 0; turn < 100; turn++) leaf();
  call_back();
}
