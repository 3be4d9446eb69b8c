// A MAD header and a PathRecord, encoded and decoded. libibmad names only six of the record's
// fields. Ours does all 21, and checks each value's width too.
#include <infiniband/mad.h>

#include "bench/bench.hpp"
#include "sa/records.hpp"

namespace fpgacm::bench {
namespace {

struct Answer {
  mad::Header header{.mgmt_class = mad::MadClass::kSa,
                     .method = mad::Method::kGet,
                     .tid = 0x1122'3344'5566'7788,
                     .attribute_id = 0x35};
  sa::PathRecord record{.dgid = Gid::link_local(Guid{0x0002c90300a1b2c3}),
                        .sgid = Gid::link_local(Guid{0x0002c90300000010}),
                        .dlid = Lid{4},
                        .slid = Lid{7},
                        .num_paths = 1,
                        .sl = 3};
};

struct OurCodec {
  static void encode(Answer& answer, mad::Mad& bytes) {
    require(mad::encode_at(answer.header, bytes) &&
                mad::encode_at(answer.record, bytes, sa::kDataOffset),
            "the values fit");
  }

  static Answer decode(mad::Mad& bytes) {
    return {mad::decode_at<mad::Header>(bytes),
            mad::decode_at<sa::PathRecord>(bytes, sa::kDataOffset)};
  }
};

struct IbmadCodec {
  static void each_number(Answer& answer, const auto& visit) {
    visit(0, IB_MAD_BASEVER_F, answer.header.base_version);
    visit(0, IB_MAD_MGMTCLASS_F, answer.header.mgmt_class);
    visit(0, IB_MAD_CLASSVER_F, answer.header.class_version);
    visit(0, IB_MAD_METHOD_F, answer.header.method);
    visit(0, IB_MAD_STATUS_F, answer.header.status);
    visit(0, IB_MAD_ATTRID_F, answer.header.attribute_id);
    visit(0, IB_MAD_ATTRMOD_F, answer.header.attribute_modifier);
    visit(IB_SA_DATA_OFFS, IB_SA_PR_DLID_F, answer.record.dlid.value);
    visit(IB_SA_DATA_OFFS, IB_SA_PR_SLID_F, answer.record.slid.value);
    visit(IB_SA_DATA_OFFS, IB_SA_PR_NPATH_F, answer.record.num_paths);
    visit(IB_SA_DATA_OFFS, IB_SA_PR_SL_F, answer.record.sl);
  }

  static void encode(Answer& answer, mad::Mad& bytes) {
    each_number(answer, [&](int base, MAD_FIELDS field, auto value) {
      mad_set_field(bytes.data(), base, field, static_cast<std::uint32_t>(value));
    });
    mad_set_field64(bytes.data(), 0, IB_MAD_TRID_F, answer.header.tid);
    mad_set_array(bytes.data(), IB_SA_DATA_OFFS, IB_SA_PR_DGID_F, answer.record.dgid.bytes.data());
    mad_set_array(bytes.data(), IB_SA_DATA_OFFS, IB_SA_PR_SGID_F, answer.record.sgid.bytes.data());
  }

  static Answer decode(mad::Mad& bytes) {
    Answer answer{{}, {}};
    each_number(answer, [&]<class T>(int base, MAD_FIELDS field, T& value) {
      value = static_cast<T>(mad_get_field(bytes.data(), base, field));
    });
    answer.header.tid = mad_get_field64(bytes.data(), 0, IB_MAD_TRID_F);
    mad_get_array(bytes.data(), IB_SA_DATA_OFFS, IB_SA_PR_DGID_F, answer.record.dgid.bytes.data());
    mad_get_array(bytes.data(), IB_SA_DATA_OFFS, IB_SA_PR_SGID_F, answer.record.sgid.bytes.data());
    return answer;
  }
};

template <class Codec>
void there_and_back(benchmark::State& state) {
  Answer sent;
  mad::Mad bytes{};
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(sent);
    Codec::encode(sent, bytes);
    benchmark::DoNotOptimize(bytes);
    Answer received = Codec::decode(bytes);
    benchmark::DoNotOptimize(received);
  }
  Answer received = Codec::decode(bytes);
  mad::Mad expected{};
  mad::Mad again{};
  OurCodec::encode(sent, expected);
  OurCodec::encode(received, again);
  require(bytes == expected && again == expected, "both codecs give the same bytes and values");
}

[[maybe_unused]] const bool kCodecRows = [] {
  add_benchmark("codec/ours", there_and_back<OurCodec>)->Repetitions(kRuns);
  add_benchmark("codec/libibmad", there_and_back<IbmadCodec>)->Repetitions(kRuns);
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
