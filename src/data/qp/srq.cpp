#include "data/qp/srq.hpp"

#include <algorithm>

#include "mad/cm_messages.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::uint64_t kMaxReceives = 1U << 20U;
// The four bytes are those that the initiator puts in its packets.
constexpr std::size_t kSrqSize = mad::Xrceth::kSize;

}  // namespace

Result<> Endpoint::post_receive_to(Srqn srq, std::uint64_t id, MutableBytes buffer) {
  const std::vector<Srqn> all = srqs();
  const auto found = std::find(all.begin(), all.end(), srq);
  if (found != all.end()) return post_receive_at(found - all.begin(), id, buffer);
  return text::invalid_argument(fmt::format("the queue pair has no SRQ {}", srq),
                                "Take the number from srqs() of an XRC target");
}

Result<std::uint32_t> srqs_for(QpType type, Role role, Depths depths) {
  if (type != QpType::kXrc || role != Role::kPassive) return 0U;
  const std::uint64_t receives = std::uint64_t{depths.srqs} * depths.receive;
  if (depths.srqs >= 1 && depths.srqs <= kMaxSrqs && receives <= kMaxReceives) return depths.srqs;
  return text::invalid_argument(
      fmt::format("an XRC target has from 1 to {} SRQs, with at most {} receives in all", kMaxSrqs,
                  kMaxReceives));
}

Result<> check_xrc_role(Role made_for, const QpAttributes& connection) {
  if (connection.type != QpType::kXrc || connection.role == made_for) return {};
  return text::invalid_argument(
      made_for == Role::kPassive ? "an XRC target cannot connect"
                                 : "an XRC initiator cannot accept",
      "Make the queue pair with Role::kActive to connect, and Role::kPassive to accept");
}

Error target_cannot_send() {
  return {ErrorCode::kUnsupported, "an XRC target only receives",
          "Use RC, or make a second connection the other way"};
}

Error target_cannot_reset() {
  return {ErrorCode::kUnsupported,
          "an XRC target cannot be reset, since its SRQs keep their receives", "Make a new one"};
}

Error initiator_cannot_receive() {
  return {ErrorCode::kUnsupported, "an XRC initiator has no receive queue",
          "Use RC, or make a second connection the other way"};
}

std::vector<std::uint8_t> write_srq(Srqn srq, Bytes rest) {
  std::vector<std::uint8_t> bytes(kSrqSize + rest.size());
  static_cast<void>(mad::encode_at(mad::Xrceth{Srqn{srq.value & Srqn::kMax}}, bytes));
  std::copy(rest.begin(), rest.end(), bytes.begin() + kSrqSize);
  return bytes;
}

std::optional<Srqn> read_srq(Bytes private_data) {
  if (private_data.size() < kSrqSize || private_data[0] != 0) return std::nullopt;
  const Srqn srq = mad::decode_at<mad::Xrceth>(private_data).srq_number;
  return srq == Srqn{} ? std::nullopt : std::optional{srq};
}

Result<std::vector<std::uint8_t>> reply_data(const Endpoint& endpoint, Bytes data) {
  constexpr std::size_t kRoom = sizeof(mad::Rep::private_data) - kSrqSize;
  const std::vector<Srqn> srqs = endpoint.srqs();
  if (srqs.empty()) return std::vector<std::uint8_t>{data.begin(), data.end()};
  if (data.size() <= kRoom) return write_srq(srqs.front(), data);
  return text::invalid_argument(
      fmt::format("the private data is {} bytes, and after its SRQ number an XRC REP holds {}",
                  data.size(), kRoom),
      "Shorten it");
}

}  // namespace fpgacm::data
