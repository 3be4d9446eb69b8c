#include <utility>

#include "bindings/python/options.hpp"
#include "bindings/python/parts.hpp"
#include "hdl/settings.hpp"
#include "tools/check/runner.hpp"

namespace fpgacm::python {
namespace {

// By the names of the SystemVerilog modules' parameters, in lower case.
hdl::Settings settings_of(const py::dict& parameters) {
  hdl::Settings settings;
  for (const auto& [key, value] : parameters) {
    const std::string name = py::str{key.attr("upper")()};
    must(py::isinstance<py::str>(value)
             ? hdl::set_text(settings, name, value.cast<std::string>())
             : hdl::set_number(settings, name, value_of<std::uint64_t>(value, name)));
  }
  return settings;
}

py::dict event_dict(const hdl::Event& event) {
  py::dict all;
  all["kind"] = static_cast<int>(event.kind);
  all["private_data"] = python_bytes(event.private_data);
  for (const auto& [name, value] : hdl::values_of(event)) all[py::str{name}] = value;
  return all;
}

template <class T, class Convert>
py::list drained(std::deque<T>& queue, Convert convert) {
  py::list all;
  for (const T& each : std::exchange(queue, {})) all.append(convert(each));
  return all;
}

// `exchange(frames, deadline)` sends those, lets the simulation run until a frame comes or the
// deadline, and returns the time and that frame or None.
class SimulatedPort final : public port::Transport {
 public:
  SimulatedPort(const hdl::Settings& settings, py::function exchange)
      : wire_(settings.framing, settings.mac, settings.peer_mac),
        info_{.name = "simulation",
              .link = wire_.link(),
              .node_guid = settings.ca_guid,
              .port_guid = settings.ca_guid,
              .carries_data = settings.framing != hdl::Framing::kMad},
        exchange_(std::move(exchange)) {
    wait({}, {});
  }

  [[nodiscard]] const port::PortInfo& port() const override { return info_; }
  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] int descriptor() const override { return -1; }
  [[nodiscard]] port::Drops drops() const override { return {}; }
  [[nodiscard]] judge::Findings dropped_from(const Gid& /*peer*/) const override {
    return dropped_;
  }
  void forget_dropped(const Gid& /*peer*/) override { dropped_ = {}; }
  port::Variety vary(port::Variety wanted) override {
    return variety_ = wire_.is_roce() ? wanted : port::Variety{};
  }

  Result<> send(const mad::Packet& packet) override {
    outgoing_.append(python_bytes(wire_.encode(packet, ++serial_ | 0x4000U, variety_)));
    return {};
  }

  std::optional<mad::Packet> receive() override {
    if (!std::exchange(has_frame_, false)) return std::nullopt;
    const auto packet = wire_.decode(frame_);
    if (packet) return *packet;
    if (!packet.error().cause.empty())
      dropped_.fault({"bad_frame", 0, "", packet.error().cause, "Mend the design's frames"});
    return std::nullopt;
  }

  bool wait(Time deadline, std::span<const int> /*others*/) override {
    const py::tuple answer = exchange_(std::exchange(outgoing_, py::list{}), deadline.count());
    now_ = Time{answer[0].cast<std::int64_t>()};
    has_frame_ = !answer[1].is_none();
    if (has_frame_) frame_ = copy_of(answer[1]);
    return true;
  }

 private:
  hdl::Wire wire_;
  port::PortInfo info_;
  py::function exchange_;
  py::list outgoing_;
  hdl::Buffer frame_;
  bool has_frame_ = false;
  judge::Findings dropped_;
  port::Variety variety_;
  std::uint16_t serial_ = 0;
  Time now_{};
};

std::vector<std::string> names_in(const py::list& names) {
  std::vector<std::string> all;
  for (const py::handle name : names)
    all.push_back(value_of<std::string>(name, "a scenario's name"));
  return all;
}

py::list run_check(const py::dict& parameters, const py::list& only, const py::list& skip,
                   bool is_minimal, const py::function& exchange) {
  const hdl::Settings settings = settings_of(parameters);
  const check::Profile profile = is_minimal ? check::Profile::kMinimal : check::Profile::kFull;
  const auto scenarios = must(check::choose_scenarios(names_in(only), names_in(skip), profile));
  SimulatedPort port{settings, exchange};
  py::list reports;
  const auto keep = [&](const check::Report& report) {
    reports.append(py::make_tuple(report.scenario.name, name_of(report.verdict.grade),
                                  details_of(report, "")));
  };
  must(check::run(port,
                  {.path = settings.host_path(),
                   .service = settings.service_to_ask(),
                   .patience = settings.answer_time,
                   .profile = profile},
                  scenarios, {settings.seed, keep}));
  port.wait({}, {});  // Its last words.
  return reports;
}

}  // namespace

void define_simulation(py::module_& module) {
  using hdl::Model;
  py::class_<Model>(module, "_Model")
      .def(py::init([](bool is_host, const py::dict& parameters) {
        hdl::Settings settings = settings_of(parameters);
        must(hdl::open_recorder(settings));
        return must(is_host ? hdl::make_host(settings) : hdl::make_scoreboard(settings));
      }))
      .def("advance",
           [](Model& self, std::int64_t nanoseconds) { self.set_time(Time{nanoseconds}); })
      .def("put",
           [](Model& self, py::handle frame, bool observed) { self.put(copy_of(frame), observed); })
      .def("connect", &Model::connect)
      .def("disconnect", [](Model& self) { self.disconnect(0); })
      .def("send", [](Model& self, py::handle message) { self.send(copy_of(message)); })
      .def("checked", &Model::checked)
      .def("frames", [](Model& self) { return drained(self.outputs().frames, python_bytes); })
      .def("received", [](Model& self) { return drained(self.outputs().received, python_bytes); })
      .def("events", [](Model& self) { return drained(self.outputs().events, event_dict); })
      .def("notes", [](Model& self) { return drained(self.outputs().notes, str_of); });
  module.def("_check", run_check);
}

}  // namespace fpgacm::python
