"""Networks, training, the quantizer and the integer model that defines every output bit."""
