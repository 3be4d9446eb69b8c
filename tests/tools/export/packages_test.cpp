// The packages in real compilers, and the guide against them. The values expected of the Linux REQ
// are those that tshark shows, but for the flow label, which it misreads: that is Linux's hash of
// the two ports.
#include <fmt/ranges.h>

#include <map>

#include "exported.hpp"
#include "support/skip.hpp"
#include "text/format.hpp"
#include "tools/export/constants.hpp"

namespace fpgacm::exports {
namespace {

using testing::HasSubstr;

mad::Mad linux_req() {
  return test::read_datagrams(test::linux_traces() / "rping.pcap").at(0).datagram.mad;
}

TEST_F(Exported, TheCHeaderReadsAndWritesALinuxReq) {
  write("req.inc", fmt::format("{}\n", fmt::join(linux_req(), ",")));
  write("main.c", R"c(#include "fpgacm_wire.h"
#include <stdio.h>
#define SHOW(value) printf("%llx ", (unsigned long long)(value))
static uint8_t mad[FPGACM_WIRE_MAD_SIZE] = {
#include "req.inc"
};
int main(void) {
  SHOW(FPGACM_WIRE_MAD_GET(mad, MAD_HEADER_ATTRIBUTE_ID) == FPGACM_WIRE_CM_ATTRIBUTE_REQ);
  SHOW(FPGACM_WIRE_MAD_GET(mad, REQ_LOCAL_COMM_ID));
  SHOW(FPGACM_WIRE_MAD_GET(mad, REQ_LOCAL_CA_GUID));
  SHOW(FPGACM_WIRE_GET(mad + FPGACM_WIRE_MAD_HEADER_SIZE, REQ_STARTING_PSN));
  SHOW(FPGACM_WIRE_MAD_GET(mad, REQ_PRIMARY_FLOW_LABEL));
  SHOW(FPGACM_WIRE_MAD_GET(mad, REQ_PRIMARY_LOCAL_ACK_TIMEOUT));
  SHOW(FPGACM_WIRE_GET(mad + FPGACM_WIRE_REQ_PRIVATE_DATA_MAD_BYTE, IP_CM_HEADER_IP_VERSION));
  FPGACM_WIRE_MAD_SET(mad, REQ_TRANSPORT_SERVICE_TYPE, FPGACM_WIRE_TRANSPORT_UC);
  SHOW(mad[67]);
  FPGACM_WIRE_MAD_SET(mad, REQ_SERVICE_ID, FPGACM_WIRE_DEFAULT_SERVICE_ID);
  SHOW(FPGACM_WIRE_MAD_GET(mad, REQ_SERVICE_ID));
  return 0;
}
)c");
  succeed({FPGACM_C_COMPILER, "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion",
           "-Werror", "main.c", "-o", "main"});
  EXPECT_EQ(succeed({folder.file("main")}),
            "1 4039bacb 505400fffe000001 bc38e1 54b35 13 4 a2 200465047410001 ");
}

TEST_F(Exported, VerilatorTakesThePackage) {
  SKIP_UNLESS(!test::find_program("verilator").empty(), "verilator is not installed");
  write("top.sv", fmt::format(R"(module top #(parameter logic [23:0] PSN = 24'hbc38e1);
  import fpgacm_wire_pkg::*;
  localparam logic [MAD_SIZE * 8 - 1:0] MAD = 2048'h{};
  if (MAD[REQ_STARTING_PSN_MAD_LSB +: REQ_STARTING_PSN_WIDTH] != PSN) $error("wrong PSN");
  if (MAD[REQ_PATH_MTU_MAD_LSB +: REQ_PATH_MTU_WIDTH] != MTU_1024) $error("wrong MTU");
  if (MANAGEMENT_QKEY != 32'h80010000 || REASON_INVALID_MTU != 16'd26) $error("wrong value");
  if (DEFAULT_SERVICE_ID != 64'h0200465047410001) $error("wrong service");
  if (SA_PATH_RECORD_DGID_MAD_BYTE != 64) $error("wrong offset");
endmodule
)",
                              text::hex(linux_req())));
  test::Arguments lint{"verilator", "--lint-only", "-Wall", "fpgacm_wire_pkg.sv", "top.sv"};
  succeed(lint);
  lint.emplace_back("-GPSN=24'h1");
  EXPECT_THAT(run(lint).err, HasSubstr("wrong PSN"));
}

TEST_F(Exported, GhdlTakesThePackage) {
  SKIP_UNLESS(!test::find_program("ghdl").empty(), "ghdl is not installed");
  write("top.vhd", fmt::format(R"(library ieee;
use ieee.std_logic_1164.all;
use work.fpgacm_wire_pkg.all;
entity top is end;
architecture check of top is
  constant mad : std_logic_vector(MAD_SIZE * 8 - 1 downto 0) := x"{}";
begin
  process begin
    assert mad(REQ_STARTING_PSN_MAD_LSB + REQ_STARTING_PSN_WIDTH - 1
               downto REQ_STARTING_PSN_MAD_LSB) = x"bc38e1" severity failure;
    assert MANAGEMENT_QKEY = x"80010000" and TRANSPORT_UC = "01" severity failure;
    assert DEFAULT_SERVICE_ID = x"0200465047410001" severity failure;
    assert REP_LOCAL_QPN_BYTE = 12 and REP_LOCAL_QPN_MAD_BYTE = 36 severity failure;
    report "all checked";
    wait;
  end process;
end;
)",
                               text::hex(linux_req())));
  for (const char* standard : {"--std=93", "--std=08"}) {
    succeed({"ghdl", "-a", standard, "-Werror", "fpgacm_wire_pkg.vhd", "top.vhd"});
    EXPECT_THAT(succeed({"ghdl", "--elab-run", standard, "top"}), HasSubstr("all checked"));
  }
}

TEST_F(Exported, VhdlsHreadTakesEachLineOfTheVectors) {
  SKIP_UNLESS(!test::find_program("ghdl").empty(), "ghdl is not installed");
  write("top.vhd", R"(library ieee;
use ieee.std_logic_1164.all, std.textio.all;
entity top is generic (name : string); end;
architecture count of top is begin
  process
    file words : text open read_mode is name;
    variable row : line;
    variable word : std_logic_vector(31 downto 0);
    variable count : natural := 0;
  begin
    while not endfile(words) loop
      readline(words, row);
      hread(row, word);
      count := count + 1;
    end loop;
    report "words " & to_string(count);
    wait;
  end process;
end;
)");
  succeed({"ghdl", "-a", "--std=08", "top.vhd"});
  for (const std::string name :
       {"steps.hex", "stimulus.hex", "expected.hex", "mask.hex", "icrc.hex", "icrc-index.hex"}) {
    EXPECT_THAT(succeed({"ghdl", "--elab-run", "--std=08", "top", "-gname=" + name,
                         "--assert-level=warning"}),
                HasSubstr(fmt::format("words {}\n", test::lines_of(read(name)).size())));
  }
}

// The guide's rows of bytes, from the one that holds `first`, as hex.
std::string bytes_in_guide(const std::string& first, std::size_t rows) {
  const std::string guide = contents_of(test::source_root() / "docs/hardware-guide.md");
  const auto lines = test::lines_of(guide.substr(guide.find("| 0 |", guide.find(first))));
  std::string hex;
  for (const std::string& line : std::span{lines}.first(rows)) {
    const std::size_t start = line.find('`');
    hex += line.substr(start, line.find('|', start) - start);
  }
  std::erase_if(hex, [](char c) { return c == '`' || c == ' '; });
  return hex;
}

TEST_F(Exported, TheGuidesTwoFramesAreSound) {
  write("write.txt", bytes_in_guide("A WRITE of five bytes", 9));
  EXPECT_THAT(succeed({FPGACM_PROGRAM, "explain", "write.txt"}),
              HasSubstr("1 packet, 5 bytes to QPN 0x000011"));
  write("reply.txt", bytes_in_guide("A reply on RoCEv2", 6) + text::hex(linux_req()) + "00000000");
  const std::string words = run({FPGACM_PROGRAM, "explain", "reply.txt"}).out;
  EXPECT_THAT(words,
              testing::AllOf(HasSubstr("bad_icrc"),
                             testing::Not(testing::ContainsRegex("_length|_checksum|qkey"))));
}

TEST_F(Exported, TheRtlHasTodaysPackage) {
  EXPECT_TRUE(read("fpgacm_wire_pkg.sv") ==
              contents_of(test::source_root() / "fpga_ref/rtl/fpgacm_wire_pkg.sv"))
      << "run: fpgacm export sv > fpga_ref/rtl/fpgacm_wire_pkg.sv";
}

std::map<std::string, std::uint64_t> constants_by_name() {
  std::map<std::string, std::uint64_t> all;
  for (const Section& section : constants()) {
    EXPECT_FALSE(section.constants.empty()) << section.title;
    for (const Constant& constant : section.constants) {
      EXPECT_TRUE(all.emplace(constant.name, constant.value).second) << constant.name;
      EXPECT_TRUE(constant.width > 0 || section.title.find("Values of") != 0) << constant.name;
    }
  }
  return all;
}

TEST(Constants, DescribeTheStreamAsTheWireFormatsPageDoes) {
  EXPECT_THAT(constants_by_name(), testing::IsSupersetOf(std::map<std::string, std::uint64_t>{
                                       {"BUFFER_RECORD_VERSION", 1},
                                       {"BUFFER_RECORD_SLOT_SHIFT_BYTE", 7},
                                       {"BUFFER_KIND_STREAM", 1},
                                       {"OPCODE_RC_ACKNOWLEDGE", 0x11},
                                       {"OPCODE_UC_WRITE_ONLY_IMMEDIATE", 0x2b},
                                       {"AETH_SYNDROME_ACCESS_ERROR", 0x62},
                                       {"STREAM_VERSION", 2},
                                       {"STREAM_UNKNOWN_LENGTH", UINT64_MAX},
                                       {"STREAM_LEAST_SLOTS", 8},
                                       {"STREAM_LEAST_SLOT_SHIFT", 8},
                                       {"STREAM_CREDIT_SHARE", 8},
                                       {"STREAM_SENDER_RECEIVES", 8},
                                       {"STREAM_FLAG_PACKED", 1},
                                       {"STREAM_FLAG_NO_CRC", 0x10000},
                                       {"STREAM_FLAG_ANSWERS_PROBES", 0x20000},
                                       {"STREAM_FLAGS_MUST_BE_KNOWN", 0xffff},
                                       {"BUFFER_RECORD_TAKES_FLAGS_BIT", 1},
                                       {"BUFFER_RECORD_HAS_FLAGS_BIT", 2},
                                       {"CHUNK_HEADER_HAS_ENDED_BYTE", 4},
                                       {"CHUNK_HEADER_SIZE", 64},
                                       {"CHUNK_HEADER_NUMBER_WIDTH", 32},
                                       {"CHUNK_HEADER_OFFSET_BYTE", 8}}));
}

TEST(Constants, DescribeRegistersIdentityAndFrames) {
  EXPECT_THAT(constants_by_name(), testing::IsSupersetOf(std::map<std::string, std::uint64_t>{
                                       {"CONTROL_SERVICE_ID", 0x0200'4650'4741'0002},
                                       {"CONTROL_IP_SERVICE_ID", 0x0106'1d30},
                                       {"IDENTITY_IP_SERVICE_ID", 0x0111'1d30},
                                       {"KEY_RECORD_MAGIC", 0x464b},
                                       {"KEY_RECORD_KEY_BYTE", 8},
                                       {"WINDOW_LIMITS_WORD_SHIFT_BYTE", 1},
                                       {"IDENTITY_MAGIC", 0x4649},
                                       {"IDENTITY_SIZE", 136},
                                       {"IDENTITY_NAME_WIDTH", 256},
                                       {"CAPABILITY_FRAMES", 8},
                                       {"CLOSE_CAUSE_PEER_SILENT", 4},
                                       {"STREAM_FLAG_FRAMES", 2},
                                       {"FRAGMENT_MAGIC", 0x4646},
                                       {"FRAGMENT_HEADER_LENGTH_BYTE", 28}}));
}

std::string guide() { return contents_of(test::source_root() / "docs/hardware-guide.md"); }

TEST_F(Exported, VerilatorTakesTheGuidesCode) {
  SKIP_UNLESS(!test::find_program("verilator").empty(), "verilator is not installed");
  const std::string fence = "```systemverilog\n";
  const std::string rest = guide().substr(guide().find(fence)).substr(fence.size());
  write("top.sv",
        "module top import fpgacm_wire_pkg::*; (input [2047:0] mad, output [23:0] qpn);\n" +
            rest.substr(0, rest.find("```")) + "endmodule\n");
  succeed({"verilator", "--lint-only", "fpgacm_wire_pkg.sv", "top.sv"});
}

TEST_F(Exported, TheGuideHasTheDiagram) {
  EXPECT_THAT(guide(), HasSubstr("```mermaid\n" + read("states.mmd") + "```\n"))
      << "Paste in the output of 'fpgacm export mermaid'";
}

// "REQ_PKEY" for "REQ.pkey", and empty for what is not of that form.
std::string stem_of(std::string field) {
  const std::size_t dot = field.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_4");
  if (dot == 0 || dot == std::string::npos || field[dot] != '.') return {};
  field[dot] = '_';
  for (char& c : field) c = static_cast<char>(std::toupper(c));
  return field;
}

TEST(Guide, NamesRealFieldsAtTheirOffsets) {
  const auto all = constants_by_name();
  std::size_t rows = 0;
  for (const std::string& line : test::lines_of(guide())) {
    std::istringstream parts{line};
    std::string before;
    for (std::string code; std::getline(parts, before, '`') && std::getline(parts, code, '`');) {
      const std::string stem = stem_of(code);
      if (stem.empty()) continue;
      ASSERT_TRUE(all.contains(stem + "_BYTE")) << code;
      if (before != "| " || !line.starts_with("| `" + code)) continue;
      EXPECT_THAT(line, testing::StartsWith(
                            fmt::format("| `{}` | {} | {} | {} |", code, all.at(stem + "_MAD_BYTE"),
                                        all.at(stem + "_BIT"), all.at(stem + "_WIDTH"))));
      ++rows;
    }
  }
  EXPECT_GT(rows, 40);
}

TEST_F(Exported, StandardOutputHasWhatTheFileHas) {
  EXPECT_EQ(succeed({FPGACM_PROGRAM, "export", "vhdl"}), read("fpgacm_wire_pkg.vhd"));
  EXPECT_EQ(succeed({FPGACM_PROGRAM, "export", "json", "--json"}), read("vectors.json"));
}

TEST_F(Exported, BadUsageNamesItsCause) {
  const std::map<test::Arguments, std::string> cases{
      {{}, "no format was given"},
      {{"verilog"}, "is not one of c, sv"},
      {{"mask", "--word-bits", "24"}, "not a power of two"},
      {{"mask", "--word-bits", "4096"}, "2048"},
      {{"--out", "steps.hex/below"}, "cannot make the folder"}};
  for (const auto& [given, cause] : cases) {
    test::Arguments arguments{FPGACM_PROGRAM, "export"};
    arguments.insert(arguments.end(), given.begin(), given.end());
    const test::Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace fpgacm::exports
