#include "tools/trace/flows/memory.hpp"

#include "judge/byte_order.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

bool is_inside(std::uint64_t address, const RemoteBuffer& buffer) {
  return address - buffer.address < buffer.length;
}

judge::Finding wrong_rkey(const Sent& sent, std::uint32_t right, const std::string& source) {
  std::string_view how = sent.target.rkey == 0 ? ": it looks unset" : "";
  if (judge::reverse_bytes(right, 4) == sent.target.rkey) how = ": it is byte-swapped";
  return {"wrong_rkey", sent.frame, "reth.rkey",
          fmt::format("the {} has R_Key {:#010x}, but {} {:#010x}{}", operation_name(sent.opcode),
                      sent.target.rkey, source, right, how),
          fmt::format("Send R_Key {:#010x}, most significant byte first", right)};
}

judge::Finding outside(const Sent& sent, const RemoteBuffer& buffer) {
  const std::uint64_t address = sent.target.virtual_address;
  const std::uint64_t end = buffer.address + buffer.length;
  std::string how = "lies outside";
  if (is_inside(address, buffer)) {
    how = fmt::format("runs {} bytes past the end of", address + sent.target.dma_length - end);
  } else if (is_inside(judge::reverse_bytes(address, 8), buffer)) {
    how = "has a byte-swapped address, and so lies outside";
  } else if (address < buffer.length) {
    how = "has an offset for its address, and so lies outside";
  }
  return {"outside_buffer", sent.frame, "reth.virtual_address",
          fmt::format("the {} of {} bytes at {:#x} {} the buffer in the peer's record",
                      operation_name(sent.opcode), sent.target.dma_length, address, how),
          fmt::format("Start at or after {:#x}, and end at or before {:#x}", buffer.address, end)};
}

}  // namespace

std::optional<judge::Finding> RemoteMemory::against_record(const Sent& sent) const {
  const mad::Reth& target = sent.target;
  if (!offered_ || target.dma_length == 0) return std::nullopt;  // No key is checked for nothing.
  const bool starts_inside = is_inside(target.virtual_address, *offered_);
  if (target.rkey != offered_->rkey) {
    // Elsewhere, it may be another buffer that the application has named.
    if (!starts_inside && judge::reverse_bytes(offered_->rkey, 4) != target.rkey)
      return std::nullopt;
    return wrong_rkey(sent, offered_->rkey, "the peer's buffer record gives");
  }
  if (starts_inside && is_inside(target.virtual_address + target.dma_length - 1, *offered_))
    return std::nullopt;
  return outside(sent, *offered_);
}

judge::Finding RemoteMemory::why_refused(const Sent& sent) const {
  constexpr std::uint64_t kSameBuffer = std::uint64_t{1} << 24U;
  if (auto plain = against_record(sent)) return *plain;
  const mad::Reth& target = sent.target;
  std::string hint =
      "its R_Key may be wrong, its bytes outside the region, or the region or the QP "
      "closed to this operation";
  if (target.rkey == 0)
    hint = "that R_Key looks unset, as if the sender had never been given the key";
  if (proven_ && proven_->target.rkey != target.rkey) {
    const bool is_near =
        target.virtual_address - proven_->target.virtual_address + kSameBuffer < 2 * kSameBuffer;
    if (is_near || judge::reverse_bytes(proven_->target.rkey, 4) == target.rkey) {
      return wrong_rkey(sent, proven_->target.rkey,
                        fmt::format("frame {} reached the same buffer with", proven_->frame));
    }
  } else if (proven_) {
    hint = fmt::format(
        "that R_Key was good at {:#x} in frame {}, so these bytes are probably outside "
        "the region, or it is closed to this operation",
        proven_->target.virtual_address, proven_->frame);
  }
  return {"request_refused", sent.frame, "reth.rkey",
          fmt::format("the {} of {} bytes at {:#x} with R_Key {:#010x} is refused: {}",
                      operation_name(sent.opcode), target.dma_length, target.virtual_address,
                      target.rkey, hint),
          "Compare them with the peer's memory region, and check its access flags and the QP's"};
}

std::optional<judge::Finding> misaligned_atomic(const Sent& sent) {
  if (sent.verb() != Verb::kAtomic || sent.target.virtual_address % 8 == 0) return std::nullopt;
  return judge::Finding{"misaligned_atomic", sent.frame, "atomiceth.virtual_address",
                        fmt::format("the atomic's address, {:#x}, is not a multiple of 8",
                                    sent.target.virtual_address),
                        "Align it to 8 bytes"};
}

}  // namespace fpgacm::trace
