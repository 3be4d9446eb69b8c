#include "data/apps/app.hpp"

#include <utility>

#include "mad/cm_messages.hpp"
#include "text/utf8.hpp"

namespace fpgacm::data {

Error telling_peer(Error error, std::string_view words) {
  words = text::cut(words, sizeof(mad::Rej::private_data));
  error.rejection = Rejection{.private_data = {words.begin(), words.end()}};
  return error;
}

std::vector<std::uint8_t> refusal_for(Error& error) {
  if (!error.rejection) {
    const std::string_view words = error.code == ErrorCode::kExhausted
                                       ? "it has no room for another connection"
                                       : "it cannot serve the connection, and its own log says why";
    return {words.begin(), words.end()};
  }
  return std::exchange(error.rejection, std::nullopt)->private_data;
}

}  // namespace fpgacm::data
