#include "bus.h"

static uint32_t ram[1024];
static uint32_t reads;

bool bus_read(uint32_t address, uint32_t* word) {
  if (address > sizeof ram) return false;
  *word = address < sizeof ram ? ram[address / 4] : ++reads;
  return true;
}

bool bus_write(uint32_t address, uint32_t word) {
  if (address >= sizeof ram) return false;
  ram[address / 4] = word;
  return true;
}
