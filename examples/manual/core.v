module chi(input [2:0] x, output [2:0] y);
  for (genvar i = 0; i < 3; i = i + 1) chi_bit one(x[i], x[(i + 1) % 3], x[(i + 2) % 3], y[i]);
endmodule

module layer(input [5:0] x, output [5:0] y);
  chi low(x[2:0], y[2:0]), high(x[5:3], y[5:3]);
endmodule
