// A stand-in for the PLL, which Yosys does not model: drive the pad at the PLL's output frequency.
module SB_PLL40_PAD(input PACKAGEPIN, input RESETB, input BYPASS, output PLLOUTGLOBAL, output LOCK);
  parameter FEEDBACK_PATH = "SIMPLE", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0;
  reg [6:0] settling = 0;
  always @(posedge PACKAGEPIN) settling <= RESETB ? settling + !LOCK : 0;
  assign LOCK = settling[6];
  assign PLLOUTGLOBAL = PACKAGEPIN;
endmodule
