#include "tools/trace/flows/framing.hpp"

#include <algorithm>

#include "judge/byte_order.hpp"
#include "judge/mtu.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

std::uint32_t packets_for(std::uint32_t length, std::size_t mtu) {
  return std::max(1U, static_cast<std::uint32_t>((std::uint64_t{length} + mtu - 1) / mtu));
}

std::string_view length_mistake(std::uint32_t promised, std::uint64_t carried) {
  if (judge::reverse_bytes(promised, 4) == carried) return ": it is byte-swapped";
  if (carried > promised && carried - promised < 4 && carried % 4 == 0)
    return ": if the rest is padding, the BTH's pad count must say so";
  return "";
}

}  // namespace

std::string PathMtu::source() const {
  if (is_from_req_) return fmt::format("the REQ's path MTU is {}", bytes_);
  if (bytes_ != 0) return fmt::format("frame {} shows a path MTU of {}", shown_by_, bytes_);
  return fmt::format("the path MTU is a power of two from {} to 4096",
                     judge::path_mtu_holding(largest_));
}

void PathMtu::check(const Message& message, judge::Findings& found) {
  const std::size_t size = data_size(message.packet);
  const bool must_fill = !shape_of(message.packet.bth.opcode).ends;
  if (bytes_ == 0 && must_fill && size == judge::path_mtu_holding(std::max(size, largest_))) {
    bytes_ = size;
    shown_by_ = message.frame;
  }
  const bool too_long = size > (bytes_ != 0 ? bytes_ : judge::kLargestPathMtu);
  if (!too_long) largest_ = std::max(largest_, size);
  if (!too_long && (!must_fill || size == bytes_)) return;
  const std::string_view code = too_long ? "data_above_mtu" : "data_below_mtu";
  if (found.repeat(code, "payload")) return;
  std::string fix = "Cut messages at exactly the path MTU: all but the last packet fill it";
  if (too_long && bytes_ != 0 && size <= 2 * bytes_ && shape_of(message.packet.bth.opcode).starts) {
    fix +=
        fmt::format(". Here that is a FIRST of {} bytes and a LAST of {}", bytes_, size - bytes_);
  }
  found.fault({code, message.frame, "payload",
               fmt::format("the packet carries {} bytes{}, but {}", size,
                           too_long ? "" : " and is not its message's last", source()),
               std::move(fix)});
}

std::uint32_t PathMtu::psns_for(std::uint32_t length) const {
  return packets_for(length, bytes_ != 0 ? bytes_ : judge::kLargestPathMtu);
}

bool PathMtu::could_take(std::uint32_t length, Position psns) const {
  for (std::size_t mtu = judge::kLeastPathMtu; mtu <= judge::kLargestPathMtu; mtu *= 2) {
    if ((bytes_ == 0 || mtu == bytes_) && packets_for(length, mtu) == psns) return true;
  }
  return false;
}

void Assembly::take(const Sent& sent, bool jumped, judge::Findings& found) {
  const Shape shape = shape_of(sent.opcode);
  if (has_begun_ && !jumped) check_order(sent, found);
  if (shape.starts) {
    open_ = Open{shape.verb, sent.frame};
    if (shape.verb == Verb::kWrite && !sent.lacks_target) open_->promised = sent.target.dma_length;
    if (open_->promised && !shape.ends && sent.size > 0)
      open_->end = sent.position + packets_for(*open_->promised, sent.size);
  } else if (!open_ || open_->verb != shape.verb || (jumped && is_of_later_message(sent))) {
    open_ = Open{shape.verb, sent.frame};
    ++headless_;
  } else if (jumped && open_->jump_frame == 0) {
    open_->jump_frame = sent.frame;
    if (sent.position > next_) open_->skipped = next_;
  }
  open_->carried += sent.size;
  if (shape.ends) {
    close(found);
    open_.reset();
  }
  has_begun_ = true;
  next_ = sent.end();
}

// The gap ahead of it has room for the open message's LAST, and for the next one's FIRST.
bool Assembly::is_of_later_message(const Sent& sent) const {
  return open_->end && next_ < *open_->end && sent.position > *open_->end;
}

void Assembly::check_order(const Sent& sent, judge::Findings& found) const {
  const Shape shape = shape_of(sent.opcode);
  if (open_ ? !shape.starts && shape.verb == open_->verb : shape.starts) return;
  if (found.repeat("opcode_order", "bth.opcode")) return;
  found.fault({"opcode_order", sent.frame, "bth.opcode",
               open_ ? fmt::format("a {} follows with no PSN missing, but the message of frame {} "
                                   "has had no LAST",
                                   operation_name(sent.opcode), open_->frame)
                     : fmt::format("a {} follows with no PSN missing, but no FIRST has begun its "
                                   "message",
                                   operation_name(sent.opcode)),
               "Send a message as one ONLY, or as FIRST, any MIDDLEs, LAST, all of one kind"});
}

void Assembly::close(judge::Findings& found) const {
  if (!open_->promised) return;
  const std::uint32_t promised = *open_->promised;
  if (open_->jump_frame == 0 && promised != open_->carried &&
      !found.repeat("wrong_reth_length", "reth.dma_length")) {
    found.fault(
        {"wrong_reth_length", open_->frame, "reth.dma_length",
         fmt::format("the RETH says {} bytes, but the WRITE carries {}{}", promised, open_->carried,
                     length_mistake(promised, open_->carried)),
         fmt::format("Give the length of the whole message without its pad: {}", open_->carried)});
  }
  // Were a packet lost, bytes would be missing too.
  if (open_->skipped && promised == open_->carried) {
    found.fault({"psn_skipped", open_->jump_frame, "bth.psn",
                 fmt::format("the WRITE has all its {} bytes, yet its PSNs jump here", promised),
                 fmt::format("Send PSN {} here: count one for each packet, modulo 2^24",
                             psn_at(*open_->skipped))});
  }
}

judge::Finding misplaced_response(const Message& message, Position position, const Sent& read) {
  return {"opcode_order", message.frame, "bth.opcode",
          fmt::format("a {} has PSN {}, but the response to the READ of frame {} runs from "
                      "PSN {} to {}",
                      operation_name(message.packet.bth.opcode), psn_at(position), read.frame,
                      psn_at(read.position), psn_at(read.end() - 1)),
          "Answer with one ONLY, or FIRST, any MIDDLEs, LAST, counting on from the READ's PSN"};
}

void check_read_response(const Message& message, Position position, const Sent& read,
                         std::size_t mtu, judge::Findings& found) {
  const Shape shape = shape_of(message.packet.bth.opcode);
  const std::size_t size = message.packet.payload.size();
  const std::uint64_t offset = static_cast<std::uint64_t>(position - read.position) * mtu;
  // A READ that was asked for again may be answered in other pieces.
  if (read.sends > 1 || read.has_unknown_length() || (mtu == 0 && position != read.position))
    return;
  const std::uint64_t rest =
      read.target.dma_length - std::min<std::uint64_t>(offset, read.target.dma_length);
  const bool is_last = mtu == 0 || rest <= mtu;
  if ((!shape.starts && position == read.position) || (mtu != 0 && shape.ends != is_last)) {
    found.fault(misplaced_response(message, position, read));
  } else if (shape.ends && size != rest) {
    found.fault({"wrong_read_length", message.frame, "payload",
                 fmt::format("the READ of frame {} asks for {} bytes, and its response has {}",
                             read.frame, read.target.dma_length, offset + size),
                 fmt::format("Send {} bytes in this packet", rest)});
  }
}

}  // namespace fpgacm::trace
