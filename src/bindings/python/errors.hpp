// The library's errors as Python exceptions.
#pragma once

#include <pybind11/pybind11.h>

#include <new>
#include <string>
#include <utility>

#include <fpgacm/text.hpp>

namespace fpgacm::python {

namespace py = pybind11;

/// A message may quote a file name or a peer, so it need not be UTF-8.
inline py::object str_of(const std::string& words) {
  return py::bytes{words}.attr("decode")("utf-8", "backslashreplace");
}

/// `fpgacm.Error`. It is never freed, since it must not be once the interpreter has gone.
inline py::handle error_class() {
  static const py::handle kClass = PyErr_NewExceptionWithDoc(
      "fpgacm.Error", "What failed, and what to do about it.", nullptr, nullptr);
  return kClass;
}

inline py::object exception_of(const Error& error) {
  py::object exception = error_class()(str_of(to_string(error, Spelling::kPython)));
  exception.attr("code") = to_string(error.code);
  exception.attr("cause") = str_of(error.cause);
  exception.attr("next_step") = str_of(next_step_of(error, Spelling::kPython));
  exception.attr("reject_reason") = py::none{};
  if (error.rejection) exception.attr("reject_reason") = static_cast<int>(error.rejection->reason);
  return exception;
}

[[noreturn]] inline void fail(const Error& error) {
  PyErr_SetObject(error_class().ptr(), exception_of(error).ptr());
  throw py::error_already_set{};
}

[[noreturn]] inline void refuse(std::string cause, std::string next_step = {}) {
  fail({ErrorCode::kInvalidArgument, std::move(cause), std::move(next_step)});
}

inline void must(const Result<>& result) {
  if (!result) fail(result.error());
}

template <class T>
T must(Result<T> result) {
  if (!result) fail(result.error());
  return std::move(*result);
}

/// For a loop's step, which pybind11's dispatch would make several times as slow. Null ends it.
template <class Step>
PyObject* in_slot(const Step& step) {
  try {
    return step().release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  }
  return nullptr;
}

}  // namespace fpgacm::python
