// The public calls of a Control.
#include <endian.h>

#include <array>
#include <bit>
#include <utility>

#include <fpgacm/control.hpp>

#include "host/control/client.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

Error moved_from() { return text::invalid_argument("the Control has been moved from"); }

}  // namespace

Result<Control> Host::control(const Peer& peer) { return control(peer, {}); }

Result<Control> Host::control(const Peer& peer, const ControlOptions& options) {
  auto client = host::RegisterClient::open(core_, peer, options);
  if (!client) return client.error();
  return Control{std::move(*client)};
}

Control::Control(std::unique_ptr<host::RegisterClient> client) : client_(std::move(client)) {}
Control::Control(Control&& other) noexcept = default;
Control& Control::operator=(Control&& other) noexcept = default;
Control::~Control() = default;

std::uint64_t Control::size() const { return client_ ? client_->window().buffer.length : 0; }

Result<> Control::read(std::uint64_t address, MutableBytes out, std::size_t* done) {
  std::size_t count = 0;
  Result<> outcome = client_ ? client_->read(address, out, count) : moved_from();
  if (done != nullptr) *done = count;
  return outcome;
}

Result<std::vector<std::uint8_t>> Control::read(std::uint64_t address, std::size_t size) {
  if (!client_) return moved_from();
  if (const auto fits = client_->window().check(address, size); !fits) return fits.error();
  std::vector<std::uint8_t> bytes;
  if (size > bytes.max_size()) return Error{ErrorCode::kExhausted, "there is no memory for it"};
  bytes.resize(size);
  if (const auto done = read(address, MutableBytes{bytes}); !done) return done.error();
  return bytes;
}

Result<> Control::write(std::uint64_t address, Bytes bytes) {
  return client_ ? client_->write(address, bytes) : moved_from();
}

Result<std::uint32_t> Control::read_word(std::uint64_t address) {
  std::array<std::uint8_t, sizeof(std::uint32_t)> bytes{};
  if (const auto done = read(address, MutableBytes{bytes}); !done) return done.error();
  return le32toh(std::bit_cast<std::uint32_t>(bytes));
}

Result<> Control::write_word(std::uint64_t address, std::uint32_t value) {
  return write(address, std::bit_cast<std::array<std::uint8_t, sizeof value>>(htole32(value)));
}

Result<BoardInfo> Control::info() { return client_ ? client_->info() : moved_from(); }

void Control::disconnect() {
  if (client_) client_->disconnect();
}

}  // namespace fpgacm
