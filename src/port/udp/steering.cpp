#include "port/udp/steering.hpp"

#include <bitset>

#include "mad/cm_messages.hpp"
#include "mad/packet.hpp"
#include "mad/sidr.hpp"

namespace fpgacm::port {
namespace {

using Program = std::vector<sock_filter>;

constexpr std::uint32_t kQpnWordOffset = 4;
constexpr std::uint32_t kBlockOffset = 5;
constexpr std::uint32_t kMadOffset = mad::Bth::kSize + mad::Deth::kSize;
constexpr std::uint32_t kAttributeOffset = kMadOffset + 16;
// A SIDR_REP begins with our ID. Every other answer has its sender's ID first, and then ours.
constexpr std::uint32_t kRequestIdOffset = kMadOffset + mad::Header::kSize;
constexpr std::uint32_t kRemoteCommIdOffset = kRequestIdOffset + 4;

constexpr sock_filter bpf_load(std::uint16_t width, std::uint32_t offset) {
  return {static_cast<std::uint16_t>(BPF_LD | BPF_ABS | width), 0, 0, offset};
}
constexpr sock_filter bpf_shift(std::uint32_t bits) { return {BPF_ALU | BPF_RSH, 0, 0, bits}; }
constexpr sock_filter bpf_skip(std::size_t count) {
  return {BPF_JMP | BPF_JA, 0, 0, static_cast<std::uint32_t>(count)};
}
constexpr sock_filter bpf_skip_unless(auto value, std::uint8_t count) {
  return {BPF_JMP | BPF_JEQ | BPF_K, 0, count, static_cast<std::uint32_t>(value)};
}
constexpr sock_filter bpf_return(std::size_t index) {
  return {BPF_RET | BPF_K, 0, 0, static_cast<std::uint32_t>(index)};
}

void return_if(Program& code, auto value, std::size_t index) {
  code.insert(code.end(), {bpf_skip_unless(value, 1), bpf_return(index)});
}

// The first socket that `wants` it, of the lowest rank; else `otherwise`.
std::size_t lowest_rank(std::span<const SocketUse> sockets, std::size_t otherwise, auto wants) {
  std::size_t rank = kMostSharers;
  for (std::size_t index = 0; index < sockets.size(); ++index) {
    const Claim& claim = sockets[index].claim;
    if (!sockets[index].is_first() || !wants(claim) || claim.rank >= rank) continue;
    rank = claim.rank;
    otherwise = index;
  }
  return otherwise;
}

// Leaves the top byte of the ID that we gave, unless the MAD has none and so is the listener's.
Program top_of_comm_id(std::size_t listener) {
  Program code{bpf_load(BPF_H, kAttributeOffset)};
  return_if(code, mad::CmAttribute::kReq, listener);
  return_if(code, mad::CmAttribute::kSidrReq, listener);
  code.insert(code.end(),
              {bpf_skip_unless(mad::CmAttribute::kSidrRep, 2), bpf_load(BPF_W, kRequestIdOffset),
               bpf_skip(1), bpf_load(BPF_W, kRemoteCommIdOffset)});
  return_if(code, 0, listener);
  code.push_back(bpf_shift(24));
  return code;
}

// What still comes for a Host that has gone is left in its socket, and so troubles nobody.
void return_by_rank(Program& code, std::span<const SocketUse> sockets) {
  std::bitset<256> seen{1};  // Rank 0 has all that is left.
  for (const bool is_held : {true, false}) {
    for (std::size_t index = 0; index < sockets.size(); ++index) {
      const std::uint8_t rank = sockets[index].claim.rank;
      if (sockets[index].is_held != is_held || seen[rank]) continue;
      seen.set(rank);
      return_if(code, ids_of_rank(rank).last, index);
    }
  }
}

}  // namespace

std::vector<sock_filter> steering_program(std::span<const SocketUse> sockets) {
  Program code{bpf_load(BPF_H, kBlockOffset)};
  for (std::size_t index = 0; index < sockets.size(); ++index) {
    const SocketUse& use = sockets[index];
    if (use.is_held && !use.is_first()) return_if(code, use.claim.block, index);
  }
  const std::size_t rest = lowest_rank(sockets, 0, [](const Claim&) { return true; });
  const Program for_mads = top_of_comm_id(
      lowest_rank(sockets, rest, [](const Claim& claim) { return claim.listens != 0; }));
  code.insert(code.end(), {bpf_load(BPF_W, kQpnWordOffset),
                           {BPF_ALU | BPF_AND, 0, 0, Qpn::kMax},
                           bpf_skip_unless(mad::kManagementQp.value,
                                           static_cast<std::uint8_t>(for_mads.size() + 1))});
  code.insert(code.end(), for_mads.begin(), for_mads.end());
  code.insert(code.end(), {bpf_skip(1), bpf_shift(16)});
  return_by_rank(code, sockets);
  code.push_back(bpf_return(rest));
  return code;
}

}  // namespace fpgacm::port
