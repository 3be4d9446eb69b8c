#include "data/apps/test_apps.hpp"
#include "mad/field.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

using mad::at;

constexpr std::size_t kLongestPing = std::size_t{64} << 10U;

// The client names its source, and then its sink, in one of these each.
struct Advert {
  static constexpr std::size_t kSize = 16;

  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t size = 0;

  static constexpr void layout(auto& t) {
    t.field("address", &Advert::address, at(0), 64);
    t.field("rkey", &Advert::rkey, at(8), 32);
    t.field("size", &Advert::size, at(12), 32);
  }
};

class Rping final : public AppInstance {
 public:
  Rping(Endpoint& endpoint, MutableBytes memory)
      : endpoint_(endpoint),
        inbox_(memory.first(Advert::kSize)),
        go_ahead_(memory.subspan(Advert::kSize, Advert::kSize)),
        ping_(memory.subspan(2 * Advert::kSize)) {}

  Result<> await_advert() { return endpoint_.post_receive(0, inbox_); }

  Result<> on_completion(const Completion& completion) override {
    if (completion.kind != Completion::Kind::kWork) return on_advert(completion.length);
    if (completion.id != kTransfer) return {};
    return endpoint_.post({.op = Work::Op::kSend, .local = go_ahead_});
  }

 private:
  static constexpr std::uint64_t kTransfer = 1;

  Result<> on_advert(std::uint32_t length) {
    const auto advert = mad::decode_at<Advert>(inbox_);
    if (length != Advert::kSize || advert.size > ping_.size()) {
      return Error{ErrorCode::kProtocol,
                   fmt::format("the peer is not rping, or pings with over {} bytes", ping_.size())};
    }
    if (auto posted = await_advert(); !posted) return posted;
    reading_ = !reading_;
    return endpoint_.post({.op = reading_ ? Work::Op::kRead : Work::Op::kWrite,
                           .id = kTransfer,
                           .local = ping_.first(advert.size),
                           .remote_address = advert.address,
                           .rkey = advert.rkey});
  }

  Endpoint& endpoint_;
  MutableBytes inbox_;
  MutableBytes go_ahead_;
  MutableBytes ping_;
  bool reading_ = false;
};

}  // namespace

Result<OpenedApp> open_rping(Endpoint& endpoint, Bytes /*request_data*/) {
  const auto memory = endpoint.allocate(2 * Advert::kSize + kLongestPing, Access::kLocal);
  if (!memory) return memory.error();
  auto rping = std::make_unique<Rping>(endpoint, memory->bytes);
  if (const auto posted = rping->await_advert(); !posted) return posted.error();
  return OpenedApp{std::move(rping)};
}

}  // namespace fpgacm::data
