#include "tools/export/packages.hpp"

#include <fmt/format.h>

#include "tools/export/constants.hpp"

namespace fpgacm::exports {
namespace {

// {0} opens a comment, and {1} closes it.
constexpr std::string_view kPreamble =
    R"({0} The wire formats of InfiniBand connection management, from 'fpgacm export'.{1}
{0} Every field is big-endian. For a field F of the format M:{1}
{0}   M_F_BYTE      its first byte, from the start of M{1}
{0}   M_F_BIT       its first bit in that byte; 0 is the MOST significant{1}
{0}   M_F_WIDTH     its width in bits{1}
{0}   M_F_MAD_BYTE  its first byte, from the start of the MAD{1}
{0}   M_F_MAD_LSB   its lowest bit in a MAD held as bits 2047 down to 0, byte 0 at the top{1}
)";

constexpr std::string_view kCAccessors = R"(
/* For fields of up to 64 bits. Copy wider ones, which are whole bytes. */
static inline uint64_t fpgacm_wire_get(const uint8_t *bytes, unsigned bit, unsigned width) {
  uint64_t value = 0;
  for (; width > 0; --width, ++bit) {
    value = value << 1 | (((unsigned)bytes[bit / 8] >> (7 - bit % 8)) & 1u);
  }
  return value;
}

/* Bits of the value above the width are dropped. */
static inline void fpgacm_wire_set(uint8_t *bytes, unsigned bit, unsigned width, uint64_t value) {
  for (bit += width; width > 0; --width, value >>= 1) {
    const unsigned mask = 0x80u >> (--bit % 8);
    bytes[bit / 8] = (uint8_t)((bytes[bit / 8] & ~mask) | ((value & 1u) ? mask : 0u));
  }
}

/* From a format's own first byte: FPGACM_WIRE_GET(bth, BTH_PSN) */
#define FPGACM_WIRE_GET(bytes, F) \
  fpgacm_wire_get((bytes) + FPGACM_WIRE_##F##_BYTE, FPGACM_WIRE_##F##_BIT, FPGACM_WIRE_##F##_WIDTH)
#define FPGACM_WIRE_SET(bytes, F, value) \
  fpgacm_wire_set((bytes) + FPGACM_WIRE_##F##_BYTE, FPGACM_WIRE_##F##_BIT, \
                  FPGACM_WIRE_##F##_WIDTH, value)

/* From a MAD's first byte: FPGACM_WIRE_MAD_GET(mad, REQ_LOCAL_QPN) */
#define FPGACM_WIRE_MAD_GET(mad, F) \
  fpgacm_wire_get((mad) + FPGACM_WIRE_##F##_MAD_BYTE, FPGACM_WIRE_##F##_BIT, \
                  FPGACM_WIRE_##F##_WIDTH)
#define FPGACM_WIRE_MAD_SET(mad, F, value) \
  fpgacm_wire_set((mad) + FPGACM_WIRE_##F##_MAD_BYTE, FPGACM_WIRE_##F##_BIT, \
                  FPGACM_WIRE_##F##_WIDTH, value)
)";

struct Language {
  std::string_view open_comment;
  std::string_view close_comment;
  std::string_view indent;
  std::string (*declare)(const Constant&);
};

std::string hex_digits(const Constant& constant) {
  return fmt::format("{:0{}x}", constant.value, (constant.width + 3) / 4);
}

std::string declare_in_c(const Constant& constant) {
  std::string value = fmt::to_string(constant.value);
  if (constant.width > 0) {
    value = fmt::format("UINT{}_C(0x{})", constant.width > 32 ? 64 : 32, hex_digits(constant));
  }
  return fmt::format("#define FPGACM_WIRE_{} {}", constant.name, value);
}

std::string declare_in_systemverilog(const Constant& constant) {
  if (constant.width == 0) {
    return fmt::format("localparam int {} = {};", constant.name, constant.value);
  }
  return fmt::format("localparam logic [{}:0] {} = {}'h{};", constant.width - 1, constant.name,
                     constant.width, hex_digits(constant));
}

// An integer holds only 31 bits and a sign, and before VHDL-2008 hex comes in whole digits.
std::string declare_in_vhdl(const Constant& constant) {
  if (constant.width == 0) {
    return fmt::format("constant {} : natural := {};", constant.name, constant.value);
  }
  const std::string value = constant.width % 4 == 0
                                ? fmt::format("x\"{}\"", hex_digits(constant))
                                : fmt::format("\"{:0{}b}\"", constant.value, constant.width);
  return fmt::format("constant {} : std_logic_vector({} downto 0) := {};", constant.name,
                     constant.width - 1, value);
}

std::string source(const Language& language, std::string_view head, std::string_view tail) {
  std::string text = fmt::format(kPreamble, language.open_comment, language.close_comment);
  text += head;
  for (const Section& section : constants()) {
    text += fmt::format("\n{}{} {}{}\n", language.indent, language.open_comment, section.title,
                        language.close_comment);
    for (const Constant& constant : section.constants) {
      text += fmt::format("{}{}\n", language.indent, language.declare(constant));
    }
  }
  return text += tail;
}

}  // namespace

std::string c_header() {
  return source({"/*", " */", "", declare_in_c},
                "#ifndef FPGACM_WIRE_H\n#define FPGACM_WIRE_H\n\n#include <stdint.h>\n",
                std::string{kCAccessors} + "\n#endif\n");
}

std::string systemverilog_package() {
  return source({"//", "", "  ", declare_in_systemverilog},
                "\n/* verilator lint_off UNUSED */\npackage fpgacm_wire_pkg;\n",
                "\nendpackage\n/* verilator lint_on UNUSED */\n");
}

std::string vhdl_package() {
  return source({"--", "", "  ", declare_in_vhdl},
                "\nlibrary ieee;\nuse ieee.std_logic_1164.all;\n\npackage fpgacm_wire_pkg is\n",
                "\nend package;\n");
}

}  // namespace fpgacm::exports
