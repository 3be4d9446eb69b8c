// Every REJ reason in words: what it means, and what to do next.
#pragma once

#include <optional>
#include <string_view>

#include <fpgacm/error.hpp>

#include "mad/cm_messages.hpp"

namespace fpgacm::text {

struct ReasonText {
  RejectReason reason;
  std::string_view meaning;
  std::string_view next_step;
  std::optional<OptionId> option{};  ///< What `{}` stands for in `next_step`.
};

/// A reason that the protocol does not define gets words that say so.
ReasonText reason_text(RejectReason reason);

std::string_view meaning_of(mad::AprStatus status);

Rejection rejection_of(const mad::Rej& rej);

/// "`who` rejected the connection: REJ 8, ...", with what the ARI and private data add.
Error rejection_error(std::string_view who, const Rejection& rejection);

}  // namespace fpgacm::text
