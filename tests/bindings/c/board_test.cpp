// Registers, who a board is, and frames.
#include <poll.h>

#include <array>
#include <cstddef>
#include <deque>
#include <fstream>
#include <future>
#include <vector>

#include "bindings/c/fixture.hpp"
#include "support/network.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using OwnedControl = Owned<fpgacm_registers, fpgacm_registers_close>;
using OwnedBoards = Owned<const fpgacm_board_info, fpgacm_boards_free>;

class CBoard : public CEmbedded {
 protected:
  void add(const fpgacm_device_options& given) {
    const auto options = sized(given);
    ASSERT_OK(fpgacm_host_add_device(host.it, kBoard, &options, &error));
  }

  fpgacm_code open(const fpgacm_control_options& given) {
    const auto options = sized(given);
    return fpgacm_host_control(host.it, kBoard, nullptr, &options, &control.it, &error);
  }

  OwnedControl control;
};

/// Gives the chunk back.
void describe(const fpgacm_chunk* chunk, std::vector<std::string>& seen) {
  const fpgacm_frame* frames = nullptr;
  uint64_t count = 0;
  EXPECT_EQ(fpgacm_chunk_get_frames(chunk, &frames, &count, nullptr), FPGACM_OK);
  for (const fpgacm_frame& frame : std::vector(frames, frames + count)) {
    seen.push_back(
        testing::PrintToString(std::array<uint64_t, 3>{frame.number, frame.channel, frame.tag}) +
        std::string{frame.data, frame.data + frame.size});
  }
  for (const fpgacm_gap* gap = chunk->gaps; gap != nullptr; gap = gap->next)
    seen.push_back((gap->cause == FPGACM_GAP_DROPPED ? "dropped " : "other ") +
                   std::to_string(gap->frames));
  fpgacm_chunk_give_back(chunk, nullptr);
}

TEST_F(CBoard, RegistersAreWrittenAndRead) {
  add({.registers = 4096});
  ASSERT_OK(open({}));
  uint64_t size = 0;
  uint32_t word = 0;
  std::string bytes(8, ' ');
  ASSERT_OK(fpgacm_registers_get_size(control.it, &size, &error));
  ASSERT_OK(fpgacm_registers_write(control.it, 0x40, "abcd", 4, &error));
  ASSERT_OK(fpgacm_registers_write_word(control.it, 0x44, 0x68676665, &error));
  EXPECT_EQ(fpgacm_registers_read_word(control.it, 4096, &word, &error), FPGACM_ERROR_BAD_ADDRESS);
  EXPECT_THAT(error.cause, HasSubstr("1000"));
  ASSERT_OK(fpgacm_registers_read(control.it, 0x40, bytes.data(), bytes.size(), &error));
  ASSERT_OK(fpgacm_registers_read_word(control.it, 0x40, &word, &error));
  EXPECT_EQ(size, 4096U);
  EXPECT_EQ(bytes, "abcdefgh");
  EXPECT_EQ(word, 0x64636261U);
  EXPECT_EQ(fpgacm_registers_read(control.it, 0, nullptr, 4, &error),
            FPGACM_ERROR_INVALID_ARGUMENT);
}

TEST_F(CBoard, AKeyIsDemandedAndCounted) {
  add({.registers = 4096, .key = 7});
  EXPECT_LT(open({.key = 8}), 0);
  EXPECT_THAT(error.next_step, HasSubstr("fpgacm_control_options.key"));
  ASSERT_OK(open({.key = 7}));
  OwnedBoards board;
  ASSERT_OK(fpgacm_registers_identify(control.it, &board.it, &error));
  const fpgacm_counter* counter = board.it->counters;
  while (counter != nullptr && counter->name != std::string{"wrong_keys"}) counter = counter->next;
  ASSERT_NE(counter, nullptr);
  EXPECT_EQ(counter->value, 1U);
}

TEST_F(CBoard, ItTellsWhoItIs) {
  add({.frames = 1, .registers = 256, .version = 3, .name = "adc"});
  ASSERT_OK(receive({}, stream));
  OwnedBoards board;
  ASSERT_OK(fpgacm_host_identify(host.it, kBoard, nullptr, &board.it, &error));
  EXPECT_STREQ(board.it->address, kBoard);
  EXPECT_STREQ(board.it->name, "adc");
  EXPECT_THAT(board.it->capabilities, HasSubstr("registers stream frames"));
  EXPECT_THAT((std::array<uint64_t, 4>{board.it->guid, board.it->version, board.it->window_size,
                                       board.it->streams}),
              ElementsAre(0x0002c90300a1b2c3U, 3U, 256U, 1U));
  auto info = sized<fpgacm_stream_info>();
  ASSERT_OK(fpgacm_stream_get_info(stream.it, &info, &error));
  EXPECT_EQ(info.guid, board.it->guid);
}

TEST_F(CBoard, OptionsThatWouldBeIgnoredAreRefused) {
  const auto connect = sized<fpgacm_connect_options>({.qp_type = FPGACM_QP_UC});
  EXPECT_EQ(fpgacm_host_control(host.it, kBoard, &connect, nullptr, &control.it, &error),
            FPGACM_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(error.cause, HasSubstr("only a timeout and a path"));
}

TEST_F(CBoard, PlainBytesHaveNoFramesAndAnOldStatusIsNotOverrun) {
  ASSERT_OK(receive({}, stream));
  ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
  const fpgacm_frame* frames = nullptr;
  uint64_t count = 0;
  EXPECT_EQ(fpgacm_chunk_get_frames(chunk, &frames, &count, &error), FPGACM_ERROR_UNSUPPORTED);
  fpgacm_chunk_give_back(chunk, nullptr);
  fpgacm_stream_status status{.struct_size = offsetof(fpgacm_stream_status, has_frames),
                              .has_frames = 9};
  ASSERT_OK(fpgacm_stream_get_status(stream.it, &status, &error));
  EXPECT_EQ(status.has_frames, 9U);
}

TEST_F(CLoopback, FramesComeThroughADescriptorAndBackFromAFile) {
  OwnedWriter writer;
  OwnedStream stream;
  const auto options =
      sized<fpgacm_send_options>({.frames = 1, .private_data_size = 3, .private_data = "adc"});
  ASSERT_OK(fpgacm_host_start_receive(client.it, server_address.c_str(), nullptr, nullptr,
                                      &stream.it, &error));
  ASSERT_OK(fpgacm_host_send(server.it, &options, kPatienceMs, &writer.it, &error));
  EXPECT_EQ(fpgacm_writer_write_frame(writer.it, 65536, 0, "a", 1, 0, &error),
            FPGACM_ERROR_INVALID_ARGUMENT);
  auto sent = std::async([&] {
    return std::array{fpgacm_writer_write_frame(writer.it, 5, 6, "first", 5, kPatienceMs, nullptr),
                      fpgacm_writer_drop_frames(writer.it, 2, nullptr),
                      fpgacm_writer_write_frame(writer.it, 7, 8, "last", 4, kPatienceMs, nullptr),
                      fpgacm_writer_finish(writer.it, kPatienceMs, nullptr)};
  });

  const TempFolder folder;
  const std::string path = folder.path() / "run.frames";
  const auto expected =
      testing::UnorderedElementsAre("{ 0, 5, 6 }first", "dropped 2", "{ 3, 7, 8 }last");
  std::vector<std::string> seen;
  pollfd readable{.events = POLLIN};
  ASSERT_OK(fpgacm_stream_get_descriptor(stream.it, &readable.fd, &error));
  const fpgacm_chunk* chunk = nullptr;
  while (fpgacm_stream_next(stream.it, 0, &chunk, &error) >= 0) {
    if (chunk == nullptr) {
      ASSERT_EQ(error.code, FPGACM_AGAIN);
      ASSERT_EQ(poll(&readable, 1, kPatienceMs), 1);
      continue;
    }
    std::ofstream{path, std::ios::app} << text_of(*chunk);
    describe(chunk, seen);
  }
  EXPECT_EQ(error.code, FPGACM_ERROR_INCOMPLETE);
  EXPECT_THAT(sent.get(), testing::Each(FPGACM_OK));
  EXPECT_THAT(seen, expected);

  auto status = sized<fpgacm_stream_status>();
  auto info = sized<fpgacm_stream_info>();
  ASSERT_OK(fpgacm_stream_get_status(stream.it, &status, &error));
  ASSERT_OK(fpgacm_stream_get_info(stream.it, &info, &error));
  EXPECT_THAT(
      (std::array{status.has_frames, status.frames, status.dropped_frames, status.lost_frames}),
      ElementsAre(1U, 2U, 2U, 0U));
  EXPECT_EQ(info.peer, server_address);
  EXPECT_EQ(std::string(info.private_data, info.private_data + 3), "adc");

  Owned<fpgacm_frame_file, fpgacm_frame_file_close> file;
  ASSERT_OK(fpgacm_frame_file_open(path.c_str(), 0, &file.it, &error));
  seen.clear();
  while (fpgacm_frame_file_next(file.it, &chunk, &error) == FPGACM_OK) describe(chunk, seen);
  EXPECT_EQ(error.code, FPGACM_ERROR_INCOMPLETE);
  EXPECT_THAT(seen, expected);
}

TEST(CSweep, FindsTheBoardsInOrder) {
  ENTER_OWN_NETWORK();
  std::deque<Process> devices;
  for (const char* address : {"127.0.0.5", "127.0.0.3"}) {
    devices.emplace_back(
        Launch{{FPGACM_PROGRAM, "device", "--transport", "udp", "--bind", address}});
    ASSERT_TRUE(devices.back().wait_for_line("listening"));
  }
  fpgacm_error error{};
  OwnedHost host;
  OwnedBoards boards;
  const auto options =
      sized<fpgacm_host_options>({.transport = FPGACM_TRANSPORT_UDP, .bind = "127.0.0.100"});
  ASSERT_OK(fpgacm_host_open(&options, &host.it, &error));
  ASSERT_OK(fpgacm_host_find_boards(host.it, "127.0.0.0/29", nullptr, &boards.it, &error));
  std::vector<std::string> addresses;
  for (const fpgacm_board_info* each = boards.it; each != nullptr; each = each->next)
    addresses.emplace_back(each->address);
  EXPECT_THAT(addresses, ElementsAre("127.0.0.3", "127.0.0.5"));
}

}  // namespace
}  // namespace fpgacm::test
