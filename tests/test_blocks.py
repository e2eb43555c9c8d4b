import pytest

from potentia.sim.blocks import blocks_bench
from potentia.sim.runner import run_bench

BENCHES = {
    "datapath": "lane_pair multiplier array net_input lookup mixer noise_source",
    "deciding": "pool readout",
    "control": "source_ring inlet position weight_memory sequencer neuron_pipeline",
    "link": "uart_receiver uart_transmitter frame_receiver frame_transmitter command_decoder",
}


@pytest.fixture(scope="module")
def bench():
    return blocks_bench()


@pytest.mark.parametrize(
    ("module", "block"),
    [(module, block) for module in BENCHES for block in BENCHES[module].split()],
)
def test_block(bench, tmp_path, module, block):
    passed = run_bench(bench, f"potentia.sim.benches.{module}", tmp_path, only=rf"\.{block}\b")
    assert passed >= 1
