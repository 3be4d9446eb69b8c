#include "port/umad/smp_port.hpp"

#include <endian.h>
#include <infiniband/umad.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <vector>

#include "os/sleep.hpp"
#include "port/umad/port.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

class UmadSmpPort final : public SmpPort {
 public:
  UmadSmpPort(int id, PortInfo port) : id_(id), port_(std::move(port)) {}
  UmadSmpPort(const UmadSmpPort&) = delete;
  UmadSmpPort& operator=(const UmadSmpPort&) = delete;
  ~UmadSmpPort() override { umad_close_port(id_); }

  Result<> register_classes() {
    const auto agent_of = [&](mad::MadClass mad_class) {
      return umad_register(id_, static_cast<int>(mad_class), mad::kSmpVersion, 0, nullptr);
    };
    directed_agent_ = agent_of(mad::MadClass::kSubnetDirected);
    lid_agent_ = agent_of(mad::MadClass::kSubnet);
    if (directed_agent_ >= 0 && lid_agent_ >= 0) return {};
    return text::system_error(fmt::format("cannot send SMPs on {}", port_.name), errno,
                              "A virtual function has no QP 0: use the adapter's physical one");
  }

  // The kernel moves the hop pointer as an SMP leaves and as its answer comes.
  Result<> send(const judge::Smp& request, Duration patience) override {
    request_ = request;
    std::ranges::fill(buffer_, 0);
    std::memcpy(payload(), request.mad.data(), mad::kMadSize);
    if (request.is_directed()) --payload()[kHopPointerAt];
    umad_get_mad_addr(buffer_.data())->lid = htobe16(request.dlid.value);
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(patience);
    deadline_ = os::steady_now() + patience + kKernelsLag;
    if (umad_send(id_, request.is_directed() ? directed_agent_ : lid_agent_, buffer_.data(),
                  mad::kMadSize, static_cast<int>(wait.count()), 0) >= 0)
      return {};
    return text::system_error(fmt::format("cannot send an SMP on {}", port_.name), errno,
                              fmt::format("A route from this port starts with 0,{}", port_.number));
  }

  Result<std::optional<HeardSmp>> receive() override {
    const os::Woken woken = os::wait_readable(std::array{umad_get_fd(id_)}, deadline_);
    if (woken == os::Woken::kSignal) return Error{ErrorCode::kCancelled, "interrupted"};
    if (woken == os::Woken::kDeadline) return std::optional<HeardSmp>{};
    int length = mad::kMadSize;
    if (umad_recv(id_, buffer_.data(), &length, 0) < 0)
      return text::system_error(fmt::format("cannot receive on {}", port_.name), errno);
    if (umad_status(buffer_.data()) != 0) return std::optional<HeardSmp>{};  // Ours, given back.
    judge::Smp answer{.slid = request_.dlid, .dlid = request_.slid};
    std::memcpy(answer.mad.data(), payload(), mad::kMadSize);
    if (answer.is_directed()) ++answer.mad[kHopPointerAt];
    // The high half of the TID was the kernel's own, and it has matched that.
    std::memcpy(&answer.mad[kTidAt], &request_.mad[kTidAt], sizeof(std::uint32_t));
    return std::optional{HeardSmp{answer}};
  }

  [[nodiscard]] bool is_cable() const override { return false; }
  [[nodiscard]] std::uint8_t number() const override {
    return static_cast<std::uint8_t>(port_.number);
  }
  [[nodiscard]] Lid lid() const override { return port_.lid; }

 private:
  static constexpr std::size_t kHopPointerAt = 6;
  static constexpr std::size_t kTidAt = 8;
  // It gives an unanswered request back, and until then refuses another with that TID.
  static constexpr Duration kKernelsLag = std::chrono::seconds{5};

  std::uint8_t* payload() { return &buffer_[sizeof(ib_user_mad_t)]; }

  int id_;
  PortInfo port_;
  int directed_agent_ = -1;
  int lid_agent_ = -1;
  judge::Smp request_;
  Time deadline_{};
  std::vector<std::uint8_t> buffer_ =
      std::vector<std::uint8_t>(sizeof(ib_user_mad_t) + mad::kMadSize);
};

bool link_is_up(const PortInfo& port) {
  const auto state =
      read_attribute(fmt::format("{}/{}/ports/{}/state", SYS_INFINIBAND, port.ca, port.number));
  return state && !state->ends_with("DOWN");
}

}  // namespace

Result<std::unique_ptr<SmpPort>> open_umad_smp_port(const std::string& ca, int number) {
  Error none{ErrorCode::kNoAdapter, "there is no such InfiniBand port to send SMPs from",
             "List the ports with ibstat. For a simulated board, run "
             "'fpgacm check --agent --link unix:PATH'"};
  for (const PortState& each : list_umad_ports(ca)) {
    const PortInfo& info = each.port.info;
    if (!each.port.is_infiniband() || (number != 0 && info.number != number)) continue;
    if (!link_is_up(info)) {
      none = {ErrorCode::kNoAdapter, fmt::format("the link of {} is down", info.name),
              "No SMP passes until both ends have trained: check the cable and the link core"};
      continue;
    }
    const int id = umad_open_port(info.ca.c_str(), info.number);
    if (id < 0) {
      return text::system_error(
          fmt::format("cannot open the umad device of {}", info.name), -id,
          "Load ib_umad, and run as a user who may write /dev/infiniband/umad*");
    }
    auto port = std::make_unique<UmadSmpPort>(id, info);
    if (auto registered = port->register_classes(); !registered) return registered.error();
    return std::unique_ptr<SmpPort>{std::move(port)};
  }
  return none;
}

}  // namespace fpgacm::port
