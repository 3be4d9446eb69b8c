// SA queries. Only one with a finding is reported.
#include <array>

#include "sa/records.hpp"
#include "text/format.hpp"
#include "tools/explain/checks.hpp"
#include "tools/explain/queries.hpp"

namespace fpgacm::trace {
namespace {

using By = Key::By;
using mad::Method;

struct Query final : Case {
  void conclude(const Cases& /*cases*/) override {
    if (is_closed()) return;
    story.outcome = Story::Outcome::kUnanswered;
    story.fault(
        {"sa_unanswered", story.ladder.front().frame, "tid",
         fmt::format("the query was sent {}, and the SA did not answer", times(sends)),
         "Check that a subnet manager is master at this LID (sminfo), and that the SM_Key is 0",
         sends > 1 ? Severity::kFault : Severity::kNote});
  }

  std::uint64_t sends = 0;
};

struct StatusText {
  std::uint16_t status;
  std::string_view meaning;
  std::string_view fix;
};

constexpr auto kStatuses = std::to_array<StatusText>({
    {mad::kStatusBusy, "it is busy", "Ask again"},
    {mad::kStatusRedirect, "it redirects the query", "Ask where its ClassPortInfo says"},
    {mad::kStatusBadVersion, "it does not speak this version", "Use SA class version 2"},
    {sa::kStatusNoResources, "it is out of resources", "Ask again later, or for fewer records"},
    {sa::kStatusNoRecords, "no record matches",
     "Check the GUID (a path needs the port's, not the node's), that the port is active, and that "
     "both ends share a partition; 'fpgacm discover' lists what the SA knows"},
    {sa::kStatusTooManyRecords, "several records match", "Ask for one path, or use GetTable"},
    {sa::kStatusInvalidGid, "a GID is not valid", "Check the subnet prefix and the byte order"},
    {sa::kStatusInsufficientComponents, "the query says too little",
     "Set the component mask's bits for the source and the destination"},
    {sa::kStatusDenied, "it denies the request", "Check the subnet manager's access rules"},
});

Finding failure(std::uint64_t frame, std::uint16_t status) {
  StatusText text{status, "it cannot use the query",
                  "Check its method, attribute and component mask"};
  for (const StatusText& known : kStatuses) {
    if (known.status == status) text = known;
  }
  const bool passing = status == mad::kStatusBusy || status == mad::kStatusRedirect;
  return {"sa_failed",
          frame,
          "status",
          fmt::format("the SA answers with status {:#06x}: {}", status, text.meaning),
          std::string{text.fix},
          passing ? Severity::kNote : Severity::kFault};
}

bool is_about(const sa::Headers& headers, sa::Attribute attribute) {
  return headers.common.attribute_id == static_cast<std::uint16_t>(attribute);
}

Query& open(Cases& cases, const Message& message, const sa::Headers& headers, Role from) {
  auto& query = cases.open<Query>(message, from);
  query.story.kind = Story::Kind::kSaQuery;
  query.story.subject = fmt::format("attribute {:#06x}", headers.common.attribute_id);
  if (is_about(headers, sa::Attribute::kNodeRecord)) query.story.subject = "NodeRecord";
  if (is_about(headers, sa::Attribute::kServiceRecord)) query.story.subject = "ServiceRecord";
  if (is_about(headers, sa::Attribute::kPathRecord)) {
    const auto path = mad::decode_at<sa::PathRecord>(message.packet.payload, sa::kDataOffset);
    query.story.subject = path.dgid.is_zero() ? fmt::format("PathRecord to LID {}", path.dlid)
                                              : fmt::format("PathRecord to {}", path.dgid);
    if (from == Role::kActive)
      cases.index(query, {By::kSaGuid, path.dgid.guid().value, sender_of(message)});
  }
  return query;
}

// Who has only a GUID tries it as a port's, and then as a node's.
void excuse_path_by_node_guid(Cases& cases, const Message& message) {
  const auto node = mad::decode_at<sa::NodeRecord>(message.packet.payload, sa::kDataOffset);
  if (node.node_guid == node.port_guid) return;
  if (auto* tried = cases.find<Query>({By::kSaGuid, node.node_guid.value, receiver_of(message)})) {
    tried->story.excuse("sa_failed", "that is a node GUID, and the requester went on to its ports");
  }
}

void answer(Cases& cases, Query& query, const Message& message, const sa::Headers& headers) {
  const std::uint16_t status = headers.common.status;
  Story& story = query.story;
  story.add_message(message, Role::kPassive, fmt::format("status {:#06x}", status));
  story.outcome = status == 0 ? Story::Outcome::kClosed : Story::Outcome::kRejected;
  cases.close(query);
  if (status != 0) return story.fault(failure(message.frame, status));
  if (headers.common.method == Method::kGetTableResp && headers.sa.attribute_offset == 0) {
    story.note({"sa_no_records", message.frame, "attribute_offset", "the SA's table is empty",
                "If a record was expected, 'fpgacm discover' lists what the SA knows"});
  } else if (is_about(headers, sa::Attribute::kNodeRecord)) {
    excuse_path_by_node_guid(cases, message);
  }
}

}  // namespace

Story* follow_sa(Cases& cases, const Message& message) {
  const sa::Headers headers = sa::headers_of(message.packet.payload);
  const Method method = headers.common.method;
  const bool continues_table =
      headers.rmpp.active && (headers.rmpp.type != sa::RmppType::kData || headers.rmpp.segment > 1);
  if (continues_table || method == Method::kReport || method == Method::kReportResp) return nullptr;

  // The kernel overwrites the high half of a TID, after a recording has seen it.
  const bool responds = mad::is_response(method);
  const Key key{By::kSaTid,
                headers.common.tid & 0xffff'ffffU,
                responds ? receiver_of(message) : sender_of(message),
                {},
                headers.common.attribute_id};
  auto* query = cases.find<Query>(key);
  if (query == nullptr || (query->is_closed() && !responds)) {
    query = &open(cases, message, headers, responds ? Role::kPassive : Role::kActive);
    cases.index(*query, key);
  }
  if (responds) {
    answer(cases, *query, message, headers);
  } else {
    ++query->sends;
    query->story.add_message(message, Role::kActive);
  }
  return &query->story;
}

}  // namespace fpgacm::trace
