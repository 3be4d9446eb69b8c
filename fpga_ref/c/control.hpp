// Between the C API's window and identity, and ours.
#pragma once

#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/control/register_qp.hpp"
#include "mad/control.hpp"

namespace fpgacm::c {

inline ref::RegisterWindow window_of(const fpgacm_window& window) {
  return {window.size, window.read_shift, window.word_shift};
}

mad::Identity identity_of(const fpgacm_identity& identity);

}  // namespace fpgacm::c
