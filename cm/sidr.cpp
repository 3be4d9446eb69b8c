#include "cm/sidr.hpp"

#include <algorithm>

#include "cm/redirect.hpp"

namespace fpgacm::cm {

SidrRequester::SidrRequester(Time now, const LookupParams& params)
    : random_(params.seed),
      ids_(params.ids),
      req_{.service_id = params.service},
      request_{.path = params.path},
      interval_(params.interval),
      deadline_(params.deadline) {
  std::copy_n(params.private_data.begin(),
              std::min(params.private_data.size(), req_.private_data.size()),
              req_.private_data.begin());
  ask(now);
}

// Under a new ID each time, so that a late copy of a redirect is not taken for the next answer.
void SidrRequester::ask(Time now) {
  req_.request_id = ids_.draw(random_);
  req_.pkey = request_.path.pkey;
  static_cast<void>(mad::encode_cm(req_, random_.next(), request_.mad));  // No field can overflow.
  next_send_ = now;
  state_ = State::kAsking;
}

bool SidrRequester::handle_datagram(Time now, const mad::Datagram& datagram) {
  const mad::Header header = mad::header_of(datagram.mad);
  if (state_ != State::kAsking || !mad::is_cm_message(header) ||
      mad::cm_attribute(header) != mad::SidrRep::kAttribute) {
    return false;
  }
  const auto rep = mad::decode_cm<mad::SidrRep>(datagram.mad);
  if (rep.request_id != req_.request_id) return false;
  rep_ = rep;
  state_ = State::kAnswered;
  if (rep.status == mad::SidrStatus::kRedirect) follow_redirect(now);
  return true;
}

void SidrRequester::follow_redirect(Time now) {
  if (redirects_left_ == 0 || rep_.additional_info_length < mad::ClassPortInfo::kSize) return;
  --redirects_left_;
  const auto to = mad::decode<mad::ClassPortInfo>(rep_.additional_info).redirect;
  request_.remote_qp = to.qp != Qpn{} ? to.qp : mad::kManagementQp;
  request_.qkey = to.qkey != QKey{} ? to.qkey : mad::kManagementQKey;
  if (redirects_by_lid(path(), to)) {
    request_.path = redirected(path(), to);
    ask(now);
  } else if (!to.gid.is_zero()) {
    request_.path.remote_gid = to.gid;
    state_ = State::kNeedsPath;
  }
}

void SidrRequester::reroute(Time now, const Path& path) {
  if (state_ != State::kNeedsPath) return;
  request_.path = path;
  ask(now);
}

std::optional<mad::Datagram> SidrRequester::poll_transmit(Time now) {
  if (state_ == State::kAnswered) return std::nullopt;
  if (now >= deadline_) state_ = State::kTimedOut;
  if (state_ != State::kAsking || now < next_send_) return std::nullopt;
  next_send_ = after(now, std::max(interval_, Duration{1}));
  return request_;
}

Time SidrRequester::next_deadline() const {
  if (state_ == State::kAsking) return std::min(next_send_, deadline_);
  return state_ == State::kNeedsPath ? deadline_ : kNever;
}

std::optional<mad::Datagram> answer_sidr(std::span<const mad::SidrOffer> offers,
                                         const mad::Datagram& request) {
  mad::Header header = mad::header_of(request.mad);
  const bool our_version = header.class_version == mad::kClassVersion;
  header.class_version = mad::kClassVersion;
  if (!mad::is_cm_message(header) || mad::cm_attribute(header) != mad::SidrReq::kAttribute) {
    return std::nullopt;
  }
  const auto req = mad::decode_cm<mad::SidrReq>(request.mad);
  if (our_version) return mad::sidr_reply(request, mad::sidr_rep_for(req, offers));
  return mad::sidr_reply(request, {.request_id = req.request_id,
                                   .status = mad::SidrStatus::kUnsupportedClassVersion,
                                   .additional_info_length = 1,
                                   .service_id = req.service_id,
                                   .additional_info = {mad::kClassVersion}});
}

}  // namespace fpgacm::cm
