#include "cm/table.hpp"

#include <gtest/gtest.h>

#include <map>
#include <vector>

#include "mad/random.hpp"

namespace fpgacm::cm {
namespace {

TEST(Table, AgreesWithAMapUnderRandomUse) {
  std::vector<Slot> slots(37);
  std::vector<Links> links(37);
  Table table{slots, links, 5};
  std::map<std::uint32_t, std::pair<Slot*, Time>> model;
  mad::Random random{42};
  for (int step = 0; step < 20000; ++step) {
    const std::uint32_t id = random.next() % 50;
    const Time due = random.next() % 4 == 0 ? kNever : Time{random.next() % 100};
    Slot* slot = table.find(Index::kLocalId, {Guid{}, id});
    ASSERT_EQ(slot, model.contains(id) ? model[id].first : nullptr);
    if (slot != nullptr && random.next() % 4 == 0) {
      table.release(*slot);
      model.erase(id);
    } else {
      if (slot == nullptr) slot = table.allocate();
      if (slot == nullptr) {
        ASSERT_EQ(model.size(), slots.size());
        continue;
      }
      slot->local_id = CommId{id};
      table.insert(Index::kLocalId, *slot);
      table.set_timer(*slot, due);
      model[id] = {slot, due};
    }
    if (const Slot* popped = table.pop_due(Time{3})) {
      ASSERT_LE(std::exchange(model[popped->local_id.value].second, kNever), Time{3});
    }
    Time earliest = kNever;
    for (const auto& entry : model) earliest = std::min(earliest, entry.second.second);
    ASSERT_EQ(table.next_due(), earliest);
  }
}

}  // namespace
}  // namespace fpgacm::cm
