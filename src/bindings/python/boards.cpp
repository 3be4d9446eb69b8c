// Finding boards, and their registers.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/control.hpp>

#include "bindings/python/errand.hpp"
#include "bindings/python/options.hpp"
#include "bindings/python/parts.hpp"

namespace fpgacm::python {
namespace {

using namespace pybind11::literals;

template <class Call>
auto run_once(const HostPointer& host, const Call& call) {
  using Outcome = decltype(call(host->host()));
  return must(Errands{host}.run<Outcome>([host, call] { return call(host->host()); }));
}

/// Python's Control.
class Registers {
 public:
  Registers(const HostPointer& host, Control control)
      : errands_(host),
        size_(control.size()),
        control_(std::make_shared<Control>(std::move(control))) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  template <class Call>
  auto access(Call call) {
    errands_.await_idle();
    if (!control_) refuse("these registers have been closed");
    using Outcome = decltype(call(*control_));
    return must(errands_.run<Outcome>(
        [control = control_, call = std::move(call)] { return call(*control); }));
  }

  /// It waits a moment for the board to free its slot, but not for an access that is under way.
  void close() {
    const auto control = std::exchange(control_, nullptr);
    if (!control || !errands_.is_idle()) return;
    must(errands_.run<Result<>>([control] {
      control->disconnect();
      return Result<>{};
    }));
  }

 private:
  Errands errands_;
  std::uint64_t size_;
  std::shared_ptr<Control> control_;
};

std::uint64_t address_of(py::handle value) { return value_of<std::uint64_t>(value, "address"); }

py::bytes read_bytes(Registers& self, py::handle address, py::handle size) {
  return python_bytes(
      self.access([at = address_of(address), count = value_of<std::size_t>(size, "size")](
                      Control& board) { return board.read(at, count); }));
}

void write_bytes(Registers& self, py::handle address, py::handle data) {
  self.access([at = address_of(address), bytes = copy_of(data)](Control& board) {
    return board.write(at, bytes);
  });
}

std::uint32_t read_word(Registers& self, py::handle address) {
  return self.access([at = address_of(address)](Control& board) { return board.read_word(at); });
}

void write_word(Registers& self, py::handle address, py::handle value) {
  self.access([at = address_of(address), word = value_of<std::uint32_t>(value, "value")](
                  Control& board) { return board.write_word(at, word); });
}

void define_registers(py::module_& module) {
  py::class_<Registers>(module, "Control", "A board's registers. Each access takes effect once.")
      .def_property_readonly("size", &Registers::size)
      .def("read", read_bytes, "address"_a, "size"_a)
      .def("write", write_bytes, "address"_a, "data"_a)
      .def("read_word", read_word, "address"_a, "32 bits, little-endian.")
      .def("write_word", write_word, "address"_a, "value"_a)
      .def("info",
           [](Registers& self) { return self.access([](Control& board) { return board.info(); }); })
      .def("close", &Registers::close)
      .def("__enter__", itself)
      .def("__exit__", [](Registers& self, const py::args&) { self.close(); });
}

const char* state_of(const BoardInfo& board) { return board.streams > 0 ? "streaming" : "idle"; }

void define_info(py::module_& module) {
  using Self = const BoardInfo&;
  py::class_<BoardInfo>(module, "BoardInfo", "Who a board is, as it was when it answered.")
      .def_property_readonly("address", [](Self self) { return to_string(self.peer); })
      .def_property_readonly("guid", [](Self self) { return self.guid.value; })
      .def_property_readonly("name", [](Self self) { return str_of(self.name); })
      .def_readonly("version", &BoardInfo::version)
      .def_property_readonly("state", state_of)
      .def_property_readonly("capabilities",
                             [](Self self) {
                               py::list all;
                               for (const std::string& each : self.capabilities) all.append(each);
                               return all;
                             })
      .def_readonly("window_size", &BoardInfo::window_size)
      .def_readonly("streams", &BoardInfo::streams)
      .def_property_readonly("streams_to",
                             [](Self self) {
                               return self.streams_to ? py::cast(to_string(*self.streams_to))
                                                      : py::none{};
                             })
      .def_readonly("controls", &BoardInfo::controls)
      .def_readonly("last_close", &BoardInfo::last_close)
      .def_property_readonly("uptime", [](Self self) { return self.uptime.count(); })
      .def_property_readonly("counters", [](Self self) { return dict_of(self.counters); })
      .def("__repr__", [](Self self) {
        return fmt::format(
            "BoardInfo(address='{}', guid={:#018x}, name={}, version={:#x}, state='{}')",
            to_string(self.peer), self.guid.value, std::string{py::repr(str_of(self.name))},
            self.version, state_of(self));
      });
}

/// Takes the last of the keywords.
template <class Options>
Options with_path_and_timeout(Keywords& given) {
  Options options;
  options.path = path_options(given);
  if (const auto value = given.take("timeout")) options.timeout = time_of(value);
  given.expect_no_more();
  return options;
}

std::unique_ptr<Registers> open_control(const HostPointer& self, py::handle peer,
                                        const py::kwargs& keywords) {
  Keywords given{keywords};
  const py::object key = given.take("key");
  auto options = with_path_and_timeout<ControlOptions>(given);
  if (key) options.key = key_of(key);
  const Peer address = must(find_peer(text_of(peer)));
  return std::make_unique<Registers>(
      self, run_once(self, [=](Host& host) { return host.control(address, options); }));
}

BoardInfo identify(const HostPointer& self, py::handle peer, const py::kwargs& keywords) {
  Keywords given{keywords};
  const auto options = with_path_and_timeout<LookupOptions>(given);
  const Peer address = must(find_peer(text_of(peer)));
  return run_once(self, [=](Host& host) { return host.identify(address, options); });
}

py::list discover(const HostPointer& self, py::handle network, const py::kwargs& keywords) {
  Keywords given{keywords};
  const auto options = std::make_shared<SweepOptions>(with_path_and_timeout<SweepOptions>(given));
  // After Ctrl-C it must not go on asking, which could take minutes.
  const auto caller = std::make_shared<int>();
  options->should_stop = [waiting = std::weak_ptr{caller}] { return waiting.expired(); };
  const std::string addresses = py::str{network};
  const auto search = [=](Host& host) { return host.find_boards(addresses, *options); };
  py::list all;
  for (BoardInfo& board : run_once(self, search)) all.append(std::move(board));
  return all;
}

}  // namespace

void define_boards(py::module_& module) {
  define_info(module);
  define_registers(module);
  py::reinterpret_borrow<py::class_<SharedHost, HostPointer>>(module.attr("Host"))
      .def("control", open_control, "peer"_a, "Connects to the board's registers.")
      .def("info", identify, "peer"_a, "Who the board is. It needs no key.")
      .def("discover", discover, "network"_a, R"(The boards in a network such as "192.0.2.0/24".)");
}

}  // namespace fpgacm::python
