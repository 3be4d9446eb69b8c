// What became of a result. Python can lose one before the caller has it: it runs a signal handler
// between a call's return and the store of its result, and a cancelled future drops its own.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace fpgacm::python {

namespace py = pybind11;

/// Made as a call returns an object, and asked as that dies. All of it needs the GIL.
class Handover {
 public:
  enum class Fate : std::uint8_t {
    kInterrupted,  ///< An exception dropped it from the stack of the frame that had asked for it.
    kAbandoned,    ///< It died inside asyncio or an executor, as the result of a future.
    kDiscarded,    ///< The line that had asked for it dropped it.
    kDropped,      ///< In any other way.
  };

  Handover()
      : frame_(PyEval_GetFrame()),
        instruction_(instruction_of(frame_)),
        is_for_executor_(is_executor_thread()),
        is_futures_result_(is_for_executor_ && module_of(frame_) == kExecutor),
        was_awaited_(is_awaited),
        is_tasks_result_(was_awaited_ && module_of(frame_).starts_with("asyncio.")) {}

  /// For a class whose objects ask for their `fate`: pybind11 hides the exception from a
  /// destructor.
  static void watch_deaths(PyHeapTypeObject* type) {
    static const destructor kDeallocate = type->ht_type.tp_base->tp_dealloc;
    type->ht_type.tp_dealloc = [](PyObject* self) {
      const bool outer = std::exchange(is_unwinding, PyErr_Occurred() != nullptr);
      kDeallocate(self);
      is_unwinding = outer;
    };
  }

  [[nodiscard]] Fate fate() const {
    if (is_tasks_result_) return Fate::kAbandoned;
    PyFrameObject* const frame = PyEval_GetFrame();
    if (frame == nullptr) return Fate::kDropped;
    if (frame == frame_ && is_unwinding) return Fate::kInterrupted;
    if (is_for_executor_ || was_awaited_) {
      const std::string module = module_of(frame);
      if (module.starts_with("asyncio.") || module.starts_with("concurrent.futures."))
        return Fate::kAbandoned;
    }
    return frame == frame_ && is_on_line_of_call(frame) ? Fate::kDiscarded : Fate::kDropped;
  }

  /// As far as this thread can tell, it has gone to a future, which may have been cancelled.
  [[nodiscard]] bool is_with_future() const {
    return is_futures_result_ || (is_for_executor_ && thread_ != std::this_thread::get_id());
  }

  /// The object that is dying does so while an exception is on its way.
  static inline thread_local bool is_unwinding = false;
  /// The object that is being returned is the result of an `await`.
  static inline thread_local bool is_awaited = false;

 private:
  static constexpr std::string_view kExecutor = "concurrent.futures.thread";

  static py::object owned(void* object) {
    return py::reinterpret_steal<py::object>(static_cast<PyObject*>(object));
  }

  static int instruction_of(PyFrameObject* frame) {
    if (frame == nullptr) return -1;
#if PY_VERSION_HEX >= 0x030B0000
    return PyFrame_GetLasti(frame);
#elif PY_VERSION_HEX >= 0x030A0000
    return frame->f_lasti * static_cast<int>(sizeof(_Py_CODEUNIT));
#else
    return frame->f_lasti;  // Already in bytes.
#endif
  }

  static std::string module_of(PyFrameObject* frame) {
    if (frame == nullptr) return {};
    const py::object globals =
        owned(PyObject_GetAttrString(reinterpret_cast<PyObject*>(frame), "f_globals"));
    PyObject* const name = globals ? PyDict_GetItemString(globals.ptr(), "__name__") : nullptr;
    const char* const text = name != nullptr ? PyUnicode_AsUTF8(name) : nullptr;
    if (text == nullptr) PyErr_Clear();
    return text != nullptr ? text : "";
  }

  static bool is_executor_thread() {
    static thread_local const bool kIsOne = [] {
      py::object frame = owned(PyThreadState_GetFrame(PyThreadState_Get()));
      while (frame) {
        auto* const each = reinterpret_cast<PyFrameObject*>(frame.ptr());
        if (module_of(each) == kExecutor) return true;
        frame = owned(PyFrame_GetBack(each));
      }
      return false;
    }();
    return kIsOne;
  }

  [[nodiscard]] bool is_on_line_of_call(PyFrameObject* frame) const {
    // A line runs forwards, and this keeps the instruction within the frame's code.
    if (instruction_of(frame) < instruction_) return false;
    const py::object code = owned(PyFrame_GetCode(frame));
    return PyCode_Addr2Line(reinterpret_cast<PyCodeObject*>(code.ptr()), instruction_) ==
           PyFrame_GetLineNumber(frame);
  }

  PyFrameObject* frame_;  ///< Only compared: a reference would keep the frame's variables alive.
  int instruction_;
  std::thread::id thread_ = std::this_thread::get_id();
  bool is_for_executor_;  ///< Asked for on a thread of `concurrent.futures`, as by `to_thread`.
  bool is_futures_result_;
  bool was_awaited_;
  bool is_tasks_result_;
};

/// The last act of a step that returns a chunk or a frame. A handler that is due would otherwise
/// run once the loop's body has used it. If one raises here, the result's fate is kInterrupted.
inline py::object unless_interrupted(py::object result) {
  if (PyErr_CheckSignals() == 0) return result;
  result = {};
  throw py::error_already_set{};
}

/// For an object that the host takes back, to return it again, if Python lost it before any use.
class Claim {
 public:
  void use() { is_used_ = true; }
  [[nodiscard]] bool is_used() const { return is_used_; }
  /// As the object dies.
  [[nodiscard]] bool was_lost() const {
    if (is_used_) return false;
    const Handover::Fate fate = handover_.fate();
    return fate == Handover::Fate::kInterrupted || fate == Handover::Fate::kAbandoned;
  }

 private:
  Handover handover_;
  bool is_used_ = false;
};

}  // namespace fpgacm::python
