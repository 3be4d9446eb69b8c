// A forked child has copies of its parent's objects, but none of their threads, and it shares their
// sockets and queue pairs. So it must leave them alone, even when it exits.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

namespace fpgacm::os {

/// The process that an object was made in.
class Origin {
 public:
  /// It makes no system call.
  [[nodiscard]] bool is_inherited() const { return forks_ != forks_so_far(); }

 private:
  static std::uint32_t forks_so_far();

  std::uint32_t forks_ = forks_so_far();
};

/// While it lives, a forked child does not get this descriptor, and so cannot keep its port bound.
class NotForChildren {
 public:
  explicit NotForChildren(int descriptor);
  NotForChildren(const NotForChildren&) = delete;
  NotForChildren& operator=(const NotForChildren&) = delete;
  ~NotForChildren();

 private:
  int descriptor_;
};

/// As std::shared_ptr's constructor, but a forked child never destroys the object.
template <class T>
std::shared_ptr<T> share_in_this_process(std::unique_ptr<T> object) {
  return {object.release(), [origin = Origin{}](T* last) {
            if (!origin.is_inherited()) delete last;
          }};
}

/// For a forked child, in place of destroying it.
template <class T>
void leak(T object) {
  static_cast<void>(std::make_unique<T>(std::move(object)).release());
}

}  // namespace fpgacm::os
