"""cocotb modules. They run inside the simulator."""
