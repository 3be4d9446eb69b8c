// Python's arguments as the library's options.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include <fpgacm/stream.hpp>

#include "bindings/python/errors.hpp"

namespace fpgacm::python {

/// An object's memory, which it can neither move nor free while this exists.
class Buffer {
 public:
  Buffer(py::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw py::error_already_set{};
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  [[nodiscard]] MutableBytes bytes() const {
    return {static_cast<std::uint8_t*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

/// Refuses two kinds of buffer whose bytes nobody means: NumPy's numbers, and arrays of objects.
inline py::handle as_data(py::handle object) {
  if (py::isinstance<py::bytes>(object)) return object;
  const py::object dtype = py::getattr(object, "dtype", py::none{});
  if (PyObject_CheckBuffer(object.ptr()) != 0 &&
      !py::getattr(dtype, "hasobject", py::none{}).is(py::bool_{true}) &&
      !py::isinstance(object, py::module_::import("numbers").attr("Number"))) {
    return object;
  }
  throw py::type_error{fmt::format(
      R"(data must be bytes or an array with a type, such as numpy.array(words, "<u4"), not this {})",
      Py_TYPE(object.ptr())->tp_name)};
}

inline py::bytes python_bytes(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline py::dict dict_of(const std::vector<Counter>& counters) {
  py::dict all;
  for (const Counter& counter : counters) all[counter.name.c_str()] = counter.value;
  return all;
}

inline py::object itself(py::object self) { return self; }

inline std::vector<std::uint8_t> copy_of(py::handle object) {
  const Buffer buffer{as_data(object), PyBUF_SIMPLE};
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

template <class T>
T value_of(py::handle value, std::string_view name) {
  try {
    // pybind11 would cut a NumPy float down to a whole number.
    if (std::is_integral_v<T> && !std::is_same_v<T, bool> && PyIndex_Check(value.ptr()) == 0)
      throw py::cast_error{};
    return value.cast<T>();
  } catch (const py::cast_error&) {
    throw py::type_error{fmt::format("{} cannot be {}", name, std::string{py::repr(value)})};
  }
}

/// Its error does not show the value, which may be the key but for its type.
inline std::uint64_t key_of(py::handle value) {
  try {
    return value_of<std::uint64_t>(value, "key");
  } catch (const py::type_error&) {
    throw py::type_error{"key must be a whole number of at most 64 bits"};
  }
}

inline constexpr double kDefaultSeconds = std::chrono::duration<double>{kDefaultTimeout}.count();

/// From seconds. None is for ever.
inline Milliseconds time_of(py::handle value, std::string_view name = "timeout") {
  constexpr double kAsGoodAsForever = 1e9;
  if (value.is_none()) return kForever;
  const auto seconds = value_of<double>(value, name);
  if (std::isnan(seconds) || seconds < 0) refuse(fmt::format("{} must be 0 seconds or more", name));
  if (seconds >= kAsGoodAsForever) return kForever;
  return std::chrono::ceil<Milliseconds>(std::chrono::duration<double>{seconds});
}

/// A number as the parsers read it, or anything else, such as an `ipaddress`, as it prints.
inline std::string text_of(py::handle value) {
  if (!py::isinstance<py::int_>(value)) return py::str{value};
  return py::str{"{:#018x}"}.format(value);
}

inline std::string path_of(py::handle value) {
  std::string path = py::bytes{py::module_::import("os").attr("fsencode")(value)};
  if (path.find('\0') != std::string::npos) refuse("a file's name cannot hold a zero byte");
  return path;
}

/// For a path that is used later, perhaps after `os.chdir`.
inline std::string absolute_path_of(py::handle value) {
  std::string path = path_of(value);
  if (path.empty()) refuse("a file's name cannot be empty");
  if (path.starts_with('/')) return path;
  return path_of(py::module_::import("pathlib").attr("Path").attr("cwd")()) + '/' + path;
}

/// As `open` takes it. None if it is empty.
inline py::object python_path(const std::string& path) {
  if (path.empty()) return py::none{};
  return py::module_::import("os").attr("fsdecode")(py::bytes{path});
}

template <class T>
T choice_of(py::handle value, std::string_view name, std::initializer_list<T> choices) {
  const std::string given = py::str{py::str{value}.attr("lower")()};
  std::string known;
  for (const T choice : choices) {
    const std::string word = py::str{py::str{to_string(choice)}.attr("lower")()};
    if (word == given) return choice;
    known += (known.empty() ? "" : ", ") + word;
  }
  refuse(fmt::format("{} cannot be {}", name, std::string{py::repr(value)}),
         "Give one of " + known);
}

/// A call's keyword arguments. One that is None counts as not given.
class Keywords {
 public:
  explicit Keywords(const py::kwargs& given) : left_(given.attr("copy")()) {}

  /// Null if it was not given.
  py::object take(const char* name) {
    py::object value = left_.attr("pop")(name, py::none{});
    return value.is_none() ? py::object{} : value;
  }
  template <class T>
  void take(const char* name, T& into) {
    if (const auto value = take(name)) into = value_of<T>(value, name);
  }
  template <class T>
  void take(const char* name, std::optional<T>& into) {
    if (const auto value = take(name)) into = value_of<T>(value, name);
  }
  void expect_no_more() const {
    if (left_.empty()) return;
    throw py::type_error{"unexpected keyword argument " +
                         std::string{py::repr(left_.begin()->first)}};
  }

 private:
  py::dict left_;
};

inline HostOptions host_options(Keywords& given) {
  HostOptions options;
  if (const auto value = given.take("transport")) {
    options.backend = choice_of(
        value, "transport",
        {Backend::kAuto, Backend::kUmad, Backend::kKernel, Backend::kUdp, Backend::kLink});
  }
  given.take("ca", options.ca);
  given.take("port", options.port);
  if (const auto value = given.take("bind")) options.bind = must(parse_gid(text_of(value)));
  if (const auto value = given.take("towards")) options.towards = must(find_peer(text_of(value)));
  if (const auto value = given.take("record")) options.record = path_of(value);
  given.take("overwrite_record", options.overwrite_record);
  given.take("max_connections", options.max_connections);
  given.take("link", options.link.cable);
  if (const auto value = given.take("guid")) options.link.guid = must(parse_guid(text_of(value)));
  given.take("vlan", options.link.vlan);
  if (const auto value = given.take("worker_cpus")) {
    for (const py::handle cpu : value)
      options.worker_cpus.push_back(value_of<int>(cpu, "a CPU in worker_cpus"));
  }
  options.data_workers = std::max<std::size_t>(options.worker_cpus.size(), 1);
  given.take("data_workers", options.data_workers);
  given.take("spin", options.workers_spin);
  return options;
}

inline ServiceId service_of(py::handle value, ServiceId otherwise) {
  return value && !value.is_none() ? must(parse_service_id(text_of(value))) : otherwise;
}

inline PathOptions path_options(Keywords& given) {
  PathOptions path;
  if (const auto value = given.take("traffic_class"))
    path.traffic_class = value_of<std::uint8_t>(value, "traffic_class");
  if (const auto value = given.take("dlid"))
    path.dlid = Lid{value_of<std::uint16_t>(value, "dlid")};
  if (const auto value = given.take("pkey"))
    path.pkey = PKey{value_of<std::uint16_t>(value, "pkey")};
  if (const auto value = given.take("mtu")) {
    path.mtu = choice_of(value, "mtu", {Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096});
  }
  given.take("sl", path.sl);
  if (const auto value = given.take("ipoib_port"))
    path.ipoib_port = must(parse_peer(text_of(value)));
  return path;
}

inline ConnectOptions connect_options(Keywords& given) {
  ConnectOptions options;
  if (const auto value = given.take("qp_type"))
    options.qp_type = choice_of(value, "qp_type", {QpType::kRc, QpType::kUc});
  if (const auto value = given.take("private_data")) options.private_data = copy_of(value);
  if (const auto value = given.take("timeout")) options.timeout = time_of(value);
  if (const auto value = given.take("liveness")) options.qp.liveness = time_of(value, "liveness");
  if (const auto value = given.take("ack_timeout")) {
    constexpr Milliseconds kTooLong = std::chrono::hours{24};
    options.qp.ack_timeout = std::min(time_of(value, "ack_timeout"), kTooLong);
  }
  options.path = path_options(given);
  return options;
}

/// All but `memory`, which needs an owner.
inline ReceiveOptions receive_options(Keywords& given) {
  ReceiveOptions options{.service = service_of(given.take("service"), kAutoService),
                         .connect = connect_options(given)};
  given.take("ring_size", options.ring_size);
  given.take("slot_size", options.slot_size);
  given.take("free_running", options.free_running);
  given.take("reconnect", options.reconnect);
  given.take("allow_gaps", options.allow_gaps);
  if (const auto value = given.take("max_bytes"))
    options.max_bytes = value_of<std::uint64_t>(value, "max_bytes");
  if (const auto value = given.take("duration")) options.duration = time_of(value, "duration");
  return options;
}

/// Null if none was given. It must outlive the stream.
inline std::shared_ptr<Buffer> take_memory(Keywords& given, ReceiveOptions& options) {
  const auto value = given.take("memory");
  if (!value) return nullptr;
  auto memory = std::make_shared<Buffer>(value, PyBUF_WRITABLE);
  options.memory = memory->bytes();
  if (options.memory.empty()) refuse("memory is empty");
  return memory;
}

}  // namespace fpgacm::python
