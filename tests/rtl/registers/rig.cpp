#include "rtl/registers/rig.hpp"

#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::board {
namespace {

using mad::Operation;

constexpr std::size_t kEthernetSize = 14, kTagSize = 4;

Held request(Call& call, Operation operation, std::uint64_t address, std::size_t size) {
  return {{.bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                   .destination_qp = call.rep.value().local_qpn,
                   .psn = Psn{call.psn & Psn::kMax}},
           .reth = {address, call.window().rkey, static_cast<std::uint32_t>(size)}}};
}

}  // namespace

Rig::Rig(std::uint64_t seed) : host("registers", seed), slave(host.board, seed) {
  host.on_frame = [this](const Buffer& frame) { take(frame); };
}

void Rig::run_until(const std::function<bool()>& done, std::uint64_t most_cycles) {
  const std::uint64_t end = host.cycles + most_cycles;
  host.run_until(
      [&] {
        if (done()) return true;
        if (host.cycles == end) throw std::runtime_error("the board did not answer");
        slave.step();
        return false;
      },
      most_cycles + 1);
}

void Rig::run(std::uint64_t cycles) {
  const std::uint64_t end = host.cycles + cycles;
  run_until([&] { return host.cycles == end; }, cycles);
}

void Rig::settle() {
  run_until([&] { return host.rx.frames.empty(); });
  for (int round = 0; round < 100; ++round) {
    const std::uint64_t before = host.tx.beats + slave.log.size();
    run(1500);
    if (host.tx.beats + slave.log.size() == before) return;
  }
  throw std::runtime_error("the board never rests");
}

void Rig::wait(std::uint64_t units) {
  constexpr std::uint64_t kLeap = 1U << 16U;
  for (; units > 0; units -= std::min(units, kLeap)) {
    host.cycles += std::min(units, kLeap);
    run(1500);
  }
}

Call& Rig::new_call(Mtu mtu, std::uint64_t key) {
  Dice& dice = host.dice;
  const bool by_ip = dice.chance(50);
  mad::Req req{.local_comm_id = dice.random.comm_id(),
               .service_id = by_ip ? kControlIpService : kControlService,
               .local_ca_guid = Guid{1},  // As the stream's host has.
               .local_qpn = Qpn{(1U << 23U) + 2 + dice.below(1U << 22U)},
               .initiator_depth = 4,
               .local_cm_response_timeout = 20,
               .path_mtu = mtu,
               .max_cm_retries = 3};
  mad::set_qp_type(req, QpType::kRc);
  EXPECT_TRUE(mad::encode_at(mad::KeyRecord{.key = key}, req.private_data,
                             by_ip ? mad::IpCmHeader::kSize : 0));
  return calls_.emplace_back(Call{req});
}

bool Rig::knock(Call& call) {
  send_cm(call.req);
  run_until([&] { return call.rep || call.rej; });
  return call.rep.has_value();
}

Call& Rig::connect(Mtu mtu) {
  Call& call = new_call(mtu);
  if (!knock(call)) throw std::runtime_error("the board refused");
  return call;
}

void Rig::hang_up(Call& call) {
  send_cm(mad::Dreq{call.req.local_comm_id, call.rep->local_comm_id, call.rep->local_qpn});
}

mad::Identity Rig::identify(ServiceId service) {
  sidr_rep.reset();
  const CommId id = host.dice.random.comm_id();
  mad::SidrReq req{.request_id = id, .pkey = PKey{0xffff}, .service_id = service};
  req.private_data.fill(0xa5);  // None of it may come back.
  send_cm(req);
  lookups_tid_ = tid_;
  run_until([&] { return sidr_rep.has_value(); });
  EXPECT_EQ(sidr_rep->request_id, id);
  EXPECT_EQ(sidr_rep->service_id, service);
  return mad::decode_at<mad::Identity>(sidr_rep->private_data);
}

std::vector<Held> Rig::write(Call& call, std::uint64_t address, const Buffer& bytes) {
  const std::size_t mtu = mtu_bytes(call.req.path_mtu);
  std::vector<Held> packets;
  for (std::size_t at = 0; at == 0 || at < bytes.size(); at += mtu, ++call.psn) {
    const bool is_last = bytes.size() - at <= mtu;
    const Operation first = is_last ? Operation::kWriteOnly : Operation::kWriteFirst;
    const Operation later = is_last ? Operation::kWriteLast : Operation::kWriteMiddle;
    Held& packet =
        packets.emplace_back(request(call, at == 0 ? first : later, address, bytes.size()));
    const Bytes part = Bytes{bytes}.subspan(at, std::min(mtu, bytes.size() - at));
    packet.payload.assign(part.begin(), part.end());
  }
  return packets;
}

Held Rig::read(Call& call, std::uint64_t address, std::uint32_t size) {
  Held packet = request(call, Operation::kReadRequest, address, size);
  call.psn += size == 0 ? 1 : (size - 1) / mtu_bytes(call.req.path_mtu) + 1;
  return packet;
}

void Rig::send_slowly(const mad::Packet& packet) {
  host.send(packet);
  run(packet.payload.size() + 100);
}

Held Rig::ask(Call& call, const Held& request) {
  call.answers.clear();
  host.send(request.get());
  run_until([&] { return !call.answers.empty(); });
  return call.answers.front();
}

void Rig::take(const Buffer& bytes) {
  const std::size_t header = kEthernetSize + (host.priority ? kTagSize : 0);
  const auto frame = mad::decode_frame(mad::Link::kRoceV2, Bytes{bytes}.subspan(header));
  if (!frame) throw std::runtime_error("the board sent a frame that is no packet");
  const mad::Packet& packet = frame->packet;
  if (const auto datagram = mad::datagram_of(packet)) return take(datagram->mad);
  for (Call& call : calls_) {
    if (call.rep && call.req.local_qpn == packet.bth.destination_qp)
      call.answers.push_back({packet, {packet.payload.begin(), packet.payload.end()}});
  }
}

void Rig::take(const mad::Mad& mad) {
  const mad::CmAttribute attribute = mad::cm_attribute(mad);
  if (attribute == mad::SidrRep::kAttribute) {
    EXPECT_EQ(mad::header_of(mad).tid, lookups_tid_);
    sidr_rep = mad::decode_cm<mad::SidrRep>(mad);
    return;
  }
  // Every other message has the two IDs where an RTU has.
  Call* const call = find(mad::decode_cm<mad::Rtu>(mad).remote_comm_id);
  if (call == nullptr) {
    strangers_reps += attribute == mad::Rep::kAttribute ? 1 : 0;
  } else if (attribute == mad::Rep::kAttribute) {
    call->rep = mad::decode_cm<mad::Rep>(mad);
    if (call->reps++ == 0) call->psn = call->rep->starting_psn.value;
    if (call->lives) send_cm(mad::Rtu{call->req.local_comm_id, call->rep->local_comm_id});
  } else if (attribute == mad::Rej::kAttribute) {
    call->rej = mad::decode_cm<mad::Rej>(mad);
  } else if (attribute == mad::Dreq::kAttribute) {
    call->got_dreq = true;
  }
}

Call* Rig::find(CommId id) {
  const auto call =
      std::ranges::find(calls_, id, [](const Call& each) { return each.req.local_comm_id; });
  return call == calls_.end() ? nullptr : &*call;
}

}  // namespace fpgacm::board
