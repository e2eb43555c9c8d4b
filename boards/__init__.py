"""Boards, the serial link, bitstream builds and the host driver."""
