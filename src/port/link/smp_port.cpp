#include "port/link/smp_port.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <vector>

#include "judge/headers.hpp"
#include "os/sleep.hpp"
#include "port/link/cable.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

class CableSmpPort final : public SmpPort {
 public:
  explicit CableSmpPort(os::Descriptor cable) : cable_(std::move(cable)) {}

  Result<> send(const judge::Smp& request, Duration patience) override {
    deadline_ = os::steady_now() + patience;
    const Bytes frame = *mad::encode_frame({}, request.packet(), buffer_);
    // A board that reads nothing is one that does not answer.
    if (::send(cable_.get(), frame.data(), frame.size(), MSG_NOSIGNAL) >= 0 || errno == EAGAIN)
      return {};
    return unplugged();
  }

  Result<std::optional<HeardSmp>> receive() override {
    while (os::steady_now() < deadline_) {
      const os::Woken woken = os::wait_readable(std::array{cable_.get()}, deadline_);
      if (woken == os::Woken::kSignal) return Error{ErrorCode::kCancelled, "interrupted"};
      if (woken == os::Woken::kDeadline) break;
      const ssize_t size = ::read(cable_.get(), buffer_.data(), buffer_.size());
      if (size <= 0) return unplugged();
      if (auto heard = smp_in(Bytes{buffer_}.first(static_cast<std::size_t>(size)))) return heard;
    }
    return std::optional<HeardSmp>{};
  }

  [[nodiscard]] bool is_cable() const override { return true; }
  [[nodiscard]] std::uint8_t number() const override { return 1; }
  [[nodiscard]] Lid lid() const override { return Lid{1}; }

 private:
  static Error unplugged() {
    return {ErrorCode::kSystem, "the board has closed the cable",
            "See what its simulation printed"};
  }

  static std::optional<HeardSmp> smp_in(Bytes bytes) {
    constexpr mad::Link kLink = mad::Link::kInfiniBand;
    std::vector<std::uint8_t> storage;
    const auto decoded = mad::decode_frame(kLink, bytes);
    const auto frame = decoded ? std::optional{*decoded} : judge::salvage(kLink, bytes, storage);
    if (!frame || !judge::is_smp(frame->packet)) return std::nullopt;
    HeardSmp heard{judge::smp_of(frame->packet)};
    judge::check_frame({kLink, *frame, mad::icrc_is_right(kLink, *frame)}, heard.frame_faults);
    return heard;
  }

  os::Descriptor cable_;
  Time deadline_{};
  std::array<std::uint8_t, mad::kMaxFrameSize> buffer_{};
};

Result<std::unique_ptr<SmpPort>> accept_board(int listener, const std::string& path,
                                              Duration patience) {
  const os::Woken woken = os::wait_readable(std::array{listener}, os::steady_now() + patience);
  if (woken == os::Woken::kSignal) return Error{ErrorCode::kCancelled, "interrupted"};
  if (woken == os::Woken::kDeadline) {
    return Error{ErrorCode::kTimedOut,
                 fmt::format("no board plugged into {} within {}", text::quote(path),
                             text::duration(patience)),
                 "Start the board after this command, and have it connect there"};
  }
  os::Descriptor cable{::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!cable) return text::system_error("cannot take the board's cable", errno);
  return std::unique_ptr<SmpPort>{std::make_unique<CableSmpPort>(std::move(cable))};
}

}  // namespace

Result<std::unique_ptr<SmpPort>> await_board(std::string_view cable, Duration patience) {
  const auto name = parse_cable(cable);
  if (!name) return name.error();
  if (name->kind != CableName::Kind::kUnix)
    return text::invalid_argument("a tap is Ethernet, which has no SMPs", "Give unix:PATH");
  sockaddr_un address{.sun_family = AF_UNIX};
  name->place.copy(address.sun_path, sizeof address.sun_path - 1);
  const os::Descriptor listener{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  if (!listener ||
      ::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    const int error = errno;
    return text::system_error(fmt::format("cannot listen at {}", text::quote(name->place)), error,
                              "Name a path that does not exist yet: we take the switch's place");
  }
  auto port = ::listen(listener.get(), 1) == 0
                  ? accept_board(listener.get(), name->place, patience)
                  : text::system_error("cannot listen for the board", errno);
  ::unlink(address.sun_path);
  return port;
}

}  // namespace fpgacm::port
