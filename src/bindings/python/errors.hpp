// The library's errors as Python exceptions.
#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <fpgacm/text.hpp>

namespace fpgacm::python {

namespace py = pybind11;

/// The library's messages name options as C++ does. The first that matches is replaced first.
inline constexpr auto kSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"LinkOptions::cable", "link"},
    {"HostOptions::", ""},
    {"LinkOptions::", ""},
    {"PathOptions::", ""},
    {"ConnectOptions::", ""},
    {"QpOptions::", ""},
    {"an ip_service in PortSpace::kTcp", "service=\"tcp:PORT\""},
    {"an ip_service in PortSpace::kUdp", "service=\"udp:PORT\""},
    {"an ip_service in PortSpace::kIb", "service=\"ib:PORT\""},
    {"or kIb", "or \"ib:PORT\""},
    {"Backend::kUmad", "transport=\"umad\""},
    {"Backend::kKernel", "transport=\"kernel\""},
    {"Backend::kUdp", "transport=\"udp\""},
    {"Backend::kLink", "transport=\"link\""},
    {"they need word order", "give word_order"},
    {"and word order", "and word_order"},
    {"kUdp", "\"udp\""},
    {"kLink", "\"link\""},
});

/// A message may quote a file name or a peer, so it need not be UTF-8.
inline py::object in_python_words(std::string words) {
  for (const auto& [from, to] : kSpellings) {
    for (auto at = words.find(from); at != std::string::npos; at = words.find(from, at + to.size()))
      words.replace(at, from.size(), to);
  }
  return py::bytes{words}.attr("decode")("utf-8", "backslashreplace");
}

/// `fpgacm.Error`. It is never freed, since it must not be once the interpreter has gone.
inline py::handle error_class() {
  static const py::handle kClass = PyErr_NewException("fpgacm.Error", nullptr, nullptr);
  return kClass;
}

inline py::object exception_of(const Error& error) {
  py::object exception = error_class()(in_python_words(to_string(error)));
  exception.attr("code") = to_string(error.code);
  exception.attr("cause") = in_python_words(error.cause);
  exception.attr("next_step") = in_python_words(error.next_step);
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

}  // namespace fpgacm::python
