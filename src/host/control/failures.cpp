#include "host/control/failures.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "judge/control.hpp"
#include "text/format.hpp"
#include "text/register_number.hpp"

namespace fpgacm::host {
namespace {

using Status = Completion::Status;

bool is_about_key(const Rejection& rejection) {
  return rejection.reason == RejectReason::kConsumer &&
         judge::key_record_in(rejection.private_data);
}

const char* noun(const Progress& progress) { return progress.is_read ? "read" : "write"; }

/// Of its first `done` bytes.
std::string so_far(const Progress& progress, std::uint64_t done) {
  const char* verb = progress.is_read ? "read" : "written";
  if (done == 0) return fmt::format("nothing was {}", verb);
  return fmt::format("the first {} of {} bytes from {} were {}", done, progress.size,
                     text::address(progress.address), verb);
}

std::string span_text(std::uint64_t address, std::size_t size) {
  if (size <= sizeof(std::uint32_t)) return "at " + text::address(address);
  return fmt::format("between {} and {}", text::address(address),
                     text::address(address + size - 1));
}

const char* refusal(Status status) {
  if (status == Status::kRemoteAccess) return "refused access to";
  return status == Status::kRemoteInvalid ? "called invalid" : "had a bus error in";
}

}  // namespace

bool has_no_free_slot(const Error& of_connect) {
  return of_connect.rejection && (of_connect.rejection->reason == RejectReason::kNoQp ||
                                  of_connect.rejection->reason == RejectReason::kNoResources);
}

Error control_refused(Error of_connect, std::string_view peer, bool gave_key) {
  if (!of_connect.rejection) return of_connect;
  const auto reword = [&](std::string_view cause, const text::Advice& next_step) {
    Error error = text::error(of_connect.code, fmt::format("{} {}", peer, cause), next_step);
    error.rejection = std::move(of_connect.rejection);
    return error;
  };
  if (is_about_key(*of_connect.rejection)) {
    of_connect.rejection->private_data.clear();  // In case the board has repeated our key.
    if (gave_key) return reword("refused the key", text::advice("Check {}", OptionId::kKey));
    return reword("demands a key for its registers",
                  text::advice("Give it with {}", OptionId::kKey));
  }
  if (of_connect.rejection->reason == RejectReason::kInvalidServiceId)
    return reword("offers no registers", "Its designer has to turn them on");
  if (!has_no_free_slot(of_connect)) return of_connect;
  return reword("has no room for another connection to its registers",
                "Close another program's connection to it. 'fpgacm info' counts them");
}

std::optional<Error> access_refused(const Progress& progress, std::string_view peer,
                                    const std::optional<mad::Identity>& identity) {
  const Status status = *progress.failure;
  const bool has_nak = status != Status::kFlushed;
  const std::uint64_t start = progress.address + progress.done;
  // Without its NAK, it could be any of the requests that were on their way.
  const std::size_t unanswered = progress.posted - progress.done;
  const std::size_t span = has_nak ? std::min(unanswered, progress.per_request) : unanswered;
  const bool has_faults = identity && identity->register_errors > 0;
  const bool is_named = has_faults && identity->fault_address - start < span;
  if (!is_named && (!has_nak || (status == Status::kFailed && identity && !has_faults)))
    return std::nullopt;

  Error error{ErrorCode::kBadAddress, {}, "Check the address against the design's register map"};
  const std::uint64_t fault = is_named ? identity->fault_address : start;
  if (!has_nak) {
    error.cause = fmt::format(
        "{} hung up during the {}, and names {} as the address of its latest bus error; {}", peer,
        noun(progress), text::address(fault),
        progress.is_read ? so_far(progress, progress.done)
                         : "if that was this write, " + so_far(progress, fault - progress.address));
  } else if (is_named || status != Status::kFailed || span <= sizeof(std::uint32_t)) {
    // A READ that fails gives none of its bytes.
    const std::uint64_t done = progress.is_read ? progress.done : fault - progress.address;
    error.cause = fmt::format("{} {} the {} at {}; {}", peer, refusal(status), noun(progress),
                              text::address(fault), so_far(progress, done));
  } else {
    error.cause = fmt::format(
        "{} {} the {} {}, and did not say where. Any word there may have been reached; ahead of "
        "them, {}",
        peer, refusal(status), noun(progress), span_text(start, span),
        so_far(progress, progress.done));
  }
  return error;
}

Error access_in_doubt(const Progress& progress, const Error& why) {
  Error error = why;
  if (progress.posted > progress.done) {
    error.cause +=
        fmt::format(", so it is not known whether the {} {} took effect", noun(progress),
                    span_text(progress.address + progress.done, progress.posted - progress.done));
  }
  if (progress.done > 0 || progress.posted == 0)
    error.cause += "; " + so_far(progress, progress.done);
  return error;
}

}  // namespace fpgacm::host
