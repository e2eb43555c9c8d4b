"""cocotb benches, Verilator builds and the emulated board."""
