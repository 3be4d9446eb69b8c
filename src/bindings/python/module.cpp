// The Python module: see docs/python.md. fpgacm.pyi has its types.
// Most of its parts are headers, because each source that includes pybind11 is slow to compile.
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bindings/python/options.hpp"
#include "bindings/python/parts.hpp"
#include "bindings/python/receiver.hpp"
#include "bindings/python/sender.hpp"
#include "bindings/python/waiting.hpp"
#include "tools/trace/printer.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::python {
namespace {

using namespace pybind11::literals;

/// `__enter__` of what has a Claim.
template <class T>
py::object use(py::object self) {
  self.cast<T&>().use();
  return self;
}

void define_writer(py::module_& module) {
  py::class_<Sender>(module, "StreamWriter", "The sending end.",
                     py::custom_type_setup(Handover::watch_deaths))
      .def(
          "write",
          [](Sender& self, py::handle data, py::handle timeout) {
            self.write(Buffer{as_data(data), PyBUF_SIMPLE}.bytes(), time_of(timeout));
          },
          "data"_a, "timeout"_a = py::none{}, "If it raises, `written` says how far it got.")
      .def(
          "skip",
          [](Sender& self, py::handle size) { self.skip(value_of<std::uint64_t>(size, "size")); },
          "size"_a, "Says that the source had to drop this many bytes here.")
      .def(
          "write_frame",
          [](Sender& self, py::handle channel, py::handle tag, py::handle data,
             py::handle timeout) {
            self.write_frame(value_of<std::uint16_t>(channel, "channel"),
                             value_of<std::uint64_t>(tag, "tag"),
                             Buffer{as_data(data), PyBUF_SIMPLE}.bytes(), time_of(timeout));
          },
          "channel"_a, "tag"_a, "data"_a, "timeout"_a = py::none{},
          "If a timeout or Ctrl-C ends it, give the same frame again, or drop it.")
      .def(
          "drop_frames",
          [](Sender& self, py::handle count) {
            self.drop_frames(value_of<std::uint32_t>(count, "count"));
          },
          "count"_a, "Says that the source had to drop this many frames here.")
      .def(
          "finish", [](Sender& self, py::handle timeout) { self.finish(time_of(timeout)); },
          "timeout"_a = py::none{}, "Marks the end, and waits until all has been delivered.")
      .def_property_readonly("written", &Sender::written)
      .def("__enter__", use<Sender>)
      .def("__exit__", [](Sender& self, py::handle raised, py::handle, py::handle) {
        if (raised.is_none()) self.finish(kForever);
        self.cut();
      });
}

class Link {
 public:
  Link(HostPointer host, Connection connection, Role role)
      : host_(std::move(host)), connection_(std::move(connection)), role_(role) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    if (role_ == Role::kPassive && claim_.was_lost())
      host_->lost_connections().push_back(std::move(connection_));
  }

  Connection& use() {
    claim_.use();
    return connection_;
  }

  void disconnect(Milliseconds timeout) {
    use().start_disconnect(timeout);
    host_->wait_for_handshake([&](Milliseconds time) { return connection_.disconnect(time); },
                              [&] { return connection_.state() == Connection::State::kClosed; });
  }

 private:
  HostPointer host_;
  Connection connection_;
  Role role_;
  Claim claim_;
};

std::unique_ptr<Link> established(const HostPointer& host, Connection connection, Role role) {
  try {
    host->wait_for_handshake([&](Milliseconds time) { return connection.wait_established(time); },
                             [&] { return connection.state() != Connection::State::kConnecting; });
  } catch (const py::error_already_set&) {
    if (role == Role::kPassive) host->lost_connections().push_back(std::move(connection));
    throw;
  }
  // One that the peer has ended already did come up.
  const std::optional<Error> closed = connection.why_closed();
  if (closed && closed->code != ErrorCode::kDisconnected) fail(*closed);
  return std::make_unique<Link>(host, std::move(connection), role);
}

void define_connection(py::module_& module) {
  py::class_<Link>(module, "Connection", "Dropping it disconnects.",
                   py::custom_type_setup(Handover::watch_deaths))
      .def_property_readonly("state", [](Link& self) { return to_string(self.use().state()); })
      .def_property_readonly(
          "peer", [](Link& self) { return to_string(self.use().info().qp.path.remote_gid); })
      .def_property_readonly(
          "private_data", [](Link& self) { return python_bytes(self.use().info().private_data); })
      .def_property_readonly("why_closed",
                             [](Link& self) -> py::object {
                               const auto why = self.use().why_closed();
                               return why ? exception_of(*why) : py::none{};
                             })
      .def("counters", [](Link& self) { return dict_of(self.use().counters()); })
      .def(
          "disconnect", [](Link& self, py::handle timeout) { self.disconnect(time_of(timeout)); },
          "timeout"_a = kDefaultSeconds)
      .def("__enter__", use<Link>)
      .def("__exit__", [](Link& self, py::handle raised, py::handle, py::handle) {
        if (raised.is_none()) return self.disconnect(kDefaultTimeout);
        self.use().start_disconnect();
      });
}

HostPointer open_host(const py::kwargs& keywords) {
  Keywords given{keywords};
  HostOptions options = host_options(given);
  given.expect_no_more();
  options.own_thread = true;
  std::optional<Result<Host>> host;
  without_gil([&] { host.emplace(Host::open(options)); });
  return std::make_shared<SharedHost>(must(std::move(*host)));
}

std::unique_ptr<Link> connect_to(const HostPointer& self, py::handle peer,
                                 const py::kwargs& keywords) {
  Keywords given{keywords};
  const ServiceId service = service_of(given.take("service"), kAutoService);
  const ConnectOptions options = connect_options(given);
  given.expect_no_more();
  const Peer address = must(find_peer(text_of(peer)));
  return established(self, must(self->host().start_connect(address, service, options)),
                     Role::kActive);
}

template <class T>
T take_first(std::deque<T>& queue) {
  T first = std::move(queue.front());
  queue.pop_front();
  return first;
}

std::unique_ptr<Link> accept_next(const HostPointer& self, py::handle private_data,
                                  py::handle timeout) {
  const AcceptOptions options{.private_data = copy_of(private_data)};
  Host& host = self->host();
  std::optional<Event> event;
  self->wait_in_steps(time_of(timeout), "a request to connect", [&](Milliseconds time) {
    if (!self->lost_connections().empty()) return true;
    self->block([&] {
      event = host.wait(time);
      while (event && event->kind != Event::Kind::kRequest) event = host.poll();
    });
    if (!event) must(host.health());
    return event.has_value();
  });
  return established(self,
                     event ? must(host.start_accept(event->connection, options))
                           : take_first(self->lost_connections()),
                     Role::kPassive);
}

Receiver start_receive(const HostPointer& self, py::handle peer, const py::kwargs& keywords) {
  Keywords given{keywords};
  ReceiveOptions options = receive_options(given);
  const std::shared_ptr<Buffer> memory = take_memory(given, options);
  given.expect_no_more();
  return {self, memory, must(self->host().start_receive(must(find_peer(text_of(peer))), options))};
}

Receiver receive(const HostPointer& self, py::handle peer, const py::kwargs& keywords) {
  Receiver receiver = start_receive(self, peer, keywords);
  receiver.await_connection();
  return receiver;
}

py::list wait_any(SharedHost& self, const py::iterable& given, py::handle timeout) {
  const py::tuple held{given};  // Another thread may change the caller's list.
  std::vector<Receiver*> receivers;
  std::vector<Stream*> streams;
  for (const py::handle each : held) {
    if (!py::isinstance<Receiver>(each)) throw py::type_error{"streams must hold only Streams"};
    receivers.push_back(&each.cast<Receiver&>());
    streams.push_back(&receivers.back()->stream());
  }
  py::list ready;
  self.repeat(time_of(timeout), [&](Milliseconds time) {
    Result<> waited;
    if (std::ranges::none_of(receivers, &Receiver::is_ahead))
      self.block([&] { waited = self.host().wait_any(streams, time); });
    if (!timed_out(waited)) must(waited);
    for (std::size_t i = 0; i < streams.size(); ++i) {
      if (receivers[i]->is_ready()) ready.append(held[i]);
    }
    return !ready.empty() || std::ranges::all_of(receivers, &Receiver::ended);
  });
  return ready;
}

bool announce_the_same(const SendOptions& a, const SendOptions& b) {
  return a.size == b.size && a.frames == b.frames && a.private_data == b.private_data;
}

std::unique_ptr<Sender> send_to_next(const HostPointer& self, py::handle size, bool frames,
                                     py::handle private_data, py::handle timeout) {
  SendOptions options{.frames = frames, .private_data = copy_of(private_data)};
  if (!size.is_none()) options.size = value_of<std::uint64_t>(size, "size");
  std::optional<OpenWriter> open;
  self->wait_in_steps(time_of(timeout), "a receiver", [&](Milliseconds time) {
    // One that has announced something else is cut, and its receiver is told so.
    while (!self->lost_writers().empty()) {
      open = take_first(self->lost_writers());
      if (announce_the_same(open->options, options)) return true;
      open.reset();
    }
    std::optional<Result<StreamWriter>> writer;
    self->block([&] { writer.emplace(self->host().send(options, time)); });
    if (!timed_out(*writer)) open = {must(std::move(*writer)), options};
    return open.has_value();
  });
  return std::make_unique<Sender>(self, std::move(*open));
}

void define_host(py::module_& module) {
  py::class_<SharedHost, HostPointer>(module, "Host", "A local port. Times are in seconds.")
      .def(py::init(&open_host))
      .def("connect", connect_to, "peer"_a)
      .def(
          "listen",
          [](SharedHost& self, py::handle service) {
            must(self.host().listen(service_of(service, kDefaultService)));
          },
          "service"_a = py::none{})
      .def("accept", accept_next, py::kw_only{}, "private_data"_a = py::bytes{},
           "timeout"_a = py::none{})
      .def("receive", receive, "peer"_a, "Connects, and offers the peer a ring for its stream.")
      .def("start_receive", start_receive, "peer"_a, "As receive, but returns at once.")
      .def("wait_any", wait_any, "streams"_a, "timeout"_a = py::none{},
           "The streams that can be read at once. Empty at the timeout, or once all have ended.")
      .def("send", send_to_next, py::kw_only{}, "size"_a = py::none{}, "frames"_a = false,
           "private_data"_a = py::bytes{}, "timeout"_a = py::none{},
           "Takes the next request, in order to stream to its sender.")
      .def("wake", &SharedHost::wake, "Cancels the calls that wait, or else the next that does.")
      .def("counters", [](SharedHost& self) { return dict_of(self.host().counters()); });
}

EmbeddedDeviceOptions device_options(const py::kwargs& keywords) {
  Keywords given{keywords};
  EmbeddedDeviceOptions options;
  if (const auto value = given.take("stream")) options.stream = copy_of(value);
  given.take("pattern", options.pattern);
  given.take("frames", options.frames);
  given.take("registers", options.registers);
  if (const auto value = given.take("key")) options.key = key_of(value);
  given.take("name", options.name);
  given.take("version", options.version);
  given.expect_no_more();
  return options;
}

void define_fabric(py::module_& module) {
  using FabricPointer = std::shared_ptr<EmbeddedFabric>;
  py::class_<EmbeddedFabric, FabricPointer>(
      module, "EmbeddedFabric", "An InfiniBand subnet in this process, in virtual time.")
      .def(py::init<>())
      .def(
          "add_device",
          [](EmbeddedFabric& self, py::handle guid, const py::kwargs& keywords) {
            must(self.add_device(must(parse_guid(text_of(guid))), device_options(keywords)));
          },
          "guid"_a, "Adding a GUID again reboots that device.")
      .def(
          "add_host",
          [](const FabricPointer& self, py::handle guid, py::handle record, bool overwrite_record) {
            const HostOptions options{.record = record.is_none() ? "" : path_of(record),
                                      .overwrite_record = overwrite_record};
            return std::make_shared<SharedHost>(
                must(self->add_host(must(parse_guid(text_of(guid))), options)), self);
          },
          "guid"_a, py::kw_only{}, "record"_a = py::none{}, "overwrite_record"_a = false);
}

class Trace {
 public:
  explicit Trace(trace::Reader reader) : reader_(std::move(reader)) {}

  py::object next() {
    std::string line = interrupted_.empty() ? "" : take_first(interrupted_);
    std::optional<Result<>> outcome;
    while (line.empty() && !outcome) {
      run_signal_handlers();
      without_gil([&] { outcome = read_into(line); });
    }
    if (!outcome) return parsed(std::move(line));
    must(*outcome);
    throw py::stop_iteration{};
  }

 private:
  /// That runs Python code, and so a signal handler may raise in it.
  py::object parsed(std::string line) {
    try {
      return py::module_::import("json").attr("loads")(line);
    } catch (const py::error_already_set&) {
      interrupted_.push_front(std::move(line));
      throw;
    }
  }

  /// Reads one packet. The outcome, at the end.
  std::optional<Result<>> read_into(std::string& line) {
    const std::scoped_lock lock{mutex_};
    const trace::Message* message = reader_.next();
    if (message == nullptr) return reader_.outcome();
    if (message->is_mad() || message->is_smp()) printer_.print(*message, line);
    return std::nullopt;
  }

  std::deque<std::string> interrupted_;  ///< The GIL guards it, and the mutex the rest.
  std::mutex mutex_;
  trace::Reader reader_;
  trace::Printer printer_{trace::Printer::Style::kJson};
};

std::unique_ptr<Trace> read_trace(py::handle path, py::handle word_order,
                                  const std::string& format) {
  trace::ReadOptions options{.format = must(trace::parse_format(format))};
  if (!word_order.is_none()) {
    const std::string order = py::str{word_order};
    if (order != "big" && order != "little") refuse(R"(word_order must be "big" or "little")");
    options.word_order = order == "big" ? trace::WordOrder::kBig : trace::WordOrder::kLittle;
  }
  const std::string name = path_of(path);
  std::optional<Result<trace::Reader>> reader;
  without_gil([&] { reader.emplace(trace::Reader::open(name, options)); });
  return std::make_unique<Trace>(must(std::move(*reader)));
}

void define_trace(py::module_& module) {
  py::class_<Trace>(module, "_Trace").def("__iter__", itself).def("__next__", &Trace::next);
  module.def("read_trace", read_trace, "path"_a, py::kw_only{}, "word_order"_a = py::none{},
             "format"_a = "auto",
             "A trace's CM and SA messages and SMPs, as `fpgacm decode --json` gives them.");
}

}  // namespace

PYBIND11_MODULE(fpgacm, module) {
  module.doc() = "Connects to FPGAs over InfiniBand and RoCEv2, and takes their data.";
  py::options style;
  style.disable_function_signatures();  // They would show C++ types, and no keyword.
  module.attr("__version__") = FPGACM_MODULE_VERSION;
  module.attr("Error") = error_class();
  define_streams(module);
  define_writer(module);
  define_connection(module);
  define_host(module);
  define_boards(module);
  define_inlet(module);
  define_recorder(module);
  define_runs(module);
  define_fabric(module);
  define_trace(module);
  define_simulation(module);
  add_signatures(module);
}

}  // namespace fpgacm::python
