// Structs that begin with `struct_size`, and so may be of an earlier or a later release than ours.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include <fpgacm/host.h>
#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm::c_api {

/// What it was in its first release. When a struct grows, specialise this with the old size.
template <class T>
inline constexpr std::size_t kFirstSize = sizeof(T);
template <>
inline constexpr std::size_t kFirstSize<fpgacm_host_options> = offsetof(fpgacm_host_options,
                                                                        data_workers);
template <>
inline constexpr std::size_t kFirstSize<fpgacm_receive_options> = offsetof(fpgacm_receive_options,
                                                                           allow_gaps);
template <>
inline constexpr std::size_t kFirstSize<fpgacm_stream_status> = offsetof(fpgacm_stream_status,
                                                                         has_frames);
template <>
inline constexpr std::size_t kFirstSize<fpgacm_send_options> = offsetof(fpgacm_send_options,
                                                                        frames);

/// More than any will grow to, so a larger `struct_size` was never set.
inline constexpr std::size_t kLargestStruct = 4096;

template <class T>
Result<> check_size(const T& given, const std::string& name) {
  // A member that was added in padding would be read from bytes that an old caller never set.
  static_assert(sizeof(void*) != 8 || std::has_unique_object_representations_v<T>);
  if (given.struct_size >= kFirstSize<T> && given.struct_size <= kLargestStruct) return {};
  return Error{ErrorCode::kInvalidArgument,
               name + ".struct_size is " + std::to_string(given.struct_size),
               "Clear the struct, and set struct_size to sizeof(" + name + ")"};
}

/// Members that the caller's release lacks are zero, and those that ours lacks must be.
template <class T>
Result<T> read_sized(const T* given, const std::string& name) {
  T known{};
  if (given == nullptr) return known;
  if (auto valid = check_size(*given, name); !valid) return valid.error();
  const Bytes all{reinterpret_cast<const std::uint8_t*>(given), given->struct_size};
  const std::size_t shared = std::min(all.size(), sizeof known);
  if (std::ranges::any_of(all.subspan(shared), [](std::uint8_t byte) { return byte != 0; })) {
    return Error{ErrorCode::kUnsupported, name + " sets a member that this release does not have",
                 "Install a later fpgacm, or leave that member zero"};
  }
  std::memcpy(&known, given, shared);
  return known;
}

/// `out` has passed `check_size`. Members that our release lacks become zero.
template <class T>
void write_sized(T value, T* out) {
  value.struct_size = out->struct_size;
  std::memset(out, 0, value.struct_size);
  std::memcpy(out, &value, std::min<std::size_t>(value.struct_size, sizeof value));
}

}  // namespace fpgacm::c_api
