// Bad arguments, and structs of other releases.
#include <cstddef>
#include <fstream>
#include <utility>
#include <vector>

#include "bindings/c/fixture.hpp"
#include "support/contents.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

TEST_F(CEmbedded, ANullHandleIsAnError) {
  OwnedConnection link;
  OwnedWriter writer;
  auto info = sized<fpgacm_connection_info>();
  auto status = sized<fpgacm_stream_status>();
  uint64_t number = 0;
  const std::vector<fpgacm_code> codes{
      fpgacm_host_open(nullptr, nullptr, nullptr),
      fpgacm_host_wake(nullptr),
      fpgacm_host_add_board(nullptr, kBoard, nullptr, 0, nullptr),
      fpgacm_host_connect(nullptr, kBoard, nullptr, &link.it, nullptr),
      fpgacm_host_listen(nullptr, "1", nullptr),
      fpgacm_host_next_request(nullptr, 0, &info, nullptr),
      fpgacm_host_accept(nullptr, 1, nullptr, &link.it, nullptr),
      fpgacm_host_reject(nullptr, 1, nullptr, 0, nullptr),
      fpgacm_host_receive(nullptr, kBoard, nullptr, nullptr, &stream.it, nullptr),
      fpgacm_host_start_receive(nullptr, kBoard, nullptr, nullptr, &stream.it, nullptr),
      fpgacm_host_wait_any(nullptr, nullptr, 0, 0, nullptr),
      fpgacm_host_send(nullptr, nullptr, 0, &writer.it, nullptr),
      fpgacm_connection_get_info(nullptr, &info, nullptr),
      fpgacm_connection_why_closed(nullptr, nullptr),
      fpgacm_connection_disconnect(nullptr, 0, nullptr),
      fpgacm_stream_next(nullptr, 0, &chunk, nullptr),
      fpgacm_chunk_give_back(nullptr, nullptr),
      fpgacm_stream_get_status(nullptr, &status, nullptr),
      fpgacm_stream_get_counter(nullptr, "ring.size", &number, nullptr),
      fpgacm_stream_stop(nullptr, 0, nullptr),
      fpgacm_writer_write(nullptr, "a", 1, 0, nullptr),
      fpgacm_writer_skip(nullptr, 1, nullptr),
      fpgacm_writer_write_frame(nullptr, 0, 0, "a", 1, 0, nullptr),
      fpgacm_writer_drop_frames(nullptr, 1, nullptr),
      fpgacm_chunk_get_frames(nullptr, nullptr, &number, nullptr),
      fpgacm_stream_get_descriptor(nullptr, nullptr, nullptr),
      fpgacm_stream_get_info(nullptr, nullptr, nullptr),
      fpgacm_frame_file_open(nullptr, 0, nullptr, nullptr),
      fpgacm_frame_file_next(nullptr, &chunk, nullptr),
      fpgacm_host_add_device(nullptr, kBoard, nullptr, nullptr),
      fpgacm_host_identify(nullptr, kBoard, nullptr, nullptr, nullptr),
      fpgacm_host_find_boards(nullptr, nullptr, nullptr, nullptr, nullptr),
      fpgacm_host_control(nullptr, kBoard, nullptr, nullptr, nullptr, nullptr),
      fpgacm_registers_get_size(nullptr, &number, nullptr),
      fpgacm_registers_read(nullptr, 0, &number, 4, nullptr),
      fpgacm_registers_write(nullptr, 0, &number, 4, nullptr),
      fpgacm_registers_read_word(nullptr, 0, nullptr, nullptr),
      fpgacm_registers_write_word(nullptr, 0, 0, nullptr),
      fpgacm_registers_identify(nullptr, nullptr, nullptr),
      fpgacm_writer_get_written(nullptr, &number, nullptr),
      fpgacm_writer_finish(nullptr, 0, nullptr)};
  EXPECT_THAT(codes, testing::Each(FPGACM_ERROR_INVALID_ARGUMENT));
}

TEST_F(CEmbedded, AnotherNullIsNamed) {
  const auto cause = [&](fpgacm_code code) {
    EXPECT_EQ(code, FPGACM_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(error.code, code);
    return std::string{error.cause};
  };
  ASSERT_OK(receive({}, stream));
  fpgacm_stream* other = stream.it;
  EXPECT_EQ(cause(fpgacm_host_receive(host.it, nullptr, nullptr, nullptr, &other, &error)),
            "peer is null");
  EXPECT_EQ(other, nullptr);
  EXPECT_EQ(cause(fpgacm_host_wait_any(host.it, &other, 1, 0, &error)), "streams[0] is null");
  EXPECT_EQ(cause(fpgacm_host_listen(host.it, nullptr, &error)), "service is null");
  EXPECT_EQ(cause(fpgacm_stream_next(stream.it, 0, nullptr, &error)), "chunk is null");
  EXPECT_EQ(cause(fpgacm_stream_get_status(stream.it, nullptr, &error)), "status is null");
  EXPECT_EQ(cause(fpgacm_host_add_board(host.it, kBoard, nullptr, 5, &error)),
            "data is null, and its size is 5");
}

TEST_F(CEmbedded, ABadOptionIsNamedAsCSpellsIt) {
  const std::vector<std::pair<fpgacm_connect_options, std::string>> cases{
      {{.psn = 1U << 24U}, "psn is 16777216"},
      {{.qp_type = 256}, "qp_type is 256"},
      {{.mtu = 5}, "in bytes"},
      {{.dlid = 0x10001}, "dlid is 65537"},
      {{.sl = 1}, "fpgacm_connect_options.dlid"},
      {{.private_data_size = 1}, "private_data is null"},
      {{.service = "tcp:x"}, "service: "}};
  for (const auto& [given, words] : cases) {
    const auto options = sized(given);
    OwnedConnection link;
    EXPECT_EQ(fpgacm_host_connect(host.it, kBoard, &options, &link.it, &error),
              FPGACM_ERROR_INVALID_ARGUMENT);
    EXPECT_THAT(std::string{error.cause} + error.next_step, HasSubstr(words));
  }
  EXPECT_EQ(receive({.memory = &error}, stream), FPGACM_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(error.cause, HasSubstr("ring_size is 0"));
}

TEST_F(CEmbedded, AStructSizeThatWasNotSetIsAnError) {
  for (const uint32_t size : {0U, 8U, 0xdeadbeefU}) {
    const fpgacm_receive_options options{.struct_size = size};
    EXPECT_EQ(fpgacm_host_receive(host.it, kBoard, nullptr, &options, &stream.it, &error),
              FPGACM_ERROR_INVALID_ARGUMENT);
    EXPECT_THAT(error.next_step, HasSubstr("sizeof(fpgacm_receive_options)"));
  }
}

TEST_F(CEmbedded, AStructOfAnEarlierReleaseHasTheDefaults) {
  const fpgacm_host_options old_host{.struct_size = offsetof(fpgacm_host_options, data_workers),
                                     .transport = FPGACM_TRANSPORT_EMBEDDED,
                                     .worker_cpu_count = 9};
  OwnedHost other;
  ASSERT_OK(fpgacm_host_open(&old_host, &other.it, &error));
  const fpgacm_receive_options old{.struct_size = offsetof(fpgacm_receive_options, allow_gaps),
                                   .allow_gaps = 9};
  ASSERT_OK(fpgacm_host_receive(host.it, kBoard, nullptr, &old, &stream.it, &error));
}

TEST_F(CEmbedded, ALongCauseIsCutBetweenCharacters) {
  std::string path = "/absent/";
  for (int i = 0; i < 300; ++i) path += "é";
  const auto options =
      sized<fpgacm_host_options>({.transport = FPGACM_TRANSPORT_EMBEDDED, .record = path.c_str()});
  OwnedHost other;
  EXPECT_LT(fpgacm_host_open(&options, &other.it, &error), 0);
  EXPECT_THAT(error.cause, testing::AllOf(HasSubstr("éé...'"), testing::Not(HasSubstr("\\x"))));
}

TEST_F(CEmbedded, ARecordingReplacesNoDataUnlessToldTo) {
  const TempFolder folder;
  const std::string path = folder.file("a.pcap");
  std::ofstream{path} << "older";
  auto options =
      sized<fpgacm_host_options>({.transport = FPGACM_TRANSPORT_EMBEDDED, .record = path.c_str()});
  OwnedHost other;
  EXPECT_EQ(fpgacm_host_open(&options, &other.it, &error), FPGACM_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(error.next_step, HasSubstr("fpgacm_host_options.overwrite_record"));
  EXPECT_EQ(contents_of(path), "older");
  options.overwrite_record = 1;
  ASSERT_OK(fpgacm_host_open(&options, &other.it, &error));
  EXPECT_EQ(contents_of(path).size(), 24U);
}

template <class T>
struct Later {
  T known{.struct_size = sizeof(T) + sizeof(uint64_t)};
  uint64_t added = 1;
};

TEST_F(CEmbedded, AStructOfALaterReleaseWorksUnlessItAsksForMore) {
  Later<fpgacm_receive_options> options;
  options.known.ring_size = 65536;
  EXPECT_EQ(fpgacm_host_receive(host.it, kBoard, nullptr, &options.known, &stream.it, &error),
            FPGACM_ERROR_UNSUPPORTED);
  options.added = 0;
  ASSERT_OK(fpgacm_host_receive(host.it, kBoard, nullptr, &options.known, &stream.it, &error));
  Later<fpgacm_stream_status> status;
  ASSERT_OK(fpgacm_stream_get_status(stream.it, &status.known, &error));
  EXPECT_EQ(status.known.ring_size, 65536U);
  EXPECT_EQ(status.known.struct_size, sizeof status);
  EXPECT_EQ(status.added, 0U);
}

TEST_F(CEmbedded, NoExceptionComesOut) {
#if defined(__SANITIZE_ADDRESS__) || defined(_GLIBCXX_ASSERTIONS) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's allocator aborts where the real one throws";
#endif
  EXPECT_EQ(fpgacm_host_add_board(host.it, kBoard, "", PTRDIFF_MAX, &error),
            FPGACM_ERROR_EXHAUSTED);
  EXPECT_STREQ(error.cause, "there is not enough memory");
}

}  // namespace
}  // namespace fpgacm::test
