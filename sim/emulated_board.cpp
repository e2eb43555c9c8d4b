// Clocks the Verilated board for Python, which plays the USB bridge at the other end of the pins.
#include <cstddef>
#include <cstdint>

#include "Vtop.h"

struct Board {
  VerilatedContext context;
  Vtop top{&context};
};

extern "C" Board* power_on() { return new Board; }

extern "C" void power_off(Board* board) { delete board; }

// Takes the level of rx for each cycle and gives that of tx. Returns the LEDs.
extern "C" int advance(Board* board, const uint8_t* rx, uint8_t* tx, size_t cycles) {
  Vtop& top = board->top;
  for (size_t cycle = 0; cycle < cycles; cycle++) {
    top.rx = rx[cycle];
    top.clock = 0;
    top.eval();
    top.clock = 1;
    top.eval();
    tx[cycle] = top.tx;
  }
  return top.red | top.green << 1;
}
