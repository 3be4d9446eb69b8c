// Who a device is, its registers and its frames. A READ of a register can have side effects and a
// WRITE can do anything, so inside the window these touch only the word that the user has named.
#include <bit>

#include "judge/fragments.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/check/registers.hpp"
#include "tools/check/scenario.hpp"
#include "tools/check/sink.hpp"

namespace fpgacm::check {
namespace {

namespace can = mad::capability;
using Word = RegisterProbe::Word;

// Runs `step`, whose lookup or REP may be so faulty that it cannot go on, and judges that first.
template <class Step>
void judge_first(Prober& host, std::initializer_list<std::string_view> codes, Step step) {
  try {
    step();
  } catch (const Verdict&) {
    host.hold_to(codes);
    throw;
  }
  host.hold_to(codes);
}

// With a stream, if the device has one and we can take its packets.
Call& busy_call(Prober& host, const mad::Identity& identity) {
  Call& call = host.call();
  if ((identity.capabilities & can::kStream) != 0 && host.writes_whole_packets())
    Sink::offer_ring(host, call);
  if (host.knock(call)) Prober::not_applicable("to a first REQ it answers " + host.last_heard());
  return host.establish(call);
}

bool is_stream(const Call& call) {
  const auto record = mad::find_buffer_record(call.rep->private_data);
  return record && record->kind == mad::BufferKind::kStream;
}

// Of a device that has told before.
mad::Identity identify_again(Prober& host) {
  try {
    return identify(host);
  } catch (const Verdict& verdict) {
    host.known().why_no_identity.clear();
    if (verdict.grade != Grade::kNotApplicable) throw;
    host.judge(Grade::kFail, host.last_heard(), "its identity, as before");
  }
}

void tell_while_busy(Prober& host) {
  const mad::Identity idle = identify(host);
  const Call& call = busy_call(host, idle);
  const mad::Identity busy = identify_again(host);
  if (!is_stream(call) || !call.open) return;
  host.require(busy.streams > 0, "an identity with no stream", "one that counts ours");
  const Path& path = host.target().path;
  const bool names_us = busy.stream_gid == path.local_gid ||
                        (path.local_lid != Lid{} && busy.stream_lid == path.local_lid);
  host.require(
      busy.streams > 1 || names_us,
      fmt::format("an identity with a stream to {}, LID {}", busy.stream_gid, busy.stream_lid),
      fmt::format("{}, LID {}", path.local_gid, path.local_lid));
}

void offer_window(Prober& host) {
  const mad::Identity identity = identify(host);
  if ((identity.capabilities & can::kRegisters) == 0) {
    const auto rej = host.knock(control_call(host, host.target().key));
    host.require(rej && rej->reason == RejectReason::kInvalidServiceId, host.last_heard(),
                 "REJ 8, since its identity offers no registers");
  }
  judge_first(host, {"bad_window"}, [&] {
    const std::uint64_t size = RegisterProbe{host}.window().size;
    host.require(size == identity.window_size, fmt::format("a REP with a window of {} bytes", size),
                 fmt::format("the {} of its identity", identity.window_size));
  });
}

void expect_refusal_of(Prober& host, Call& call) {
  const auto rej = host.knock(call);
  host.hold_to({"key_disclosed"});
  const auto why = rej ? judge::why_no_control(call.req, *rej, 0) : std::nullopt;
  host.require(why && why->code == "wrong_key", host.last_heard(), "REJ 28 with a key record");
}

void refuse_wrong_keys(Prober& host) {
  need_capability(host, can::kNeedsKey, "key");
  expect_refusal_of(host, control_call(host, std::nullopt));
  const auto& key = host.target().key;
  if (!key) {
    const std::uint64_t guess = std::uint64_t{host.random()} << 32U | host.random();
    return expect_refusal_of(host, control_call(host, guess));
  }
  RegisterProbe owner{host};
  for (const std::uint64_t bit : {std::uint64_t{1}, std::uint64_t{1} << 63U}) {
    // With the right key, this QPN would show the owner's connection to be stale.
    Call& stranger = control_call(host, *key ^ bit);
    stranger.req.local_qpn = owner.call().req.local_qpn;
    expect_refusal_of(host, stranger);
  }
  expect_alive(host, owner.call());
}

void refuse_outside(Prober& host) {
  host.need_packets();
  RegisterProbe probe{host};
  const judge::RegisterWindow window = probe.window();
  if (window.size > UINT64_MAX / 4) Prober::not_applicable("its window has nearly every address");
  const std::uint32_t errors = identify_again(host).register_errors;
  const std::uint64_t end =
      (window.size + window.word_size - 1) / window.word_size * window.word_size;
  probe.expect_nak(probe.read_request(end, window.word_size), mad::syndrome::kAccess);
  const mad::Identity after = identify_again(host);
  host.require(after.fault_address == end && after.register_errors != errors,
               fmt::format("an identity with fault_address {:#x} and register_errors {}",
                           after.fault_address, after.register_errors),
               fmt::format("{:#x} and {}", end, errors + 1));
}

// We acknowledge nothing of the stream, so one that has begun repeats a packet each beat.
void serve_beside_stream(Prober& host) {
  Call& run = busy_call(host, need_capability(host, can::kRegisters, "registers"));
  const bool was_sending = is_stream(run) && host.next_request(run, host.beat());
  RegisterProbe probe{host};
  if (host.writes_whole_packets()) probe.carry_out(probe.write_request(0, {}));
  host.hang_up(probe.call());
  expect_alive(host, run);
  host.settle(run, {});
  host.require(!was_sending || host.next_request(run, host.quiet_time()), "no more of the stream",
               "its packets, as before we connected to the registers");
}

// Runs `script` with two words that differ from each other and from what was there, in every byte.
// Then it puts that back.
template <class Script>
void with_scratch(Prober& host, Script script) {
  need_capability(host, can::kRegisters, "registers");
  RegisterProbe::scratch_address(host);
  RegisterProbe probe{host};
  const Word original = probe.read_scratch();
  Word first = original;
  Word second = original;
  for (std::size_t i = 0; i < original.size(); ++i) {
    first[i] ^= static_cast<std::uint8_t>(1 + i % 254);
    second[i] = static_cast<std::uint8_t>(~original[i]);
  }
  const auto restore = [&] {
    host.hang_up(probe.call());
    RegisterProbe{host}.write_scratch(original);
  };
  try {
    script(probe, first, second);
  } catch (const Verdict&) {
    try {
      restore();
    } catch (const Verdict&) {  // NOLINT(bugprone-empty-catch): the first says more.
    }
    throw;
  }
  restore();
}

void expect_scratch(Prober& host, RegisterProbe& probe, const Word& word, std::string_view why) {
  const Word seen = probe.read_scratch();
  host.require(seen == word, "the bytes " + text::hex(seen),
               fmt::format("{}, {}", text::hex(word), why));
}

// A device that ignores an address's high bits would take these for the scratch word, and no other.
void refuse_aliases(Prober& host, RegisterProbe& probe, const Word& word, const Word& stray) {
  const std::uint64_t size = probe.window().size;
  if (size > UINT64_MAX / 4) Prober::not_applicable("its window has nearly every address");
  probe.write_scratch(word);
  host.hang_up(probe.call());
  for (const std::uint64_t high : {std::bit_ceil(size), std::uint64_t{1} << 63U}) {
    RegisterProbe next{host};
    next.expect_nak(next.write_request(high | RegisterProbe::scratch_address(host), stray),
                    mad::syndrome::kAccess);
  }
  RegisterProbe last{host};
  expect_scratch(host, last, word, "since the WRITEs were refused");
  host.hang_up(last.call());
}

void send_fragments(Prober& host) {
  constexpr int kMostPackets = 96;
  need_capability(host, can::kFrames, "frames");
  Sink sink{host};
  auto fragments = judge::Fragments::announced_in(sink.call().rep->private_data);
  if (!fragments) Prober::not_applicable("its REP announces no frames");
  judge::Findings found;
  std::optional<Logged> request = sink.need_more();
  for (int count = 1; request && count <= kMostPackets; ++count) {
    mad::Packet packet = request->packet;
    packet.payload = request->payload;
    fragments->take(packet, count, found);
    host.fail_on(found);
    sink.accept(*request);
    request = sink.next(host.beat());
  }
  if (fragments->count() == 0) Prober::not_applicable("it sends no fragment");
}

const auto kControl = std::to_array<Scenario>({
    {"identity", "'fpgacm info' and 'fpgacm discover' have nothing else to go by.",
     [](Prober& host) {
       host.known().why_no_identity.clear();
       judge_first(host, {"bad_identity", "wrong_qkey"}, [&] { identify(host); });
     }},

    {"identity-busy", "A board is asked who it is, and to whom it streams, in the middle of a run.",
     tell_while_busy},

    {"registers-window", "A host has only the REP to tell it the window, its R_Key and its limits.",
     offer_window},

    {"registers-wrong-key", "A host without the key must get nothing, and disturb nobody.",
     refuse_wrong_keys},

    {"registers-empty-write", "A host sends an empty WRITE to learn that the board lives.",
     [](Prober& host) {
       host.need_packets();
       RegisterProbe probe{host};
       probe.carry_out(probe.write_request(0, {}));
     }},

    {"registers-outside", "A wrong address must be an error that names it, and reach no register.",
     refuse_outside},

    {"registers-in-a-run", "Registers are set and watched while the board streams.",
     serve_beside_stream},

    {"registers-read-back", "A register must hold what was written, byte for byte.",
     [](Prober& host) {
       with_scratch(host, [&](RegisterProbe& probe, const Word& first, const Word& second) {
         for (const Word& word : {first, second}) {
           probe.write_scratch(word);
           expect_scratch(host, probe, word, "as written");
         }
       });
     }},

    {"registers-write-once", "If its ACK is lost a WRITE comes again, and must not act again.",
     [](Prober& host) {
       with_scratch(host, [&](RegisterProbe& probe, const Word& first, const Word& second) {
         const mad::Packet write = probe.write_request(RegisterProbe::scratch_address(host), first);
         probe.carry_out(write);
         probe.write_scratch(second);
         expect_scratch(host, probe, second, "as written");
         probe.carry_out(write);
         expect_scratch(host, probe, second, "since the repeat of an earlier WRITE has no effect");
       });
     }},

    {"registers-read-once",
     "If its response is lost a READ comes again, and must not pop a FIFO a second time.",
     [](Prober& host) {
       with_scratch(host, [&](RegisterProbe& probe, const Word& first, const Word& second) {
         probe.write_scratch(first);
         const mad::Packet read =
             probe.read_request(RegisterProbe::scratch_address(host), probe.scratch_size());
         probe.carry_out(read);
         probe.write_scratch(second);
         probe.carry_out(read);
         probe.hold_to_first_answers();
       });
     }},

    {"registers-alias", "A WRITE beyond the window must not land on a register inside it.",
     [](Prober& host) {
       with_scratch(host, [&](RegisterProbe& probe, const Word& first, const Word& second) {
         refuse_aliases(host, probe, first, second);
       });
     }},

    {"registers-misaligned", "A bus of words would act on other bytes than those that were named.",
     [](Prober& host) {
       with_scratch(host, [&](RegisterProbe& probe, const Word&, const Word&) {
         if (probe.window().word_size == 1) Prober::not_applicable("its words are single bytes");
         probe.expect_nak(probe.read_request(RegisterProbe::scratch_address(host) + 1, 1),
                          mad::syndrome::kInvalid);
       });
     }},

    {"frames", "A receiver ends the stream at a chunk that is not a row of whole fragments.",
     send_fragments},
});

}  // namespace

std::span<const Scenario> control_scenarios() { return kControl; }

}  // namespace fpgacm::check
