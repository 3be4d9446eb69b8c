// Streams from simulated boards, and between two hosts.
#include <sched.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>
#include <vector>

#include "bindings/c/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

/// Appends to `data` until the stream gives something other than a chunk, and returns that.
fpgacm_code drain(fpgacm_stream* stream, int32_t timeout_ms, std::string& data) {
  for (const fpgacm_chunk* chunk = nullptr;; fpgacm_chunk_give_back(chunk, nullptr)) {
    const fpgacm_code code = fpgacm_stream_next(stream, timeout_ms, &chunk, nullptr);
    if (code != FPGACM_OK) return code;
    data += text_of(*chunk);
  }
}

TEST_F(CEmbedded, AStreamEndsWithItsSizeAndCrc) {
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, "123456789", 9, &error));
  ASSERT_OK(receive({}, stream));
  std::string data;
  EXPECT_EQ(drain(stream.it, FPGACM_FOREVER, data), FPGACM_END);
  EXPECT_EQ(drain(stream.it, FPGACM_FOREVER, data), FPGACM_END);
  EXPECT_EQ(data, "123456789");
  auto status = sized<fpgacm_stream_status>();
  ASSERT_OK(fpgacm_stream_get_status(stream.it, &status, &error));
  EXPECT_TRUE(status.ended && status.has_size && status.has_crc32);
  EXPECT_EQ(status.size, 9U);
  EXPECT_EQ(status.crc32, 0xcbf43926);  // The check value of CRC-32.
  uint64_t bytes = 0;
  ASSERT_OK(fpgacm_stream_get_counter(stream.it, "stream.bytes", &bytes, &error));
  EXPECT_EQ(bytes, 9U);
  EXPECT_EQ(fpgacm_stream_get_counter(stream.it, "bytes", &bytes, &error),
            FPGACM_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(error.next_step, HasSubstr("qp.resends"));
}

TEST_F(CEmbedded, ChunksLieInTheUsersRingAndKeptOnesHoldTheBoardBack) {
  std::vector<uint8_t> ring(4096);
  ASSERT_OK(receive({.ring_size = ring.size(), .slot_size = 512, .memory = ring.data()}, stream));
  std::array<const fpgacm_chunk*, 8> kept{};
  for (std::size_t i = 0; i < kept.size(); ++i) {
    ASSERT_OK(fpgacm_stream_next(stream.it, 100, &kept[i], &error));
    EXPECT_EQ(kept[i]->data, &ring[i * 512]);
    EXPECT_EQ(kept[i]->offset, i * 512);
  }
  EXPECT_EQ(fpgacm_stream_next(stream.it, 100, &chunk, &error), FPGACM_AGAIN);
  for (const fpgacm_chunk* each : kept) ASSERT_OK(fpgacm_chunk_give_back(each, &error));
  ASSERT_OK(fpgacm_stream_next(stream.it, 100, &chunk, &error));
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
  ASSERT_OK(fpgacm_stream_stop(stream.it, 1000, &error));
  std::string rest;
  EXPECT_EQ(drain(stream.it, 0, rest), FPGACM_END);
  stream.close();
}

TEST_F(CEmbedded, AChunkOutlivesItsStreamAndHost) {
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, "samples", 7, &error));
  ASSERT_OK(receive({}, stream));
  ASSERT_OK(fpgacm_stream_next(stream.it, FPGACM_FOREVER, &chunk, &error));
  host.close();
  stream.close();
  EXPECT_EQ(text_of(*chunk), "samples");
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
}

TEST_F(CEmbedded, ADeadBoardIsAFailureAndNotAgain) {
  ASSERT_OK(receive({.ring_size = 4096}, stream));
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, nullptr, 0, &error));
  std::string data;
  EXPECT_LT(drain(stream.it, FPGACM_FOREVER, data), 0);
}

TEST_F(CEmbedded, ABreakEndsAStreamAsIncompleteAfterAllItsData) {
  ASSERT_OK(receive({.reconnect = 1, .ring_size = 4096}, stream));
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, "again", 5, &error));
  std::string data;
  EXPECT_EQ(drain(stream.it, kPatienceMs, data), FPGACM_ERROR_INCOMPLETE);
  EXPECT_THAT(data, testing::EndsWith("again"));
  EXPECT_EQ(fpgacm_stream_next(stream.it, 0, &chunk, &error), FPGACM_ERROR_INCOMPLETE);
  EXPECT_THAT(error.next_step, HasSubstr("fpgacm_receive_options.allow_gaps"));
}

TEST_F(CEmbedded, AGapEndsAStreamAsIncompleteUnlessItIsAllowed) {
  const std::string sent(100'000, 'x');
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, sent.data(), sent.size(), &error));
  for (const uint64_t allowed : {0, 1}) {
    ASSERT_OK(receive({.free_running = 1, .ring_size = 4096, .allow_gaps = allowed}, stream));
    ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
    std::string data;
    EXPECT_EQ(drain(stream.it, kPatienceMs, data),
              allowed != 0 ? FPGACM_END : FPGACM_ERROR_INCOMPLETE);
    EXPECT_EQ(fpgacm_chunk_give_back(chunk, &error), FPGACM_OVERWRITTEN);
    stream.close();
  }
}

TEST_F(CEmbedded, ABoardThatIsDeadAtTheStopIsAFailure) {
  ASSERT_OK(receive({.ring_size = 4096}, stream));
  ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, nullptr, 0, &error));
  EXPECT_LT(fpgacm_stream_stop(stream.it, kPatienceMs, &error), 0);
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
  std::string data;
  EXPECT_LT(drain(stream.it, kPatienceMs, data), 0);
}

TEST_F(CEmbedded, ALimitEndsAStreamWell) {
  std::string data;
  ASSERT_OK(receive({.ring_size = 4096, .max_bytes = 777}, stream));
  EXPECT_EQ(drain(stream.it, kPatienceMs, data), FPGACM_END);
  EXPECT_EQ(data.size(), 777U);
  stream.close();
  ASSERT_OK(receive({.ring_size = 4096, .duration_ms = 1}, stream));
  EXPECT_EQ(drain(stream.it, kPatienceMs, data), FPGACM_END);
  EXPECT_GT(data.size(), 777U);
}

TEST_F(CEmbedded, ARebootIsABreakThatSaysWhy) {
  ASSERT_OK(receive({.reconnect = 1, .ring_size = 4096, .allow_gaps = 1}, stream));
  ASSERT_OK(fpgacm_host_add_board(host.it, kBoard, "again", 5, &error));
  uint64_t before = 0;
  for (;; fpgacm_chunk_give_back(chunk, nullptr)) {
    ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
    if (chunk->gaps != nullptr) break;
    before += chunk->size;
  }
  EXPECT_EQ(chunk->gaps->cause, FPGACM_GAP_BREAK);
  EXPECT_EQ(chunk->gaps->offset, before);
  EXPECT_STRNE(chunk->gaps->why, "");
  EXPECT_EQ(chunk->gaps->next, nullptr);
  ASSERT_OK(fpgacm_chunk_give_back(chunk, &error));
  std::string data;
  EXPECT_EQ(drain(stream.it, kPatienceMs, data), FPGACM_END);
  EXPECT_EQ(data, "again");
}

TEST_F(CEmbedded, OneThreadWaitsOnManyAndOneFailureStopsNoOther) {
  ASSERT_OK(fpgacm_host_add_board(host.it, "0x11", "first", 5, &error));
  ASSERT_OK(fpgacm_host_add_board(host.it, "0x13", "third", 5, &error));
  const std::array peers{"0x11", "0x12", "0x13"};
  std::array<OwnedStream, 3> owned;
  std::array<fpgacm_stream*, 3> all{};
  for (std::size_t i = 0; i < all.size(); ++i) {
    ASSERT_OK(fpgacm_host_start_receive(host.it, peers[i], nullptr, nullptr, &owned[i].it, &error));
    all[i] = owned[i].it;
  }
  std::array<std::string, 3> data;
  std::array<fpgacm_code, 3> last{};
  while (fpgacm_host_wait_any(host.it, all.data(), 3, kPatienceMs, &error) == FPGACM_OK) {
    for (std::size_t i = 0; i < all.size(); ++i) last[i] = drain(all[i], 0, data[i]);
  }
  EXPECT_EQ(error.code, FPGACM_END);
  EXPECT_THAT(data, testing::ElementsAre("first", "", "third"));
  EXPECT_THAT(last, testing::ElementsAre(FPGACM_END, FPGACM_ERROR_UNKNOWN_PEER, FPGACM_END));
}

class CSender : public CLoopback {
 protected:
  void begin(const fpgacm_receive_options& given) {
    const auto options = sized(given);
    ASSERT_OK(fpgacm_host_start_receive(client.it, server_address.c_str(), nullptr, &options,
                                        &stream.it, &error));
    ASSERT_OK(fpgacm_host_send(server.it, nullptr, kPatienceMs, &writer.it, &error));
  }

  OwnedStream stream;
  OwnedWriter writer;
};

TEST_F(CSender, WhatIsWrittenArrives) {
  EXPECT_EQ(fpgacm_host_send(server.it, nullptr, 0, &writer.it, &error), FPGACM_AGAIN);
  ASSERT_NO_FATAL_FAILURE(begin({.ring_size = 16384}));
  std::string sent;
  for (int i = 0; i < 20'000; ++i) sent += std::to_string(i);
  std::string data;
  auto reader = std::async(std::launch::async, [&] { return drain(stream.it, kPatienceMs, data); });
  ASSERT_OK(fpgacm_writer_write(writer.it, sent.data(), sent.size(), kPatienceMs, &error));
  ASSERT_OK(fpgacm_writer_finish(writer.it, kPatienceMs, &error));
  EXPECT_EQ(reader.get(), FPGACM_END);
  EXPECT_TRUE(data == sent);
  uint64_t written = 0;
  ASSERT_OK(fpgacm_writer_get_written(writer.it, &written, &error));
  EXPECT_EQ(written, sent.size());
}

TEST_F(CSender, ABoardThatSentNoByteIsAFailure) {
  ASSERT_NO_FATAL_FAILURE(begin({.duration_ms = 10}));
  std::string data;
  EXPECT_EQ(drain(stream.it, kPatienceMs, data), FPGACM_ERROR_INCOMPLETE);
}

TEST_F(CSender, AWorkerIsPinned) {
  const auto cpu = static_cast<uint32_t>(sched_getcpu());
  const std::string bind = address(3);
  auto options = sized<fpgacm_host_options>(
      {.transport = FPGACM_TRANSPORT_UDP, .bind = bind.c_str(), .worker_cpu_count = 1});
  client.close();
  EXPECT_EQ(fpgacm_host_open(&options, &client.it, &error), FPGACM_ERROR_INVALID_ARGUMENT);
  options.worker_cpus = &cpu;
  ASSERT_OK(fpgacm_host_open(&options, &client.it, &error));
  ASSERT_NO_FATAL_FAILURE(begin({}));
  const auto is_pinned = [&](const std::filesystem::directory_entry& task) {
    cpu_set_t cpus;
    return sched_getaffinity(std::stoi(task.path().filename()), sizeof cpus, &cpus) == 0 &&
           CPU_COUNT(&cpus) == 1 && CPU_ISSET(cpu, &cpus);
  };
  EXPECT_TRUE(
      std::ranges::any_of(std::filesystem::directory_iterator{"/proc/self/task"}, is_pinned));
}

TEST_F(CSender, ASkipArrivesAsAGap) {
  ASSERT_NO_FATAL_FAILURE(begin({}));
  ASSERT_OK(fpgacm_writer_skip(writer.it, 700, &error));
  ASSERT_OK(fpgacm_writer_write(writer.it, "a", 1, kPatienceMs, &error));
  const fpgacm_chunk* chunk = nullptr;
  ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
  ASSERT_NE(chunk->gaps, nullptr);
  EXPECT_EQ(chunk->gaps->cause, FPGACM_GAP_LOST);
  EXPECT_EQ(chunk->gaps->length, 700U);
  fpgacm_chunk_give_back(chunk, nullptr);
}

TEST_F(CSender, AChunkThatIsWrittenOverSaysSo) {
  ASSERT_NO_FATAL_FAILURE(begin({.free_running = 1, .ring_size = 4096}));
  const std::string lap(8192, 'x');
  const fpgacm_chunk* chunk = nullptr;
  ASSERT_OK(fpgacm_writer_write(writer.it, lap.data(), 1024, kPatienceMs, &error));
  ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
  ASSERT_OK(fpgacm_writer_write(writer.it, lap.data(), lap.size(), kPatienceMs, &error));
  ASSERT_OK(fpgacm_writer_finish(writer.it, kPatienceMs, &error));
  EXPECT_EQ(fpgacm_chunk_give_back(chunk, &error), FPGACM_OVERWRITTEN);
  ASSERT_OK(fpgacm_stream_next(stream.it, kPatienceMs, &chunk, &error));
  ASSERT_NE(chunk->gaps, nullptr);
  EXPECT_EQ(chunk->gaps->cause, FPGACM_GAP_OVERRUN);
  EXPECT_EQ(chunk->gaps->offset, 0U);
  ASSERT_NE(chunk->gaps->next, nullptr);
  EXPECT_EQ(chunk->gaps->next->offset, chunk->gaps->length);
  fpgacm_chunk_give_back(chunk, nullptr);
}

}  // namespace
}  // namespace fpgacm::test
