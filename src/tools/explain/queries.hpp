// Exchanges of one question and one answer: SIDR lookups and SA queries.
#pragma once

#include "tools/explain/cases.hpp"

namespace fpgacm::trace {

// Each returns the story that took the message, or null.
Story* follow_sidr_req(Cases& cases, const Message& message);
Story* follow_sidr_rep(Cases& cases, const Message& message);
/// A UD packet, which may be for a QP that a lookup named.
Story* follow_datagram(Cases& cases, const Message& message);
/// One that `follow_datagram` did not take.
Story& follow_unnamed_datagram(Cases& cases, const Message& message);
Story* follow_sa(Cases& cases, const Message& message);
/// To a QP that no SIDR_REP in the trace has named. Its sender may have had one all the same.
void note_first_datagram(Cases& cases, const Message& message);

}  // namespace fpgacm::trace
