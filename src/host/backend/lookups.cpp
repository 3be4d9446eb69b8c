#include "host/backend/lookups.hpp"

#include <utility>

#include "mad/ip_cm.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

std::pair<const char*, text::Advice> words_for(mad::SidrStatus status) {
  using Status = mad::SidrStatus;
  switch (status) {
    case Status::kUnknownService:
      return {"it has no such datagram service",
              text::advice("Check {}; udaddy's is udp:7174", OptionId::kService)};
    case Status::kRejected: return {"its application said no", "Check the private data"};
    case Status::kNoQp: return {"it has no queue pair for the service", "Try again later"};
    case Status::kRedirect:
      return {"its redirect cannot be followed", "Look up the port that has the service"};
    case Status::kUnsupportedClassVersion: return {"it does not speak version 2 of the CM", ""};
    default: return {"the status is not one that the protocol defines", ""};
  }
}

}  // namespace

bool rewrite_refused_lookup(const Question& question, mad::SidrStatus status,
                            MutableBytes request) {
  return status == mad::SidrStatus::kRejected &&
         mad::rewrite_for_af_ib(question.service, question.path, request);
}

Error lookup_refused(const Question& question, mad::SidrStatus status) {
  const auto [cause, next_step] = words_for(status);
  return text::error(
      ErrorCode::kRejected,
      fmt::format("{} refused the lookup of {} with SIDR status {}: {}", question.peer,
                  text::service_name(question.service), static_cast<int>(status), cause),
      next_step);
}

Error lookup_unanswered(const Question& question) {
  return text::error(
      ErrorCode::kTimedOut, fmt::format("{} did not answer the SIDR_REQ in time", question.peer),
      text::advice("Check that it is up and answers SIDR, and on RoCE ARP too; {} waits longer",
                   OptionId::kLookupTimeout));
}

}  // namespace fpgacm::host
