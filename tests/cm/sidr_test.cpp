#include "cm/sidr.hpp"

#include <gmock/gmock.h>

#include "support/printers.hpp"
#include "support/traces.hpp"

namespace fpgacm::cm {
namespace {

using namespace std::chrono_literals;
using mad::SidrStatus;
using State = SidrRequester::State;

constexpr Path kPath{.local_lid = Lid{2}, .remote_lid = Lid{3}};

mad::Datagram answer(const mad::Datagram& request, SidrStatus status,
                     const std::optional<mad::ClassDestination>& to = {}) {
  mad::SidrRep rep{.request_id = mad::decode_cm<mad::SidrReq>(request.mad).request_id,
                   .status = status};
  if (to) {
    rep.additional_info_length = mad::ClassPortInfo::kSize;
    EXPECT_TRUE(mad::encode_at(mad::ClassPortInfo{.redirect = *to}, rep.additional_info));
  }
  return mad::sidr_reply(request, rep);
}

SidrRequester requester() { return {0s, {kPath, kDefaultService, {}, 1s, 2500ms}}; }

TEST(Sidr, BothEndsSendWhatLinuxSends) {
  for (const char* name : {"sidr.pcap", "udaddy.pcap"}) {
    SCOPED_TRACE(name);
    const auto trace = test::read_datagrams(test::linux_traces() / name);
    const mad::Datagram& their_request = trace.at(0).datagram;
    mad::Datagram their_reply = trace.at(1).datagram;
    const auto req = mad::decode_cm<mad::SidrReq>(their_request.mad);
    const auto rep = mad::decode_cm<mad::SidrRep>(their_reply.mad);

    const std::array offers{mad::SidrOffer{
        .service = req.service_id, .qpn = rep.qpn, .private_data = rep.private_data}};
    EXPECT_EQ(answer_sidr(offers, their_request).value().mad, their_reply.mad);

    SidrRequester ours{0s, {their_request.path.reversed(), req.service_id, req.private_data}};
    const mad::Mad sent = ours.poll_transmit(0s).value().mad;
    EXPECT_FALSE(ours.handle_datagram(0s, their_reply)) << "it answers another request";
    mad::Mad expected = their_request.mad;
    std::copy_n(&sent[8], 8, &expected[8]);    // The TID and
    std::copy_n(&sent[24], 4, &expected[24]);  // the request ID are ours to choose.
    EXPECT_EQ(sent, expected);
    std::copy_n(&sent[24], 4, &their_reply.mad[24]);
    EXPECT_TRUE(ours.handle_datagram(0s, their_reply));
    EXPECT_EQ(ours.answer().qpn, rep.qpn);
  }
}

TEST(Sidr, RepeatsTheSameRequestUntilTheDeadline) {
  SidrRequester ours = requester();
  const mad::Mad first = ours.poll_transmit(0s).value().mad;
  EXPECT_FALSE(ours.poll_transmit(999ms));
  EXPECT_EQ(ours.poll_transmit(1s).value().mad, first);
  EXPECT_EQ(ours.poll_transmit(2s).value().mad, first);
  EXPECT_EQ(ours.next_deadline(), 2500ms);
  EXPECT_FALSE(ours.poll_transmit(2500ms));
  EXPECT_EQ(ours.state(), State::kTimedOut);
}

TEST(Sidr, AnyStatusEndsIt) {
  for (int code = 0; code <= 6; ++code) {  // 4 with nowhere to go, and 6 undefined.
    SidrRequester ours = requester();
    const auto status = static_cast<SidrStatus>(code);
    EXPECT_TRUE(ours.handle_datagram(0s, answer(ours.poll_transmit(0s).value(), status)));
    EXPECT_EQ(ours.state(), State::kAnswered);
    EXPECT_EQ(ours.answer().status, status);
    EXPECT_FALSE(ours.poll_transmit(1s));
  }
}

TEST(Sidr, FollowsRedirectsButNotForEver) {
  SidrRequester ours = requester();
  mad::Datagram request = ours.poll_transmit(0s).value();
  const mad::ClassDestination to{.lid = Lid{9}, .qp = Qpn{77}};
  for (int i = 0; i < SidrRequester::kMaxRedirects; ++i) {
    const mad::Datagram redirect = answer(request, SidrStatus::kRedirect, to);
    EXPECT_TRUE(ours.handle_datagram(0s, redirect));
    EXPECT_FALSE(ours.handle_datagram(0s, redirect));
    request = ours.poll_transmit(0s).value();
    EXPECT_EQ(request.path.remote_lid, to.lid);
    EXPECT_EQ(request.remote_qp, to.qp);
  }
  ours.handle_datagram(0s, answer(request, SidrStatus::kRedirect, to));
  EXPECT_EQ(ours.state(), State::kAnswered);
}

TEST(Sidr, ARedirectToAGidNeedsAPath) {
  SidrRequester ours = requester();
  const mad::ClassDestination to{.gid = Gid::link_local(Guid{5})};
  ours.handle_datagram(0s, answer(ours.poll_transmit(0s).value(), SidrStatus::kRedirect, to));
  EXPECT_EQ(ours.state(), State::kNeedsPath);
  EXPECT_EQ(ours.path().remote_gid, to.gid);
  ours.reroute(1ms, {.remote_lid = Lid{8}});
  EXPECT_EQ(ours.poll_transmit(1ms).value().path.remote_lid, Lid{8});
}

TEST(Sidr, TheResponderSaysWhyNot) {
  mad::Datagram request = requester().poll_transmit(0s).value();
  const auto status = [&](std::span<const mad::SidrOffer> offers) {
    return mad::decode_cm<mad::SidrRep>(answer_sidr(offers, request).value().mad).status;
  };
  EXPECT_EQ(status({}), SidrStatus::kUnknownService);
  EXPECT_EQ(status(std::array{mad::SidrOffer{kDefaultService, Qpn{1U << 24U}}}), SidrStatus::kNoQp);
  EXPECT_FALSE(answer_sidr({}, answer(request, SidrStatus::kSuccess)));
  request.mad[2] = 3;
  EXPECT_EQ(status({}), SidrStatus::kUnsupportedClassVersion);
}

}  // namespace
}  // namespace fpgacm::cm
