// Regions for C++11 and later, which end with their scope.
//
//   OMNITRACE_FUNCTION();                   named after the function
//   OMNITRACE_REGION("assemble");           a name that is the same on every call
//   OMNITRACE_CATEGORY_REGION("solver", "assemble");
//   OMNITRACE_DYNAMIC_REGION(name);         a const char* or std::string made at run time
//   OMNITRACE_MARK("checkpoint");
//   OMNITRACE_COUNTER("residual", value);
//
// While nothing is recorded, none of them calls the library or evaluates a run-time argument.
// With OMNITRACE_DISABLED defined they compile to nothing, and the program needs no library.

#ifndef OMNITRACE_OMNITRACE_HPP_
#define OMNITRACE_OMNITRACE_HPP_

#ifdef OMNITRACE_DISABLED

#define OMNITRACE_FUNCTION() static_cast<void>(0)
#define OMNITRACE_REGION(name) static_cast<void>(sizeof(name))
#define OMNITRACE_CATEGORY_REGION(category, name) static_cast<void>(sizeof(category) + sizeof(name))
#define OMNITRACE_DYNAMIC_REGION(name) static_cast<void>(sizeof(name))
#define OMNITRACE_MARK(name) static_cast<void>(sizeof(name))
#define OMNITRACE_COUNTER(name, value) static_cast<void>(sizeof(name) + sizeof(value))

#else

#include <cstring>
#include <string>

#include "omnitrace.h"

namespace omnitrace {
namespace detail {

inline bool awake() noexcept { return __atomic_load_n(omnitrace_gate, __ATOMIC_RELAXED) != 0; }

inline uint64_t begin(const char *name) noexcept {
  return omnitrace_begin_named_region(name, name ? std::strlen(name) : 0);
}

inline uint64_t begin(const std::string &name) noexcept {
  return omnitrace_begin_named_region(name.data(), name.size());
}

// Ends a region when it goes out of scope, on the thread that began it.
class guard {
 public:
  explicit guard(uint64_t token) noexcept : token_(token) {}
  guard(const guard &) = delete;
  guard &operator=(const guard &) = delete;
  ~guard() {
    if (token_ != 0) omnitrace_end_region(token_);
  }

 private:
  uint64_t token_;
};

}  // namespace detail
}  // namespace omnitrace

#define OMNITRACE_GUARD_(number, token) \
  const ::omnitrace::detail::guard omnitrace_guard_##number(::omnitrace::detail::awake() ? (token) : 0)

// The region is constant data, so the static needs no check of its own on each call.
#define OMNITRACE_STATIC_(number, name, category, signature)                                                    \
  static omnitrace_region_t omnitrace_region_##number = {nullptr, name, category, signature, __FILE__, __LINE__}; \
  OMNITRACE_GUARD_(number, omnitrace_begin_region(&omnitrace_region_##number))

// These two only expand __COUNTER__ before it is pasted.
#define OMNITRACE_NUMBERED_STATIC_(number, ...) OMNITRACE_STATIC_(number, __VA_ARGS__)
#define OMNITRACE_NUMBERED_GUARD_(number, token) OMNITRACE_GUARD_(number, token)

#define OMNITRACE_FUNCTION() OMNITRACE_NUMBERED_STATIC_(__COUNTER__, nullptr, nullptr, __PRETTY_FUNCTION__)
// The empty literals refuse a name that could change: only its first value would be used.
#define OMNITRACE_REGION(name) OMNITRACE_NUMBERED_STATIC_(__COUNTER__, "" name, nullptr, nullptr)
#define OMNITRACE_CATEGORY_REGION(category, name) \
  OMNITRACE_NUMBERED_STATIC_(__COUNTER__, "" name, "" category, nullptr)
#define OMNITRACE_DYNAMIC_REGION(name) OMNITRACE_NUMBERED_GUARD_(__COUNTER__, ::omnitrace::detail::begin(name))
#define OMNITRACE_MARK(name) static_cast<void>(::omnitrace::detail::awake() && omnitrace_mark(name))
#define OMNITRACE_COUNTER(name, value) \
  static_cast<void>(::omnitrace::detail::awake() && omnitrace_counter(name, static_cast<double>(value)))

#endif

#endif
