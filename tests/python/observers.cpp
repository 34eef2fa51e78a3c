// A stand-in for libtorch_cpu.so, and for its header: the interface for observers, and calls that use it.

#include <array>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

namespace at {

enum class RecordScope : uint8_t {
  FUNCTION = 0, BACKWARD_FUNCTION, TORCHSCRIPT_FUNCTION, A, B, C, D, USER_SCOPE, E, F, NUM_SCOPES
};

struct ObserverContext {
  virtual ~ObserverContext() = default;

 protected:
  ObserverContext() = default;
};

struct RecordFunction {
  const char *text;
  bool ends_elsewhere;
  const char *name() const;
  bool isAsync() const;
};

const char *RecordFunction::name() const { return text; }
bool RecordFunction::isAsync() const { return ends_elsewhere; }

class RecordFunctionCallback {
 public:
  using StartCallback = std::unique_ptr<ObserverContext> (*)(const RecordFunction &);
  using EndCallback = void (*)(const RecordFunction &, ObserverContext *);

  template <class Work>
  void around(const RecordFunction &function, size_t scope, Work work) const {
    if (!scopes_[scope] || sampling_prob_ != 1.0 || needs_inputs_ || needs_outputs_ || needs_ids_) return work();
    auto context = start_(function);
    work();
    auto end = [&] { end_(function, context.get()); };
    function.isAsync() ? std::thread(end).join() : end();
  }

 private:
  StartCallback start_;
  EndCallback end_;
  double sampling_prob_ = 1.0;
  std::array<bool, static_cast<size_t>(RecordScope::NUM_SCOPES)> scopes_ = {};
  bool needs_inputs_ = false;
  bool needs_outputs_ = false;
  bool needs_ids_ = false;
};

static std::vector<RecordFunctionCallback> callbacks;

uint64_t addGlobalCallback(RecordFunctionCallback callback) {
  callbacks.push_back(callback);
  return callbacks.size();
}

static void observed(const RecordFunction &function, size_t scope, void (*work)(), size_t next) {
  if (next == callbacks.size()) return work();
  callbacks[next].around(function, scope, [&] { observed(function, scope, work, next + 1); });
}

}  // namespace at

extern "C" void record(const char *name, int scope, int ends_elsewhere, void (*work)()) {
  at::observed({name, ends_elsewhere != 0}, scope, work, 0);
}
