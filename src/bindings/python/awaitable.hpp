// A step of `async for`. It takes its result only as it returns that, so a cancellation finds
// nothing in its hands.
#pragma once

#include <fcntl.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "bindings/python/receiver.hpp"
#include "os/descriptor.hpp"

namespace fpgacm::python {

/// What one look at a stream has found.
struct Found {
  enum class Kind : std::uint8_t {
    kResult,
    kEnd,
    kProgress,   ///< Look again.
    kAwaitable,  ///< Await the value, and look again.
    kNothing,    ///< The stream's descriptor will tell of more.
  };

  Kind kind;
  py::object value{};
};

/// It watches a copy of the descriptor, since an event loop has one reader for each.
inline py::object future_of_readable(int descriptor) {
  const py::object loop = py::module_::import("asyncio").attr("get_running_loop")();
  const auto copy = std::make_shared<os::Descriptor>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!*copy) {
    PyErr_SetFromErrno(PyExc_OSError);
    throw py::error_already_set{};
  }
  py::object future = loop.attr("create_future")();
  future.attr("add_done_callback")(py::cpp_function{[copy](py::handle done) {
    done.attr("get_loop")().attr("remove_reader")(copy->get());
    copy->reset();
  }});
  const py::cpp_function wake{[](py::handle waiting) {
    if (!waiting.attr("done")().cast<bool>()) waiting.attr("set_result")(py::none{});
  }};
  loop.attr("add_reader")(copy->get(), wake, future);
  return future;
}

/// A coroutine, as far as asyncio can tell.
class Awaitable {
 public:
  /// It may wait for the time given.
  using Look = std::function<Found(Milliseconds)>;

  /// `look` must keep the receiver alive.
  Awaitable(Receiver& receiver, Look look) : receiver_(receiver), look_(std::move(look)) {}

  /// What to yield to the task; or null, with the exception that ends it set.
  py::object resume() {
    for (;;) {
      if (inner_) {
        py::object yielded = resume_inner([&] { return PyIter_Next(inner_.ptr()); });
        if (yielded) return yielded;
      }
      if (is_turn_over()) return py::none{};
      const int descriptor = receiver_.is_embedded() ? -1 : receiver_.descriptor();
      Found found = look(descriptor < 0 ? kVirtualWait : Milliseconds{0});
      switch (found.kind) {
        case Found::Kind::kResult: return end_with(py::handle{PyExc_StopIteration}(found.value));
        case Found::Kind::kEnd: return end_with(py::handle{PyExc_StopAsyncIteration}());
        case Found::Kind::kProgress: break;
        case Found::Kind::kAwaitable: inner_ = found.value.attr("__await__")(); break;
        case Found::Kind::kNothing:
          if (descriptor < 0) return py::none{};
          future_ = future_of_readable(descriptor);
          inner_ = future_.attr("__await__")();
          break;
      }
    }
  }

  /// As `resume`. The arguments are those of a generator's `throw`.
  py::object interrupt(const py::args& raised) {
    if (future_) future_.attr("cancel")();
    if (inner_) {
      const py::object throw_in = inner_.attr("throw");
      py::object yielded =
          resume_inner([&] { return PyObject_CallObject(throw_in.ptr(), raised.ptr()); });
      return yielded ? yielded : resume();
    }
    const py::object what = raised[raised.size() > 1 && !raised[1].is_none() ? 1 : 0];
    return end_with(PyType_Check(what.ptr()) ? what() : what);
  }

  void close() {
    if (future_ && !future_.attr("get_loop")().attr("is_closed")().cast<bool>())
      future_.attr("cancel")();
    if (inner_) std::exchange(inner_, {}).attr("close")();
  }

 private:
  /// The longest that a stream which never has to wait keeps other tasks from running.
  static constexpr std::chrono::milliseconds kTurn{1};
  /// The embedded fabric has no descriptor: its time passes only while it is waited on.
  static constexpr Milliseconds kVirtualWait{20};

  static py::object end_with(const py::object& exception) {
    PyErr_SetObject(PyExceptionInstance_Class(exception.ptr()), exception.ptr());
    return {};
  }

  Found look(Milliseconds time) {
    const Flag awaited{Handover::is_awaited};
    return look_(time);
  }

  /// Null once it has returned.
  template <class Resume>
  py::object resume_inner(const Resume& call) {
    auto yielded = py::reinterpret_steal<py::object>(call());
    if (yielded) return yielded;
    if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_StopIteration) == 0)
      throw py::error_already_set{};
    PyErr_Clear();
    if (future_) turn_began.reset();
    inner_ = future_ = {};
    return {};
  }

  /// A turn begins at the first look after a wait, and a thread has one event loop.
  static bool is_turn_over() {
    const auto now = std::chrono::steady_clock::now();
    if (!turn_began) turn_began = now;
    if (now - *turn_began < kTurn) return false;
    turn_began.reset();
    return true;
  }

  static inline thread_local std::optional<std::chrono::steady_clock::time_point> turn_began;

  Receiver& receiver_;
  Look look_;
  py::object inner_;   ///< The iterator of what it awaits.
  py::object future_;  ///< If that is the descriptor.
};

inline void define_awaitable(py::module_& module) {
  const auto set_up = [](PyHeapTypeObject* type) {
    type->ht_type.tp_iter = PyObject_SelfIter;
    type->ht_type.tp_iternext = [](PyObject* self) {
      return in_slot([&] { return py::handle{self}.cast<Awaitable&>().resume(); });
    };
  };
  static constexpr auto kYielded = [](py::object yielded) {
    if (!yielded) throw py::error_already_set{};
    return yielded;
  };
  py::class_<Awaitable>(module, "_Awaitable", py::custom_type_setup(set_up))
      .def("__await__", itself)
      .def("send", [](Awaitable& self, py::handle /*none*/) { return kYielded(self.resume()); })
      .def("throw",
           [](Awaitable& self, const py::args& raised) { return kYielded(self.interrupt(raised)); })
      .def("close", &Awaitable::close);
}

}  // namespace fpgacm::python
