// The top level between pins whose names are the same for every board.
module emulated_board(input clock, input rx, output tx, output red, output green);
  wire rx_pin = rx;
  wire red_pin, green_pin;
  potentia_top top(
    .clk12_0__io(clock), .uart_0__rx__io(rx_pin), .uart_0__tx__io(tx),
    .led_r_0__io(red_pin), .led_g_0__io(green_pin)
  );
  assign red = !red_pin;
  assign green = !green_pin;
endmodule
