// Python's Inlet.
#include "bindings/python/inlet.hpp"

#include <memory>
#include <optional>
#include <utility>

#include "bindings/python/errand.hpp"
#include "bindings/python/parts.hpp"
#include "bindings/python/receiver.hpp"

namespace fpgacm::python {
namespace {

using namespace pybind11::literals;

/// The GIL guards it. Each view of the ring holds it.
struct OpenInlet {
  [[nodiscard]] Viewed viewed() const { return {inlet.memory()}; }

  Receiver start(py::handle peer_qpn) {
    Receiver receiver{host, memory, must(inlet.start(qpn_of(peer_qpn, "peer_qpn")))};
    receiver.copy_chunks_if_few(slot_size);
    return receiver;
  }

  HostPointer host;
  std::shared_ptr<Buffer> memory;
  Inlet inlet;
  std::size_t slot_size;
};

std::size_t slot_size_of(const Inlet& inlet, const InletOptions& layout,
                         const ReceiveOptions& receive) {
  constexpr std::size_t kLargestByDefault = 64 << 10;
  if (layout.slots > 0) return inlet.size() / layout.slots;
  return receive.slot_size > 0 ? receive.slot_size : layout.page_size.value_or(kLargestByDefault);
}

OpenInlet open_inlet(const HostPointer& self, py::handle peer, const py::kwargs& keywords) {
  Keywords given{keywords};
  ReceiveOptions options = receive_options(given);
  const InletOptions layout = inlet_options(given.take("layout"), given, options);
  std::shared_ptr<Buffer> memory = take_memory(given, options);
  given.expect_no_more();
  const Peer address = must(find_peer(text_of(peer)));
  // Only the path can take long. Ctrl-C must not leave a call running that has the user's memory.
  must(Errands{self}.run<Result<Path>>(
      [self, address, path = options.connect.path, timeout = options.connect.timeout] {
        return self->host().resolve(address, path, timeout);
      }));
  std::optional<Result<Inlet>> made;
  self->block([&] { made.emplace(self->host().inlet(address, layout, options)); });
  Inlet inlet = must(std::move(*made));
  const std::size_t slot_size = slot_size_of(inlet, layout, options);
  return {self, std::move(memory), std::move(inlet), slot_size};
}

}  // namespace

void define_inlet(py::module_& module) {
  using Self = OpenInlet&;
  py::class_<OpenInlet>(module, "Inlet", "Our queue pair, for you to tell a board with no CM of.",
                        py::custom_type_setup(count_views<OpenInlet>))
      .def_property_readonly("qpn", [](Self self) { return self.inlet.qpn().value; })
      .def_property_readonly(
          "psn", [](Self self) { return self.inlet.psn().value; },
          "The first that the board is to send.")
      .def_property_readonly(
          "address", [](Self self) { return self.inlet.address(); }, "Of the ring.")
      .def_property_readonly("rkey", [](Self self) { return self.inlet.rkey(); })
      .def_property_readonly(
          "size", [](Self self) { return self.inlet.size(); }, "Of the ring.")
      .def_property_readonly(
          "local_address", [](Self self) { return to_string(self.inlet.path().local_gid); },
          "Our IP address or GID.")
      .def_property_readonly(
          "memory", [](const py::object& self) { return py::memoryview{self}; },
          "The ring, read-only. The board may be writing.")
      .def(
          "set_peer_qpn",
          [](Self self, py::handle peer_qpn) {
            must(self.inlet.set_peer_qpn(Qpn{value_of<std::uint32_t>(peer_qpn, "peer_qpn")}));
          },
          "peer_qpn"_a, "RC takes packets from this call on, and UC from the start.")
      .def("start", &OpenInlet::start, "peer_qpn"_a = py::none{},
           "Call it once. RC must have been given the board's QPN by now.");
  py::reinterpret_borrow<py::class_<SharedHost, HostPointer>>(module.attr("Host"))
      .def("inlet", open_inlet, "peer"_a,
           "For a board with no CM: makes a queue pair and a ring, and sends nothing.");
}

}  // namespace fpgacm::python
