// Hostile inputs for the lockstep. Names come from small pools, so that they meet often, and every
// byte that does not name something is noise.
#include "mad/cm_codec.hpp"
#include "rtl/lockstep.hpp"

namespace fpgacm::board {
namespace {

template <class Message>
Message noise(Dice& dice) {
  return mad::decode_at<Message>(dice.bytes(Message::kSize));
}

template <class Message>
mad::Mad encoded(const Message& message, Dice& dice) {
  mad::Mad mad{};
  EXPECT_TRUE(
      mad::encode_cm(message, std::uint64_t{dice.random.next()} << 32U | dice.random.next(), mad));
  return mad;
}

// Mostly the value itself; else one that differs in a single bit.
template <class Number>
Number or_nearly(Number number, Dice& dice, unsigned in_100 = 5) {
  if (dice.chance(in_100)) number.value ^= decltype(number.value){1} << dice.below(Number::kBits);
  return number;
}

}  // namespace

void Lockstep::give_an_input() {
  const std::uint32_t roll = dice_.below(100);
  if (roll < 65) return give_a_message();
  if (roll < 80) return give_a_command();
  let_time_pass();
}

mad::Mad Lockstep::make_req() {
  if (!recent_reqs_.empty() && dice_.chance(25))
    return recent_reqs_[dice_.below(recent_reqs_.size())];
  const std::size_t pool = 3 * slots_.size() + 3;
  auto req = noise<mad::Req>(dice_);
  req.local_comm_id = or_nearly(CommId{dice_.below(pool)}, dice_);
  req.local_ca_guid = or_nearly(Guid{1U + dice_.below(2)}, dice_);
  req.local_qpn = dice_.chance(3) ? Qpn{dice_.one_of({0U, 1U, 0xff'ffffU})}
                                  : or_nearly(Qpn{2 + dice_.below(pool)}, dice_);
  req.starting_psn = or_nearly(Psn{0x5a5a5a}, dice_, 40);
  req.service_id = or_nearly(services_[dice_.below(services_.size())], dice_);
  if (dice_.chance(90)) req.path_mtu = static_cast<Mtu>(1 + dice_.below(4));
  if (dice_.chance(85)) req.extended_transport_type = mad::ExtendedTransport::kXrc;
  if (dice_.chance(50)) req.transport_service_type = mad::TransportService::kRc;
  if (dice_.chance(70)) req.max_cm_retries = dice_.below(3) & 3U;
  if (dice_.chance(50)) req.alternate.local_lid = {};
  if (dice_.chance(30)) req.initiator_depth = 0;
  if (dice_.chance(30)) req.responder_resources = 0;
  // The model would otherwise take these from the packet, which the RTL leaves to its user.
  req.pkey.value |= 1U;
  req.primary.local_lid.value = req.primary.local_lid.value % 0xbfff + 1;
  req.primary.remote_lid = Lid{1};
  if (recent_reqs_.size() > slots_.size()) recent_reqs_.erase(recent_reqs_.begin());
  return recent_reqs_.emplace_back(encoded(req, dice_));
}

mad::Mad Lockstep::make_other() {
  const std::size_t index = dice_.below(slots_.size());
  const ref::Slot& slot = slots_[index];
  const auto named = [&](auto message) {
    message.local_comm_id = or_nearly(slot.peer.comm_id, dice_);
    message.remote_comm_id = or_nearly(slot.comm_id, dice_);
    return message;
  };
  const std::uint32_t roll = dice_.below(100);
  if (roll < 35) return encoded(named(noise<mad::Rtu>(dice_)), dice_);
  if (roll < 45) return encoded(named(noise<mad::Drep>(dice_)), dice_);
  if (roll < 55) return encoded(named(noise<mad::Lap>(dice_)), dice_);
  if (roll < 57) return encoded(named(noise<mad::Rep>(dice_)), dice_);
  if (roll < 75) {
    auto mra = named(noise<mad::Mra>(dice_));
    if (dice_.chance(80)) mra.message_acknowledged = mad::Acknowledged::kRep;
    return encoded(mra, dice_);
  }
  if (roll < 85) {
    auto dreq = named(noise<mad::Dreq>(dice_));
    dreq.remote_qpn =
        or_nearly(Qpn{config_.first_qpn.value + static_cast<std::uint32_t>(index)}, dice_, 20);
    return encoded(dreq, dice_);
  }
  auto rej = named(noise<mad::Rej>(dice_));
  if (dice_.chance(55) && !recent_reqs_.empty()) {
    const auto req = mad::decode_cm<mad::Req>(recent_reqs_[dice_.below(recent_reqs_.size())]);
    rej.local_comm_id = req.local_comm_id;
    rej.reason = dice_.chance(85) ? RejectReason::kTimeout : RejectReason::kConsumer;
    mad::set_ari(rej, or_nearly(req.local_ca_guid, dice_));
    rej.ari_length = dice_.one_of<std::uint8_t>({7, 8, 8, 8, 127});
  }
  return encoded(rej, dice_);
}

void Lockstep::give_a_message() {
  const auto any_lid = [&] { return Lid{static_cast<std::uint16_t>(1 + dice_.below(0xbfff))}; };
  mad::Datagram datagram{
      .path = {.local_lid = any_lid(),
               .remote_lid = any_lid(),
               .pkey = PKey{static_cast<std::uint16_t>(2 * dice_.below(0x8000))}},
      .mad = dice_.chance(35) ? make_req() : make_other()};
  // Not the attribute's low byte, which could make a REQ that `make_req` has not seen to.
  if (dice_.chance(6))
    datagram.mad.at(dice_.one_of({0, 1, 2, 3, 4, 16, 20})) ^=
        static_cast<std::uint8_t>(1U << dice_.below(8));
  Frame frame{{datagram.mad.begin(), datagram.mad.end()}, user_of(datagram.path)};
  for (int copy = 0; copy < 2; ++copy)
    frame.bytes.insert(frame.bytes.end(), datagram.mad.begin(), datagram.mad.end());
  frame.bytes.resize(dice_.chance(3) ? dice_.one_of({1, 255, 257, 512, 768}) : mad::kMadSize);
  if (frame.bytes.size() == mad::kMadSize) model_.handle(datagram);
  in_.frames.push_back(frame);
}

void Lockstep::give_a_command() {
  const std::uint32_t slot = dice_.chance(95) ? dice_.below(slots_.size()) : dice_.below(4096);
  const std::uint32_t command = dice_.one_of({0, 0, 1, 1, 1, 2});
  if (command == 0) model_.data_arrived(slot);
  if (command == 1) model_.disconnect(slot);
  if (command == 2) model_.abandon(slot);
  rtl_["command"].set(command);
  rtl_["command_slot"].set(slot);
  command_valid_.set(1);
}

// Mostly to the very tick of the next timeout, or to the one before.
void Lockstep::let_time_pass() {
  ref::Ticks ticks = model_.ticks_until_due();
  if (ticks == ref::kNeverDue || dice_.chance(15)) ticks = dice_.below(1U << dice_.below(24));
  if (ticks > 0 && dice_.chance(25)) --ticks;
  model_.tick(ticks);
  now_ = (now_ + ticks) % (1U << 26U);
  rtl_["now"].set(now_);
}

}  // namespace fpgacm::board
